"""Launches in order with other libraries' streams. They need a GPU, PyTorch and CuPy."""
# ruff: noqa: E402

import gc

import pytest

cupy = pytest.importorskip("cupy")
if not pytest.importorskip("torch.cuda").is_available():
    pytest.skip("needs a GPU", allow_module_level=True)

import tenon
import torch

PTX = """.version 8.0
.target sm_80
.address_size 64
.entry add(.param .u64 to, .param .u64 from) {
  .reg .u64 a, b;
  .reg .u32 value;
  ld.param.u64 a, [to];
  ld.param.u64 b, [from];
  ld.u32 value, [b];
  red.add.u32 [a], value;
  ret;
}
"""
ONE = {"grid": 1, "block": 1}


def add_kernel():
    return tenon.Device().load(PTX).kernel("add", "ptr, ptr")


def words(value):
    return torch.full((1,), value, dtype=torch.int32, device="cuda")


def write_late(tensor, value):
    """On PyTorch's current stream, some 10 ms from now."""
    torch.cuda._sleep(20_000_000)
    tensor.fill_(value)


class OnlyDLPack:
    """The producer works on `stream`."""

    def __init__(self, tensor, stream):
        self._tensor, self._stream = tensor, stream
        self.__dlpack_device__ = tensor.__dlpack_device__

    def __dlpack__(self, stream=None):
        with torch.cuda.stream(self._stream):
            return self._tensor.__dlpack__(stream=stream)


def numba_array(tensor, stream):
    cuda = pytest.importorskip("numba.cuda")
    array = cuda.as_cuda_array(tensor, sync=False)
    array.stream = cuda.external_stream(stream.cuda_stream)
    return array


@pytest.mark.parametrize("kind", ["tensor", "address", "cupy", "numba", "dlpack", "mixed"])
def test_a_launch_comes_between_the_streams_earlier_and_later_work(kind):
    add, side, other = add_kernel(), torch.cuda.Stream(), torch.cuda.Stream()
    wrap = {
        "tensor": lambda tensor: tensor,
        "address": torch.Tensor.data_ptr,
        "cupy": cupy.asarray,
        "dlpack": lambda tensor: OnlyDLPack(tensor, side),
    }.get(kind, lambda tensor: numba_array(tensor, side))
    context = {
        "tensor": torch.cuda.stream(side),
        "address": torch.cuda.stream(side),
        "cupy": cupy.cuda.Stream.from_external(side),
        "mixed": torch.cuda.stream(other),
    }.get(kind, torch.cuda.stream(None))
    total, source = words(0), words(0)
    arguments = total if kind == "mixed" else wrap(total), wrap(source)
    for value in range(1, 11):
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            total.zero_()
            write_late(source, value)
        with context:
            add(*arguments, **ONE)
        with torch.cuda.stream(side):
            assert total.item() == value


def test_buffers_keep_their_order_beside_a_side_stream():
    add, tensor = add_kernel(), words(5)
    buffer = add.module.device.allocate(4)
    for _ in range(5):
        torch.cuda._sleep(20_000_000)
        buffer.fill(0)
        with torch.cuda.stream(torch.cuda.Stream()):
            add(buffer, tensor, **ONE)
            torch.cuda._sleep(20_000_000)
            add(buffer + 0, tensor, **ONE)
        assert buffer.read() == (10).to_bytes(4, "little")


def test_a_graph_has_the_launch_and_keeps_what_it_needs():
    graph, total, add = torch.cuda.CUDAGraph(), words(0), add_kernel()
    seven = add.module.device.upload((7).to_bytes(4, "little"))
    with torch.cuda.graph(graph):
        total += 1
        add(total, seven, **ONE)
    del add, seven
    gc.collect()
    # These would take the place of the module and the buffer.
    others = [tenon.Device().load(PTX.replace("red.add", "red.min")) for _ in range(4)]
    others += [other.kernel("add", "ptr, ptr") for other in others]
    others += [tenon.Device().upload(bytes(4)) for _ in range(4)]
    for _ in range(3):
        graph.replay()
    assert total.item() == 24


def test_cupy_captures_a_launch():
    add, stream = add_kernel(), cupy.cuda.Stream(non_blocking=True)
    total, source = cupy.zeros(1, "int32"), cupy.ones(1, "int32")
    cupy.cuda.Device().synchronize()
    with stream:
        stream.begin_capture()
        add(total, source, **ONE)
        graph = stream.end_capture()
        for _ in range(3):
            graph.launch()
        assert total.item() == 3


def test_a_tensor_map_keeps_its_tensors_memory():
    before = torch.cuda.memory_allocated()
    tensor_map = tenon.Device().tensor_map(torch.zeros(64, 64, device="cuda"), (8, 8))
    assert torch.cuda.memory_allocated() == before + 4 * 64 * 64
    del tensor_map
    assert torch.cuda.memory_allocated() == before


@pytest.mark.parametrize("kind", ["tensor", "cupy", "dlpack"])
def test_a_transposed_array_is_no_plain_pointer(kind):
    view = torch.zeros(4, 4, dtype=torch.int32, device="cuda").T
    array = {"tensor": view, "cupy": cupy.asarray(view), "dlpack": OnlyDLPack(view, None)}[kind]
    add = add_kernel()
    with pytest.raises(ValueError, match="argument 1 is not contiguous"):
        add(array, words(3), **ONE)
    add.module.kernel("add", "strided_ptr, ptr")(array, words(3), **ONE)
    assert view[0, 0].item() == 3
