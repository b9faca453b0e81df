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
end
