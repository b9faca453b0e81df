"""Calls of Tenon's functions for a Python compiler that writes CUDA C++."""

import itertools
import zlib
from collections.abc import Iterable

from .declaration import Declaration
from .frontend import check_allocation
from .installation import fingerprint, include_dir

_places = itertools.count()
_STATIC_SHARED_BYTES = 48 * 1024
_SUPPORT = """#ifndef TENON_SHARED_ALLOC_
#define TENON_SHARED_ALLOC_
template <int kPlace, int kBytes, int kAlignment>
__device__ __forceinline__ tenon_shared_t TenonSharedAlloc() {
  __shared__ __align__(kAlignment) char bytes[kBytes];
  return tenon_shared_address(bytes);
}
#endif
"""


def prelude(functions: Iterable[Declaration]) -> str:
    """The headers of these functions. It changes with the installation, so that caches do."""
    stems = ["tenon", *sorted({function.library for function in functions} - {"core"})]
    includes = "".join(f'#include "{include_dir()}/tenon/{stem}.cuh"\n' for stem in stems)
    return f"// Tenon {stamp()}\n{includes}{_SUPPORT}"


def stamp() -> str:
    return f"{zlib.crc32(fingerprint().encode(errors='replace')):08x}"


def result_cast(function: Declaration) -> str:
    """What goes before the symbol, for a compiler that holds every address as an integer."""
    result = function.result
    return (
        f"(uint{result.bits}_t)"
        if result and (result.type == "peer" or result.machine == "ptr")
        else ""
    )


def shared_alloc(nbytes: object, alignment: object) -> str:
    """A function with no parameters, which gives each place in the source its own memory."""
    check_allocation(nbytes, alignment, _STATIC_SHARED_BYTES)
    return f"TenonSharedAlloc<{next(_places)}, {nbytes}, {alignment}>"
