"""The fake driver's controls, and arrays that act as each library's do. Streams are numbers."""

import ctypes
import gc
import sys
from types import ModuleType, SimpleNamespace

from built import BUILD

FOLDER = BUILD / "tests" / "unit" / "fake_gpu"
# The host library asks for libcuda.so.1, and gets this one since it is already loaded.
driver = ctypes.CDLL(str(FOLDER / "libcuda.so.1"))
driver.fake_take_log.restype = ctypes.c_char_p
ADDRESS = 4096

# The current stream of each library on each GPU.
torch_streams, cupy_streams = [0, 0], [0, 0]
torch = sys.modules["torch"] = ModuleType("torch")
torch.cuda = SimpleNamespace(is_initialized=lambda: True)
torch._C = SimpleNamespace(_cuda_getCurrentRawStream=torch_streams.__getitem__)
cupy = sys.modules["cupy"] = ModuleType("cupy")
cupy.cuda = SimpleNamespace(get_current_stream=lambda gpu: SimpleNamespace(ptr=cupy_streams[gpu]))


def log():
    return driver.fake_take_log().decode().splitlines()


def reset():
    torch_streams[:] = cupy_streams[:] = 0, 0
    driver.fake_end_captures()
    gc.collect()
    log()


def ptx(**kernels):
    """Empty kernels, each with parameters such as ".u64 a, .f32 b"."""
    text = ".version 8.0\n.target sm_90\n.address_size 64\n"
    for name, parameters in kernels.items():
        listed = ", ".join(
            f".param {parameter}" for parameter in parameters.split(",") if parameter
        )
        text += f".visible .entry {name}({listed}) {{ ret; }}\n"
    return text


class Dtype:
    itemsize = 4

    def __str__(self):
        return "torch.float32"


class Tensor:
    is_cuda, is_cpu, shape, dtype = True, False, (8, 8), Dtype()

    def __init__(self, strides=(8, 1)):
        self.strides = strides

    def data_ptr(self):
        return ADDRESS

    def stride(self):
        return self.strides

    def is_contiguous(self):
        return self.strides == (8, 1)


class Interface:
    """As Numba's and JAX's arrays are."""

    def __init__(self, strides=None, stream=None, shape=(8, 8), **more):
        self.__cuda_array_interface__ = {
            "data": (ADDRESS, False),
            "shape": shape,
            "typestr": "<f4",
            "strides": strides and tuple(4 * stride for stride in strides),
            "stream": stream,
            **more,
        }


class CuPyArray(Interface):
    __module__ = "cupy"
    data = SimpleNamespace(ptr=ADDRESS)

    def __init__(self, strides=(8, 1)):
        super().__init__(strides)
        self._c_contiguous = strides == (8, 1)


class DLPack:
    def __init__(self, strides=(8, 1), device_type=2, type_code=2):
        self.device_type, self.consumers = device_type, []
        self._sizes = (ctypes.c_int64 * 4)(8, 8, *strides)
        sizes = ctypes.addressof(self._sizes)
        # A DLTensor of two dimensions of float32, 16 bytes past its base.
        rank_and_type = 2 | type_code << 32 | 32 << 40 | 1 << 48
        fields = ADDRESS - 16, device_type, rank_and_type, sizes, sizes + 16, 16
        self._tensor = (ctypes.c_uint64 * 8)(*fields)

    def __dlpack_device__(self):
        return self.device_type, 0

    def __dlpack__(self, *, stream=None):
        self.consumers.append(stream)
        return _capsule(self._tensor, b"dltensor", None)


_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
    ("PyCapsule_New", ctypes.pythonapi)
)


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)
def _describe(tensor, out):
    ctypes.memmove(out, tensor.layout._tensor, 48)
    return 0


_EXCHANGE_NAME = b"dlpack_exchange_api"  # a capsule does not copy its name
_EXCHANGE_API = (ctypes.c_uint64 * 7)(1, 0, 0, 0, 0, ctypes.cast(_describe, ctypes.c_void_p).value)


class ExchangedTensor(Tensor):
    """As PyTorch's are since 2.10. Its methods are no longer needed."""

    __module__ = "torch"
    __dlpack_c_exchange_api__ = _capsule(_EXCHANGE_API, _EXCHANGE_NAME, None)
    data_ptr = is_contiguous = None

    def __init__(self, strides=(8, 1), device_type=2, type_code=2, mark=None):
        self.layout = DLPack(strides, device_type, type_code)
        self.is_conj, self.is_neg = lambda: mark == "conj", lambda: mark == "neg"
        self.is_cuda, self.is_cpu = device_type == 2, device_type == 1


ExchangedTensor.__name__ = "Tensor"
