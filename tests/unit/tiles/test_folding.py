"""Constant arguments leave what a C++ template would, by every route."""

import collections
import re
from pathlib import Path

import pytest
from built import CLANG, CUDA, INCLUDE, SOURCE, TENON, run

KERNELS = Path(__file__).with_name("constant_kernels.cu")


def by_bitcode(folder, target, *options):
    run(*CLANG, *options, f"-I{INCLUDE}", f"-I{SOURCE}", KERNELS, "-o", folder / "k.bc")
    run(TENON, "link", folder / "k.bc", "--arch", target, "-o", folder / "k.ptx")
    return folder / "k.ptx"


def by_nvcc(folder, target):
    options = ["-std=c++17", "-ptx", "--Werror=all-warnings", f"-arch={target}", f"-I{INCLUDE}"]
    run(CUDA / "bin" / "nvcc", *options, KERNELS, "-o", folder / "k.ptx")
    return folder / "k.ptx"


def kernels(ptx):
    return dict(re.findall(r"\.entry (\w+)(.*?)^}$", ptx.read_text(), re.DOTALL | re.MULTILINE))


def opcodes(body):
    return collections.Counter(
        re.findall(r"^\s*(?:@\S+\s+)?([a-z][\w.:]*)[ \t;]", body, re.MULTILINE)
    )


@pytest.mark.parametrize("target", ["sm_80", "sm_90a"])
@pytest.mark.parametrize("route", [by_bitcode, by_nvcc])
def test_constants_leave_no_arithmetic_on_the_layout(route, target, tmp_path):
    bodies = kernels(route(tmp_path, target))
    assert len(bodies) == 4
    for name, body in bodies.items():
        assert not re.search(r"\b(div|rem|call)\b|\.local", body), name
    # Eight vectors a thread, each in a whole and a clipped form, and nothing of the other routes.
    load = opcodes(bodies["aligned_load"])
    assert load["cp.async.cg.shared.global"] == 16
    assert not any(opcode.startswith(("ld.global.v4", "cp.async.ca")) for opcode in load)
    assert re.search(r"\b91;", bodies["thread_map"]) and "bra" not in bodies["thread_map"]


def test_bitcode_gives_the_instructions_of_the_source_compiled_in_place(tmp_path):
    linked = kernels(by_bitcode(tmp_path, "sm_90a"))
    in_place = kernels(by_bitcode(tmp_path, "sm_90a", "-DTEMPLATES", "-ffp-contract=off"))
    for name, body in linked.items():
        ours, theirs = opcodes(body), opcodes(in_place[name])
        differing = (ours - theirs) + (theirs - ours)
        assert not any(opcode.startswith(("ld", "st", "cp")) for opcode in differing), name
        assert ours.total() <= 1.05 * theirs.total() + 1, name
