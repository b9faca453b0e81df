"""What the package raises."""

import enum


class Status(enum.IntEnum):
    """`tenon_status`."""

    INVALID_ARGUMENT = 1
    NO_DEVICE = 2
    NOT_FOUND = 3
    OUT_OF_MEMORY = 4
    UNSUPPORTED = 5
    INVALID_MODULE = 6
    KERNEL_FAULT = 7
    SYSTEM = 8


class Error(RuntimeError):
    """A failure of the linker, the host API or the `tenon` program. The message has the cause."""

    def __init__(self, message: str, status: Status = Status.INVALID_ARGUMENT) -> None:
        super().__init__(message)
        self.status = status


class LinkWarning(UserWarning):
    """A link succeeded, with a kernel that will be slower than it should be."""
