"""Tenon's device functions inside a Triton or Gluon kernel, each without its `tenon_`.

Decorate the kernel with `jit` or `gluon_jit` from here. Functions that it calls keep their own.
"""

from typing import TYPE_CHECKING

from tenon.frontend import offer, requiring

_FEATURES = {
    "triton.language.semantic": "TritonSemantic.scalar_constant",
    "triton.runtime.jit": "JITFunction._pack_args JITFunction._do_compile",
    "triton.compiler": "CompiledKernel._init_handles CompiledKernel.run",
    "triton.backends.nvidia.driver": "make_tensordesc_arg",
    "triton.backends.nvidia.compiler": "CUDAOptions.instrumentation_mode",
}
with requiring("triton", "3.6 to 3.9", _FEATURES):
    import triton.language as tl

    from . import calls, dynamo
    from .calls import cluster_size, shared_alloc
    from .kernels import State, compile, gluon_jit, jit, work_grid
    from .reduction import cluster_reduce

__all__ = [
    "State",
    "cluster_reduce",
    "cluster_size",
    "compile",
    "gluon_jit",
    "jit",
    "shared_alloc",
    "simulate",
    "work_grid",
]

dynamo.install()


def simulate(device: "Simulator | None" = None) -> "Simulation":
    """From now on every Triton kernel runs in the simulator, on NumPy arrays or CPU tensors.

    In a `with`, which gives the device, that ends with the block.
    """
    from .simulation import start

    return start(device)


if TYPE_CHECKING:
    from tenon.abi import *  # noqa: F403
    from tenon.simulator import Simulation, Simulator

offer(globals(), calls.builtin, tl.constexpr, calls.why_missing)
