# How the generated methods call the ABI.

const Registers{T} = Tuple{T,Vararg{T}}

"A tuple that the callee writes, and that `call` returns."
struct Written{T<:Tuple}
    values::T
end

@inline written(values::Tuple) = Written(values)
@inline written(pointer::Ptr) = pointer
@inline written(::Type{NTuple{N,T}}) where {N,T} = Written(ntuple(_ -> zero(T), Val(N)))

function llvm_type(@nospecialize(T::Type))::String
    T === Nothing && return "void"
    T <: Ptr && return "ptr"
    T <: AbstractFloat && return T === Float32 ? "float" : "double"
    T <: Tuple || return "i$(8sizeof(T))"
    fields = Any[fieldtype(T, i) for i in 1:fieldcount(T)]
    allequal(fields) && return "[$(length(fields)) x $(llvm_type(fields[1]))]"
    return "{$(join(map(llvm_type, fields), ", "))}"
end

# Julia has no local arrays, so the IR copies each tuple to one. Inlining turns it into registers.
function thunk(name::Symbol, @nospecialize(result::Type), types::Vector{Any}, outputs::Vector{Int})
    returned, values = types[outputs], ["%after$i" for i in outputs]
    result === Nothing || (pushfirst!(returned, result); pushfirst!(values, "%result"))
    lines, arguments = String[], String[]
    for (i, type) in enumerate(types)
        argument = "$(llvm_type(type)) %in$i"
        if type <: Tuple
            push!(lines, "%array$i = alloca $(llvm_type(type))", "store $argument, ptr %array$i")
            argument = "ptr %array$i"
        end
        push!(arguments, argument)
    end
    callee = "$(llvm_type(result)) @$name($(join(arguments, ", ")))"
    push!(lines, result === Nothing ? "call $callee" : "%result = call $callee")
    for i in outputs
        push!(lines, "%after$i = load $(llvm_type(types[i])), ptr %array$i")
    end

    whole = isempty(returned) ? Nothing : length(returned) == 1 ? returned[1] : Tuple{returned...}
    value = isempty(values) ? "" : length(values) == 1 ? values[1] : "undef"
    for i in (length(values) > 1 ? eachindex(values) : 1:0)
        field = "$(llvm_type(returned[i])) $(values[i])"
        push!(lines, "%tuple$i = insertvalue $(llvm_type(whole)) $value, $field, $(i - 1)")
        value = "%tuple$i"
    end
    parameters = join(["$(llvm_type(type)) %in$i" for (i, type) in enumerate(types)], ", ")
    return whole, """
    declare $callee
    define $(llvm_type(whole)) @thunk($parameters) alwaysinline {
    $(join(lines, "\n"))
    ret $(llvm_type(whole)) $value
    }"""
end

# Running it once puts it in the package's image.
thunk(:f, Int32, Any[NTuple{2,Float32}, Ptr{Cvoid}, UInt64], [1])

@inline @generated function call(::Val{name}, ::Type{R}, arguments::Vararg{Any,N}) where {name,R,N}
    types, values, outputs = Any[], Any[], Int[]
    for i in 1:N
        is_output = arguments[i] <: Written
        push!(types, is_output ? fieldtype(arguments[i], 1) : arguments[i])
        push!(values, is_output ? :(arguments[$i].values) : :(arguments[$i]))
        is_output && push!(outputs, i)
    end
    whole, ir = thunk(name, R, types, outputs)
    return :(Base.llvmcall($((ir, "thunk")), $whole, $(Tuple{types...}), $(values...)))
end

# These two are narrower than in the ABI.
@inline call(name::Val, ::Type{Bool}, arguments::Vararg{Any,N}) where {N} =
    call(name, Int32, arguments...) != 0
@inline call(name::Val, ::Type{UInt16}, arguments::Vararg{Any,N}) where {N} =
    call(name, UInt32, arguments...) % UInt16
