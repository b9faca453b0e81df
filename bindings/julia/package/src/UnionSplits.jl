"""
Julia compiles a call with a `Union` argument as a branch on its type, with a copy of the call in
each arm. Threads that must meet at one barrier would then wait at two.
"""
module UnionSplits

using Base: Compiler
using ..Tenon: parse_call

# Where a statement comes from: its place in its method's lowered code, then in each inlined callee's.
const Origin = Vector{Tuple{Core.DebugInfo,Int}}

function origin(info::Core.DebugInfo, index::Int)
    frames = Origin()
    while true
        place, edge, index = map(Int, Compiler.getdebugidx(info, index))
        push!(frames, (info, place))
        edge == 0 && return frames
        info = info.edges[edge]::Core.DebugInfo
    end
end

is_within(inner::Origin, call::Origin) =
    length(inner) >= length(call) && all(i -> inner[i] === call[i], eachindex(call))

# The convergent function that a statement calls, or reaches through one of the `known` methods.
function convergent_callee(@nospecialize(statement), known::IdDict{Any,String})
    Meta.isexpr(statement, :invoke) && return get(known, instance_of(statement.args[1]), nothing)
    call = parse_call(statement)
    return call !== nothing && call.is_convergent ? call.name : nothing
end

instance_of(@nospecialize(callee)) = callee isa Core.CodeInstance ? Compiler.get_ci_mi(callee) : callee

"`code` has each code instance followed by its optimised source."
function refuse_split_barriers(code::Vector{Any})
    known, count = IdDict{Any,String}(), -1
    while count < length(known)
        count = length(known)
        for i in 1:2:length(code), statement in (code[i+1]::Core.CodeInfo).code
            name = convergent_callee(statement, known)
            name === nothing || (known[instance_of(code[i])] = name)
        end
    end
    for i in 1:2:length(code)
        haskey(known, instance_of(code[i])) && check(code[i+1]::Core.CodeInfo, known)
    end
end

# A branch that the programmer wrote is a statement of its own. One on a type shares its call's.
function check(source::Core.CodeInfo, known::IdDict{Any,String})
    branches = Dict{Int,Vector{Int}}()  # by their place in the outermost method
    for (index, statement) in enumerate(source.code)
        if statement isa Core.GotoIfNot
            branch = origin(source.debuginfo, index)
            branch[end][2] > 0 && push!(get!(Vector{Int}, branches, branch[1][2]), index)
        elseif (name = convergent_callee(statement, known)) !== nothing
            call = origin(source.debuginfo, index)
            for earlier in get(Vector{Int}, branches, call[1][2])
                is_within(call, origin(source.debuginfo, earlier)) && refuse(source, earlier, name)
            end
        end
    end
end

function refuse(source::Core.CodeInfo, branch::Int, name::String)
    frames = Base.IRShow.buildLineInfoNode(source.debuginfo, nothing, branch)
    places = join(["$(frame.file):$(frame.line)" for frame in frames], " > ")
    error("the call at $places has a Union argument, so Julia copies it for each type. It reaches " *
          "$name, which threads must call together. Convert the argument to one type first")
end

end
