"""The types that the generated functions take."""

from std.sys import is_nvidia_gpu
from std.sys.info import CompilationTarget

comptime Shared = UInt32
"""An address in this block's shared memory."""

comptime Address = Pointer[UInt8, MutAnyOrigin]
"""A generic pointer that Tenon returns."""


@fieldwise_init
struct Peer(TrivialRegisterPassable):
    """An address in the shared memory of any block of the cluster."""

    var address: UInt32

    @always_inline("nodebug")
    def __add__(self, bytes: UInt32) -> Self:
        return Self(self.address + bytes)


@always_inline("nodebug")
def require[name: StaticString, targets: StaticString]():
    """Stops the build if the target lacks a function."""
    comptime if is_nvidia_gpu():
        comptime arch = CompilationTarget._arch()
        comptime assert String(arch, ",") in String(targets, ","), String(
            name, " is not available on ", arch, "; it needs one of ", targets
        )
