"""The values that kernels from NVIDIA's compilers give, alone and beside NVIDIA's headers."""

import operator
import re
import struct
from pathlib import Path

import pytest
from built import CUDA, INCLUDE, attempt, chosen, run, targets
from devices import open_device
from frontend import home
from routes import caller, lto, nvcc, nvrtc, nvrtc_compile

TARGET = "sm_90a"
ROUTES = {"nvcc": nvcc, "nvrtc": nvrtc, "lto": lto}
TOOLKIT = [f"-I{CUDA}/include", f"-I{CUDA}/include/cccl"]
# What each TENON_MEMORY_OPERATION_ makes of the old value and the new.
OPERATIONS = [lambda _, new: new, operator.add, max, operator.add]


@pytest.fixture(scope="module", params=ROUTES)
def module(request, tmp_path_factory):
    device = open_device(TARGET)
    source = Path(__file__).with_name("values.cu")
    return device.load(ROUTES[request.param](source, TARGET, tmp_path_factory.mktemp("values")))


@pytest.mark.parametrize(
    ("kernel", "code", "count"),
    [
        ("scalar_f32", "f", 32),
        ("scalar_f64", "d", 32),
        ("scalar_i32", "i", 32),
        ("scalar_f16", "e", 32),
        ("vector_f32", "f", 128),
        ("vector_f64", "d", 64),
        ("vector_f16", "e", 128),
        ("tile_f32", "f", 28),
    ],
)
def test_memory_operations(module, kernel, code, count):
    layout = struct.Struct(f"{count}{code}")
    old = [i * 5 % 17 - 8 for i in range(count)]
    new = [i * 7 % 23 - 11 for i in range(count)]
    values = module.device.upload(layout.pack(*new))
    for operation, combine in enumerate(OPERATIONS):
        out = module.device.upload(layout.pack(*old))
        launch = module.kernel(kernel, "ptr, ptr, u32")
        launch(out, values, operation, grid=1, block=32, shared_bytes=256)
        assert layout.unpack(out.read()) == tuple(map(combine, old, new)), operation


def test_thread_map(module):
    out = module.device.upload(bytes(4 * 128 * 32))
    module.kernel("thread_map", "ptr, i32")(out, 128, grid=1, block=128)
    # Two warps share each group of 64 rows, and a warp covers two rows at once.
    assert list(struct.iter_unpack("2i", out.read())) == [
        (warp // 2 * 64 + warp % 2 * 4 + lane // 16 + 2 * access + 8 * step, lane % 16 * 8)
        for warp in range(4)
        for lane in range(32)
        for step in range(8)
        for access in range(2)
    ]


def effects(ptx):
    """For each kernel, the parameters that it reads and the kinds of instruction that write."""
    found = {}
    for name, body in re.findall(
        r"\.entry (\w+)\(.*?\)(.*?)^}$(?!\s*// end inline)", ptx, re.S | re.M
    ):
        writes = re.findall(r"\b((?:st|red|atom|cp|stmatrix)\.[\w.:]+)", body)
        found[name] = {
            *re.findall(r"_(param_\d+)", body),
            *(re.sub(r"\.global|\.[bsuf](\d+)$", r"\1", write) for write in writes),
        }
    return found


@pytest.mark.parametrize("target", ["sm_90a", "sm_100a"])
def test_every_composite_uses_what_it_does_under_nvcc(target, tmp_path):
    """This needs no device. A value that is lost leaves a parameter unread, or a store missing."""
    functions = chosen(lambda f: home(f) == target and f["kind"] == "composite")
    headers = {"kernel"} | {function["library"].replace("core", "tenon") for function in functions}
    source = tmp_path / "calls.cu"
    includes = "".join(f"#include <tenon/{header}.h>\n" for header in sorted(headers))
    source.write_text(includes + "".join(map(caller, functions)))
    expected = effects(nvcc(source, target, tmp_path))
    assert len(expected) == len(functions)
    for route in (nvrtc, lto):
        assert effects(route(source, target, tmp_path)) == expected, route.__name__


NEIGHBOURS = """
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cub/block/block_reduce.cuh>
#include <cuda/barrier>
#include <cuda/ptx>
#include <cuda/std/cstdint>
#include <cuda/std/type_traits>
"""
TENON = "#include <tenon/atomics.h>\n#include <tenon/kernel.h>\n"
BLOCK_SUM = """
static_assert(cuda::std::is_same_v<int64_t, cuda::std::int64_t>);
static_assert(cuda::std::is_same_v<uint64_t, cuda::std::uint64_t>);
TENON_KERNEL void sum(uint64_t* out) {
  const uint64_t mine = uint64_t{cooperative_groups::this_thread_block().thread_rank()} << 32;
  const uint64_t total = cub::BlockReduce<uint64_t, 64>().Sum(mine + tenon_laneid());
  if (tenon_tid_x() == 0) tenon_red_global_add_u64(out, total);
}
"""


@pytest.mark.parametrize(
    "includes", [NEIGHBOURS + TENON, TENON + NEIGHBOURS], ids=["last", "first"]
)
def test_beside_libcudacxx_cub_and_cooperative_groups(includes, tmp_path):
    (tmp_path / "sum.cu").write_text(includes + BLOCK_SUM)
    ptx = nvrtc_compile(tmp_path / "sum.cu", "compute_90a", "PTX", "-std=c++17", *TOOLKIT)
    device = open_device(TARGET)
    out = device.upload(bytes(8))
    device.load(ptx.rstrip(b"\0")).kernel("sum", "ptr")(out, grid=1, block=64)
    assert struct.unpack("Q", out.read()) == ((sum(range(64)) << 32) + 2 * sum(range(32)),)


def architectures():
    """Every spelling that nvcc may take."""
    numbers = re.findall(r"sm_(\d+)", run(CUDA / "bin/nvcc", "--list-gpu-code"))
    suffixes = {
        number: ["", "a", "f"][: 1 + (int(number) >= 90) + (int(number) >= 100)]
        for number in numbers
    }
    return [f"sm_{number}{suffix}" for number in numbers for suffix in suffixes[number]]


def test_the_header_is_for_exactly_the_compilers_target_or_refuses(tmp_path):
    source = tmp_path / "target.cu"
    source.write_text("#include <tenon/tenon.h>\nchosen TENON_CUDA_TARGET\n")
    assert set(targets()) < set(architectures())
    for arch in architectures():
        only = f"-gencode=arch={arch.replace('sm', 'compute')},code={arch}"
        done = attempt(CUDA / "bin/nvcc", "-E", f"-I{INCLUDE}", only, source)
        if arch in targets():
            assert f"chosen {1 << targets().index(arch)}\n" in done.stdout, arch
        else:
            assert done.returncode != 0, arch
            assert "Tenon has no target for this architecture" in done.stderr, arch
