"""`tenon link` as a function, through tenon/link.h."""

import operator
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from . import _native, raw
from .errors import LinkWarning

_FORMATS = {
    "ptx": raw.LinkFormat.PTX,
    "cubin": raw.LinkFormat.CUBIN,
    "bc": raw.LinkFormat.BITCODE,
    "ll": raw.LinkFormat.LLVM_IR,
}


@dataclass(frozen=True)
class KernelOptions:
    """What a frontend cannot say about a kernel. A default leaves the input's own setting."""

    max_threads: int = 0
    min_blocks: int = 0
    cluster_dims: Sequence[int] = ()
    tensor_maps: Sequence[int] = ()
    """The pointer parameters, counted from 0, that become tensor maps passed by value."""


def unsigned(name: str, value: int, limit: int = 2**32) -> int:
    if not 0 <= operator.index(value) < limit:
        raise ValueError(f"{name} is {value}; it must be 0 to {limit - 1}")
    return operator.index(value)


def _input(index: int, source: str | bytes | os.PathLike[str]) -> dict[str, object]:
    if isinstance(source, str) and source.lower().endswith((".ll", ".bc")) and "\n" not in source:
        source = Path(source)
    if isinstance(source, os.PathLike):
        with open(source, "rb") as file:
            # One byte more than the limit is enough for the linker to refuse it.
            data = file.read(raw.LINK_MAX_INPUT_BYTES + 1)
        return {"name": os.fsencode(source), "data": data, "size": len(data)}
    data = source.encode() if isinstance(source, str) else bytes(memoryview(source))
    return {"name": f"input {index + 1}", "data": data, "size": len(data)}


def _kernel(name: str | None, options: KernelOptions) -> dict[str, object]:
    if len(options.cluster_dims) > 3:
        raise ValueError(f"cluster_dims is {options.cluster_dims}; it has at most three numbers")
    maps = {1 << unsigned("a tensor map's parameter", i, 64) for i in options.tensor_maps}
    return {
        "name": name,
        "max_threads": unsigned("max_threads", options.max_threads),
        "min_blocks": unsigned("min_blocks", options.min_blocks),
        "cluster_dims": [unsigned("a cluster's size", size) for size in options.cluster_dims],
        "tensor_maps": sum(maps),
    }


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
    options = {
        "arch": arch,
        "format": _FORMATS[format],
        "kernels": named,
        "cuda_path": None if cuda_path is None else os.fsencode(cuda_path),
        "ptx_version": unsigned("ptx_version", ptx_version),
        "line_info": line_info,
    }
    sources = [_input(i, source) for i, source in enumerate(inputs)]
    output, notes = _native.link(sources, options, bool(checked))
    if notes:
        warnings.warn(notes.strip(), LinkWarning, 2)
    return output
