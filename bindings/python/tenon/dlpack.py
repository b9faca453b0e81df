"""Reads an array that offers DLPack."""

import ctypes
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, py_object
from typing import Any, NamedTuple

_GPU_MEMORY = (2, 13)  # kDLCUDA and kDLCUDAManaged
_LEGACY_STREAM = 1  # DLPack forbids 0
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat"}


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_uint64),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


_open_capsule = ctypes.PYFUNCTYPE(POINTER(_DLTensor), py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Tensor(NamedTuple):
    address: int
    shape: list[int]
    strides: list[int] | None  # in bytes
    dtype: str
    itemsize: int


def is_on_gpu(array: Any) -> bool:
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in _GPU_MEMORY


def export(array: Any, stream: int) -> tuple[Tensor, object]:
    """The producer makes `stream` wait for the contents. Dropping the capsule ends the export."""
    capsule = array.__dlpack__(stream=stream or _LEGACY_STREAM)
    tensor = _open_capsule(capsule, b"dltensor").contents
    size = -(-tensor.bits * tensor.lanes // 8)
    strides = [size * step for step in tensor.strides[: tensor.ndim]] if tensor.strides else None
    dtype = f"{_KINDS.get(tensor.code, 'uint')}{tensor.bits}"
    address = tensor.data + tensor.byte_offset
    return Tensor(address, tensor.shape[: tensor.ndim], strides, dtype, size), capsule
