"""Hazards that no run on a GPU shows reliably, checked in the generated code instead."""

import re

import pytest
from built import BUILD, CUDA, TENON, attempt, manifest, run

KERNELS = BUILD / "tests" / "conformance" / "kernels" / "sm_90a"
ORDERING = re.compile(r"_wait|_acquire|_drain|_fence|sync_threads|(bar|warp|cluster)_sync")


def entries(ptx):
    return {text.split("(")[0]: text for text in ptx.split(".entry ")[1:]}


@pytest.mark.parametrize("source", ["basics", "frontend", "wgmma_use"])
def test_ptxas_has_no_note_spill_or_stack(source, tmp_path):
    ptx = KERNELS / f"{source}.ptx"
    done = attempt(CUDA / "bin/ptxas", "-v", "-arch=sm_90a", ptx, "-o", tmp_path / "out.cubin")
    assert done.returncode == 0 and not re.search(r"C75\d\d|warning", done.stderr), done.stderr
    assert set(re.findall(r"(\d+) bytes (?:stack|spill)", done.stderr)) == {"0"}


def specialised(source, kernel, protect, folder):
    """The kernel's PTX lines, with its last parameter a constant."""
    text = run("llvm-dis-22", KERNELS / f"{source}.bc", "-o", "-")
    head = re.search(rf"define .*@{kernel}\(.*i32 noundef (%\d+)\).*\n", text)
    rest = text[head.end() :].replace(f"store i32 {head[1]},", f"store i32 {protect},", 1)
    (folder / "in.ll").write_text(text[: head.end()] + rest)
    run(TENON, "link", folder / "in.ll", "--arch=sm_90a", "-o", folder / "out.ptx")
    return [line.strip() for line in entries((folder / "out.ptx").read_text())[kernel].splitlines()]


def last_steps(lines, write, fence, reader):
    """How far through write, fence, barrier each path from a write has come at a reader."""
    pending = [(i + 1, "write") for i, line in enumerate(lines) if line.startswith(write)]
    seen = set()
    while pending:
        index, state = step = pending.pop()
        if step in seen:
            continue
        seen.add(step)
        line = lines[index]
        if state == "write" and line.startswith(fence):
            state = "fence"
        if state == "fence" and line.startswith("bar.sync"):
            state = "barrier"
        if target := re.search(r"\bbra(?:\.uni)?\s+(\$\S+);", line):
            pending.append((lines.index(target[1] + ":"), state))
        if not line.startswith(("bra", "trap", "exit", "ret")):
            pending.append((index + 1, state))
    return {state for index, state in seen if lines[index].startswith(reader)}


@pytest.mark.parametrize(
    "source, kernel, order",
    [
        ("tma", "fence_before_tma_store", "st.shared fence.proxy.async cp.async.bulk.tensor"),
        ("tma", "fence_before_tma_load", "st.shared fence.proxy.async cp.async.bulk.tensor"),
        ("tma", "fence_before_tma_load", "st.global fence.proxy.async.global cp.async.bulk.tensor"),
        ("wgmma_use", "fence_before_wgmma", "st.shared fence.proxy.async wgmma.mma_async"),
    ],
)
def test_a_fence_and_then_a_barrier_follow_each_write(source, kernel, order, tmp_path):
    assert last_steps(specialised(source, kernel, 1, tmp_path), *order.split()) == {"barrier"}
    assert "write" in last_steps(specialised(source, kernel, 0, tmp_path), *order.split())


def read_call_read(function):
    name, params = function["name"], function["params"]
    lengths = {param.get("length_param") for param in params}
    arguments = ", ".join(
        f"{p['llvm']} {4 if p['name'] in lengths else p.get('immediates', ['%' + p['name']])[0]}"
        for p in params
    )
    result = function["result"]["llvm"] if function["result"] else "void"
    signature = "".join(f", {param['llvm']} %{param['name']}" for param in params)
    return f"""
declare {result} @{name}({", ".join(param["llvm"] for param in params)})
define ptx_kernel void @around_{name}(ptr %.word{signature}) {{
  %.before = load double, ptr %.word
  call {result} @{name}({arguments})
  %.after = load double, ptr %.word
  %.both = fsub double %.after, %.before
  store double %.both, ptr %.word
  ret void
}}"""


@pytest.mark.parametrize("target", ["sm_90a", "sm_100a"])
def test_no_read_crosses_a_wait_or_a_fence(target, tmp_path):
    functions = [f for f in manifest() if target in f["targets"] and ORDERING.search(f["name"])]
    twin = next(function for function in manifest() if function["name"] == "tenon_laneid")
    source = 'target triple = "nvptx64-nvidia-cuda"' + "".join(
        map(read_call_read, [*functions, twin])
    )
    (tmp_path / "in.ll").write_text(source)
    run(TENON, "link", tmp_path / "in.ll", "--arch", target, "-o", tmp_path / "out.ll")
    bodies = re.findall(
        r"^define [^@]*@around_(\w+)(.*?)^}", (tmp_path / "out.ll").read_text(), re.M | re.S
    )
    assert len(bodies) == len(functions) + 1 > 30
    merged = [name for name, body in bodies if body.count("load double") < 2]
    assert merged == [twin["name"]]
