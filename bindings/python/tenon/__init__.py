"""Tenon from Python: the installed library, the linker and the host API.

`tenon.triton`, `tenon.numba`, `tenon.cute`, `tenon.tilelang` and `tenon.warp` hold the device
functions for those compilers.
"""

from importlib import import_module

# Importing `typing` would take longer than the `tenon` command's own work.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from .errors import Error, LinkWarning, Place, Report, SimulatorWarning, Status
    from .host import (
        Buffer,
        Device,
        Im2col,
        Kernel,
        Module,
        Stream,
        TensorMap,
        device_count,
    )
    from .installation import bitcode_path, constants, include_dir, ltoir_path, manifest
    from .linker import KernelOptions, link
    from .simulator import Simulator

__all__ = [
    "Buffer",
    "Device",
    "Error",
    "Im2col",
    "Kernel",
    "KernelOptions",
    "LinkWarning",
    "Module",
    "Place",
    "Report",
    "Simulator",
    "SimulatorWarning",
    "Status",
    "Stream",
    "TensorMap",
    "bitcode_path",
    "constants",
    "device_count",
    "include_dir",
    "link",
    "ltoir_path",
    "manifest",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'tenon' has no attribute {name!r}")
        homes = ("errors", "installation", "linker", "host", "simulator")
        modules = (import_module(f"tenon.{home}") for home in homes)
        globals()[name] = next(getattr(m, name) for m in modules if hasattr(m, name))
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
