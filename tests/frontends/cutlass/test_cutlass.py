"""CUTLASS's GEMMs, unmodified, give exact products in the simulator and get no error.

Nobody here wrote them, and they are known to be right on a GPU, so they check the simulator's
reading of the PTX ISA.
"""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from built import BUILD, attempt, run
from cutlass_gemms import GEMMS, compile_plan, compile_ptx

SEEDS = range(int(os.environ.get("TENON_SEEDS", "3")))


@pytest.fixture(scope="module", autouse=True)
def compile_side_by_side(request):
    """Compiles the selected tests' kernels first, on every core."""
    chosen = [
        GEMMS[item.callspec.params["name"]]
        for item in request.session.items
        if item.module is request.module
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        # A failure shows when its own test compiles again.
        for step in (compile_ptx, compile_plan):
            for gemm in chosen:
                pool.submit(step, gemm)


def build(name):
    """The check's command line without its seed, and the kernel's PTX."""
    gemm = GEMMS[name]
    ptx, plan = compile_ptx(gemm), compile_plan(gemm)
    program = BUILD / "frontends" / "cutlass" / name
    program.parent.mkdir(parents=True, exist_ok=True)
    libraries = BUILD / "lib"
    run(
        *("clang++-22", "-fuse-ld=lld", plan, libraries / "libcutlass_check.a", "-o", program),
        *(f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-ltenon_sim"),
    )
    text = ptx.read_text()
    (kernel,) = re.findall(r"\.entry (\w+)", text)
    formats = [gemm.a, gemm.a_layout, gemm.b, gemm.b_layout, gemm.output, gemm.scales]
    return [program, ptx, kernel, gemm.target, *formats, *gemm.shape], text


@pytest.mark.parametrize("name", GEMMS)
def test_gemm_is_exact_and_gets_no_error(name):
    gemm = GEMMS[name]
    command, ptx = build(name)
    assert [part for part in gemm.uses if part not in ptx] == []
    for seed in SEEDS:
        done = attempt(*command, seed, timeout=120)
        print(f"seed {seed}, {command[1]}:\n{done.stdout}{done.stderr}")
        assert done.returncode == 0
        # The sm_100a kernels leave out fences that PTX asks for.
        assert gemm.target != "sm_90a" or done.stderr == ""
        assert f"\n0 of {gemm.shape[0] * gemm.shape[1]} elements are wrong" in done.stdout
        # Only tiles that several blocks share need a workspace.
        assert ("workspace: 0 bytes" not in done.stdout) == (gemm.scheduler == "StreamKScheduler")
