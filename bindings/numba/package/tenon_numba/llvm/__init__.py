"""The adapter to Numba-CUDA, which writes LLVM IR."""

from tenon.frontend import requiring

_FEATURES = {
    "numba.cuda.core.bytecode": "get_code_object",
    "numba.cuda.dispatcher": "get_current_device compile_cuda",
}
with requiring("numba-cuda", "0.30", _FEATURES):
    from numba.cuda import types
    from numba.cuda.core import bytecode
    from numba.cuda.typing.typeof import typeof_impl

    from .. import copied_calls
    from ..intrinsic import Intrinsic
    from .calls import type_of
    from .kernels import compile

__all__ = ["compile", "types"]

copied_calls.install(bytecode)
typeof_impl.register(Intrinsic, lambda intrinsic, _: type_of(intrinsic))
