"""Moves a kernel that is written for `T.clc_try_cancel` onto Tenon's launch control.

Tenon's slots are twice the size of TileLang's responses, so they lie apart, one for each response.
"""

import math
from typing import Any

import tilelang.language as T
from tenon.abi.launch_control import CLC_RESPONSE_BYTES
from tvm import tirx

from .calls import calls_in, extern, name_of, operation_of

_BEGIN, _END = "TENON_TILELANG_BEGIN", "tenon_clc_end"
_REQUESTS = ("tl.clc_try_cancel", "tl.clc_try_cancel_multicast")
_QUERIES = ("tl.clc_is_canceled", *(f"tl.clc_get_first_ctaid_{axis}" for axis in "xyz"))

# On Hopper even the first piece comes from the state, so `blockIdx` is hidden by that piece's.
SUPPORT = f"""#ifndef {_BEGIN}
template <int kCount> __device__ __forceinline__ tenon_shared_t TenonSlots() {{
  return TenonSharedAlloc<-1, kCount * TENON_CLC_SLOT_BYTES, 16>();
}}
template <int kCount> __device__ __forceinline__ tenon_shared_t TenonSlot(int index, const void*) {{
  return TenonSlots<kCount>() + index * TENON_CLC_SLOT_BYTES;
}}
#define {_BEGIN}(state, count)                                                  \\
  const int32_t tenon_piece = tenon_clc_begin(TenonSlots<count>(), count, state); \\
  if (tenon_piece < 0) return tenon_clc_end(TenonSlots<count>());                 \\
  const uint3 blockIdx = {{tenon_clc_piece_ctaid_x(tenon_piece) + tenon_cluster_ctaid_x(), \\
                          tenon_clc_piece_ctaid_y(tenon_piece) + tenon_cluster_ctaid_y(), \\
                          tenon_clc_piece_ctaid_z(tenon_piece) + tenon_cluster_ctaid_z()}}
#endif
"""


def launch_control(state: Any) -> Any:
    """Has this kernel's `T.clc_` calls run on Hopper too. Call it once, anywhere in `T.Kernel`.

    `state` is a parameter: a tensor of one int64 that starts as zero, or a state's address.
    """
    if (
        isinstance(state, tirx.Buffer)
        and state.scope() == "global"
        and str(state.dtype) in ("int64", "uint64")
    ):
        state = T.access_ptr(state, "rw")
    elif not (isinstance(state, tirx.Var) and str(state.dtype) in ("int64", "uint64", "handle")):
        raise TypeError(
            "launch_control: state must be a tensor of one int64, or a 64-bit parameter"
        )
    return extern("void", _BEGIN, extern("handle", "(void*)", state, is_pure=True))


def is_used(function: Any) -> bool:
    return any(name_of(call) == _BEGIN for call in calls_in(function.body))


def _buffer_sizes(body: Any) -> dict[Any, int]:
    sizes = {}

    def visit(node: Any) -> None:
        for buffer in node.alloc_buffers if isinstance(node, tirx.SBlock) else ():
            if all(isinstance(size, tirx.IntImm) for size in buffer.shape):
                sizes[buffer.data] = math.prod(map(int, buffer.shape)) * buffer.dtype.bits // 8

    tirx.stmt_functor.post_order_visit(body, visit)
    return sizes


def redirect(function: Any) -> Any:
    """Before lowering, while each response is still a buffer of its own."""
    sizes, firsts, count = _buffer_sizes(function.body), {}, 0
    for call in calls_in(function.body):
        if (
            operation_of(call) in _REQUESTS + _QUERIES
            and (data := call.args[0].args[1]) not in firsts
        ):
            firsts[data] = count
            count += -(-sizes[data] // CLC_RESPONSE_BYTES)
    if not count:
        raise ValueError("launch_control: this kernel has no T.clc_try_cancel")

    def replace(call: Any) -> Any:
        if name_of(call) == _BEGIN:
            return extern("void", _BEGIN, call.args[1], count)
        if operation_of(call) not in _REQUESTS + _QUERIES:
            return None
        response, *mbarriers = call.args
        element, data, offset = response.args[:3]
        index = firsts[data] + offset * (element.dtype.bits // 8) // CLC_RESPONSE_BYTES
        # The response stays an argument, so that TileLang still puts barriers between its uses.
        slot = extern("uint32", f"TenonSlot<{count}>", index, response)
        addresses = [extern("uint32", "tenon_shared_address", mbarrier) for mbarrier in mbarriers]
        return extern(call.dtype, operation_of(call).replace("tl.", "tenon_"), slot, *addresses)

    return function.with_body(
        tirx.stmt_functor.ir_transform(function.body, None, replace, ["tirx.Call"])
    )


def surround(body: Any) -> Any:
    """After lowering, when no pass can put anything before the beginning or after the end."""
    begins = [call for call in calls_in(body) if name_of(call) == _BEGIN]
    if not begins:
        return body
    if "threadblock_swizzle_pattern" in str(body):
        raise ValueError("launch_control: T.use_swizzle would renumber only the first piece")

    def remove(statement: Any) -> Any:
        return tirx.Evaluate(0) if name_of(statement.value) == _BEGIN else None

    rest = tirx.stmt_functor.ir_transform(body, None, remove, ["tirx.Evaluate"])
    end = extern("void", _END, extern("uint32", f"TenonSlots<{int(begins[0].args[2])}>"))
    return tirx.SeqStmt([tirx.Evaluate(begins[0]), rest, tirx.Evaluate(end)])
