"""
The LLVM IR that defines one function, from the package's bitcode. It serves every target: the
compiler folds `__nvvm_reflect("__CUDA_ARCH")`, as it does for CUDA's own library.
"""
module Definitions

using libLLVM_jll: libLLVM

const Handle = Ptr{Cvoid}

"The module as text."
function printed(mod::Handle)
    message = @ccall libLLVM.LLVMPrintModuleToString(mod::Handle)::Cstring
    text = unsafe_string(message)
    @ccall libLLVM.LLVMDisposeMessage(message::Cstring)::Cvoid
    return text
end

# A function's body is read only when it is linked.
function open_library(context::Handle, library::Symbol)
    path = joinpath(pkgdir(@__MODULE__)::String, "bitcode", "$library.bc")
    buffer, mod, message = Ref(C_NULL), Ref(C_NULL), Ref(Cstring(C_NULL))
    failed = @ccall libLLVM.LLVMCreateMemoryBufferWithContentsOfFile(
        path::Cstring, buffer::Ref{Handle}, message::Ref{Cstring})::Cint
    if failed == 0
        failed = @ccall libLLVM.LLVMGetBitcodeModuleInContext(
            context::Handle, buffer[]::Handle, mod::Ref{Handle}, message::Ref{Cstring})::Cint
    end
    failed == 0 || error("cannot read $path: $(unsafe_string(message[]))")
    return mod[]
end

"With all that it calls."
function definition(name::Symbol, library::Symbol)
    context = @ccall libLLVM.LLVMContextCreate()::Handle
    try
        source = open_library(context, library)
        mod = @ccall libLLVM.LLVMModuleCreateWithNameInContext(""::Cstring, context::Handle)::Handle
        f = @ccall libLLVM.LLVMGetNamedFunction(source::Handle, name::Cstring)::Handle
        f == C_NULL && error("the package's bitcode has no $name: write the package again")
        type = @ccall libLLVM.LLVMGlobalGetValueType(f::Handle)::Handle
        @ccall libLLVM.LLVMAddFunction(mod::Handle, name::Cstring, type::Handle)::Handle
        @ccall libLLVM.LLVMLinkModules2(mod::Handle, source::Handle)::Cint
        return printed(mod)
    finally
        @ccall libLLVM.LLVMContextDispose(context::Handle)::Cvoid
    end
end

end
