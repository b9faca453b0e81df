"""What a tensor map needs to know of another library's device array."""

import functools
from collections.abc import Sequence
from typing import Any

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


@functools.cache
def _element(dtype: Any) -> tuple[str, int]:
    """A type that TMA lacks is copied as the unsigned integer of its size."""
    name = str(dtype).removeprefix("torch.").replace("float", "f").replace("uint", "u")
    name = name.replace("int", "i")
    bits = 8 * dtype.itemsize
    return name if ELEMENTS.get(name, (0, 0))[1] == bits else f"u{bits}", dtype.itemsize


def describe(
    array: Any, element: str | None, pitches: Sequence[int] | None
) -> tuple[Any, str, Sequence[int], Sequence[int] | None]:
    """The base, element, shape and pitches of a PyTorch tensor or a CUDA array."""
    if pitches is not None:
        raise TypeError("`pitches` needs `shape` too")
    if hasattr(array, "data_ptr"):
        shape, strides, unit = array.shape, array.stride(), array.dtype.itemsize
        base = array
    elif interface := getattr(array, "__cuda_array_interface__", None):
        shape, strides, unit = interface["shape"], interface.get("strides"), 1
        base = interface["data"][0]
    else:
        raise TypeError(f"a {type(array).__name__} is no device array; an address needs `shape`")
    own, size = _element(array.dtype)
    if element in ELEMENTS and ELEMENTS[element][1] != 8 * size:
        raise ValueError(f"{element} is not of the size of {array.dtype}; give `shape` too")
    if strides:
        if strides[-1] * unit != size and shape[-1] != 1:
            raise ValueError(
                f"the last dimension must be contiguous, and the strides are {strides}"
            )
        pitches = [stride * unit for stride in strides[:-1]]
    return base, element or own, shape, pitches
