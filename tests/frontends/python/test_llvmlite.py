"""Kernels built by a compiler that has only llvmlite, the manifest and the bitcode."""
# ruff: noqa: E402

import runpy

import pytest
from frontend import assert_no_calls, assert_signatures, toolchain

toolchain("python")

from llvmlite_cases import BUILDERS
from own_compiler import I32, PTR, TYPES, Kernel
from python_frontend import TARGETS, Conformance, arguments, functions_at_home


class TestLlvmlite(Conformance):
    name, cases = "llvmlite", {build.__name__ for build in BUILDERS}
    test_a_report_names_the_source_line = None  # its IR has no source

    @staticmethod
    def case_ptx(case, sm):
        return next(build for build in BUILDERS if build.__name__ == case)(f"sm_{sm}a").compile()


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


def test_example_runs_on_a_gpu(needs_gpu):
    runpy.run_module("own_compiler", run_name="__main__")
