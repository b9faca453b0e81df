"""What the package raises."""

from typing import NamedTuple

from .raw import Status as Status


class Place(NamedTuple):
    """`tenon_sim_place`: a thread at an instruction."""

    role: str  # what the thread does there; empty for the one that the cause calls "it"
    block: tuple[int, int, int]
    thread: tuple[int, int, int]
    file: str  # empty where the PTX has no line information
    line: int
    callers: str
    function: str  # the Tenon function that the line calls, or empty
    ptx_line: int
    instruction: str


class Report(NamedTuple):
    """`tenon_sim_report`: an error or a warning of the simulator's."""

    is_error: bool
    kind: str
    cause: str
    remedy: str
    places: tuple[Place, ...]
    kernel: str
    seed: int
    text: str


class Error(RuntimeError):
    """A failure of the linker, the host API or the `tenon` program. The message has the cause."""

    report: Report | None = None  # of a kernel's fault in the simulator

    def __init__(self, message: str, status: Status = Status.INVALID_ARGUMENT) -> None:
        super().__init__(message)
        self.status = status


class LinkWarning(UserWarning):
    """A link succeeded, with a kernel that will be slower than it should be."""


class SimulatorWarning(UserWarning):
    """A simulated kernel did what PTX leaves undefined, or what is probably a mistake."""

    report: Report
