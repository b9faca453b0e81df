"""Sends Triton's launches to the simulator, and has Triton take NumPy arrays for tensors."""

import functools
import sys
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import tenon
from tenon.simulator import Simulation
from triton.compiler import CompiledKernel
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor as GluonDescriptor
from triton.runtime.autotuner import Autotuner, Heuristics
from triton.runtime.driver import driver
from triton.runtime.jit import JITFunction
from triton.tools.tensor_descriptor import TensorDescriptor

from .dynamo import untraced
from .simulated_driver import Driver

_TUNE, _LOAD = Autotuner.run, CompiledKernel._init_handles


@functools.cache
def _tensor_type(ndarray: type) -> type:
    class Tensor(ndarray):  # type: ignore[misc]
        """A NumPy array, with the methods that Triton and an autotuner's hooks call."""

        def data_ptr(self) -> int:
            return int(self.__array_interface__["data"][0])

        def stride(self, dimension: int | None = None) -> Any:
            strides = tuple(stride // self.itemsize for stride in self.strides)
            return strides if dimension is None else strides[dimension]

        def element_size(self) -> int:
            return int(self.itemsize)

        def numel(self) -> int:
            return int(self.size)

        def clone(self) -> Any:
            return self.copy()

        def copy_(self, other: Any) -> None:
            self[...] = other

        def zero_(self) -> None:
            self[...] = 0

    return Tensor


def _as_tensor(value: Any) -> Any:
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.ndarray) and not hasattr(value, "data_ptr"):
        return value.view(_tensor_type(numpy.ndarray))
    if isinstance(value, tuple):
        parts = [_as_tensor(part) for part in value]
        if any(new is not old for new, old in zip(parts, value, strict=True)):
            return getattr(value, "_make", tuple)(parts)
    return value


def _taking_numpy(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        named = {name: _as_tensor(value) for name, value in kwargs.items()}
        return function(*map(_as_tensor, args), **named)

    return call


def _tuned_apart(simulated: Driver) -> Callable[..., Any]:
    """What wins in the simulator must reach neither a GPU's launches nor the cache on disk."""
    choices: defaultdict[object, dict[object, object]] = defaultdict(dict)

    def run_apart(tuner: Any, *args: Any, **kwargs: Any) -> Any:
        own = {"cache": choices[tuner], "cache_results": False}
        own["do_bench"] = simulated.get_benchmarker()
        saved = {name: vars(tuner)[name] for name in own if name in vars(tuner)}
        vars(tuner).update(own)
        try:
            return _TUNE(tuner, *args, **kwargs)
        finally:
            del tuner.do_bench
            vars(tuner).update(saved)

    return run_apart


def _load_once(kernel: Any) -> None:
    """Triton goes by the module, which is None here so that no later driver unloads it."""
    if kernel.function is None:
        _LOAD(kernel)


def start(device: tenon.Simulator | None) -> Simulation:
    simulation = Simulation(device)
    simulated = Driver(simulation.device)
    simulation.replace(driver, "_active", simulated)
    simulation.replace(CompiledKernel, "_init_handles", _load_once)
    simulation.replace(Autotuner, "run", untraced(_taking_numpy(_tuned_apart(simulated))))
    for launcher in (JITFunction, Heuristics):
        simulation.replace(launcher, "run", _taking_numpy(launcher.run))
    for descriptor in (TensorDescriptor, GluonDescriptor):
        simulation.replace(descriptor, "__init__", _taking_numpy(descriptor.__init__))
        from_tensor = staticmethod(_taking_numpy(descriptor.from_tensor))
        simulation.replace(descriptor, "from_tensor", from_tensor)
    return simulation
