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


def outliving(start):
    @T.prim_func
    def outlive(out: T.Tensor((2, 128), "uint32")):
        with T.Kernel(1, threads=128):
            kept, other = T.alloc_shared(128, "uint32"), T.alloc_shared(128, "uint32")
            thread = T.get_thread_binding()
            address = T.alloc_var("uint32")
            address = tn.shared_address(start(kept)) + 4 * thread
            tn.st_shared_u32(address, 7)
            T.sync_threads()
            other[thread] = 9
            out[0, thread] = other[127 - thread]
            out[1, thread] = tn.ld_shared_u32(address)

    return outlive


@pytest.mark.parametrize("start", [lambda kept: kept[0], lambda kept: kept.access_ptr("r")])
def test_a_shared_buffer_is_not_reused_while_tenon_has_its_address(start):
    tn.load(tenon.Simulator(), outliving(start))(out := np.zeros((2, 128), np.uint32))
    assert out.tolist() == [[9] * 128, [7] * 128]


@T.prim_func
def count_calls(counts: T.Tensor(8, "uint32"), out: T.Tensor((3, 32), "int32"), one: T.int32):
    with T.Kernel(1, threads=32):
        thread = T.get_thread_binding()
        out[0, tn.atom_global_add_u32(counts[0], 1)] = 7
        out[1, thread] = T.abs(T.int32(tn.atom_global_add_u32(counts[1], 1)) // -one)
        out[2, thread + 16] = tn.atom_global_add_u32(counts[2], 1) >> 5  # half are out of bounds
        if thread < 5 and tn.atom_global_add_u32(counts[3], 1) >= 32:
            out[2, 0] = 1
        if thread == 0:
            for _ in T.serial(3 - T.int32(tn.atom_global_add_u32(counts[4], 1))):
                counts[5] += 1
            while tn.atom_global_add_u32(counts[6], 1) < 4:
                counts[7] += 1


def test_a_call_inside_an_expression_is_made_once():
    counts, out = np.zeros(8, np.uint32), np.zeros((3, 32), np.int32)
    tn.load(tenon.Simulator(), count_calls)(counts, out, 1)
    assert counts.tolist() == [32, 32, 32, 5, 1, 3, 5, 4]
    assert np.sort(out).tolist() == [[7] * 32, [*range(32)], [0] * 32]


@T.prim_func
def take_tickets(counts: T.Tensor(3, "uint32"), out: T.Tensor((3, 4, 32), "uint32")):
    with T.Kernel(1, threads=32):
        tickets = T.alloc_fragment((4, 32), "uint32")
        for i, j in T.Parallel(4, 32):
            tickets[i, j] = tn.atom_global_add_u32(counts[0], 1)
        T.copy(tickets, out[0, :, :], disable_tma=True)
        for i, j in T.Parallel(4, 32):
            out[1, i, j] = 32 * i + j
            tn.red_global_add_u32(counts[1], 1)
        thread = T.get_thread_binding()
        for k in T.vectorized(4):
            out[2, thread // 8, thread % 8 * 4 + k] = tn.atom_global_add_u32(counts[2], 1)


def test_a_loop_that_could_be_vectorised_makes_a_call_for_each_element():
    counts, out = np.zeros(3, np.uint32), np.zeros((3, 4, 32), np.uint32)
    tn.load(tenon.Simulator(), take_tickets)(counts, out)
    assert counts.tolist() == [128] * 3
    assert np.sort(out.reshape(3, 128)).tolist() == [[*range(128)]] * 3


def test_a_conditional_call_that_tilelang_would_repeat_is_refused(tmp_path):
    lines = "while T.int32(tn.atom_global_add_u32(a, 1)) // n > 0:\n    tn.nanosleep(1)"
    with pytest.raises(TypeError, match="would repeat this call of tenon_atom_global_add_u32"):
        TestTileLang().ptx_of(lines, tmp_path)


ROWS, PITCH = T.dynamic("ROWS"), T.dynamic("PITCH")


@T.prim_func
def powers(rows: T.StridedTensor((ROWS, 32), (PITCH, 1), "float32")):
    with T.Kernel(ROWS, threads=32) as row:
        for column in T.Parallel(32):
            rows[row, column] = tn.ex2_approx_ftz_f32(rows[row, column])


def test_a_strided_tensor_may_have_one_row_or_none():
    launch, matrix = tn.load(tenon.Simulator(), powers), np.zeros((3, 40), np.float32)
    for rows in (2, 1, 0):
        launch(matrix[:rows, :32])
    assert matrix.sum(axis=1).tolist() == [64, 32, 0]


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
