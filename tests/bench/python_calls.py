#!/usr/bin/env python3
"""Times launches and tensor maps from Python, beside the other ways to make them.

Needs a GPU, PyTorch, CuPy, cuda-bindings and the package `tenon`. Times are medians of interleaved
batches, in CPU microseconds for one call.
"""

import ctypes
import statistics
import time
from collections.abc import Callable

import cupy
import tenon
import tenon.triton as tn
import torch
import triton
from cuda.bindings import driver

BATCH = 200  # too few launches to fill the queue


def compare(title: str, calls: dict[str, Callable[[], object]]) -> None:
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(25):
        for name, call in calls.items():
            start = time.perf_counter()
            for _ in range(BATCH):
                call()
            times[name].append((time.perf_counter() - start) * 1e6 / BATCH)
            torch.cuda.synchronize()
    print(f"{title}: " + ", ".join(f"{n} {statistics.median(t):.2f}" for n, t in times.items()))


def launches(gpu: tenon.Device, count: int) -> None:
    parameters = ", ".join(f".param .u64 p{i}" for i in range(count))
    ptx = f".version 8.0\n.target sm_90\n.address_size 64\n.entry empty({parameters}) {{ ret; }}"
    kernel = gpu.load(ptx).kernel("empty", "ptr " * count)
    module = cupy.cuda.Module()
    module.load(ptx.encode())
    peer = module.get_function("empty")
    tensors = [torch.zeros(4, device="cuda")] * count
    arrays = (cupy.asarray(tensors[0]),) * count
    addresses = tuple(tensor.data_ptr() for tensor in tensors)
    typed = addresses, (ctypes.c_void_p,) * count
    slot = ctypes.c_uint64(addresses[0])
    packed = (ctypes.c_void_p * count)(*[ctypes.addressof(slot)] * count)
    function, stream, ready = (
        driver.CUfunction(peer.ptr),
        driver.CUstream(0),
        ctypes.addressof(packed),
    )
    compare(
        f"launch, {count} pointers",
        {
            "addresses": lambda: kernel(*addresses, grid=2, block=32),
            "tensors": lambda: kernel(*tensors, grid=2, block=32),
            "CuPy arrays": lambda: kernel(*arrays, grid=2, block=32),
            "CuPy": lambda: peer((2,), (32,), arrays),
            "cuda-bindings": lambda: driver.cuLaunchKernel(
                function, 2, 1, 1, 32, 1, 1, 0, stream, typed, 0
            ),
            "cuda-bindings, prepacked": lambda: driver.cuLaunchKernel(
                function, 2, 1, 1, 32, 1, 1, 0, stream, ready, 0
            ),
        },
    )


def tensor_maps(gpu: tenon.Device, shape: tuple[int, ...]) -> None:
    tensor = torch.zeros(shape, dtype=torch.bfloat16, device="cuda")
    box, address = (*[2] * (len(shape) - 1), 16), tensor.data_ptr()

    def peer() -> None:
        status, _ = driver.cuTensorMapEncodeTiled(
            driver.CUtensorMapDataType.CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
            len(shape),
            tensor.data_ptr(),
            [driver.cuuint64_t(size) for size in tensor.shape[::-1]],
            [driver.cuuint64_t(2 * stride) for stride in tensor.stride()[-2::-1]],
            [driver.cuuint32_t(size) for size in box[::-1]],
            [driver.cuuint32_t(1)] * len(shape),
            driver.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE,
            driver.CUtensorMapSwizzle.CU_TENSOR_MAP_SWIZZLE_NONE,
            driver.CUtensorMapL2promotion.CU_TENSOR_MAP_L2_PROMOTION_NONE,
            driver.CUtensorMapFloatOOBfill.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        )
        assert status == 0

    compare(
        f"tensor map, rank {len(shape)}",
        {
            "address": lambda: gpu.tensor_map(address, box, element="bf16", shape=shape),
            "tensor": lambda: gpu.tensor_map(tensor, box),
            "cuda-bindings": peer,
        },
    )


def empty(out, count):
    pass


def empty_with_state(out, count, state: tn.State):
    pass


def triton_launches() -> None:
    plain, ours, stateful = triton.jit(empty), tn.jit(empty), tn.jit(empty_with_state)
    out = torch.zeros(4, device="cuda")
    compare(
        "Triton launch",
        {
            "triton.jit": lambda: plain[(2,)](out, 5),
            "tenon.triton.jit": lambda: ours[(2,)](out, 5),
            "with a state": lambda: stateful[tn.work_grid(2)](out, 5),
        },
    )


if __name__ == "__main__":
    torch.zeros(1, device="cuda")
    gpu = tenon.Device()
    print(gpu.name)
    for count in (4, 64):
        launches(gpu, count)
    for shape in ((1000, 3008), (3, 5, 7, 11, 208)):
        tensor_maps(gpu, shape)
    triton_launches()
