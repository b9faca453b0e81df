"""`tenon link` as a function, through tenon/link.h."""

import ctypes
import functools
import operator
import os
import warnings
from collections.abc import Mapping, Sequence
from ctypes import c_char_p, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .errors import Error, LinkWarning
from .prefix import PREFIX

_FORMATS = ("ptx", "cubin", "bc", "ll")
_MAX_INPUT_BYTES = 256 * 1024 * 1024


@dataclass(frozen=True)
class KernelOptions:
    """What a frontend cannot say about a kernel. A default leaves the input's own setting."""

    max_threads: int = 0
    min_blocks: int = 0
    cluster_dims: Sequence[int] = ()
    tensor_maps: Sequence[int] = ()
    """The pointer parameters, counted from 0, that become tensor maps passed by value."""


class _Input(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("data", c_char_p), ("size", c_size_t))


class _Kernel(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("max_threads", c_uint32),
        ("min_blocks", c_uint32),
        ("cluster_dims", c_uint32 * 3),
        ("tensor_maps", c_uint64),
    )


class _Options(ctypes.Structure):
    _fields_ = (
        ("arch", c_char_p),
        ("format", c_int32),
        ("kernels", ctypes.POINTER(_Kernel)),
        ("kernel_count", c_size_t),
        ("cuda_path", c_char_p),
        ("ptx_version", c_uint32),
        ("line_info", c_int32),
    )


class _Result(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t), ("error", c_char_p), ("warnings", c_char_p))


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(f"{PREFIX}/lib/libtenon_link.so")
    for function in (library.tenon_link, library.tenon_link_checked):
        function.argtypes = (c_void_p, c_size_t, c_void_p)
        function.restype = ctypes.POINTER(_Result)
    library.tenon_link_free.restype = None
    return library


def unsigned(name: str, value: int, limit: int = 2**32) -> int:
    """Checks an integer on its way to ctypes, which would wrap it."""
    if not 0 <= operator.index(value) < limit:
        raise ValueError(f"{name} is {value}; it must be 0 to {limit - 1}")
    return operator.index(value)


def _input(index: int, source: str | bytes | os.PathLike[str]) -> _Input:
    if isinstance(source, str) and source.lower().endswith((".ll", ".bc")) and "\n" not in source:
        source = Path(source)
    if isinstance(source, os.PathLike):
        with open(source, "rb") as file:
            # One byte more than the limit is enough for the linker to refuse it.
            data = file.read(_MAX_INPUT_BYTES + 1)
        return _Input(os.fsencode(source), data, len(data))
    data = source.encode() if isinstance(source, str) else bytes(memoryview(source))
    return _Input(b"input %d" % (index + 1), data, len(data))


def _kernel(name: str | None, options: KernelOptions) -> _Kernel:
    if len(options.cluster_dims) > 3:
        raise ValueError(f"cluster_dims is {options.cluster_dims}; it has at most three numbers")
    return _Kernel(
        None if name is None else name.encode(),
        unsigned("max_threads", options.max_threads),
        unsigned("min_blocks", options.min_blocks),
        tuple(unsigned("a cluster's size", size) for size in options.cluster_dims),
        sum({1 << unsigned("a tensor map's parameter", i, 64) for i in options.tensor_maps}),
    )


def link(
    *inputs: str | bytes | os.PathLike[str],
    arch: str,
    format: Literal["ptx", "cubin", "bc", "ll"] = "ptx",
    kernels: KernelOptions | Mapping[str, KernelOptions] | None = None,
    line_info: bool = False,
    checked: bool = False,
    ptx_version: int = 0,
    cuda_path: str | os.PathLike[str] | None = None,
) -> bytes:
    """Links LLVM modules with the Tenon functions that they call, and optimises the result.

    An input is IR as `str`, IR or bitcode as `bytes`, a `Path`, or a `str` that names a .ll or .bc
    file. `kernels` holds for every kernel, or for each named function, which it makes a kernel.
    `checked` links the build whose traps and hangs explain themselves. Threads link in parallel.
    """
    if format not in _FORMATS:
        raise ValueError(f"format is {format!r}; choose from {', '.join(_FORMATS)}")
    if isinstance(kernels, KernelOptions):
        named = [_kernel(None, kernels)]
    else:
        named = [_kernel(name, options) for name, options in (kernels or {}).items()]
    options = _Options(
        arch.encode(),
        _FORMATS.index(format),
        (_Kernel * len(named))(*named),
        len(named),
        None if cuda_path is None else os.fsencode(cuda_path),
        unsigned("ptx_version", ptx_version),
        line_info,
    )
    sources = (_Input * len(inputs))(*(_input(i, source) for i, source in enumerate(inputs)))
    function = _library().tenon_link_checked if checked else _library().tenon_link
    pointer = function(sources, len(sources), ctypes.byref(options))
    if not pointer:
        raise MemoryError
    try:
        result = pointer.contents
        if result.error is not None:
            raise Error(result.error.decode(errors="replace"))
        if result.warnings:
            warnings.warn(result.warnings.decode(errors="replace").strip(), LinkWarning, 2)
        return ctypes.string_at(result.data, result.size)
    finally:
        _library().tenon_link_free(pointer)
