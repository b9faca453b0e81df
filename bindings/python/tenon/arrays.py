"""Other libraries' arrays. arrays.h has the fast ways to PyTorch's and CuPy's addresses."""

import functools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _native, raw

# Each `tenon_element`, and its bits in global memory.
ELEMENTS = {
    element.name.lower(): (element.value, int(element.name.partition("_")[0].lstrip("BFITU")))
    for element in raw.Element
    if element != raw.Element.UNSET
}

_DLPACK_GPU_MEMORY = (2, 13)  # kDLCUDA and kDLCUDAManaged
_DLPACK_LEGACY_STREAM = 1  # it forbids 0
_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat"}


class View(NamedTuple):
    address: int
    shape: Sequence[int]
    strides: Sequence[int] | None  # in bytes; None if dense
    dtype: object
    itemsize: int
    kind: str  # as in NumPy's `typestr`, or empty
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


def view_of(array: Any, name: str, stream: int) -> View:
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
            kind,
            interface.get("stream") or 0,
        )
    device = getattr(array, "__dlpack_device__", None)
    if not device or device()[0] not in _DLPACK_GPU_MEMORY:
        raise TypeError(f"{name} is a {type(array)}, not a device array or an address")
    capsule = array.__dlpack__(stream=stream or _DLPACK_LEGACY_STREAM)
    address, shape, steps, code, bits = _native.read_capsule(capsule)
    dtype, size = f"{_DLPACK_KINDS.get(code, 'uint')}{bits}", -(-bits // 8)
    return View(address, shape, [size * step for step in steps], dtype, size, "", None, capsule)


@functools.cache
def _element(dtype: object, itemsize: int, kind: str) -> str:
    """A type that TMA lacks is copied as the unsigned integer of its size."""
    # Each library has its own words around the name. It comes first, since no kind is bfloat16.
    named = re.search(r"\b(bf|f|i|u)(?:loat|nt|int)(\d+)\b", str(dtype))
    name = "".join(named.groups()) if named else f"{kind}{8 * itemsize}"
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
        kind = ""
    elif isinstance(array, int):
        raise TypeError(f"a {type(array).__name__} is no device array; an address needs `shape`")
    else:
        base, shape, strides, dtype, size, kind, *_ = view_of(array, "the array", 0)
        unit = 1
    if element in ELEMENTS and ELEMENTS[element][1] != 8 * size:
        raise ValueError(f"{element} is not of the size of {dtype}; give `shape` too")
    if strides:
        if strides[-1] * unit != size and shape[-1] != 1:
            raise ValueError(
                f"the last dimension must be contiguous, and the strides are {strides}"
            )
        pitches = [stride * unit for stride in strides[:-1]]
    return base, element or _element(dtype, size, kind), shape, pitches
