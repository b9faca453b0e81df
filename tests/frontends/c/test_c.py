"""C and CUDA C++ by each documented route. They need no toolchain beyond the build's own."""

import re
import sys
from pathlib import Path

import pytest
from built import INCLUDE, SOURCE, TENON, attempt, chosen, run
from frontend import (
    CASES,
    assemble,
    assert_conforms_on,
    assert_no_calls,
    assert_report_names,
    assert_signatures,
    assert_takes_work_on_blackwell,
    home,
)
from routes import CLANG_C, UNOPTIMISED, caller, clang_c, clang_cuda, lto, nvcc, nvrtc

ROUTES = pytest.mark.parametrize("route", [clang_c, clang_cuda, nvcc, nvrtc, lto])
CUPY_EXAMPLE = SOURCE / "bindings/c/example/cupy_ranks.py"


def cases(route, target, folder):
    ptx = route(Path(__file__).parent / "cases.c", target, folder)
    assert set(re.findall(r"\.entry (\w+)", ptx)) == CASES
    assert ("clusterlaunchcontrol" in ptx) == (target == "sm_100a")
    return assemble(ptx, target, route.__name__)


@ROUTES
def test_cases_pass_on_hopper(backend, route, tmp_path):
    cubin = cases(route, "sm_90a", tmp_path)
    assert_conforms_on(backend, [cubin], CASES, tmp_path)
    assert_report_names(cubin.with_suffix(".ptx"), r"cases\.c", tmp_path)


@ROUTES
def test_cases_take_work_on_blackwell(route, tmp_path):
    assert_takes_work_on_blackwell(cases(route, "sm_100a", tmp_path), tmp_path)


@ROUTES
def test_a_barrier_between_two_branches_stays_one(route, tmp_path):
    (tmp_path / "kernel.c").write_text(
        """
        #include <tenon/kernel.h>
        #include <tenon/tenon.h>
        static TENON_DEVICE void wrapper(void) { tenon_cluster_sync(); }
        TENON_KERNEL void kernel(int* memory) {
          const int first = tenon_tid_x() == 0;
          if (first) memory[0] = 1;
          wrapper();
          if (first) memory[1] = 2;
        }"""
    )
    assert route(tmp_path / "kernel.c", "sm_90a", tmp_path).count("barrier.cluster.wait") == 1


@ROUTES
def test_a_read_through_restrict_stays_after_a_barrier(route, tmp_path):
    (tmp_path / "kernel.c").write_text(
        """
        #include <tenon/kernel.h>
        #include <tenon/tenon.h>
        static TENON_DEVICE int swap(int* __restrict__ words, unsigned thread) {
          const int before = words[thread];
          tenon_sync_threads();
          words[thread ^ 32] = before;
          tenon_sync_threads();
          return words[thread];
        }
        TENON_KERNEL void kernel(int* words, int* out) { *out = swap(words, tenon_tid_x()); }"""
    )
    ptx = route(tmp_path / "kernel.c", "sm_90a", tmp_path)
    assert "ld.global" in ptx[ptx.rindex("bar.sync") :]


def test_the_simulator_reports_a_lock_whose_order_clang_alone_drops(tmp_path):
    (tmp_path / "kernel.c").write_text(
        """
        #include <tenon/kernel.h>
        TENON_KERNEL void locked(int* lock, int* total) {
          while (__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE)) {}
          *total += 1;
          __atomic_store_n(lock, 0, __ATOMIC_RELEASE);
        }"""
    )

    def simulate(route):
        ptx = route(tmp_path / "kernel.c", "sm_90a", tmp_path)
        launch = ["--grid=4", "--block=1", "zeros:i32:1", "zeros:i32:1"]
        return attempt(TENON, "run", "-", *launch, input=ptx)

    assert simulate(clang_c).returncode == 0
    assert re.match(r".*data race.*\n +at \S*kernel\.c:5", simulate(clang_cuda).stderr)


@ROUTES
def test_ptxas_keeps_a_read_through_restrict_after_the_grid_wait(route, tmp_path):
    (tmp_path / "kernel.c").write_text(
        """
        #include <tenon/kernel.h>
        #include <tenon/tenon.h>
        TENON_KERNEL void kernel(const float* __restrict__ in, float* __restrict__ out) {
          const uint32_t i = tenon_ctaid_x() * tenon_ntid_x() + tenon_tid_x();
          tenon_mbarrier_init_if(tenon_tid_x() == 0, tenon_dynamic_shared(16), 1);
          tenon_sync_threads();
          tenon_griddepcontrol_wait();
          out[i] = in[i] * 2;
        }"""
    )
    ptx = route(tmp_path / "kernel.c", "sm_90a", tmp_path)
    sass = run("cuobjdump", "-sass", assemble(ptx, "sm_90a", f"{route.__name__}_grid_wait"))
    assert re.findall("ACQBULK|LDG", sass) == ["ACQBULK", "LDG"]


@pytest.mark.parametrize("target", ["sm_90a", "sm_100a", "sm_120a"])
def test_every_function_has_its_definitions_signature_and_inlines(target, tmp_path):
    functions = chosen(lambda function: home(function) == target)
    headers = {"kernel"} | {function["library"].replace("core", "tenon") for function in functions}
    source = tmp_path / "calls.c"
    source.write_text(
        "".join(
            [
                *(f"#include <tenon/{header}.h>\n" for header in sorted(headers)),
                *map(caller, functions),
            ]
        )
    )
    assert_signatures(run(*CLANG_C, *UNOPTIMISED, source, "-o", "-"), functions)
    for route in (nvcc, nvrtc):
        assert_no_calls(route(source, target, tmp_path))


def test_cupy_example_compiles(tmp_path):
    (kernel,) = re.findall(r'SOURCE = """(.*?)"""', CUPY_EXAMPLE.read_text(), re.S)
    (tmp_path / "ranks.cu").write_text(kernel)
    assert "%cluster_ctarank" in nvrtc(tmp_path / "ranks.cu", "sm_90", tmp_path)


def test_cupy_example_runs(needs_gpu):
    pytest.importorskip("cupy")
    assert run(sys.executable, CUPY_EXAMPLE, INCLUDE) == "[0 1 2 3 0 1 2 3]\n"
