"""Kernels built by the real CuTe DSL."""
# ruff: noqa: E402

import textwrap

import pytest
from frontend import toolchain

toolchain("dsl")

import cute_cases
import cutlass
import tenon
import tenon.cute as tn
from cutlass import cute
from python_frontend import Adapter, import_source, run_example

TYPES = {"i32": "Int32", "u32": "Uint32", "i64": "Int64", "u64": "Uint64"}
TYPES |= {"f32": "Float32", "f64": "Float64"}
SOURCE = """
import cutlass
import tenon.cute as tn
from cutlass import Float32, Int32, Uint64, cute

@cute.kernel
def kernel(a: Uint64, b: Uint64, c: Uint64, n: Int32, x: Float32):
    shared = cutlass.memory.SmemAllocator().allocate(1024, 16)
{}
"""


class TestCute(Adapter):
    name, source, cases = "cute", "cute_cases.py", set(cute_cases.PARAMETERS)

    @staticmethod
    def case_ptx(case, sm):
        kernel, parameters = getattr(cute_cases, case), cute_cases.PARAMETERS[case]
        return tn.compile(kernel, parameters, sm=sm, block=128).decode()

    def array(self, name, element, length):
        return f"{name} = cute.make_rmem_tensor({length}, cutlass.{TYPES[element]})"

    def ptx_of(self, lines, folder, sm=90, checked=False):
        module = import_source(SOURCE.format(textwrap.indent(lines, "    ")), folder)
        parameters = [*[cutlass.Uint64] * 3, cutlass.Int32, cutlass.Float32]
        return tn.compile(module.kernel, parameters, sm=sm, block=32, checked=checked).decode()

    @pytest.mark.parametrize(
        ("array", "cause"),
        [
            ("cute.make_rmem_tensor(2, Int32)", "values has 2 elements; it must have 4"),
            ("cutlass.Array(Int32, 2)", "values has 2 elements; it must have 4"),
            ("cute.make_rmem_tensor((2, 4), Int32)[0, None]", "must be a contiguous array of u32"),
        ],
    )
    def test_a_fragment_that_would_be_misread_is_refused(self, array, cause, tmp_path):
        with pytest.raises(Exception, match=cause):
            self.ptx_of(f"tn.ld_shared_v4_u32({array}, shared)", tmp_path)

    def test_arrays_and_their_pointers_are_addresses(self, tmp_path):
        lines = """
words = cutlass.Array(Int32, 4, space=cutlass.AddressSpace.smem, alignment=16)
if tn.tid_x() == 0:
    words[1] = n
    tn.st_shared_f32(words, x)
    tn.st_global_u64(a, tn.ld_shared_u64(words.data_ptr()))
    tn.st_global_u32(b, cutlass.Float16(x).to(Int32))
    tn.red_global_add_f32(c, tn.cvt_f32_f16(cutlass.Float16(x)))"""
        pair, whole, half = self.run(lines, tmp_path)
        assert (pair[:8].hex(), whole[0], half[:4].hex()) == ("00002040fbffffff", 2, "00002040")


def test_a_call_outside_a_kernel_is_refused():
    @cute.jit
    def host(n: cutlass.Int32):
        tn.cluster_sync()

    for call in (tn.cluster_sync, lambda: cute.compile(host, 0)):
        with pytest.raises(Exception, match="tenon_cluster_sync can be called only in a kernel"):
            call()


def test_load_explains_a_parameter_that_the_compiler_drops(tmp_path):
    kernel = import_source(SOURCE.format("    tn.st_global_u32(c, n)"), tmp_path).kernel
    parameters = [*[cutlass.Uint64] * 3, cutlass.Int32, cutlass.Float32]
    with pytest.raises(TypeError, match="kernel uses only 2 of its 5 parameters"):
        tn.load(tenon.Simulator(), kernel, parameters, block=32)


def test_the_example_sums():
    run_example("cute", "cluster_sum")
