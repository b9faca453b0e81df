"""Kernels built by the real TileLang."""
# ruff: noqa: E402

import textwrap

import pytest
from frontend import toolchain

toolchain("dsl")

import numpy as np
import tenon
import tenon.tilelang as tn
import tilelang
import tilelang.language as T
import tilelang_cases
from python_frontend import Adapter, import_source, run_example

pytestmark = pytest.mark.filterwarnings("error::tenon.SimulatorWarning")
TYPES = {"i32": "int32", "u32": "uint32", "i64": "int64", "u64": "uint64"}
TYPES |= {"f32": "float32", "f64": "float64"}
SOURCE = """
import tenon.tilelang as tn
import tilelang
import tilelang.language as T

@T.prim_func
def kernel(a: T.uint64, b: T.uint64, c: T.uint64, n: T.int32, x: T.float32):
    with T.Kernel(1, threads=32):
        shared = tn.shared_alloc(1024)
{}
"""


class TestTileLang(Adapter):
    name, source = "tilelang", r"tvm_kernels\.cu"

    @staticmethod
    def case_ptx(case, sm):
        return tn.compile(getattr(tilelang_cases, case), sm=sm).decode()

    def array(self, name, element, length):
        return f"{name} = T.alloc_local({length}, {TYPES[element]!r})"

    def ptx_of(self, lines, folder, sm=90, checked=False):
        module = import_source(SOURCE.format(textwrap.indent(lines, 8 * " ")), folder)
        return tn.compile(module.kernel, sm=sm, checked=checked).decode()


@T.prim_func
def count_visits(visits: T.Tensor((7, 30, 64), "int32"), state: T.Tensor(1, "int64")):
    """Clusters of two in a 2-D grid, with a multicast and two responses that take turns."""
    with T.ClusterKernel(30, 7, threads=64, cluster_dims=2) as (first_x, first_y):
        responses = T.alloc_shared((2, 4), "uint32")
        answered = T.alloc_cluster_barrier([1, 1])
        x = T.alloc_var("int32", first_x)
        y = T.alloc_var("int32", first_y)
        tn.launch_control(state)
        for turn in T.serial(1000):
            T.cluster_sync()
            if T.get_thread_binding() == 0:
                T.mbarrier_arrive_expect_tx(answered[turn % 2], 16)
                if T.block_rank_in_cluster() == 0:
                    T.clc_try_cancel_multicast(responses[turn % 2, 0], answered[turn % 2])
            for i in T.Parallel(64):
                visits[y, x, i] += 1
            T.mbarrier_wait_parity(answered[turn % 2], turn // 2 % 2)
            if T.clc_is_canceled(responses[turn % 2, 0]) == 0:
                T.loop_break()
            x = T.clc_get_first_ctaid_x(responses[turn % 2, 0]) + T.block_rank_in_cluster()
            y = T.clc_get_first_ctaid_y(responses[turn % 2, 0])


@pytest.mark.parametrize("target", ["sm_90a", "sm_100a"])
def test_a_kernel_for_tilelangs_launch_control_visits_each_block_once(target):
    device = tenon.Simulator(target)
    launch, state = tn.load(device, count_visits), np.zeros(1, np.int64)
    visits = np.zeros((7, 30, 64), np.int32)
    for _ in range(3):
        launch(visits, state)
    assert set(visits.flat) == {3} and state[0] == 0
    assert "tenon_clc_try_cancel_multicast" in device.take_calls()
    with pytest.raises(ValueError, match=r"visits has the shape \(7, 29, 64\)"):
        launch(visits[:, 1:].copy(), state)
    with pytest.raises(ValueError, match="contiguous|strides"):
        launch(np.zeros((7, 30, 128), np.int32)[..., ::2], state)


def test_tilelangs_own_compile_takes_launch_control_and_the_checked_flags(tmp_path):
    target = {"kind": "cuda", "arch": "sm_90a"}
    kernel = tilelang.compile(count_visits, target=target, compile_flags=tn.CHECKED)
    kernel.export_library(str(tmp_path / "visits.so"))
    assert b"tenon_checks" in (tmp_path / "visits.so").read_bytes()


def test_launch_control_refuses_a_swizzled_grid(tmp_path):
    lines = """
response, answered = T.alloc_shared(4, "uint32"), T.alloc_barrier(1)
T.use_swizzle(4)
tn.launch_control(a)
T.clc_try_cancel(response, answered)"""
    with pytest.raises(ValueError, match="T.use_swizzle would renumber only the first piece"):
        TestTileLang().ptx_of(lines, tmp_path)


@T.prim_func
def outlive(out: T.Tensor((2, 128), "uint32")):
    with T.Kernel(1, threads=128):
        kept, other = T.alloc_shared(128, "uint32"), T.alloc_shared(128, "uint32")
        thread = T.get_thread_binding()
        address = T.alloc_var("uint32")
        address = tn.shared_address(kept[thread])
        tn.st_shared_u32(address, 7)
        T.sync_threads()
        other[thread] = 9
        out[0, thread] = other[127 - thread]
        out[1, thread] = tn.ld_shared_u32(address)


def test_a_shared_buffer_is_not_reused_while_tenon_has_its_address():
    tn.load(tenon.Simulator(), outlive)(out := np.zeros((2, 128), np.uint32))
    assert out.tolist() == [[9] * 128, [7] * 128]


@T.prim_func
def through_tma(source: T.Tensor((256, 256), "float16"), out: T.Tensor((64, 64), "float16")):
    with T.Kernel(1, threads=128):
        tile = T.alloc_shared((64, 64), "float16")
        T.copy(source[0, 0], tile, disable_tma=True)
        T.copy(tile, source[64, 64])
        T.copy(tile, out, disable_tma=True)


def test_load_refuses_a_kernel_that_needs_tilelangs_tensor_maps():
    with pytest.raises(TypeError, match="Give its T.copy calls disable_tma=True"):
        tn.load(tenon.Simulator(), through_tma)


def test_the_example_doubles():
    run_example("tilelang", "persistent_scale")
