"""tenon.raw, and the native module behind it."""

import struct
import sys

import pytest
import tenon
from built import BUILD, attempt
from tenon import raw

COPY = """.version 8.0
.target sm_90
.address_size 64
.entry copy(.param .u64 out, .param .align 4 .b8 pair[12]) {
  .reg .b64 a;
  .reg .b32 x;
  ld.param.u64 a, [out];
  ld.param.u32 x, [pair + 8];
  st.global.u32 [a], x;
  ret;
}"""


@pytest.fixture
def handle():
    device = raw.sim_open({"target": "sm_100a", "multiprocessors": 5})
    yield device
    raw.device_close(device)


def test_structs_and_lists_of_structs_reach_c(handle):
    info = raw.device_get_info(handle)
    assert (info["sm"], info["multiprocessors"], info["is_simulator"]) == (100, 5, 1)
    module = raw.module_load(handle, COPY.encode(), len(COPY))
    assert raw.module_list_kernels(module) == ["copy"]
    kernel, out = raw.module_get_kernel(module, "copy"), raw.memory_allocate(handle, 4)
    assert raw.kernel_get_params(kernel) == (
        {"size": 8, "kind": raw.ArgKind.INTEGER},
        {"size": 12, "kind": raw.ArgKind.STRUCT},
    )
    config = raw.work_set_grid(kernel, 1, {"block": [1]})
    assert (config["grid"][0], config["block"]) == (1, (1, 0, 0))
    pair = struct.pack("3I", 1, 2, 3)
    args = [
        {"value": struct.pack("Q", out), "size": 8},
        {"value": pair, "size": 12, "kind": raw.ArgKind.STRUCT, "alignment": 4},
    ]
    raw.launch(kernel, config, args, 2)
    raw.memory_copy(handle, result := bytearray(4), out, 4, None)
    assert result == pair[8:]
    raw.module_unload(module)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"sead": 1}, TypeError, "options has no field 'sead'"),
        ({"seed": -1}, OverflowError, "seed is -1, which does not fit u64"),
        ({"target": 90}, TypeError, "target is 90, not text"),
        ({"target": "sm_90a\0x"}, ValueError, "has a zero byte"),
        ({"target": "sm_1"}, tenon.Error, "tenon_sim_open: "),
    ],
)
def test_a_bad_field_is_named(options, error, cause):
    with pytest.raises(error, match=cause):
        raw.sim_open(options)


def test_c_may_not_write_to_bytes(handle):
    with pytest.raises(TypeError, match="destination is a <class 'bytes'>, not .* writable"):
        raw.memory_copy(handle, b"four", b"five", 4, None)


def test_a_struct_is_passed_as_bytes(device):
    kernel, out = device.load(COPY).kernel("copy", "ptr, bytes"), device.allocate(4)
    kernel(out, bytearray(struct.pack("3I", 1, 2, 3)), grid=1, block=1)
    assert out.read()[0] == 3
    with pytest.raises(tenon.Error, match="copy takes 12 bytes there"):
        kernel(out, bytes(8), grid=1, block=1)
    with pytest.raises(TypeError, match="argument 2 is a <class 'int'>"):
        kernel(out, 5, grid=1, block=1)


def test_bytes_stay_in_place_until_the_call_is_over(device):
    class Meddler:
        """Acts between the arguments, as another thread may."""

        def __index__(self):
            with pytest.raises(BufferError):
                data.clear()
            return 4

    data, out = bytearray(struct.pack("3I", 1, 2, 3)), device.allocate(4)
    module = device.load(COPY.replace("[12])", "[12], .param .u32 last)"))
    module.kernel("copy", "ptr, bytes, u32")(out, data, Meddler(), grid=1, block=1)
    raw.memory_copy(device._handle.address, data, out, Meddler(), None)
    assert struct.unpack("3I", data) == (3, 2, 3)
    data.clear()


def test_an_array_may_be_a_struct_in_the_simulator_too(device):
    class Record(bytearray):
        __array_interface__ = None  # as NumPy's arrays and records have

    kernel, out = device.load(COPY).kernel("copy", "ptr, bytes"), device.allocate(4)
    kernel(out, Record(struct.pack("3I", 1, 2, 3)), grid=1, block=1)
    assert out.read()[0] == 3


def test_python_may_end_while_a_daemon_thread_is_in_a_call():
    program = """
import threading, time
from tenon import raw
def spin():
    while True:
        raw.device_count()
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)
raw.device_count()
raw.slow = Slow()
threading.Thread(target=spin, daemon=True).start()
"""
    done = attempt(sys.executable, "-c", program, cwd=BUILD / "lib/python")
    assert (done.returncode, done.stderr) == (0, "")
