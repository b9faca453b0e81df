"""NumPy arrays and PyTorch's CPU tensors, which the simulator uses in place."""

import bisect
import ctypes
import gc
import sys
from collections.abc import Sequence
from typing import Any

_ALIGNMENT = 256


class HostArray:
    """Presents one as a device array, and knows the memory that it spans."""

    def __init__(self, array: Any, name: str) -> None:
        self.owner, self.dtype, self._name = array, array.dtype, name
        size = array.dtype.itemsize
        if hasattr(array, "__array_interface__"):
            if array.dtype.hasobject or not array.dtype.isnative:
                raise TypeError(f"{name} has the dtype {array.dtype.str}, which a GPU cannot read")
            (address, is_read_only), strides = array.__array_interface__["data"], array.strides
        else:
            address, is_read_only = array.data_ptr(), False
            strides = tuple(size * stride for stride in array.stride())
        reach = [(length - 1) * stride for length, stride in zip(array.shape, strides, strict=True)]
        self.start = address + sum(min(step, 0) for step in reach)
        self.nbytes = 0 if 0 in array.shape else size + sum(map(abs, reach))
        self._original: int | None = None
        if is_read_only:
            # A stray write would change a `bytes` object, or end the process.
            self._copy = ctypes.create_string_buffer(self.nbytes + _ALIGNMENT)
            base, self._original = ctypes.addressof(self._copy), self.start
            self.start = base + (self.start - base) % _ALIGNMENT
            address += self.start - self._original
        self.address = address
        self.__cuda_array_interface__ = {
            "data": (address, False),
            "shape": tuple(array.shape),
            "strides": strides,
            "typestr": f"|V{size}",
        }

    @property
    def is_in_place(self) -> bool:
        return self._original is None

    def before_launch(self) -> None:
        if self._original is not None:
            ctypes.memmove(self.start, self._original, self.nbytes)

    def after_launch(self) -> None:
        if self._original is None:
            return
        now, before = (
            (ctypes.c_char * self.nbytes).from_address(a) for a in (self.start, self._original)
        )
        if now.raw != before.raw:
            raise ValueError(f"the kernel wrote to {self._name}, which is read-only")


def for_simulator(value: Any, name: str) -> Any:
    """A `HostArray` of an array in the host's memory. Anything else stays as it is."""
    if hasattr(value, "data_ptr") and hasattr(value, "is_cpu"):
        if not value.is_cpu:
            raise ValueError(f"{name} is a tensor on {value.device}; the simulator needs the CPU's")
        if value.is_conj() or value.is_neg():
            remedy = "resolve_conj()" if value.is_conj() else "resolve_neg()"
            raise ValueError(
                f"{name} is a lazy view, whose memory has other values; pass its {remedy}"
            )
        return HostArray(value, name)
    # NumPy's scalars have the interface too.
    is_array = hasattr(value, "__array_interface__") and hasattr(value, "__setitem__")
    return HostArray(value, name) if is_array else value


def tensors_pointed_to(values: Sequence[object], arrays: Sequence[HostArray]) -> list[HostArray]:
    """The CPU tensors that these numbers, or those in these arrays, are addresses in.

    Python can list its live tensors, but not its NumPy arrays.
    """
    torch = sys.modules.get("torch")
    if torch is None:
        return []
    tables = (array.owner for array in arrays if str(array.dtype).endswith("int64"))
    numbers = {number for table in tables for number in table.flatten().tolist()}
    addresses = sorted(numbers.union(value for value in values if isinstance(value, int)))
    found = []
    for tensor in gc.get_objects():
        is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter)
        if is_plain and tensor.is_cpu and tensor.layout == torch.strided:
            array = HostArray(tensor, "a tensor")
            first = bisect.bisect_left(addresses, array.start)
            if first < len(addresses) and addresses[first] < array.start + array.nbytes:
                found.append(array)
    return found
