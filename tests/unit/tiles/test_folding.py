"""Constant arguments leave what a C++ template would, by every route."""

import collections
import re
from pathlib import Path

import pytest
import sass
from built import BUILD, CLANG, CUDA, INCLUDE, SOURCE, TENON, run

KERNELS = Path(__file__).with_name("constant_kernels.cu")


def by_bitcode(folder, target):
    run(*CLANG, f"-I{INCLUDE}", f"-I{SOURCE}", KERNELS, "-o", folder / "k.bc")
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


def sass_opcodes(instructions):
    names = (re.sub(r"^@\S+ ", "", line).split()[0] for line in instructions)
    return collections.Counter(name for name in names if name != "NOP")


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


def test_bitcode_gives_the_sass_of_the_source_compiled_in_place(tmp_path):
    linked = sass.by_bitcode(tmp_path, KERNELS, "sm_90a")
    in_place = sass.by_bitcode(
        tmp_path, KERNELS, "sm_90a", "-DTEMPLATES", f"-I{BUILD}/codegen/gen", "-ffp-contract=off"
    )
    assert len(linked) == 4
    for name in linked:
        ours, theirs = sass_opcodes(linked[name]), sass_opcodes(in_place[name])
        print(f"{name}: {ours.total()} instructions against {theirs.total()}")
        differing = (ours - theirs) + (theirs - ours)
        assert not any(re.match("LDG|LDS|LDL|ST", opcode) for opcode in differing), name
        assert ours.total() <= 1.02 * theirs.total(), name
