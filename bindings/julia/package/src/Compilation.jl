"""
From Julia functions to LLVM IR, and through `tenon link` to PTX or a cubin.

Julia's own LLVM passes never run: they could copy a barrier into both arms of a branch.
"""
module Compilation

using Base: Compiler
using libLLVM_jll: libLLVM
using ..Definitions: Handle, printed
using ..Tenon: parse_call, sync_threads
using ..UnionSplits: refuse_split_barriers

const LINE_TABLES_ONLY = Cint(2)

"""
    compile(kernel => argument_types, ...; arch, format = "cubin", options = []) -> Vector{UInt8}

Builds kernels, each under its function's name, for a target such as `"sm_90a"`. `options` are those
of `tenon link`, such as `"--launch-bounds=384,1"`. The `tenon` program is on the path, or in
`ENV["TENON"]`.
"""
function compile(@nospecialize(kernels::Pair...); arch, format = "cubin", options = String[])
    list = collect(Pair, kernels)
    names = "--kernel=" .* kernel_names(list)
    return link(llvm_ir(list), String["--arch=$arch"; "--format=$format"; names; options])
end

kernel_names(kernels::Vector{Pair}) = String[string(nameof(kernel)) for (kernel, _) in kernels]

function link(ir::String, options::Vector{String})
    command = `$(get(ENV, "TENON", "tenon")) link - $options -o -`
    return mktemp() do path, file
        write(file, ir)
        close(file)
        process = open(pipeline(command; stdin = path))
        image = read(process)
        success(process) || error(
            "tenon link failed, as it says above. An undefined jl_, ijl_ or julia. symbol means " *
            "that a kernel allocates, or uses a Julia object such as an array or a string")
        image
    end
end

"""
    llvm_ir(kernel => argument_types, ...; define = false) -> String

The kernels as unoptimised LLVM IR for no particular machine, in which a `throw` is a trap. Tenon's
functions are left for `tenon link`, which checks their calls, unless `define` is set.
"""
llvm_ir(@nospecialize(kernels::Pair...); define = false) = llvm_ir(collect(Pair, kernels), define)

function llvm_ir(kernels::Vector{Pair}, define::Bool = false)
    roots = Any[method_instance(kernel, types) for (kernel, types) in kernels]
    names = kernel_names(kernels)
    allunique(names) || error("two kernels have the same name")
    code, entries = infer(roots)
    define || @views map!(without_definitions, code[2:2:end], code[2:2:end])
    params = Ref(Base.CodegenParams(;
        track_allocations = false, code_coverage = false, prefer_specsig = true,
        debug_info_kind = LINE_TABLES_ONLY, debug_info_level = Cint(1),
        safepoint_on_entry = false, gcstack_arg = false, use_jlplt = false))
    native = @ccall jl_emit_native(
        code::Any, C_NULL::Handle, params::Ref{Base.CodegenParams}, 0::Cint)::Handle
    mod = llvm_module(native)
    for (entry, name) in zip(entries, names)
        invoke, specialised = Ref{Int32}(0), Ref{Int32}(0)
        @ccall jl_get_function_id(
            native::Handle, entry::Any, invoke::Ref{Int32}, specialised::Ref{Int32})::Cvoid
        specialised[] > 0 || error("the kernel $name has no effect")
        f = @ccall jl_get_llvm_function(native::Handle, (specialised[] - 1)::UInt32)::Handle
        @ccall libLLVM.LLVMSetValueName2(f::Handle, name::Cstring, sizeof(name)::Csize_t)::Cvoid
    end
    remove_runtime!(mod, names)
    return portable_text(mod)
end

function method_instance(@nospecialize(kernel), @nospecialize(types))
    Base.issingletontype(typeof(kernel)) || error("the kernel $kernel captures variables")
    for type in types
        isprimitivetype(type) ||
            error("$kernel takes a $type, but a kernel takes only numbers and pointers")
    end
    instance = Base.method_instance(kernel, types)
    return @something instance error("$kernel has no method for $types")
end

# Gives each code instance followed by its source, as `jl_emit_native` takes them, and the kernels'.
function infer(roots::Vector{Any})
    inferred = Compiler.typeinf_ext_toplevel(roots, [Base.get_world_counter()], Compiler.TRIM_NO)
    code, entries = Any[], similar(roots)
    for i in 1:2:length(inferred)
        instance, source = inferred[i]::Core.CodeInstance, inferred[i+1]::Core.CodeInfo
        method = Compiler.get_ci_mi(instance)
        Base.moduleroot(method.def.module) in (Base, Core) || check_calls(method, source)
        if (root = findfirst(==(method), roots)) !== nothing
            instance.rettype === Union{} && error("the kernel $(method.def.name) always throws")
            instance.rettype === Nothing ||
                error("the kernel $(method.def.name) returns a $(instance.rettype), not nothing")
            entries[root] = instance
        end
        instance.rettype === Union{} || push!(code, instance, source)
    end
    refuse_split_barriers(code)
    return code, entries
end

function without_definitions(cached::Core.CodeInfo)
    source = copy(cached)
    for statement in source.code
        call = parse_call(statement)
        call === nothing || (statement.args[2] = (call.declared, "tenon.thunk"))
    end
    return source
end

# A call that matches no method would otherwise become a trap, as any other throw does.
function check_calls(method::Core.MethodInstance, source::Core.CodeInfo)
    sptypes = Compiler.sptypes_from_meth_instance(method)
    for statement in source.code
        Meta.isexpr(statement, :call) || continue
        types = Any[Compiler.argextype(argument, source, sptypes) for argument in statement.args]
        callee = Compiler.singleton_type(types[1])
        callee isa Core.Builtin && callee !== Core.throw_methoderror && continue
        first = callee === Core.throw_methoderror ? 2 : 1
        arguments = join(["::$(Compiler.widenconst(type))" for type in types[first+1:end]], ", ")
        error("$(method.def) calls $(statement.args[first])($arguments), for which no single " *
              "method is known when it compiles")
    end
end

keep(out::Ptr{Handle}, mod::Handle) = (unsafe_store!(out, mod); C_NULL)

function llvm_module(native::Handle)
    mod = Ref(C_NULL)
    owner = @ccall jl_get_llvm_module(native::Handle)::Handle
    @ccall libLLVM.LLVMOrcThreadSafeModuleWithModuleDo(
        owner::Handle, @cfunction(keep, Handle, (Ptr{Handle}, Handle))::Handle,
        mod::Ref{Handle})::Handle
    return mod[]
end

# `@children Function mod` is a vector of LLVMGetFirstFunction(mod) and each LLVMGetNextFunction.
macro children(kind, parent)
    get(which, handle) =
        :(ccall(($(QuoteNode(Symbol(:LLVMGet, which, kind))), libLLVM), Handle, (Handle,), $handle))
    return quote
        found, child = Handle[], $(get(:First, esc(parent)))
        while child != C_NULL
            push!(found, child)
            child = $(get(:Next, :child))
        end
        found
    end
end

name(value::Handle) = unsafe_string(@ccall libLLVM.LLVMGetValueName(value::Handle)::Cstring)
erase!(value::Handle) = @ccall libLLVM.LLVMInstructionEraseFromParent(value::Handle)::Cvoid

function remove_runtime!(mod::Handle, kernels::Vector{String})
    context = @ccall libLLVM.LLVMGetModuleContext(mod::Handle)::Handle
    builder = @ccall libLLVM.LLVMCreateBuilderInContext(context::Handle)::Handle
    id = @ccall libLLVM.LLVMLookupIntrinsicID("llvm.trap"::Cstring, 9::Csize_t)::Cuint
    trap = @ccall libLLVM.LLVMGetIntrinsicDeclaration(
        mod::Handle, id::Cuint, C_NULL::Handle, 0::Csize_t)::Handle
    trap_type = @ccall libLLVM.LLVMGlobalGetValueType(trap::Handle)::Handle
    for f in @children Function mod
        if startswith(name(f), "jfptr_")  # the entry for calls with boxed arguments
            @ccall libLLVM.LLVMDeleteFunction(f::Handle)::Cvoid
            continue
        end
        blocks = @children BasicBlock f
        isempty(blocks) || name(f) in kernels ||
            @ccall libLLVM.LLVMSetLinkage(f::Handle, 8::Cint)::Cvoid  # LLVMInternalLinkage
        # A block that throws would first allocate its exception.
        for block in blocks
            last = @ccall libLLVM.LLVMGetBasicBlockTerminator(block::Handle)::Handle
            (@ccall libLLVM.LLVMIsAUnreachableInst(last::Handle)::Handle) == C_NULL && continue
            foreach(erase!, reverse!((@children Instruction block)[1:end-1]))
            @ccall libLLVM.LLVMPositionBuilderBefore(builder::Handle, last::Handle)::Cvoid
            @ccall libLLVM.LLVMBuildCall2(
                builder::Handle, trap_type::Handle, trap::Handle, C_NULL::Handle, 0::Cuint,
                ""::Cstring)::Handle
        end
    end
    @ccall libLLVM.LLVMDisposeBuilder(builder::Handle)::Cvoid
end

function portable_text(mod::Handle)
    return replace(printed(mod),
        r"^target .*"m => "",
        # The garbage collector's address spaces.
        r" addrspace\(1[0-3]\)" => "",
        r"addrspacecast(?= \(?ptr (addrspace\(1[0-3]\) )?\S+ to ptr(?! addrspace\(\d\)))" => "bitcast",
        # An object's address in this process: a kernel that needs one must not link.
        r"= internal global ptr inttoptr .*" => "= external global ptr",
        r"^declare i1 @julia\.cpu\.have_fma\.\w+\(\).*"m =>
            line -> "define internal $(line[9:end]) { ret i1 true }",
        r"^declare ptr @julia\.get_pgcstack\(\)"m =>
            line -> "$line nounwind willreturn memory(none)")
end

# Running it once puts all of the above in the package's image.
warm_up(out::Ptr{Int}) = (unsafe_store!(out, 1 ÷ unsafe_load(out)); sync_threads())
llvm_ir(warm_up => (Ptr{Int},))
precompile(link, (String, Vector{String}))

end
