"""Kernels built by the real Numba-CUDA, or by numba-cuda-mlir."""
# ruff: noqa: E402

import re
import textwrap

from frontend import toolchain

toolchain("python")

import numba_cases
import tenon.numba as tn
from python_frontend import IS_NEWEST, Adapter, import_source, run_example

TYPES = {"i32": "int32", "u32": "uint32", "i64": "int64", "u64": "uint64"}
TYPES |= {"f32": "float32", "f64": "float64"}
IMPORTS = "import tenon.numba as tn\n" + (
    "from numba_cuda_mlir import cuda, types"
    if IS_NEWEST
    else "from numba import cuda\nfrom numba.cuda import types"
)


def module_of(lines, folder, helpers=""):
    body = textwrap.indent(lines, "    ")
    return import_source(
        f"{IMPORTS}\n{helpers}\nPARAMETERS = [*[types.uint64] * 3, types.int32, types.float32]\n"
        f"def kernel(a, b, c, n, x):\n    shared = tn.dynamic_shared(16)\n{body}\n",
        folder,
    )


def ptx_of(module, **options):
    return tn.compile(module.kernel, module.PARAMETERS, format="ptx", **options).decode()


class TestNumba(Adapter):
    name = "numba_mlir" if IS_NEWEST else "numba"
    source, cases = "numba_cases.py", set(numba_cases.TYPES)
    if IS_NEWEST:
        test_a_report_names_the_source_line = None  # below sm_100, its link drops the lines

    @staticmethod
    def case_ptx(case, sm):
        kernel, parameters = getattr(numba_cases, case), numba_cases.TYPES[case]
        return tn.compile(kernel, parameters, sm=sm, format="ptx").decode()

    def array(self, name, element, length):
        return f"{name} = cuda.local.array({length}, types.{TYPES[element]})"

    def ptx_of(self, lines, folder, sm=90, checked=False):
        return ptx_of(module_of(lines, folder), sm=sm, checked=checked)


def test_a_barrier_in_a_device_function_stays_one(tmp_path):
    helpers = "@cuda.jit\ndef wrapper():\n    tn.cluster_sync()"
    lines = "first = tn.tid_x() == 0\nif first:\n    tn.st_global_u32(a, 1)\n"
    lines += "wrapper()\nif first:\n    tn.st_global_u32(b, 2)"
    assert ptx_of(module_of(lines, tmp_path, helpers), sm=90).count("barrier.cluster.wait") == 1


def test_a_call_that_python_copies_stays_one(tmp_path):
    helpers = "@cuda.jit\ndef meet(a, n):\n    tn.st_global_u32(a, n)\n    tn.cluster_sync()"
    lines = "meet(a, 1 if tn.tid_x() == 0 else tn.ld_global_u32(b))"
    assert ptx_of(module_of(lines, tmp_path, helpers), sm=90).count("barrier.cluster.wait") == 1


def test_a_device_function_follows_each_kernels_target_and_build(tmp_path):
    helpers = "@cuda.jit\ndef add(words):\n    tn.red_global_add_u32(words, tn.target_sm())"
    module = module_of("add(a)\ntn.red_global_add_u32(b, 1)", tmp_path, helpers)
    for sm, checked in [(90, False), (100, True), (90, False)]:
        ptx = ptx_of(module, sm=sm, checked=checked)
        assert re.search(rf"mov\.\w32\s+%r\d+, {sm};", ptx)
        assert ("tenon_checks" in ptx) == checked


if IS_NEWEST:  # Numba-CUDA refuses to cache a kernel that links anything

    def test_the_cache_on_disk_keeps_the_checked_build_apart(tmp_path):
        module = module_of("tn.st_shared_u32(shared + n, 1)", tmp_path)
        signature = module.types.void(*module.PARAMETERS)
        for checked, hits in [(False, 0), (True, 0), (False, 1)]:
            kernel = module.cuda.jit(module.kernel, cache=True, chip="sm_90a")
            with tn.checked(checked), tn.mlir._compiling_for(90):
                cubin = kernel.compile(signature).metadata["cubin"]
            assert (b"tenon_checks" in cubin) == checked
            assert kernel.stats.cache_hits.total() == hits


def test_the_default_is_a_cubin(tmp_path):
    module = module_of("tn.cluster_sync()", tmp_path)
    cubin = tn.compile(module.kernel, module.PARAMETERS, sm=90)
    assert cubin.startswith(b"\x7fELF") and b".text.kernel\0" in cubin


def test_the_example_sums():
    run_example("numba", "cluster_sum")
