"""NumPy arrays and CPU tensors in the simulator, and NumPy's files under `tenon run`."""
# ruff: noqa: E402

import weakref

import pytest
from built import TENON, run
from frontend import toolchain

toolchain("python")

import numpy as np
import own_compiler
import tenon

PTX = """.version 8.0
.target sm_90
.address_size 64
// to[thread] += from[thread * step], with no wait for an earlier grid.
.entry add(.param .u64 to, .param .u64 from, .param .s32 step) {
  .reg .u64 a, b;
  .reg .s32 thread, stride, old, value;
  griddepcontrol.launch_dependents;
  ld.param.u64 a, [to];
  ld.param.u64 b, [from];
  ld.param.s32 stride, [step];
  mov.u32 thread, %tid.x;
  mad.wide.s32 a, thread, 4, a;
  shl.b32 stride, stride, 2;
  mad.wide.s32 b, thread, stride, b;
  ld.s32 old, [a];
  ld.s32 value, [b];
  add.s32 value, value, old;
  st.s32 [a], value;
  ret;
}
"""
FOUR = {"grid": 1, "block": 4}


@pytest.fixture
def device():
    return tenon.Simulator()


@pytest.fixture
def add(device):
    return device.load(PTX).kernel("add", "ptr, strided_ptr, i32")


@pytest.fixture(params=["numpy", "torch"])
def array(request):
    return np.asarray if request.param == "numpy" else pytest.importorskip("torch").from_numpy


def words(count):
    return np.arange(count, dtype=np.int32)


def test_views_are_used_in_place_and_may_overlap(add, array):
    base = array(words(12))
    add(base[1:5], base[::5][:1], 0, **FOUR)
    add(base[1:5], base[5::2], 2, **FOUR)
    assert base.tolist() == [0, 6, 9, 12, 15, *range(5, 12)]
    with pytest.raises(ValueError, match="argument 1 is not contiguous"):
        add(base[::2], base, 1, **FOUR)


def test_strides_may_be_negative(add):
    add(out := words(4), words(4)[::-1], -1, **FOUR)
    assert out.tolist() == [3] * 4


def test_a_kernel_may_not_leave_its_view_or_reach_an_earlier_launchs(add, array):
    base, out = array(words(8)), array(words(4))
    add(out, base, 1, **FOUR)
    with pytest.raises(tenon.Error) as caught:
        add(out, base[:3], 1, **FOUR)
    assert caught.value.report.places[0].thread == (3, 0, 0)


def test_a_read_only_array_is_read_and_never_written(add):
    constant = np.frombuffer(contents := words(4).tobytes(), np.int32)
    add(out := words(4), constant, 1, **FOUR)
    assert out.tolist() == [0, 2, 4, 6]
    with pytest.raises(ValueError, match="wrote to argument 1, which is read-only"):
        add(constant, out, 1, **FOUR)
    assert contents == words(4).tobytes()


def test_another_byte_order_is_refused(add):
    with pytest.raises(TypeError, match="argument 2 has the dtype >i4"):
        add(words(4), words(4).astype(">i4"), 1, **FOUR)


def test_an_address_needs_its_array_registered(device, add):
    out, source = words(4), words(4)
    with pytest.raises(tenon.Error):
        add(out, source.ctypes.data, 1, **FOUR)
    device.register(source)
    add(out, address := source.ctypes.data, 1, **FOUR)
    assert out.tolist() == [0, 2, 4, 6]
    del source
    with pytest.raises(tenon.Error):
        add(out, address, 1, **FOUR)


def test_programmatic_launches_are_checked_against_each_other(add):
    out, source = words(4), words(4)
    add(out, source, 1, **FOUR)
    with pytest.raises(tenon.Error, match=r"griddepcontrol\.wait"):
        add(out, source, 1, **FOUR, programmatic=True)


def test_the_device_lets_go_of_an_array(device, add):
    add(out := words(4), words(4), 1, **FOUR)
    alive = weakref.ref(out)
    del out
    device.synchronize()
    assert not alive()


def test_a_tensor_map_brings_its_array(device, array):
    ptx = own_compiler.tma_multicast_load(device.target).compile()
    kernel = device.load(ptx).kernel("tma_multicast_load", "ptr, ptr")
    tensor_map = device.upload(
        device.tensor_map(array(words(384).reshape(8, 48))[:, 4:36], (4, 32))
    )
    kernel(tensor_map, out := words(512), grid=4, block=128, cluster=2, shared_bytes=1024)
    expected = words(384).reshape(2, 1, 4, 48)[..., 4:36]
    assert (out.reshape(2, 2, 4, 32) == expected).all()


@pytest.mark.parametrize("dtype", ["i1", "u2", ">i4", "i8", "f2", ">f4", "f8", "?"])
@pytest.mark.parametrize("order", "CF")
def test_the_run_command_reads_and_writes_numpys_files(dtype, order, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.ptx").write_text(PTX)
    np.save("in.npy", values := words(24).reshape(2, 3, 4).astype(dtype, order=order))
    run(TENON, "run", "k.ptx", "--block=1", "zeros:i32:1", "in.npy,save=out.npy", "0")
    assert np.array_equal(np.load("out.npy"), values)
