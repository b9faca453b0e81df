"""What a call of a Tenon function becomes while CuTe DSL traces a kernel."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import cutlass
from cutlass import cute
from cutlass._mlir import ir
from cutlass._mlir.dialects import llvm
from cutlass.cutlass_dsl import CuTeDSL, dsl_user_op
from tenon.declaration import Argument, Declaration
from tenon.frontend import is_checked
from tenon.installation import bitcode_path, fingerprint

_TYPES = {"i32": cutlass.Int32, "u32": cutlass.Uint32, "i64": cutlass.Int64, "u64": cutlass.Uint64}
_TYPES |= {"f32": cutlass.Float32, "f64": cutlass.Float64, "ptr": cutlass.Uint64}
_SHARED = 3  # LLVM's address space


def _kind(dtype: Any) -> str:
    return f"{'f' if dtype.is_float else 'i'}{dtype.width}"


def _memory(argument: Argument, arguments: Sequence[Argument]) -> tuple[Any, str] | None:
    """The LLVM pointer and the kind of an argument that is a tensor, an array or a pointer."""
    value = argument.value
    if isinstance(value, cute.Tensor) and isinstance(value.iterator, cute.Pointer):
        kind = "*"
        if argument.param.length is not None:
            flat = cute.coalesce(value.layout)
            if cute.is_static(flat.stride) and (flat.stride == 1 or flat.shape == 1):
                kind += _kind(value.element_type)
                if isinstance(flat.shape, int):
                    argument.check_length(flat.shape, arguments)
        return value.iterator.llvm_ptr, kind
    if isinstance(value, cute.Pointer):
        return value.llvm_ptr, f"*{_kind(value.dtype)}"
    if isinstance(value, cutlass.Array):
        if value.shape and all(isinstance(size, int) for size in value.shape):
            argument.check_length(math.prod(value.shape), arguments)
        value = value.data_ptr()
    if isinstance(value, cutlass.Pointer):
        return value.ir_value(), f"*{_kind(value.dtype)}"
    return None


def _operand(argument: Argument, arguments: Sequence[Argument]) -> Any:
    param, value = argument.param, argument.value
    generic, dtype = llvm.PointerType.get(0), _TYPES[param.passed]
    if memory := _memory(argument, arguments):
        pointer, kind = memory
        space = llvm.PointerType(pointer.type).address_space
        if param.type == "shared" and space == _SHARED:
            return llvm.ptrtoint(dtype.mlir_type, pointer)
        argument.check_kind(kind, pointer.type if kind == "*" else f"a pointer to {kind[1:]}")
        return llvm.addrspacecast(generic, pointer) if space else pointer

    if isinstance(value, ir.Value) and isinstance(value.type, ir.IntegerType | ir.FloatType):
        value = cutlass.as_numeric(value)
    if isinstance(value, cutlass.Numeric) and isinstance(value.value, int):
        value = value.value
    if value is None or isinstance(value, int | float):
        value = dtype(argument.constant(value))
    elif not isinstance(value, cutlass.Numeric):
        argument.check_kind("", type(value).__name__)
    if param.type == "b16" and _kind(type(value)) == "f16":
        value = cutlass.Uint16(llvm.bitcast(cutlass.Uint16.mlir_type, value.ir_value()))
    argument.check_kind(_kind(type(value)), type(value).__name__)
    if dtype.is_integer and dtype.width > type(value).width > 1 and type(value).signed:
        value = cutlass.Int64(value)  # a conversion to an unsigned type would not extend the sign
    number = dtype(value != 0 if param.type == "bool" else value).ir_value()
    return llvm.inttoptr(generic, number) if param.passed == "ptr" else number


def _gpu_module(symbol: str) -> Any:
    try:
        operation = ir.InsertionPoint.current.block.owner.operation
    except (RuntimeError, ValueError):  # nothing is being traced
        operation = None
    while operation is not None and operation.name != "gpu.module":
        operation = operation.parent
    if operation is None:
        raise TypeError(f"{symbol} can be called only in a kernel")
    return operation


def _call(function: Declaration, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    target = CuTeDSL._get_dsl().get_arch_enum().to_string()
    function.require(target)
    arguments = function.bind(args, kwargs)
    operands = [_operand(argument, arguments) for argument in arguments]
    result = function.result
    dtype = _TYPES[result.machine] if result else None
    is_pointer = result is not None and result.machine == "ptr"
    value = cute.ffi(
        name=function.symbol,
        params_types=[operand.type for operand in operands],
        return_type=llvm.PointerType.get(0) if is_pointer else dtype,
        source=cute.BitCode(str(bitcode_path(target, function.library, checked=is_checked()))),
    )(*operands)
    if result is None or dtype is None:
        return None
    value = dtype(llvm.ptrtoint(dtype.mlir_type, value) if is_pointer else value)
    return value != 0 if result.type == "bool" else value


def why_missing(function: Declaration) -> str:
    if function.symbol == "tenon_dynamic_shared":
        return "CuTe DSL owns the dynamic shared memory; use its SmemAllocator"
    return ""


def traced(function: Declaration) -> Any:
    def call(*args: Any, loc: Any = None, ip: Any = None, **kwargs: Any) -> Any:
        # The compiler's cache goes by the module, which has only the paths of its libraries.
        _gpu_module(function.symbol).attributes["tenon.build"] = ir.StringAttr.get(fingerprint())
        with loc or ir.Location.current:
            return _call(function, args, kwargs)

    return functools.wraps(function.stub)(dsl_user_op(call))
