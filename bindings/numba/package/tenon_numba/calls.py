"""How Numba types and lowers a call of a Tenon function."""

import functools
import inspect
from typing import Any

from llvmlite import ir
from numba.cuda import cgutils, types
from numba.cuda.core.errors import TypingError
from numba.cuda.core.targetconfig import ConfigStack
from numba.cuda.typing.templates import make_intrinsic_template
from tenon.declaration import Declaration, Value, check_constant, declarer
from tenon.installation import target_of

from .ltoir import defining

_TYPES = {"f32": types.float32, "f64": types.float64, "ptr": types.voidptr}
_TYPES |= {"i32": types.int32, "u32": types.uint32, "i64": types.int64, "u64": types.uint64}
_POINTER = ir.IntType(8).as_pointer()


def _check_array(label: str, param: Value, given: Any) -> None:
    wanted = _TYPES[param.machine]
    is_dense = isinstance(given, types.CPointer) or getattr(given, "layout", "") == "C"
    kind = types.Float if param.machine.startswith("f") else types.Integer
    if not (is_dense and isinstance(given.dtype, kind) and given.dtype.bitwidth == wanted.bitwidth):
        raise TypeError(f"{label} is {given}; it must be a contiguous array of {wanted}")


def _passed_as(label: str, param: Value, given: Any) -> Any:
    """The type to which Numba converts the argument."""
    wanted = _TYPES[param.machine]
    given = types.unliteral(given)
    if param.length is not None:
        _check_array(label, param, given)
        return given
    if param.machine == "ptr":
        is_pointer = isinstance(given, types.Array | types.CPointer | types.NoneType)
        if is_pointer or given in (types.voidptr, types.int64, types.uint64):
            return given
        raise TypeError(f"{label} is {given}; it must be an array, a pointer or a 64-bit address")
    if isinstance(given, types.Integer | types.Boolean):
        return types.boolean if param.type == "bool" else wanted
    if isinstance(given, types.Float) and isinstance(wanted, types.Float):
        return wanted
    raise TypeError(f"{label} is {given}; it must be {param.type}")


def _argument(context: Any, builder: Any, label: str, param: Value, given: Any, value: Any) -> Any:
    # While typing, Numba would answer an error by trying again without the constant.
    if isinstance(given, types.IntegerLiteral) and not param.machine.startswith("f"):
        check_constant(label, param, given.literal_value)
    passed = _passed_as(label, param, given)
    value = context.cast(builder, value, given, passed)
    if passed == types.boolean:
        return builder.zext(value, ir.IntType(32))
    if param.passed != "ptr":
        return value
    if isinstance(passed, types.Integer):
        return builder.inttoptr(value, _POINTER)
    if isinstance(passed, types.Array):
        value = context.make_array(passed)(context, builder, value).data
    return _POINTER(None) if passed == types.none else builder.bitcast(value, _POINTER)


def _lower(function: Declaration, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    major, minor = ConfigStack().top().compute_capability[:2]
    function.require(target_of(10 * major + minor))
    context.active_code_library.add_linking_file(defining(function))

    pairs = zip(function.bind(signature.args, {}), args, strict=True)
    values = [_argument(context, builder, *typed, value) for typed, value in pairs]
    result = function.result
    returned = context.get_value_type(_TYPES[result.machine]) if result else ir.VoidType()
    prototype = ir.FunctionType(returned, [value.type for value in values])
    callee = cgutils.get_or_insert_function(builder.module, prototype, function.symbol)
    # NVVM optimises the kernel before it has seen the definition.
    if "convergent" in function.effects:
        callee.attributes.add("convergent")
    value = builder.call(callee, values)
    if result is None:
        return context.get_dummy_value()
    return builder.icmp_signed("!=", value, returned(0)) if result.type == "bool" else value


class _Intrinsic:
    """Numba finds its type through `_numba_type_`, so it may be imported during a compile."""

    def __init__(self, function: Declaration) -> None:
        functools.update_wrapper(self, function.stub)
        self._function = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError(f"{self._function.symbol} can be called only in a kernel")

    @functools.cached_property
    def _numba_type_(self) -> Any:
        function = self._function
        result = _TYPES[function.result.machine] if function.result else types.void
        if function.result and function.result.type == "bool":
            result = types.boolean
        lower = functools.partial(_lower, function)

        def typed(_context: Any, *args: Any, **kwargs: Any) -> Any:
            try:
                arguments = function.bind(args, kwargs)
                for argument in arguments:
                    _passed_as(*argument)
            except TypeError as error:
                raise TypingError(str(error)) from None
            return result(*(given for _, _, given in arguments)), lower

        context = inspect.Parameter("_context", inspect.Parameter.POSITIONAL_ONLY)
        parameters = [context, *inspect.signature(function.stub).parameters.values()]
        typed.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        template = make_intrinsic_template(
            self, typed, function.symbol, prefer_literal=True, kwargs={"target": "cuda"}
        )
        return types.Function(template)


function = declarer(_Intrinsic)
