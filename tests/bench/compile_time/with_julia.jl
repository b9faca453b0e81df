# Run by with_julia.py. Alone, Julia has no route to PTX, so both kernels take
# Tenon.compile. Times are wall times in one session.
import Tenon

const BARRIER = """
call void asm sideeffect "barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;", ""()
ret void"""
inline_ptx() = Base.llvmcall(BARRIER, Nothing, Tuple{})

function milliseconds(barrier)
    kernel = @eval $(Symbol(:k, time_ns()))(out) = ($barrier(); unsafe_store!(out, 7); nothing)
    options = (arch = "sm_90a", format = "ptx")
    return 1000 * @elapsed invokelatest(Tenon.compile, kernel => (Ptr{Int32},); options...)
end

println("\nJulia: the session's first kernel takes $(round(milliseconds(Tenon.cluster_sync))) ms")
rounds = [milliseconds.((inline_ptx, Tenon.cluster_sync)) for _ in 1:21]
for (i, name) in enumerate(["inline PTX", "Tenon"])
    println("  ", rpad(name, 38), round(sort(getindex.(rounds, i))[11]; digits = 1), " ms")
end
