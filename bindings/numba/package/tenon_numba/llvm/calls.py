"""How Numba-CUDA types and lowers a call of a Tenon function."""

import functools
import inspect
from typing import Any

from llvmlite import ir
from numba.cuda import cgutils, types
from numba.cuda.core.errors import TypingError
from numba.cuda.core.targetconfig import ConfigStack
from numba.cuda.typing.templates import make_intrinsic_template
from tenon.declaration import Argument, Declaration
from tenon.installation import target_of

from .. import intrinsic
from .linking import defining

_POINTER = ir.IntType(8).as_pointer()


def _operand(context: Any, builder: Any, argument: Argument, value: Any) -> Any:
    passed = intrinsic.passed_as(types, argument)
    value = context.cast(builder, value, argument.value, passed)
    if passed == types.boolean:
        return builder.zext(value, ir.IntType(32))
    if argument.param.passed != "ptr":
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
    values = [_operand(context, builder, *pair) for pair in pairs]
    result = function.result
    returned = ir.VoidType()
    if result:
        returned = context.get_value_type(intrinsic.machine_type(types, result))
    prototype = ir.FunctionType(returned, [value.type for value in values])
    callee = cgutils.get_or_insert_function(builder.module, prototype, function.symbol)
    # NVVM optimises the kernel before it has seen the definition.
    if function.is_convergent:
        callee.attributes.add("convergent")
    value = builder.call(callee, values)
    if result is None:
        return context.get_dummy_value()
    return builder.icmp_signed("!=", value, returned(0)) if result.type == "bool" else value


@functools.cache
def type_of(value: intrinsic.Intrinsic) -> Any:
    function = value.function
    lower = functools.partial(_lower, function)

    def typed(_context: Any, *args: Any, **kwargs: Any) -> Any:
        return intrinsic.signature(types, TypingError, function, args, kwargs), lower

    context = inspect.Parameter("_context", inspect.Parameter.POSITIONAL_ONLY)
    parameters = [context, *inspect.signature(function.stub).parameters.values()]
    typed.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    template = make_intrinsic_template(
        value, typed, function.symbol, prefer_literal=True, kwargs={"target": "cuda"}
    )
    return types.Function(template)
