"""The steps around TileLang's own passes that a kernel needs once it calls Tenon."""

from collections.abc import Callable
from typing import Any

import tilelang.language as T
from tenon import cuda_source
from tenon.frontend import declaration_of
from tilelang import tvm
from tilelang.contrib import nvcc
from tilelang.cuda.pipeline import CUDA_PIPELINE
from tilelang.engine.lower import is_device_call
from tvm import tirx

from . import clc, effects
from .calls import calls_in, extern, name_of, operation_of


def _keep_shared_buffers(function: Any) -> Any:
    """TileLang reuses a buffer outside its first and last mention, and an address outlives both."""
    given = set()
    for call in calls_in(function.body):
        if name_of(call) or operation_of(call).endswith(("access_ptr", "address_of")):
            given |= {a.buffer.data if isinstance(a, tirx.BufferLoad) else a for a in call.args}

    def keep(block: Any) -> Any:
        kept = [b for b in block.alloc_buffers if b.data in given and b.scope() == "shared.dyn"]
        if not kept:
            return None
        uses = [tirx.Evaluate(extern("void", "(void)", T.access_ptr(b, "r"))) for b in kept]
        body = tirx.SeqStmt([*uses, block.body, *uses])
        fields = block.iter_vars, block.reads, block.writes, block.name_hint, body, block.init
        return tirx.SBlock(*fields, block.alloc_buffers, block.match_buffers, block.annotations)

    return function.with_body(
        tirx.stmt_functor.ir_transform(function.body, None, keep, ["tirx.SBlock"])
    )


def _before(function: Any) -> Any:
    function = effects.preserve(function)
    return _keep_shared_buffers(clc.redirect(function) if clc.is_used(function) else function)


def _after(function: Any, target: Any) -> Any:
    if not is_device_call(function):
        return function
    body = clc.surround(function.body)
    symbols = (name_of(call).rpartition(")")[2] for call in calls_in(body))
    called = [declaration for declaration in map(declaration_of, symbols) if declaration]
    for declaration in called:
        declaration.require(f"sm_{nvcc.get_target_arch_and_code(target)[0]}")
    source = cuda_source.prelude(called) + clc.SUPPORT
    return function.with_body(tirx.AttrStmt(0, "pragma_import_c", tirx.StringImm(source), body))


def _each_caller(module: Any, change: Callable[[Any], Any]) -> Any:
    changed = {
        name: change(function)
        for name, function in module.functions.items()
        if isinstance(function, tirx.PrimFunc) and any(map(name_of, calls_in(function.body)))
    }
    return tvm.IRModule({**module.functions, **changed}, module.attrs) if changed else module


def install() -> None:
    lower = CUDA_PIPELINE._lower

    def lower_with_tenon(module: Any, target: Any) -> Any:
        lowered = lower(_each_caller(module, _before), target)
        return _each_caller(lowered, lambda function: _after(function, target))

    CUDA_PIPELINE._lower = lower_with_tenon
