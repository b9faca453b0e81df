"""Which stream a launch goes to, and what lives as long as it is needed."""

import gc
import weakref

import pytest
import tenon
from fakes import (
    ADDRESS,
    CuPyArray,
    DLPack,
    Interface,
    Tensor,
    cupy_streams,
    driver,
    log,
    ptx,
    torch_streams,
)

MAP = ".align 64 .b8 map[128]"


def launch(gpu, *arguments, **options):
    """What the driver is asked to do for one launch."""
    by_value = [isinstance(argument, bytes) for argument in arguments]
    module = gpu.load(ptx(k=",".join(MAP if is_map else ".u64 p" for is_map in by_value)))
    kernel = module.kernel("k", " ".join("tensor_map" if is_map else "ptr" for is_map in by_value))
    log()
    kernel(*arguments, grid=1, block=1, **options)
    return log()


def joined(stream, other):
    return [f"{stream} waits for {other}", f"launch on {stream}", f"{other} waits for {stream}"]


def test_on_the_default_stream_a_launch_is_one_call(gpu):
    arrays = Tensor(), CuPyArray(), Interface(), Interface(stream=1), gpu.allocate(4), ADDRESS, None
    assert launch(gpu, *arrays) == ["launch on 0"]


@pytest.mark.parametrize(("array", "streams"), [(Tensor, torch_streams), (CuPyArray, cupy_streams)])
def test_a_launch_follows_its_librarys_current_stream_on_its_gpu(gpu, array, streams):
    streams[:] = 70, 71
    assert launch(gpu, array(), array()) == ["launch on 70"]
    assert launch(gpu, ADDRESS) == ["launch on 70"]
    assert launch(tenon.Device(1), array()) == ["launch on 71"]


@pytest.mark.parametrize("stream", [2, 70])
def test_a_launch_follows_the_stream_that_an_array_names(gpu, stream):
    assert launch(gpu, Interface(stream=stream), Interface(stream=stream)) == [
        f"launch on {stream}"
    ]


def test_a_launch_is_in_order_with_every_arrays_stream(gpu):
    assert launch(gpu, Interface(stream=80), Tensor()) == joined(80, 0)
    torch_streams[0] = 70
    assert launch(gpu, Interface(stream=80), Tensor()) == joined(70, 80)
    for on_default in (CuPyArray(), Interface(), gpu.allocate(4)):
        assert launch(gpu, Tensor(), on_default) == joined(70, 0)


def test_a_given_stream_stands_alone(gpu):
    torch_streams[0] = 70
    for stream in (0, 90):
        assert launch(gpu, Tensor(), Interface(stream=80), stream=stream) == [f"launch on {stream}"]


def test_dlpack_is_told_the_stream_and_else_is_waited_for(gpu):
    array = DLPack()
    assert launch(gpu, array, stream=90) == ["launch on 90"]
    assert launch(gpu, array) == ["launch on 0", "host waits for 0"]
    assert array.consumers == [90, 1]


def test_a_tensor_map_brings_its_arrays_stream(gpu):
    tensor_map = gpu.tensor_map(Interface(stream=80), (4, 4))
    assert launch(gpu, tensor_map) == launch(gpu, gpu.upload(tensor_map)) == ["launch on 80"]
    assert launch(gpu, gpu.tensor_map(Tensor(), (4, 4)), tensor_map) == joined(80, 0)


def test_a_buffer_is_read_after_every_stream_and_filled_in_order(gpu):
    buffer = gpu.allocate(4)
    torch_streams[0] = 70
    buffer.read()
    assert log() == ["host waits for all", "copy on 0", "host waits for 0"]
    buffer.read(stream=80)
    assert log() == ["copy on 80", "host waits for 80"]
    buffer.fill(0)
    assert log() == ["70 waits for 0", "fill on 70", "0 waits for 70"]


@pytest.mark.parametrize("streams", [torch_streams, cupy_streams])
def test_a_launch_joins_the_capture_whatever_its_arrays(gpu, streams):
    streams[0] = 70
    driver.fake_begin_capture(70)
    for array in (Tensor(), CuPyArray(), Interface(stream=80), DLPack(), gpu.allocate(4), ADDRESS):
        assert launch(gpu, array) == ["launch on 70"]
    driver.fake_destroy_graphs()


@pytest.mark.parametrize("stream", [None, 70])
def test_a_graph_keeps_its_module_and_buffers_until_it_goes(gpu, stream):
    gpu.allocate(0)
    torch_streams[0] = 70
    driver.fake_begin_capture(70)
    tensor_map = gpu.tensor_map(gpu.allocate(256), (4, 4), element="f32", shape=(8, 8))
    assert launch(gpu, gpu.allocate(4), tensor_map, stream=stream) == ["launch on 70"]
    gpu.allocate(4).fill(0, stream)
    del tensor_map
    driver.fake_end_captures()
    gc.collect()
    gpu.allocate(0)
    assert log() == ["fill on 70"]
    driver.fake_destroy_graphs()
    gpu.allocate(0)
    assert sorted(log()) == ["free", "free", "free", "unload"]


@pytest.mark.parametrize("kind", [Tensor, CuPyArray, Interface, DLPack])
def test_a_tensor_map_keeps_its_array_alive_also_in_device_memory(gpu, kind):
    array = kind()
    alive, tensor_map = weakref.ref(array), gpu.tensor_map(array, (4, 4))
    del array
    assert alive()
    uploaded = gpu.upload(tensor_map)
    del tensor_map
    assert alive()
    del uploaded
    assert not alive()
