"""Kernels built by the real NVIDIA Warp."""
# ruff: noqa: E402

import functools
import re
import struct
import sys
import textwrap

import pytest
from frontend import toolchain

toolchain("dsl")

import numpy as np
import tenon
import tenon.warp as tn
import torch
import warp as wp
import warp_cases
from python_frontend import TARGETS, Adapter, assemble_any, import_source, run_example

TYPES = {"i32": "int32", "u32": "uint32", "i64": "int64", "u64": "uint64"}
TYPES |= {"f32": "float32", "f64": "float64"}
SOURCE = """
import tenon.warp as tn
import warp as wp

@wp.kernel(enable_backward={}, grid_stride=False)
def kernel(a: wp.uint64, b: wp.uint64, c: wp.uint64, n: int, x: float):
    shared = tn.shared_alloc(1024)
{}
"""


@pytest.fixture(autouse=True)
def specific_target(monkeypatch):
    monkeypatch.setattr(wp.config, "cuda_arch_suffix", "a")


def without_bounds(ptx):
    """Warp's first parameter becomes a constant, with which every thread is inside the launch."""
    ptx = re.sub(r"\.param \.align 8 \.b8 \w+_param_0\[24\],", "", ptx)
    ptx = re.sub(r"ld\.param(\S+\s+[^;]+\[)\w+_param_0\b", r"ld.const\1bounds", ptx)
    return re.sub(r"(\.address_size 64)", r"\1\n.const .u64 bounds[3] = {1, 0x7fffffff, 1};", ptx)


def module_of(lines, folder, backward=False):
    module = import_source(SOURCE.format(backward, textwrap.indent(lines, "    ")), folder)
    sys.modules[module.__name__] = module
    return module


@functools.cache
def all_cases(target):
    ptx = tn.compile(warp_cases.work_loop, sm=TARGETS[target], block_dim=128).decode()
    return assemble_any(without_bounds(ptx), target, "warp_cases")


class TestWarp(Adapter):
    source = "warp_cases.py"

    def cubin(self, case, target):
        return all_cases(target)

    def array(self, name, element, length):
        return f"{name} = wp.vector(length={length}, dtype=wp.{TYPES[element]})"

    def ptx_of(self, lines, folder, sm=90, checked=False):
        wp.config.cuda_arch_suffix = "a" if sm >= 90 else None
        kernel = module_of(lines, folder).kernel
        return without_bounds(tn.compile(kernel, sm=sm, block_dim=32, checked=checked).decode())

    def test_constants_keep_their_width(self, tmp_path):
        lines = """
if tn.tid_x() == tn.ctaid_x():
    tn.st_global_u64(a, 0xFFFFFFFF)
    tn.st_global_u64(a + wp.uint64(8), -0x100000001)
    tn.st_global_u64(b, tn.L2_EVICT_FIRST)
    tn.st_global_u64(b + wp.uint64(8), wp.where(n > 0, tn.L2_EVICT_FIRST, tn.L2_EVICT_LAST))
    tn.red_global_add_f64(c, 0.1)
    tn.red_global_add_f32(c + wp.uint64(8), -wp.inf)
    tn.red_global_add_f32(c + wp.uint64(12), 0x80000000)"""
        policies = [tenon.constants()[f"TENON_L2_EVICT_{name}"] for name in ("FIRST", "LAST")]
        assert self.run(lines, tmp_path) == [
            struct.pack("qq", 0xFFFFFFFF, -0x100000001),
            struct.pack("QQ", *policies),
            struct.pack("dff", 0.1, -np.inf, 2**31),
        ]


def test_a_kernel_with_a_backward_pass_is_refused(tmp_path):
    kernel = module_of("tn.cluster_sync()", tmp_path, backward=True).kernel
    with pytest.raises(Exception, match="no derivative; give the kernel enable_backward=False"):
        tn.compile(kernel, sm=90)


def test_a_launch_on_the_cpu_is_refused(tmp_path):
    kernel = module_of("tn.cluster_sync()", tmp_path).kernel
    with pytest.raises(Exception, match="needs a CUDA device"):
        wp.launch(kernel, 1, [0, 0, 0, 0, 0.0], device="cpu")


def test_the_module_options_choose_the_checked_build(tmp_path):
    module = module_of("tn.st_shared_u32(shared + n, 1)", tmp_path)
    wp.set_module_options(tn.CHECKED, module)
    (path,) = wp.compile_aot_module(module, arch=90, module_dir=tmp_path / "built", use_ptx=True)
    assert "tenon_checks" in path.read_text()


@pytest.mark.parametrize(
    ("tile", "cause"),
    [
        ("(4, 3), wp.int32, storage='shared'", "a row of the tile has 12 bytes"),
        ("(4, 4), wp.int32", 'storage="shared"'),
        ("(4, 4), float, storage='shared'", "it must be a 2-D array of float32"),
    ],
)
def test_a_tile_that_cannot_be_loaded_is_refused(tile, cause, tmp_path):
    lines = f"tile = wp.tile_empty({tile})\n"
    lines += "tn.tile_load_async(tile, wp.array(ptr=a, shape=(8, 8), dtype=wp.int32), (0, 0))"
    with pytest.raises(Exception, match=cause):
        tn.compile(module_of(lines, tmp_path).kernel, sm=90)


@wp.kernel(enable_backward=False, module="unique")
def copy_tiles(
    matrix: wp.array2d[wp.float16],
    points: wp.array[wp.vec3],
    row: int,
    column: int,
    waits: int,
    matrix_out: wp.array2d[wp.float16],
    points_out: wp.array[wp.vec3],
):
    halves = wp.tile_empty((5, 24), wp.float16, storage="shared")
    vectors = wp.tile_empty(24, wp.vec3, storage="shared")
    tn.tile_load_async(halves, matrix, (row, column))
    tn.tile_load_async(vectors, points, column)
    tn.tile_load_wait(1)
    wp.tile_store(matrix_out, halves)
    if waits != 0:
        tn.tile_load_wait()
    wp.tile_store(points_out, vectors)


DEVICE = tenon.Simulator()
MATRIX = np.arange(1, 1 + 40 * 41, dtype=np.float16).reshape(40, 41)
POINTS = np.arange(1, 1 + 3 * 70, dtype=np.float32).reshape(70, 3)


def copied(matrix, points, row, column, waits=1):
    outputs = [np.full((5, 24), -1, np.float16), np.full((24, 3), -1, np.float32)]
    inputs = [matrix, points, row, column, waits, *outputs]
    tn.launch(DEVICE, copy_tiles, 64, inputs, block_dim=64)
    return outputs


@pytest.mark.parametrize("view", [np.s_[:], "aligned", np.s_[::2], np.s_[::-1], "transposed"])
@pytest.mark.parametrize(("row", "column"), [(0, 0), (3, 5), (-1, 24), (-2, -7), (18, 30), (50, 0)])
def test_tiles_load_from_any_view_with_zeros_outside(view, row, column):
    named = {"aligned": MATRIX[:, :40].copy()[:, :37], "transposed": MATRIX.T}
    matrix, points = (
        (named[view], POINTS) if isinstance(view, str) else (MATRIX[view], POINTS[view])
    )
    tile, vectors = copied(matrix, points, row, column)
    columns = slice(64 + column, 88 + column)
    assert np.array_equal(tile, np.pad(matrix, 64)[64 + row : 69 + row, columns])
    assert np.array_equal(vectors, np.pad(points, ((64, 64), (0, 0)))[columns])


def test_reading_a_tile_that_is_still_loading_is_reported():
    with pytest.raises(tenon.Error, match="cp.async"):
        copied(MATRIX, POINTS, 0, 0, waits=0)


@wp.struct
class Exponents:
    values: wp.array[float]


@wp.kernel(enable_backward=False, module="unique")
def powers(exponents: Exponents, out: wp.array[float]):
    out[wp.tid()] = tn.ex2_approx_ftz_f32(exponents.values[wp.tid()])


def test_a_launch_reaches_a_structs_arrays_and_a_cpu_tensor():
    exponents, out = Exponents(), torch.zeros(3)
    exponents.values = wp.array([1, 2, 3], float, device="cpu")
    tn.launch(DEVICE, powers, 3, [exponents, out])
    assert out.tolist() == [2, 4, 8]


def test_a_launch_reads_a_read_only_array():
    tile, _ = copied(np.broadcast_to(MATRIX[1], MATRIX.shape), POINTS, 0, 0)
    assert np.array_equal(tile, [MATRIX[1, :24]] * 5)


def test_the_example_multiplies():
    run_example("warp", "tiled_matmul")
