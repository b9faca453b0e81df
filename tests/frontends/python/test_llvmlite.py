"""Kernels built by a compiler that has only llvmlite, the manifest and the bitcode."""
# ruff: noqa: E402

import runpy

import pytest
from frontend import assert_no_calls, assert_signatures, has_gpu, toolchain

toolchain("python")

from llvmlite_cases import BUILDERS
from own_compiler import I32, PTR, TYPES, Kernel
from python_frontend import TARGETS, arguments, check_cases, functions_at_home


@pytest.mark.parametrize("target", ["sm_90a", "sm_100a"])
def test_cases_assemble_and_pass(target, tmp_path):
    modules = {build.__name__: build(target).compile() for build in BUILDERS}
    check_cases("llvmlite", modules, target, tmp_path)


@pytest.mark.parametrize("target", TARGETS)
def test_every_function_has_its_definitions_signature_and_inlines(target):
    functions = functions_at_home(target)
    k = Kernel("calls", [PTR], target)
    (memory,) = k.function.args

    def variable(param):
        return memory if param["llvm"] == "ptr" else k.load(memory, typ=TYPES[param["llvm"]])

    # A case for each call keeps the optimiser's work linear.
    done = k.append_basic_block()
    switch = k.switch(k.load(memory, typ=I32), done)
    for number, function in enumerate(functions):
        k.position_at_end(k.append_basic_block())
        switch.add_case(number, k.block)
        result = getattr(k, function["name"])(*arguments(function, variable))
        if function["result"]:
            k.store(result, memory)
        k.branch(done)
    k.position_at_end(done)
    assert_signatures(str(k.module), functions)
    assert_no_calls(k.compile())


def test_a_barrier_between_two_branches_stays_one():
    k = Kernel("branches", [PTR, PTR], "sm_90a")
    first = k.icmp_unsigned("==", k.tenon_tid_x(), I32(0))
    with k.if_then(first):
        k.store(I32(1), k.function.args[0])
    k.tenon_cluster_sync()
    with k.if_then(first):
        k.store(I32(2), k.function.args[1])
    assert k.compile().count("barrier.cluster.wait") == 1


def test_example_runs_where_there_is_a_gpu():
    if not has_gpu():
        pytest.skip("needs a GPU")
    runpy.run_module("own_compiler", run_name="__main__")
