"""What every language must show. The modules land in build/frontends, to be run on a GPU."""

import json
import os
import re

import pytest
import tenon
from built import BUILD, CUDA, attempt

MODULES = BUILD / "frontends"
CONFORM = BUILD / "bin" / "tenon-conform"
CASES = {"ranks_and_barriers", "ring_exchange", "work_loop", "tma_multicast_load", "gather_rows"}


def toolchain(name):
    """The folder that `./dev test --frontends` installs from tests/frontends/<name>."""
    if os.environ.get("TENON_FRONTENDS") != "1":
        pytest.skip("needs ./dev test --frontends", allow_module_level=True)
    folder = BUILD / "tools" / name
    assert folder.is_dir(), f"{folder} is missing"
    return folder


def zig():
    """The Zig compiler, with its cache in the build tree."""
    (program,) = toolchain("zig").glob("lib/python3*/site-packages/ziglang/zig")
    os.environ["ZIG_GLOBAL_CACHE_DIR"] = str(BUILD / "zig-cache")
    # Zig compiles its own build system on first use, which takes minutes when it is optimised.
    os.environ["ZIG_DEBUG_CMD"] = "1"
    return program


def has_gpu():
    return tenon.device_count() != 0


def home(function):
    """The one target on which a sweep calls this function."""
    return next(
        target
        for target in ("sm_90a", "sm_100a", "sm_120a", *function["targets"])
        if target in function["targets"]
    )


def assert_no_calls(ptx):
    assert re.findall(r"^\s*call\b.*|^.*\.func\b.*", ptx, re.M) == []


def assemble(ptx, target, name, ptxas=CUDA / "bin" / "ptxas"):
    """Writes build/frontends/<target>/<name>.cubin, which has no call, stack or ptxas note."""
    assert_no_calls(ptx)
    source = MODULES / target / f"{name}.ptx"
    source.parent.mkdir(parents=True, exist_ok=True)
    source.write_text(ptx)
    cubin = source.with_suffix(".cubin")
    done = attempt(ptxas, "-v", f"-arch={target}", source, "-o", cubin)
    assert done.returncode == 0, done.stderr
    assert "(C75" not in done.stderr
    assert set(re.findall(r"(\d+) bytes stack frame", done.stderr)) == {"0"}, done.stderr
    return cubin


def assert_signatures(ir, functions):
    """The frontend's unoptimised IR calls each function exactly as the library defines it."""
    word = r"(?<![%\w.])(?:void|i\d+|float|double|ptr(?: addrspace\(\d+\))?)(?![\w.])"
    seen = {}
    for result, name, arguments in re.findall(r'\bcall (.*)@"?(tenon_\w+)"?\((.*)\)', ir):
        seen.setdefault(name, set()).add(tuple(re.findall(word, f"{result} {arguments}")))
    for function in functions:
        result = function["result"]["llvm"] if function["result"] else "void"
        expected = (result, *(param["llvm"] for param in function["params"]))
        assert seen.get(function["name"]) == {expected}, function["name"]


def assert_conforms(modules, cases, backend, folder, *options):
    """Runs the modules through tenon-conform, and requires that these cases passed."""
    options = [*options, "--fatal-warnings", *(f"--module={module}" for module in modules)]
    done = attempt(CONFORM, "--backend", backend, *options, "--json", folder / "results.json")
    assert done.returncode == 0, done.stdout[:6000] + done.stderr
    results = json.loads((folder / "results.json").read_text())["cases"]
    assert {case["name"] for case in results if case["outcome"] == "passed"} >= cases


def assert_conforms_on(backend, cubins, cases, folder):
    """A GPU runs the cubins, and the simulator the PTX that they came from."""
    suffix = ".ptx" if backend == "sim" else ".cubin"
    assert_conforms([cubin.with_suffix(suffix) for cubin in cubins], cases, backend, folder)


def assert_takes_work_on_blackwell(cubin, folder):
    cases = {"work_loop_sm_100a"}
    options = ["--arch=sm_100a", "--filter=launch_control.*_sm_100a"]
    assert_conforms([cubin.with_suffix(".ptx")], cases, "sim", folder, *options)


def assert_report_names(module, source, folder):
    """With its barriers gone, `ranks_and_barriers` is reported at a line of this source file."""
    broken, count = re.subn(r"barrier\.cluster\.\w+[^;]*;", "", module.read_text())
    assert count > 0
    (folder / "broken.ptx").write_text(broken)
    options = ["--backend=sim", "--filter=*.ranks_and_barriers", "--module", folder / "broken.ptx"]
    done = attempt(CONFORM, *options)
    assert done.returncode == 1 and re.search(rf"{source}:[1-9]", done.stdout), done.stdout
