# How the generated methods call the ABI.

const Registers{T} = Tuple{T,Vararg{T}}

"Julia's own, or one with an address space, as `pointer` gives for CUDA.jl's arrays."
const Pointer{T} = Union{Ptr{T},Core.LLVMPtr{T}}

@inline generic(pointer::Ptr) = pointer
@inline @generated function generic(pointer::Core.LLVMPtr{T,Space}) where {T,Space}
    cast = Space == 0 ? "bitcast" : "addrspacecast"
    ir = "%generic = $cast ptr addrspace($Space) %0 to ptr\nret ptr %generic"
    return :(Base.llvmcall($ir, Ptr{T}, Tuple{Core.LLVMPtr{T,Space}}, pointer))
end

"A tuple that the callee writes, and that `call` returns."
struct Written{T<:Tuple}
    values::T
end

@inline written(values::Tuple) = Written(values)
@inline written(pointer::Pointer) = pointer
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
function thunk(name::Symbol, convergent::Bool, @nospecialize(result::Type), types::Vector{Any},
    outputs::Vector{Int})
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
    ; declare $callee
    define $(llvm_type(whole)) @tenon.thunk($parameters) alwaysinline $(convergent ? "convergent " : ""){
    $(join(lines, "\n"))
    ret $(llvm_type(whole)) $value
    }"""
end

"The callee, and the thunk with its callee only declared, if the statement is a call of the ABI."
function parse_call(@nospecialize(statement))
    Meta.isexpr(statement, :call) && length(statement.args) > 1 || return nothing
    ir = statement.args[2] isa QuoteNode ? statement.args[2].value : statement.args[2]
    return ir isa Tuple{String,String} && ir[2] == "tenon.thunk" ? parse_thunk(ir[1]) : nothing
end

function parse_thunk(ir::String)
    declared = ir[first(findlast("\n; declare ", ir)::UnitRange{Int})+3:end]
    name = String((match(r"@(\w+)", declared)::RegexMatch)[1])
    return (; name, is_convergent = occursin(" convergent {", declared), declared)
end

# Running them once puts them in the package's image.
parse_thunk("\n" * thunk(:f, false, Int32, Any[NTuple{2,Float32}, Ptr{Cvoid}, UInt64], [1])[2])
Definitions.definition(:tenon_tid_x, :core)

@inline @generated function call(::Val{callee}, ::Type{R}, arguments::Vararg{Any,N}) where {callee,R,N}
    name, library, convergent = callee[1]::Symbol, callee[2]::Symbol, callee[3]::Bool
    types, values, outputs = Any[], Any[], Int[]
    for i in 1:N
        type, value = arguments[i], :(arguments[$i])
        if type <: Written
            type, value = fieldtype(type, 1), :($value.values)
            push!(outputs, i)
        elseif type <: Core.LLVMPtr
            type, value = Ptr{type.parameters[1]}, :(generic($value))
        end
        push!(types, type)
        push!(values, value)
    end
    whole, text = thunk(name, convergent, R, types, outputs)
    ir = Definitions.definition(name, library) * "\n" * text
    return :(Base.llvmcall($((ir, "tenon.thunk")), $whole, $(Tuple{types...}), $(values...)))
end

# These two are narrower than in the ABI.
@inline call(name::Val, ::Type{Bool}, arguments::Vararg{Any,N}) where {N} =
    call(name, Int32, arguments...) != 0
@inline call(name::Val, ::Type{UInt16}, arguments::Vararg{Any,N}) where {N} =
    call(name, UInt32, arguments...) % UInt16
