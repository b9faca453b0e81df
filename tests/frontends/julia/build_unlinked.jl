# julia build_unlinked.jl SOURCE TARGET: prints PTX that only Julia and its own LLVM have touched.
# It takes the steps that GPUCompiler.jl takes for CUDA.jl: infer and emit, fold the target's number,
# optimise with one round of inlining and only full unrolling, and generate code.
import Tenon
using libLLVM_jll: libLLVM

const Handle = Ptr{Cvoid}
const TRIPLE = "nvptx64-nvidia-cuda"
const PASSES = "function(lower-expect,simplifycfg,sroa,early-cse),globalopt,always-inline," *
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,jump-threading," *
    "correlated-propagation,loop-mssa(loop-rotate,licm,simple-loop-unswitch<nontrivial>)," *
    "simplifycfg,loop(indvars,loop-deletion,loop-unroll-full),sroa,gvn,sccp," *
    "instcombine<no-verify-fixpoint>,jump-threading,simplifycfg,loop-unroll,adce),globaldce"

include("kernels_in.jl")
kernels, target = kernels_in(ARGS[1]), ARGS[2]
ir = replace(Tenon.llvm_ir(kernels...; define = true),
    r"call i32 @__nvvm_reflect\([^)]*\)" => "add i32 0, $(match(r"\d+", target).match)0",
    [Regex("^define (?=void @$kernel\\()", "m") => "define ptx_kernel " for (kernel, _) in kernels]...)
ir = "target triple = \"$TRIPLE\"\ntarget datalayout = \"e-i64:64-i128:128-v16:16-v32:32-n16:32:64\"\n$ir"

message, mod, backend, ptx = Ref(Cstring(C_NULL)), Ref(C_NULL), Ref(C_NULL), Ref(C_NULL)
check(failed) = failed == 0 || error(unsafe_string(message[]))
for part in (:TargetInfo, :Target, :TargetMC, :AsmPrinter)
    @eval ccall(($(QuoteNode(Symbol(:LLVMInitializeNVPTX, part))), libLLVM), Cvoid, ())
end
context = @ccall libLLVM.LLVMContextCreate()::Handle
text = @ccall libLLVM.LLVMCreateMemoryBufferWithMemoryRangeCopy(
    ir::Cstring, sizeof(ir)::Csize_t, "kernels"::Cstring)::Handle
check(@ccall libLLVM.LLVMParseIRInContext(
    context::Handle, text::Handle, mod::Ref{Handle}, message::Ref{Cstring})::Cint)
@ccall libLLVM.LLVMStripModuleDebugInfo(mod[]::Handle)::Cint
check(@ccall libLLVM.LLVMGetTargetFromTriple(
    TRIPLE::Cstring, backend::Ref{Handle}, message::Ref{Cstring})::Cint)
machine = @ccall libLLVM.LLVMCreateTargetMachine(
    backend[]::Handle, TRIPLE::Cstring, "sm_90a"::Cstring, "+ptx83"::Cstring, 2::Cint, 0::Cint,
    0::Cint)::Handle
options = @ccall libLLVM.LLVMCreatePassBuilderOptions()::Handle
failure = @ccall libLLVM.LLVMRunPasses(
    mod[]::Handle, PASSES::Cstring, machine::Handle, options::Handle)::Handle
failure == C_NULL || error(unsafe_string(@ccall libLLVM.LLVMGetErrorMessage(failure::Handle)::Cstring))
check(@ccall libLLVM.LLVMTargetMachineEmitToMemoryBuffer(
    machine::Handle, mod[]::Handle, 0::Cint, message::Ref{Cstring}, ptx::Ref{Handle})::Cint)

# Like CUDA.jl, it names a newer target and version than its LLVM knows.
print(replace(unsafe_string(@ccall libLLVM.LLVMGetBufferStart(ptx[]::Handle)::Cstring),
    ".version 8.3" => ".version 9.0", ".target sm_90a" => ".target $target"))
