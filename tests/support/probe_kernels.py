"""A generated kernel that calls one function, linked with LLVM's own tools."""

import re

from built import CUDA, SHARE, attempt, run

PTXAS = CUDA / "bin" / "ptxas"
LAUNCH_BOUNDS = '"nvvm.maxntid"="128" "nvvm.minctasm"="1"'
NEWEST_PTX = "9.0"
HEADER = """
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
"""


def probe(function):
    """A kernel that passes its own parameters on, and stores the result."""
    name, params = function["name"], function["params"]
    lengths = {param.get("length_param") for param in params}
    arguments = []
    for param in params:
        value = param["immediates"][0] if "immediates" in param else f"%{param['name']}"
        arguments.append(f"{param['llvm']} {4 if param['name'] in lengths else value}")
    result = function["result"]["llvm"] if function["result"] else "void"
    call = f"call {result} @{name}({', '.join(arguments)})"
    # Below sm_90, ptxas 13.0 crashes on an mbarrier state that is a kernel parameter.
    call = call.replace("i64 %state", "i64 %.loaded")
    body = call if result == "void" else f"%.value = {call}\n  store {result} %.value, ptr %.out"
    signature = ", ".join(["ptr %.out", *(f"{param['llvm']} %{param['name']}" for param in params)])
    return (
        f"declare {result} @{name}({', '.join(param['llvm'] for param in params)})\n"
        f"define ptx_kernel void @probe_{name}({signature}) {LAUNCH_BOUNDS} {{\n"
        f"  %.loaded = load i64, ptr %.out\n  {body}\n  ret void\n}}\n"
    )


def llc(bitcode, target, level):
    return run("llc-22", level, f"-mcpu={target}", "-mattr=+ptx90", bitcode, "-o", "-")


def probe_ptx(functions, target, folder):
    (folder / "probes.ll").write_text(HEADER + "".join(map(probe, functions)))
    library = SHARE / target / "tenon.bc"
    run(
        "llvm-link-22",
        "--only-needed",
        "--internalize",
        folder / "probes.ll",
        library,
        "-o",
        folder / "linked.bc",
    )
    run("opt-22", "-O1", folder / "linked.bc", "-o", folder / "inlined.bc")
    return llc(folder / "inlined.bc", target, "-O1")


def ptxas(ptx, target, version, folder, *options):
    ptx = re.sub(r"^\.version .*", f".version {version}", ptx, flags=re.M)
    (folder / "probes.ptx").write_text(
        re.sub(r"^\.target .*", f".target {target}", ptx, flags=re.M)
    )
    return attempt(
        PTXAS, f"-arch={target}", *options, folder / "probes.ptx", "-o", folder / "probes.cubin"
    )
