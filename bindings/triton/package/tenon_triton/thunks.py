"""LLVM functions with exactly the signatures of Triton's extern calls.

Such a call has at least one argument, none of them a pointer, and always a result. A call that did
not match the definition would not be inlined.
"""

from tenon.declaration import Declaration

_LLVM = {"f32": "float", "f64": "double", "ptr": "ptr"}
_LLVM |= {"i32": "i32", "u32": "i32", "i64": "i64", "u64": "i64"}

ZERO = "triton_tenon_zero"
ZERO_IR = f"define i32 @{ZERO}(i32 %unused) alwaysinline nounwind {{ ret i32 0 }}\n"

SHARED_END = "triton_tenon_shared_end"
SHARED_END_IR = f"""
declare i32 @tenon_dynamic_shared(i32)
define i32 @{SHARED_END}(i32 %unused) alwaysinline nounwind {{
  %base = call i32 @tenon_dynamic_shared(i32 1)
  %size = call i32 asm "mov.u32 $0, %dynamic_smem_size;", "=r"() nounwind willreturn memory(none)
  %end = add i32 %base, %size
  ret i32 %end
}}
"""


def name(function: Declaration) -> str:
    return f"triton_{function.symbol}"


def define(function: Declaration) -> str:
    types = [_LLVM[param.passed] for param in function.params]
    result = _LLVM[function.result.machine] if function.result else "void"
    params = [f"i64 %n{i}" if t == "ptr" else f"{t} %a{i}" for i, t in enumerate(types)]
    body = [f"%a{i} = inttoptr i64 %n{i} to ptr" for i, t in enumerate(types) if t == "ptr"]
    arguments = ", ".join(f"{t} %a{i}" for i, t in enumerate(types))
    call = f"call {result} @{function.symbol}({arguments})"
    if result == "void":
        returned, body = "i32", [*body, call, "ret i32 0"]
    elif result == "ptr":
        returned, body = "i64", [*body, f"%p = {call}", "%r = ptrtoint ptr %p to i64", "ret i64 %r"]
    else:
        returned, body = result, [*body, f"%r = {call}", f"ret {result} %r"]
    attributes = "alwaysinline nounwind" + " convergent" * function.is_convergent
    return (
        f"declare {result} @{function.symbol}({', '.join(types)})\n"
        f"define {returned} @{name(function)}({', '.join(params) or 'i32 %unused'}) {attributes}"
        + " {\n  "
        + "\n  ".join(body)
        + "\n}\n"
    )
