"""Kernels built by the real Julia compiler, through the package's own `compile`."""

import os
import re
from pathlib import Path

import pytest
from built import BUILD, TENON, attempt, run
from frontend import CASES, assemble, assert_conforms_on, assert_takes_work_on_blackwell, toolchain
from linked import LinkedFrontend, example, stem, uncounted

JULIA = [toolchain("julia") / "bin" / "julia", "--startup-file=no", "--project=Tenon"]
os.environ |= {"TENON": str(TENON), "LD_LIBRARY_PATH": str(BUILD / "lib")}
HERE = Path(__file__).parent
TYPES = {"i32": "Int32", "u32": "UInt32", "i64": "Int64", "u64": "UInt64", "f32": "Float32"}
TYPES |= {"f64": "Float64", "b16": "UInt16", "bool": "Bool", "shared": "UInt32"}
TYPES |= {"peer": "Tenon.Peer", "tensor_map": "Ptr{Tenon.TensorMap}"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = example("julia", tmp_path_factory.mktemp("julia with spaces"), "Tenon")
    os.environ["JULIA_DEPOT_PATH"] = f"{folder / 'depot'}:"
    run(*JULIA, "-e", "import Tenon", cwd=folder)
    return folder


def call(function):
    """A call whose arguments are read from `memory`, and whose results are written there."""
    arguments = []
    for param in uncounted(function):
        element = TYPES.get(param["type"], "Ptr{Cvoid}")
        if "immediates" in param:
            arguments.append(str(param["immediates"][0]))
        elif param["passing"] == "value":
            arguments.append(f"at({element}, memory)[1]")
        elif "length" not in param and "length_param" not in param:
            arguments.append(f"Ptr{{{element}}}(memory)")
        elif param["passing"] != "out":
            arguments.append(f"at(NTuple{{{param.get('length', 4)},{element}}}, memory)[1]")
    return f"    keep(memory, Tenon.{stem(function)}({', '.join(arguments)}))\n"


class TestJulia(LinkedFrontend):
    name = "julia"
    prelude = """at(::Type{T}, memory) where {T} = Tenon.Elements(Ptr{T}(memory))
keep(memory, value::T) where {T} = (at(T, memory)[1] = value; nothing)
keep(memory, ::Nothing) = nothing
"""
    cases = (HERE / "cases.jl").read_text()
    hopper_cases = {"wgmma_gemm_tile": ((HERE / "gemm_tile.jl").read_text(),)}
    locked = """
function locked(lock::Ptr{Int32}, total::Ptr{Int32}, rounds::Int32)
    for _ in 1:rounds
        while unsafe_swap!(lock, Int32(1), :acquire) != 0 end
        at(Int32, total)[1] += Int32(1)
        unsafe_store!(lock, Int32(0), :release)
    end
    return
end
"""
    barrier = """
@noinline wrapper() = Tenon.cluster_sync()
function kernel(memory::Ptr{UInt32})
    first = Tenon.tid_x() == 0
    first && keep(memory, 1)
    wrapper()
    first && keep(memory + 8, 2)
    return
end
"""

    def build(self, project, source, *arguments):
        (project / "scratch.jl").write_text(source)
        return attempt(*JULIA, HERE / "build.jl", "scratch.jl", *arguments, cwd=project)

    def last_ir(self, project):
        return (project / "kernels.ll").read_text()

    def calls(self, kernel, functions):
        return f"function {kernel}(memory::Ptr{{UInt8}})\n{''.join(map(call, functions))}end\n"

    def test_a_kernel_may_use_bases_maths_and_checks(self, project):
        source = """
function kernel(memory::Ptr{Float32}, i::Int32)
    x = Tenon.Elements(memory)
    x[1] = exp(x[1]) + sqrt(x[2]) + fma(x[3], x[4], x[5]) + UInt32(i) + 7 ÷ i
    x[2] > 0 || error("x[2] is ", x[2])
    return
end
"""
        ptx = self.ptx(project, source, "sm_90a")
        assert "trap;" in ptx and "fma.rn.f32" in ptx and ".b8" not in ptx.split("\t.file")[0]


def build_unlinked(project, source, target):
    (project / "scratch.jl").write_text(source)
    environment = os.environ | {"TENON": "there is no such program"}
    script = HERE / "build_unlinked.jl"
    return run(*JULIA, script, "scratch.jl", target, cwd=project, env=environment)


def test_cases_pass_with_no_link_step(backend, project, tmp_path):
    source = TestJulia.cases + (HERE / "gemm_tile.jl").read_text()
    # Without `tenon link`, a loop this long stays a loop, and the tuple goes to the stack.
    source = source.replace("for i in 0:31", "Base.Cartesian.@nexprs 32 j -> let i = j - 1")
    # CUDA.jl's arrays give pointers with an address space.
    source = re.sub(r"::Ptr\{(\w+)\}", r"::Core.LLVMPtr{\1,1}", source)
    # CUDA.jl defines this too.
    source += """
Base.:+(p::Core.LLVMPtr{T,1}, bytes::Integer) where {T} = Base.llvmcall(
    "%moved = getelementptr i8, ptr addrspace(1) %0, i64 %1\\nret ptr addrspace(1) %moved",
    Core.LLVMPtr{T,1}, Tuple{Core.LLVMPtr{T,1},Int}, p, bytes % Int)
"""
    ptx = build_unlinked(project, source, "sm_90a")
    assert "clusterlaunchcontrol" not in ptx
    cubin = assemble(ptx, "sm_90a", "julia_unlinked")
    assert_conforms_on(backend, [cubin], CASES | {"wgmma_gemm_tile"}, tmp_path)


def test_blackwell_gets_its_own_instructions_with_no_link_step(project, tmp_path):
    ptx = build_unlinked(project, TestJulia.cases, "sm_100a")
    assert "clusterlaunchcontrol.try_cancel" in ptx
    assert_takes_work_on_blackwell(assemble(ptx, "sm_100a", "julia_unlinked"), tmp_path)


def test_a_barrier_stays_one_with_no_link_step(project):
    source = TestJulia.prelude + TestJulia.barrier.replace("@noinline", "@inline")
    assert build_unlinked(project, source, "sm_90a").count("barrier.cluster.wait") == 1


def test_what_a_gpu_cannot_run_is_refused(project):
    run(*JULIA, HERE / "refusals.jl", cwd=project)


def test_example_runs(backend, project):
    options = ["--simulate"] * (backend == "sim")
    assert "Scattered 1000 rows" in run(*JULIA, "scatter_rows.jl", *options, cwd=project)
