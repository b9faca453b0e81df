# Kernels that would compile to something other than what they say.
import Tenon
using Test

const TABLE = [1, 2, 3]
const COUNTER = Ref(0)
untyped = 1

reads_an_array(p) = (unsafe_store!(p, @inbounds TABLE[1]); nothing)
reads_a_reference(p) = (unsafe_store!(p, COUNTER[]); nothing)
allocates(p) = (unsafe_store!(p, sum(zeros(Int, unsafe_load(p)))); nothing)
reads_a_global(p) = (unsafe_store!(p, untyped); nothing)
has_no_method(p) = (Tenon.tid_x() == 0 && Tenon.bar_sync(p, 32); nothing)
throws(p) = error("no")
returns(p) = unsafe_load(p)
has_a_bad_immediate(p) = Tenon.setmaxnreg_inc(233)
capturing(x) = p -> (unsafe_store!(p, x); nothing)

# Julia would compile each of these calls twice, and part of a warp would take each copy.
mixed() = Tenon.tid_x() < 16 ? 1 : 2.0
@inline exchange(p, x) = (unsafe_store!(p, x > 1); Tenon.sync_threads())
@noinline outlined(p, x) = exchange(p, x)
@noinline nested(p) = exchange(p, mixed())
splits_inlined(p) = exchange(p, mixed())
splits_outlined(p) = outlined(p, mixed())
splits_below(p) = nested(p)
splits_a_function(p) = Tenon.bar_sync(Tenon.tid_x() < 16 ? 1 : 0x1, 32)
splits_in_base(p) = foreach(x -> exchange(p, x), (i < Tenon.tid_x() ? 1 : 2.0 for i in 1:3))
# These have one barrier for all threads.
splits_beside(p) = (unsafe_store!(p, mixed() > 1); Tenon.sync_threads())
converts_first(p) = exchange(p, Float32(mixed()))

build(kernel, types = (Ptr{Int},)) = Tenon.compile(kernel => types; arch = "sm_90a", format = "ptx")

@testset begin
    @test_throws "tenon link failed" build(reads_an_array)
    @test_throws "tenon link failed" build(reads_a_reference)
    @test_throws "tenon link failed" build(allocates)
    @test_throws "tenon link failed" build(has_a_bad_immediate)
    @test_throws "no single method" build(reads_a_global)
    @test_throws "bar_sync(::Ptr{Int64}, ::Int64)" build(has_no_method)
    @test_throws "always throws" build(throws)
    @test_throws "returns a Int64" build(returns)
    @test_throws "captures variables" build(capturing(1))
    @test_throws "only numbers and pointers" build(returns, (Tuple{Int,Int},))
    @test_throws "has no method" build(returns, ())
    for kernel in (splits_inlined, splits_outlined, splits_below, splits_in_base)
        @test_throws r"Union.*tenon_sync_threads" build(kernel)
    end
    @test_throws r"refusals.jl:\d+.*tenon_bar_sync" build(splits_a_function)
    for kernel in (splits_beside, converts_first)
        @test count("bar.sync", String(build(kernel))) == 1
    end
end
