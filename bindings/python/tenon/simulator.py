"""The simulator of tenon/sim.h."""

import contextlib
import os
import sys
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from . import _native, raw
from .errors import Error, Place, Report, SimulatorWarning, Status
from .host import Buffer, Device, Im2col, Kernel, TensorMap, _Handle
from .host_arrays import HostArray, for_simulator
from .linker import unsigned

Progress = Callable[[str, int, int], object]


class _Watcher:
    """What the simulator's handlers call during a launch."""

    def __init__(self, progress: Progress | bool) -> None:
        self.reports: list[Report] = []
        self._progress = progress
        self._start = self._next_line = 0.0
        self._has_line = False

    @contextlib.contextmanager
    def launch(self) -> Iterator[None]:
        self.reports, self._start = [], time.monotonic()
        self._next_line = self._start + 2
        try:
            yield
        finally:
            if self._has_line:
                print("\r\33[K", end="", file=sys.stderr, flush=True)
                self._has_line = False

    def report(self, fields: dict[str, Any]) -> None:
        places = tuple(Place._make(at[name] for name in Place._fields) for at in fields["places"])
        fields |= {"is_error": bool(fields["is_error"]), "places": places}
        self.reports.append(Report._make(fields[name] for name in Report._fields))

    def progress(self, kernel: str, finished: int, blocks: int) -> None:
        """A terminal gets one line that changes, and a log a new line every ten seconds."""
        now = time.monotonic()
        if callable(self._progress):
            self._progress(kernel, finished, blocks)
        elif self._progress and now >= self._next_line and sys.stderr is not None:
            line = f"{kernel[:32]}: {finished} of {blocks} blocks, {now - self._start:.0f} s"
            self._has_line = sys.stderr.isatty()
            self._next_line = now if self._has_line else now + 10
            sys.stderr.write(f"\r{line}\33[K" if self._has_line else f"{line}\n")
            sys.stderr.flush()


def _warn(report: Report) -> None:
    """At the kernel's own line where that is known, so that Python shows each place once."""
    warning = SimulatorWarning(report.text)
    warning.report = report
    place = next((place for place in report.places if place.file and place.line), None)
    file, line = (place.file, place.line) if place else (f"<{report.kernel}>", 0)
    warnings.warn_explicit(warning, SimulatorWarning, file, line, os.path.basename(file))


def _unregister(device: _Handle, start: int) -> None:
    raw.sim_unregister_memory(device.address, start)


def _host_array_in(value: object) -> HostArray | None:
    if isinstance(value, Buffer):
        value = value._map
    if isinstance(value, TensorMap):
        value = value.array
    return value if isinstance(value, HostArray) else None


class SimulatedKernel(Kernel):
    def __call__(self, *arguments: object, **options: Any) -> None:
        """Runs the kernel to its end."""
        values = list(arguments)
        # An array may also be a struct or a number.
        types = (kind for kind in self._types if kind != "state")
        for i, (value, kind) in enumerate(zip(arguments, types, strict=False)):
            if kind.endswith("ptr"):
                values[i] = for_simulator(value, f"argument {i + 1}")
        self.run(values, [array for array in map(_host_array_in, values) if array], **options)

    def run(self, values: Sequence[object], arrays: Sequence[HostArray], **options: Any) -> None:
        """For a frontend: `arrays` is the host memory that the kernel may reach."""
        device = self.module.device
        assert isinstance(device, Simulator)
        with device._lock:
            # A programmatic launch is checked against the ones that it overlaps.
            if not options.get("programmatic"):
                device._release_arrays()
            for array in arrays:
                array.before_launch()
                device._register(array)
                device._arrays.append(array)
            try:
                with device._watcher.launch():
                    super().__call__(*values, **options)
            except Error as error:
                if error.status != Status.KERNEL_FAULT:
                    raise
                reports = device._watcher.reports
                error.report = next((report for report in reports if report.is_error), None)
                device._give_warnings()
                raise error.with_traceback(None) from None
            device._give_warnings()
            for array in arrays:
                array.after_launch()


class Simulator(Device):
    """Runs PTX on the CPU. A fault raises `Error`, and a lesser finding is a `SimulatorWarning`.

    Kernels also take NumPy arrays and CPU tensors, in place. `progress` is whether a long launch
    shows how far it is, or a function to get the kernel's name, its finished blocks and its blocks.
    """

    _kernel_type = SimulatedKernel

    def __init__(
        self,
        target: str = "sm_90a",
        *,
        seed: int = 0,
        multiprocessors: int = 8,
        progress: Progress | bool = True,
    ) -> None:
        options = {
            "target": target,
            "seed": unsigned("seed", seed, 2**64),
            "multiprocessors": unsigned("multiprocessors", multiprocessors),
        }
        self._adopt(raw.sim_open(options))
        self._target = target
        self._lock = threading.Lock()
        self._arrays: list[HostArray] = []  # of the launches that a next one may overlap
        self._warned: set[object] = set()
        self._watcher = _Watcher(progress)
        _native.watch(self._handle.address, self._watcher)

    def set_seed(self, seed: int) -> None:
        """The next launch uses this seed, the one after it seed + 1, and so on."""
        raw.sim_set_seed(self._handle.address, unsigned("seed", seed, 2**64))

    def take_calls(self) -> list[str]:
        """The Tenon functions that kernels have run since this was last asked."""
        return raw.sim_take_calls(self._handle.address)

    @property
    def instructions(self) -> int:
        """How many it has run, counted once for each thread."""
        return raw.sim_get_instruction_count(self._handle.address)

    def register(self, *arrays: object) -> None:
        """Lets kernels reach these by address, as through a table of pointers, while they live."""
        for given in arrays:
            array = for_simulator(given, "an array")
            if not isinstance(array, HostArray) or not array.is_in_place:
                raise TypeError("only a writable NumPy array or a CPU tensor can be registered")
            self._register(array)
            if array.nbytes:
                finalize: Any = weakref.finalize
                finalize(given, _unregister, self._handle, array.start).atexit = False

    def synchronize(self, stream: object = None) -> None:
        with self._lock:
            super().synchronize(stream)
            self._release_arrays()

    def tensor_map(self, array: object, box: Sequence[int] | Im2col, **options: Any) -> TensorMap:
        return super().tensor_map(for_simulator(array, "the array"), box, **options)

    def _register(self, array: HostArray) -> None:
        if array.nbytes:
            raw.sim_register_memory(self._handle.address, array.start, array.nbytes)

    def _release_arrays(self) -> None:
        while self._arrays:
            if (array := self._arrays.pop()).nbytes:
                _unregister(self._handle, array.start)

    def _give_warnings(self) -> None:
        """Each once. With the seed in its text, Python's own filter would not know one again."""
        for report in self._watcher.reports:
            places = [(at.file, at.line, at.ptx_line) for at in report.places]
            key = (report.kernel, report.kind, *places)
            if not report.is_error and key not in self._warned:
                _warn(report)
                self._warned.add(key)


class Simulation:
    """What a frontend's `simulate` has changed, until `close` or the end of a `with`."""

    def __init__(self, device: Simulator | None) -> None:
        if device is not None and not isinstance(device, Simulator):
            raise TypeError(f"simulate takes a tenon.Simulator, not {device!r}")
        self.device = device or Simulator()
        self._undo = contextlib.ExitStack()

    def replace(self, owner: object, name: str, value: object) -> None:
        self._undo.callback(setattr, owner, name, vars(owner)[name])
        setattr(owner, name, value)

    def close(self) -> None:
        self._undo.close()
        self.device.synchronize()

    def __enter__(self) -> Simulator:
        return self.device

    def __exit__(self, *_: object) -> None:
        self.close()
