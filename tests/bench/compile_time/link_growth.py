"""How the CPU time and memory of `tenon link` grow with its input."""

from pathlib import Path

from harness import Command, compare, use_tools

LOAD = "declare i32 @tenon_ld_shared_u32(i32)\n"
MULTIPLY = "void @tenon_wgmma_mma_async_m64n256k16_f32_bf16_bf16_ss"


def kernel(body: str) -> str:
    return f"define ptx_kernel void @k(ptr %out, i32 %x0) {{\n{body}\nret void\n}}\n"


def long_kernel(instructions: int) -> str:
    steps = (
        f"""%word{i} = call i32 @tenon_ld_shared_u32(i32 %x{i})
        %product{i} = mul i32 %word{i}, {2 * i + 3}
        %x{i + 1} = xor i32 %product{i}, %x{i}
        %place{i} = getelementptr i32, ptr %out, i64 {i}
        store i32 %x{i + 1}, ptr %place{i}"""
        for i in range(instructions // 5)
    )
    return LOAD + kernel("\n".join(steps))


def call_chain(depth: int) -> str:
    callees = ["tenon_ld_shared_u32", *(f"f{i}" for i in range(depth))]
    helpers = (
        f"""define i32 @f{i}(i32 %x) {{
        %y = call i32 @{callees[i]}(i32 %x)
        %square = mul i32 %y, %y
        %sum = add i32 %square, {i}
        ret i32 %sum }}\n"""
        for i in range(depth)
    )
    body = f"%y = call i32 @{callees[-1]}(i32 %x0)\nstore i32 %y, ptr %out"
    return LOAD + "".join(helpers) + kernel(body)


def multiplies(count: int) -> str:
    calls = (f"call {MULTIPLY}(ptr %out, i64 {i}, i64 {i}, i32 1, i32 0)" for i in range(count))
    body = "\n".join(calls).replace("%out", "%sums")
    copy = "call void @llvm.memcpy.p0.p0.i64(ptr align 4 {}, ptr align 4 {}, i64 512, i1 false)"
    steps = ["%sums = alloca [128 x float]", copy.format("%sums", "%out"), body]
    steps.append(copy.format("%out", "%sums"))
    return f"declare {MULTIPLY}(ptr, i64, i64, i32, i32)\n" + kernel("\n".join(steps))


def link(name: str, source: str) -> list[Command]:
    Path(name).write_text(source)
    return [["tenon", "link", name, "--arch=sm_90a", "-o", "k.ptx"]]


use_tools()
for write, size in [(long_kernel, 2000), (call_chain, 200), (multiplies, 50)]:
    compare(write.__name__, {str(n): link(f"{n}.ll", write(n)) for n in (size, 10 * size)}, 3)
