"""CuTe DSL kernels for Tenon's host API, and so for the simulator."""

import tempfile
from pathlib import Path
from typing import Any

import tenon
from cutlass import cute
from cutlass.base_dsl.compiler import DumpDir
from tenon import frontend
from tenon.installation import target_of


def compile(function: Any, *args: Any, sm: int, checked: bool = False) -> bytes:
    """`cute.compile` to PTX with source lines, for a GPU such as 90 that need not be present.

    `function` is a `cute.jit` function that launches one kernel, which gets the function's name.
    """
    with tempfile.TemporaryDirectory() as folder, frontend.checked(checked):
        options = cute.GPUArch(target_of(sm)), cute.GenerateLineInfo, cute.KeepPTX, DumpDir(folder)
        cute.compile[options](function, *args)
        ptx = "".join(path.read_text() for path in Path(folder).glob("*.ptx"))
    return frontend.renamed(ptx, function.__name__).encode()


def load(
    device: "tenon.Device", function: Any, *args: Any, parameters: str, checked: bool = False
) -> "tenon.Kernel":
    """Compiles for the device. `parameters` lists the kernel's types, as for `Module.kernel`."""
    ptx = compile(function, *args, sm=device.sm, checked=checked)
    return device.load(ptx).kernel(function.__name__, parameters)
