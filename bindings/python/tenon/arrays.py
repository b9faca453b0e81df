"""Other libraries' arrays. arrays.h has the fast ways to PyTorch's and CuPy's addresses."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import dlpack

# Each `tenon_element`, and its bits in global memory.
ELEMENTS = {
    "u8": (1, 8),
    "u16": (2, 16),
    "u32": (3, 32),
    "i32": (4, 32),
    "u64": (5, 64),
    "i64": (6, 64),
    "f16": (7, 16),
    "f32": (8, 32),
    "f64": (9, 64),
    "bf16": (10, 16),
    "f32_ftz": (11, 32),
    "tf32": (12, 32),
    "tf32_ftz": (13, 32),
    "u4": (14, 4),
    "u4_padded": (15, 4),
    "u6_padded": (16, 6),
}


class View(NamedTuple):
    address: int
    shape: Sequence[int]
    strides: Sequence[int] | None  # in bytes; None if dense
    dtype: object
    itemsize: int
    stream: int | None  # None if the array cannot say
    export: object = None  # to hold until the launch is queued

    def is_contiguous(self) -> bool:
        if not self.strides or 0 in self.shape:
            return True
        dense = self.itemsize
        for size, stride in zip(reversed(self.shape), reversed(self.strides), strict=True):
            if size != 1 and stride != dense:
                return False
            dense *= size
        return True


def _view(array: Any, name: str, stream: int) -> View:
    """`stream` is the one that a DLPack producer is to make wait for the array's contents."""
    if interface := getattr(array, "__cuda_array_interface__", None):
        if interface.get("mask") is not None:
            raise ValueError(f"{name} has a mask, which a kernel would not see")
        kind, size = interface["typestr"][1], int(interface["typestr"][2:].partition("[")[0])
        return View(
            interface["data"][0] or 0,
            interface["shape"],
            interface.get("strides"),
            getattr(array, "dtype", f"{kind}{8 * size}"),
            size,
            interface.get("stream") or 0,
        )
    if not dlpack.is_on_gpu(array):
        raise TypeError(f"{name} is a {type(array)}, not a device array or an address")
    tensor, capsule = dlpack.export(array, stream)
    return View(*tensor, None, capsule)


def pointer(array: Any, name: str, stream: int) -> tuple[int, bool, int | None, object]:
    """For arrays.h: the address, whether it is contiguous, its stream, and what to hold."""
    view = _view(array, name, stream)
    return view.address, view.is_contiguous(), view.stream, view.export


@functools.cache
def _element(dtype: object, itemsize: int) -> str:
    """A type that TMA lacks is copied as the unsigned integer of its size."""
    name = str(dtype).removeprefix("torch.").replace("float", "f").replace("uint", "u")
    name = name.replace("int", "i")
    return name if ELEMENTS.get(name, (0, 0))[1] == 8 * itemsize else f"u{8 * itemsize}"


def describe(
    array: Any, element: str | None, pitches: Sequence[int] | None
) -> tuple[Any, str, Sequence[int], Sequence[int] | None]:
    """The base, element, shape and pitches of an array, for a tensor map."""
    if pitches is not None:
        raise TypeError("`pitches` needs `shape` too")
    if hasattr(array, "data_ptr"):
        base, shape, strides, dtype = array, array.shape, array.stride(), array.dtype
        unit = size = dtype.itemsize
    elif isinstance(array, int):
        raise TypeError(f"a {type(array).__name__} is no device array; an address needs `shape`")
    else:
        base, shape, strides, dtype, size, *_ = _view(array, "the array", 0)
        unit = 1
    if element in ELEMENTS and ELEMENTS[element][1] != 8 * size:
        raise ValueError(f"{element} is not of the size of {dtype}; give `shape` too")
    if strides:
        if strides[-1] * unit != size and shape[-1] != 1:
            raise ValueError(
                f"the last dimension must be contiguous, and the strides are {strides}"
            )
        pitches = [stride * unit for stride in strides[:-1]]
    return base, element or _element(dtype, size), shape, pitches
