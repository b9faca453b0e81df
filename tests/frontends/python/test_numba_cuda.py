"""What is particular to Numba-CUDA. test_numba.py has what it shares with numba-cuda-mlir."""
# ruff: noqa: E402

import ast
import contextlib
import re
import sys
from random import Random
from types import FunctionType

import pytest
from frontend import assert_no_calls, assert_signatures, toolchain

toolchain("python")

import numba_cases
import numpy as np
import tenon
import tenon.numba as tn
from numba import cuda
from numba.cuda import types
from python_frontend import (
    TARGETS,
    batches,
    call_text,
    functions_at_home,
    import_source,
)
from tenon.numba import copied_calls
from tenon.numba.llvm import kernels

IMPORTS = "from numba import cuda\nimport tenon.numba as tn\n"
# A kernel has a pointer for each LLVM type, named after it.
POINTERS = {"i32": types.int32, "i64": types.int64, "float": types.float32, "double": types.float64}
PARAMETERS = [types.CPointer(element) for element in POINTERS.values()]
ELEMENTS = {"i32": "i32", "u32": "i32", "f32": "float", "f64": "double"}


def kernel_of(body, folder, helpers=""):
    source = f"{IMPORTS}{helpers}\ndef kernel({', '.join(POINTERS)}):\n    {body}\n"
    return import_source(source, folder).kernel


def statement(function):
    def variable(param):
        return (
            ELEMENTS.get(param["type"], "i64") if param["llvm"] == "ptr" else f"{param['llvm']}[1]"
        )

    call, result = call_text(function, variable), function["result"]
    if result and result["llvm"] == "ptr":
        return f"i32[0] = tn.shared_address({call})"
    return f"{result['llvm']}[0] = {call}" if result else call


@pytest.mark.parametrize("target", TARGETS)
def test_every_function_has_its_definitions_signature_and_inlines(target, tmp_path):
    sm = TARGETS[target]
    for batch in batches(functions_at_home(target), 100):
        kernel = kernel_of("\n    ".join(map(statement, batch)), tmp_path)
        with kernels._compiling_for(sm):
            library = kernels._library(kernel, types.void(*PARAMETERS), sm)
            assert_no_calls(library.get_lto_ptx((*divmod(sm, 10), "a")))
        assert_signatures(library.get_llvm_str().replace("i8*", "ptr"), batch)


COPIED = {
    "last statement": "if tn.tid_x() == 0:\n        i32[0] = 1\n"
    "    else:\n        i64[0] = 2\n    wrapper()",
    "last argument": "meet(1 if tn.tid_x() == 0 else i32[0])",
    "condition": "while goes_on(i32):\n        i32[1] += 1\n        if tn.tid_x() == 0:\n"
    "            continue\n        i64[0] += 1",
    "part of a condition": "while i32[2] > 0 or goes_on(i32):\n        i32[2] -= 1",
    "far away": "while goes_on(i32):" + "\n        i64[i32[1]] += 1" * 40,
}
WRAPPERS = """
@cuda.jit
def wrapper():
    tn.cluster_sync()
@cuda.jit
def meet(number):
    tn.st_shared_u32(tn.dynamic_shared(4) + 4 * tn.tid_x(), number)
    tn.cluster_sync()
@cuda.jit
def goes_on(words):
    tn.cluster_sync()
    return words[0] > 0
"""


@pytest.mark.parametrize("place", COPIED)
def test_a_call_that_python_copies_reaches_nvvm_once(place, tmp_path):
    kernel = kernel_of(COPIED[place], tmp_path, WRAPPERS)
    with kernels._compiling_for(90):
        text = kernels._library(kernel, types.void(*PARAMETERS), 90).get_llvm_str()
    assert len(re.findall(r"= call .*@.?_ZN.*(wrapper|meet|goes_on)", text)) == 1


@pytest.mark.parametrize("one_position", [False, True])
def test_merging_copies_keeps_what_a_function_does(one_position):
    random = Random(1)

    def test():
        parts = [
            f"ask({random.randrange(3)})",
            "not ask(3)",
            "ask(4) is None",
            "ask(5 if n else 6)",
        ]
        return f" {random.choice(['and', 'or'])} ".join(
            random.choices(parts, k=random.randint(1, 3))
        )

    def block(depth, in_loop):
        lines = []
        for _ in range(random.randint(1, 2)):
            kind = random.choice(["call", "if", "else", "while"][: 4 if depth else 1])
            if kind == "call":
                lines.append(
                    random.choice(["tick()", "n += 1", "ask(n)", "ask(n if ask(7) else 8)"])
                )
                continue
            lines.append(f"{'while' if kind == 'while' else 'if'} {test()}:")
            lines += [f" {line}" for line in block(depth - 1, in_loop or kind == "while")]
            if kind == "else":
                lines += ["else:", *(f" {line}" for line in block(depth - 1, in_loop))]
        ends = ["pass", "tick()", "return tick()", *["continue", "break"] * in_loop]
        return [*lines, random.choice(ends)]

    def trace(code, seed):
        events, answers = [], Random(seed)

        def ask(number):
            events.append(number)
            if len(events) > 200:
                raise TimeoutError
            return answers.choice([None, 0, 1])

        with contextlib.suppress(TimeoutError):
            events.append(FunctionType(code, {"ask": ask, "tick": lambda: ask(-1)})(0))
        return events

    changed = 0
    for _ in range(150):
        tree = ast.parse("def f(n):\n" + "".join(f" {line}\n" for line in block(3, False)))
        for node in ast.walk(tree) if one_position else ():
            node.lineno = node.end_lineno = node.col_offset = node.end_col_offset = 1
        code = compile(tree, "generated", "exec").co_consts[0]
        merged = copied_calls.merge(code)
        changed += merged is not code
        for seed in range(5):
            assert trace(merged, seed) == trace(code, seed), ast.unparse(tree)
    assert one_position or changed > 50 or sys.version_info >= (3, 14)


@pytest.mark.parametrize("place", ["last statement", "last argument"])
def test_threads_meet_at_a_barrier_that_python_copied(place, tmp_path, needs_gpu):
    gpu = tenon.Device()
    buffers = [gpu.upload(bytes(8)) for _ in PARAMETERS]
    kernel = tn.load(
        gpu, kernel_of(f"float[0] = 1\n    {COPIED[place]}", tmp_path, WRAPPERS), PARAMETERS
    )
    kernel(*buffers, grid=2, block=64, cluster=2, shared_bytes=2048)
    assert buffers[2].read()[:4] == np.float32(1).tobytes()


def test_plain_cuda_jit_links_and_runs_a_work_loop(needs_gpu):
    counts, stream = cuda.to_device(np.zeros(5000, np.uint32)), cuda.stream()
    gpu = tenon.Device()
    address = counts.__cuda_array_interface__["data"][0]
    cuda.jit(numba_cases.work_loop)[264, 128, stream, 144](address, gpu.clc_state(stream), 5000)
    tn.load(gpu, numba_cases.work_loop, numba_cases.TYPES["work_loop"])(
        address, 5000, grid=264, block=128, shared_bytes=144
    )
    gpu.synchronize()
    assert set(counts.copy_to_host()) == {2 * 128}
