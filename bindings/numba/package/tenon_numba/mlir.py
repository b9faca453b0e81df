"""The adapter to numba-cuda-mlir."""

import contextlib
import functools
import inspect
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

from tenon.declaration import Argument, Declaration
from tenon.frontend import declaration_of, is_checked, requiring
from tenon.installation import fingerprint, target_of

_FEATURES = {
    "numba_cuda_mlir.mlir_lowering": "MLIRLower._create_resolved_linker MLIRLower._is_kernel",
    "numba_cuda_mlir.compiler": "_compile",
    "numba_cuda_mlir.caching": "MLIRCache._index_key",
}
with requiring("numba-cuda-mlir", "0.6", _FEATURES):
    from numba_cuda_mlir import compiler
    from numba_cuda_mlir._mlir import ir
    from numba_cuda_mlir._mlir.dialects import arith, func, llvm
    from numba_cuda_mlir.caching import MLIRCache
    from numba_cuda_mlir.lowering_utilities import (
        DeferredLowering,
        get_or_insert_function,
        memref_data_pointer,
    )
    from numba_cuda_mlir.mlir_lowering import MLIRLower
    from numba_cuda_mlir.mlir_optimization import get_lto_ptx
    from numba_cuda_mlir.numba_cuda import types
    from numba_cuda_mlir.numba_cuda.core import bytecode
    from numba_cuda_mlir.numba_cuda.core.errors import TypingError
    from numba_cuda_mlir.numba_cuda.cudadrv import devices
    from numba_cuda_mlir.numba_cuda.typing.templates import AbstractTemplate
    from numba_cuda_mlir.numba_cuda.typing.typeof import typeof_impl

    from . import copied_calls, intrinsic, ltoir


def _operand(builder: Any, argument: Argument) -> Any:
    param, given = argument.param, builder.get_numba_type(argument.value.name)
    passed = intrinsic.passed_as(types, argument._replace(value=given))
    pointer = llvm.PointerType.get()
    if passed == types.none:
        return llvm.mlir_zero(pointer)
    value = builder.load_var(argument.value)
    if isinstance(passed, types.Array):
        return memref_data_pointer(value)
    if not isinstance(value, ir.Value):  # a module's attribute
        is_pointer = param.passed == "ptr"
        wanted = types.int64 if is_pointer else intrinsic.machine_type(types, param)
        value = arith.constant(builder.get_mlir_type(wanted), argument.constant(value))
        return llvm.inttoptr(pointer, value) if is_pointer else value
    if param.passed == "ptr":
        return llvm.inttoptr(pointer, value) if isinstance(passed, types.Integer) else value
    value = builder.lower_cast(types.unliteral(given), passed, value)
    return arith.extui(ir.IntegerType.get_signless(32), value) if param.type == "bool" else value


class _Call(DeferredLowering):  # type: ignore[misc]
    def __init__(self, function: Declaration) -> None:
        self._function = function

    def __call__(self, builder: Any, target: Any, args: Sequence[Any], kwargs: Any) -> None:
        function, result = self._function, self._function.result
        operands = [_operand(builder, argument) for argument in function.bind(args, dict(kwargs))]
        results = [builder.get_mlir_type(intrinsic.machine_type(types, result))] if result else []
        prototype = ir.FunctionType.get([operand.type for operand in operands], results)
        callee = get_or_insert_function(function.symbol, prototype, builder.mlir_gpu_module)
        if function.is_convergent:
            callee.attributes["convergent"] = ir.UnitAttr.get()
        value = func.call(results, function.symbol, operands)
        if result and result.type == "bool":
            value = arith.cmpi(arith.CmpIPredicate.ne, value, arith.constant(value.type, 0))
        builder.store_var(target, value if result else builder.get_mlir_type(types.none))


@functools.cache
def _type_of(value: intrinsic.Intrinsic) -> Any:
    class Template(AbstractTemplate):  # type: ignore[misc]
        key = _Call(value.function)
        prefer_literal = True

        def generic(self, args: Sequence[Any], kwargs: Any) -> Any:
            typed = intrinsic.signature(types, TypingError, value.function, args, kwargs)
            return typed.replace(pysig=inspect.signature(value.function.stub))

    return types.Function(Template)


def _link_and_resolve(builder: Any, resolve: Any = MLIRLower._create_resolved_linker) -> Any:
    """A device function is compiled once for all kernels, so each kernel links what it reaches."""
    if builder._is_kernel:
        operations = builder.mlir_gpu_module.regions[0].blocks[0].operations
        names = (op.sym_name.value for op in operations if isinstance(op, func.FuncOp))
        functions = [function for function in map(declaration_of, names) if function]
        target = builder.targetoptions["chip"]
        for function in functions:
            function.require(target)
        if any(function.library == "core" for function in functions):
            builder.link_external_item(str(ltoir.core(target)))
        if symbols := [function.symbol for function in functions if function.library != "core"]:
            builder.link_external_item(str(ltoir.others(target, symbols)))
    return resolve(builder)


def _index_key(*args: Any, own: Any = MLIRCache._index_key) -> tuple[object, ...]:
    """With `cache=True`, a kernel is kept after its link."""
    return (*own(*args), fingerprint(), is_checked())


@contextlib.contextmanager
def _compiling_for(sm: int) -> Iterator[None]:
    """The compiler asks for the current GPU even when it is told the target."""
    real, gpu = devices.get_context, SimpleNamespace(compute_capability=divmod(sm, 10))
    devices.get_context = lambda *_: SimpleNamespace(device=gpu)
    try:
        yield
    finally:
        devices.get_context = real


def compile(function: Any, signature: Any, sm: int, format: str, options: dict[str, Any]) -> Any:
    named = {"abi_info": {"abi_name": function.__name__}}
    with _compiling_for(sm):
        result = compiler._compile(function, signature, {"chip": target_of(sm), **named, **options})
        return result.cubin if format == "cubin" else get_lto_ptx(result.cres).rstrip("\0").encode()


copied_calls.install(bytecode)
typeof_impl.register(intrinsic.Intrinsic, lambda value, _: _type_of(value))
MLIRLower._create_resolved_linker = _link_and_resolve
MLIRCache._index_key = _index_key
