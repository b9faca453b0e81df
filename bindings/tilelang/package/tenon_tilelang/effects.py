"""Has each call with effects made as often as the source says.

TileLang's passes copy and drop expressions freely. A bounds check evaluates an index again, and
skips all of a store that it refuses. A vectorised loop makes one call for several rounds.
"""

from typing import Any

from tvm import tirx

from .calls import extern, name_of, nodes_in, operation_of

_transform = tirx.stmt_functor.ir_transform


def _has_effects(node: Any) -> bool:
    return operation_of(node).endswith(".call_extern") and bool(name_of(node))


def _conditional_parts(node: Any) -> list[Any]:
    """What is not evaluated exactly once with the node, and so must stay in it."""
    if isinstance(node, tirx.While):
        return [node.condition]
    if isinstance(node, tirx.And | tirx.Or):
        return [node.b]
    if isinstance(node, tirx.Let):
        return [node.body]
    return [*node.args][1:] if operation_of(node).endswith(".if_then_else") else []


def _refuse_repeated(conditional: set[Any]) -> None:
    for node in conditional:
        if isinstance(node, tirx.BufferLoad | tirx.FloorDiv | tirx.FloorMod):
            for call in filter(_has_effects, nodes_in(node)):
                raise TypeError(
                    f"TileLang would repeat this call of {name_of(call).rpartition(')')[2]}, in "
                    "an index or a division. Assign its result to a name first"
                )


def _with_own_statements(body: Any) -> Any:
    nodes = nodes_in(body)
    parts = (part for node in nodes for part in _conditional_parts(node))
    conditional = {node for part in parts for node in nodes_in(part)}
    _refuse_repeated(conditional)
    alone = {node.value for node in nodes if isinstance(node, tirx.Bind | tirx.Evaluate)}
    moved = set(filter(_has_effects, nodes)) - conditional - alone

    def split(statement: Any) -> Any:
        binds: dict[Any, Any] = {}

        def with_names(root: Any) -> Any:
            """The statements inside it have been split already."""
            return _transform(root, lambda node: None if node.same_as(root) else name(node), None)

        def name(node: Any) -> Any:
            if node not in moved:
                return node if isinstance(node, tirx.Stmt) else None
            if node not in binds:
                args = [with_names(tirx.Evaluate(argument)).value for argument in node.args]
                call = tirx.Call(node.dtype, node.op, args)
                binds[node] = tirx.Bind(tirx.Var("result", node.dtype), call)
            return binds[node].var

        rest = with_names(statement)
        return tirx.SeqStmt([*binds.values(), rest]) if binds else None

    kinds = [f"tirx.{kind}" for kind in ("Bind", "BufferStore", "Evaluate", "For", "IfThenElse")]
    return _transform(body, None, split, kinds) if moved else body


def _is_vectorisable(node: Any) -> bool:
    kinds = tirx.ForKind.PARALLEL, tirx.ForKind.VECTORIZED
    return isinstance(node, tirx.For) and node.kind in kinds


def _kept_scalar(body: Any, variables: tuple[Any, ...] = ()) -> Any:
    """TileLang vectorises no loop that gives its variable to an extern call."""

    def mark(loop: Any) -> Any:
        if not _is_vectorisable(loop) or not any(map(_has_effects, nodes_in(loop))):
            return None
        nest = (*variables, loop.loop_var)
        inner = _kept_scalar(loop.body, nest)
        if not _is_vectorisable(inner):
            inner = tirx.SeqStmt([tirx.Evaluate(extern("void", "(void)", sum(nest))), inner])
        fields = loop.loop_var, loop.min, loop.extent, loop.kind, inner, loop.thread_binding
        return tirx.For(*fields, loop.annotations, loop.step)

    return _transform(body, mark, None, ["tirx.For"])


def preserve(function: Any) -> Any:
    return function.with_body(_kept_scalar(_with_own_statements(function.body)))
