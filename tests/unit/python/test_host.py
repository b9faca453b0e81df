"""The host API from Python, in the simulator."""

import gc
import math
import re
import struct
from array import array
from dataclasses import dataclass

import pytest
import tenon
from built import TENON, run

ECHO = "ptr, i8, u8, i16, u16, i32, u32, i64, u64, f32, f64"
EXTREMES = (-128, 255, -(2**15), 2**16 - 1, -(2**31), 2**32 - 1, -(2**63), 2**64 - 2**11, 0.5, 0.1)


def words(buffer):
    return list(array("I", buffer.read()))


@dataclass(frozen=True)
class Dtype:
    name: str
    itemsize: int

    def __str__(self):
        return self.name


class CudaArray:
    def __init__(self, address, shape, strides=None):
        self.dtype = Dtype("uint32", 4)
        self.__cuda_array_interface__ = {
            "data": (address, False),
            "shape": shape,
            "typestr": "<u4",
            "strides": strides,
        }


def test_every_type_arrives_whole(device, module):
    out = device.allocate(80)
    module.kernel("echo", ECHO)(CudaArray(out, (20,)), *EXTREMES, grid=1, block=1)
    assert struct.unpack("10d", out.read()) == EXTREMES


@pytest.mark.parametrize(("given", "rounded"), [(-math.inf,) * 2, (3.4028235e38, 2**128 - 2**104)])
def test_a_float_may_be_infinite_or_round_to_the_largest(device, module, given, rounded):
    out = device.allocate(80)
    module.kernel("echo", ECHO)(out, *EXTREMES[:8], given, 1e300, grid=1, block=1)
    assert struct.unpack("10d", out.read())[8:] == (rounded, 1e300)


@pytest.mark.parametrize(
    ("index", "value", "error", "cause"),
    [
        (0, b"host", TypeError, "argument 1 is a <class 'bytes'>, not a device array"),
        (1, 128, OverflowError, "argument 2 is 128, which does not fit i8"),
        (6, -1, OverflowError, "argument 7 is -1, which does not fit u32"),
        (8, 2**64, OverflowError, "does not fit u64"),
        (5, 1.5, TypeError, "argument 6 is 1.5, not an integer"),
        (9, -1e39, OverflowError, "argument 10 is -1e+39, which does not fit f32"),
        (9, "1", TypeError, "argument 10 is '1', not a float"),
    ],
)
def test_an_argument_that_does_not_fit_is_refused(module, index, value, error, cause):
    arguments = [None, *EXTREMES]
    arguments[index] = value
    with pytest.raises(error, match=re.escape(cause)):
        module.kernel("echo", ECHO)(*arguments, grid=1, block=1)


def test_a_wrong_launch_option_is_named(module):
    kernel = module.kernel("shape", "ptr")
    with pytest.raises(TypeError, match=r"needs grid and block.* has \['grid', 'blocks'\]"):
        kernel(None, grid=1, blocks=1)
    with pytest.raises(TypeError, match="cluster is None, not an integer"):
        kernel(None, grid=1, block=1, cluster=None)
    with pytest.raises(ValueError, match=r"cluster is \(2, 0, 0\); each size must be at least 1"):
        kernel(None, grid=2, block=1, cluster=(2, 0, 0))


def test_dimensions_reach_the_kernel_and_an_empty_grid_runs_nothing(device, module):
    kernel, out = module.kernel("shape", "ptr"), device.upload(bytes(28))
    kernel(out, grid=(4, 0), block=1)
    assert words(out) == [0] * 7
    stream = device.stream()
    kernel(out, grid=(4, 3, 2), block=[5, 6], cluster=(2, 3), stream=stream)
    device.synchronize(stream)
    assert words(out) == [4, 3, 2, 5, 6, 2, 3]


@pytest.mark.parametrize("form", ["dense", "pitches", "array"])
def test_a_tensor_map_has_numpys_order(device, module, form):
    tensor = device.upload(array("I", range(3 * 5 * 16)))
    box, strides = (2, 2, 8), (320, 64, 4)
    tensor_map = {
        "dense": lambda: device.tensor_map(tensor, box, element="u32", shape=(3, 5, 16)),
        "pitches": lambda: device.tensor_map(
            tensor, box, element="u32", shape=(3, 4, 12), pitches=strides[:2]
        ),
        "array": lambda: device.tensor_map(CudaArray(tensor, (3, 4, 12), strides), box),
    }[form]()
    out = device.allocate(128)
    module.kernel("load_box", "tensor_map, ptr")(tensor_map, out, grid=1, block=1, shared_bytes=512)
    assert words(out) == [80 * z + 16 * y + x for z in (1, 2) for y in (1, 2) for x in range(4, 12)]


def test_an_interleaved_tensors_rows_are_of_slices(device):
    tensor, box = device.allocate(4096), (1, 1, 8)
    options = {"element": "u32", "shape": (2, 3, 8), "interleave_bytes": 16}
    dense = device.tensor_map(tensor, box, pitches=(3 * 8 * 16, 8 * 16), **options)
    assert device.tensor_map(tensor, box, **options) == dense
    with pytest.raises(TypeError, match="`interleave_bytes` needs `shape`"):
        device.tensor_map(CudaArray(tensor, (2, 3, 32)), box, interleave_bytes=16)


def test_a_tensor_map_that_would_be_wrong_is_refused(device):
    tensor = device.allocate(4096)
    with pytest.raises(ValueError, match="last dimension must be contiguous"):
        device.tensor_map(CudaArray(tensor, (8, 8), (4, 32)), (4, 4))
    with pytest.raises(ValueError, match="not of the size of uint32"):
        device.tensor_map(CudaArray(tensor, (8, 8)), (4, 8), element="f16")
    with pytest.raises(ValueError, match="this shape needs 2 numbers"):
        device.tensor_map(tensor, (4,), element="u32", shape=(8, 8))
    with pytest.raises(tenon.Error, match="load_only"):
        device.tensor_map(CudaArray(tensor, (8, 7), (32, 4)), (4, 4))
    image = CudaArray(tensor, (1, 2, 9, 8))
    assert len(device.tensor_map(image, tenon.Im2col(8, 16, (0, 0), (0, -5)))) == 128
    with pytest.raises(tenon.Error, match="corner"):
        device.tensor_map(image, tenon.Im2col(8, 16, (0, 0), (-5, 0)))


def test_a_cooperative_work_grid_is_resident_on_blackwell(image):
    ptx = run(TENON, "link", image.with_suffix(".bc"), "--arch=sm_100a", "-o", "-")
    kernel = tenon.Simulator("sm_100a").load(ptx).kernel("count_pieces", "ptr, state, u32")
    launch = {"block": 32, "shared_bytes": 100_000}
    assert kernel.work_grid(1000, **launch) == (1000, 1, 1)
    assert kernel.work_grid(1000, cooperative=True, **launch) == (16, 1, 1)


def test_each_launch_supplies_its_state(device, module):
    kernel, counts = module.kernel("count_pieces", "ptr, state, u32"), device.allocate(4 * 1000)
    counts.fill(0)
    launch = {"block": 32, "shared_bytes": 100_000}
    grid = kernel.work_grid(1000, **launch)
    assert grid == (kernel.occupancy(**launch).clusters, 1, 1) == (16, 1, 1)
    for _ in range(2):
        kernel(counts, 1000, grid=grid, **launch)
    assert words(counts) == [2] * 1000
    assert "tenon_work_next" in device.take_calls()
    assert device.clc_state() != device.clc_state()
    with pytest.raises(TypeError, match="takes 2 arguments, and got 3"):
        kernel(counts, 0, 1000, grid=grid, **launch)


def test_a_fault_has_its_cause_and_the_device_goes_on(device, module):
    with pytest.raises(tenon.Error, match="trap") as caught:
        module.kernel("count_pieces", "ptr, ptr, u32")(None, None, 1, grid=1, block=1)
    assert caught.value.status == tenon.Status.KERNEL_FAULT
    with pytest.raises(ValueError, match="has 5 bytes, and the buffer 4"):
        device.allocate(4).write(b"12345")
    assert device.upload(memoryview(b"abcdef")[::2]).read() == b"ace"


def test_kernels_and_buffers_keep_what_they_need_alive(image):
    assert (tenon.Simulator("sm_100a").sm, tenon.Simulator("sm_100a").target) == (100, "sm_100a")
    device = tenon.Simulator()
    kernel, out = device.load(image.read_bytes()).kernel("shape", "ptr"), device.allocate(28)
    del device
    gc.collect()
    kernel(out, grid=3, block=1)
    assert words(out)[0] == 3
