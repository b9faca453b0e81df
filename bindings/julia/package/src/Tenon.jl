"""
Hopper and Blackwell intrinsics for kernels written in Julia. Each call carries its own definition, so a
GPU compiler needs no link step. [`Tenon.compile`](@ref) builds kernels with no other package.

Each function of the ABI is here without its `tenon_`. Indices and ranks count from 0, as in PTX.
An integer argument wraps to its parameter's width. Register fragments are tuples, and a function
returns those that it writes, after its own result.
"""
module Tenon

"An address in the shared memory of any block of the cluster."
primitive type Peer 32 end
Peer(address::UInt32) = reinterpret(Peer, address)
Base.:+(peer::Peer, bytes::Integer) = Peer(reinterpret(UInt32, peer) + bytes % UInt32)

"The same 128 bytes as `CUtensorMap`. A kernel takes a pointer to one."
struct TensorMap
    words::NTuple{16,UInt64}
end

include("Definitions.jl")
include("call.jl")
include("abi.jl")
include("device.jl")
include("UnionSplits.jl")
include("Compilation.jl")
include("Raw.jl")
include("Host.jl")

using .Compilation: compile, llvm_ir

end
