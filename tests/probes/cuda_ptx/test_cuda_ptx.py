"""Tenon has what the installed cuda::ptx has, at no higher cost. docs/zero-cost.md has more."""

import re

import pytest
from built import CUDA, INCLUDE, TENON, run
from installed import families
from kernels import PRELUDE, through_cuda_ptx, through_tenon
from offered import offers

TARGETS = ["sm_90a", "sm_100a"]

EXCLUDED_FAMILIES = {
    "shl": "every language has the operator",
    "shr": "every language has the operator",
}

# Patterns for the opcodes that Tenon leaves out of a family that it has.
EXCLUDED_FORMS = {
    r"multimem\.\w+\.\w+\.(cta|cluster)\.": "these scopes reach no other GPU; add.u32 has them",
}

# Functions whose probe differs, and why.
EXCEPTIONS = {
    "tenon_clusterlaunchcontrol_query_cancel_get_first_ctaid_v4": (
        "it gives three words where cuda::ptx gives four, so its probe cannot store one vector"
    ),
}

# These only move operands about, and a register allocator is free to choose among them.
PLUMBING = re.compile(r"U?MOV|IMAD\.(MOV|U32)|HFMA2|U?LDCU?\b|R2UR|U?ISETP|CS2R|BRA|EXIT")


def is_offered(form):
    return any(form.instruction in offers(target) for target in TARGETS)


def test_every_family_is_in_the_catalog_or_excluded():
    assert [family for family, forms in families().items() if not forms] == []
    absent = {family for family, forms in families().items() if not any(map(is_offered, forms))}
    assert absent == set(EXCLUDED_FAMILIES)


def test_every_form_is_in_the_catalog_or_excluded():
    forms = [form for family in families().values() for form in family]
    absent = [
        form.instruction.opcode
        for form in forms
        if form.family not in EXCLUDED_FAMILIES and not is_offered(form)
    ]
    print(f"{len(families())} families, {len(forms)} forms, {sum(map(is_offered, forms))} offered")
    for pattern, reason in EXCLUDED_FORMS.items():
        rest = [opcode for opcode in absent if not re.search(pattern, opcode)]
        assert rest != absent, f"nothing is left out because {reason}"
        print(f"{len(absent) - len(rest)} left out: {reason}")
        absent = rest
    assert absent == []


def disassemble(cubin):
    """Each kernel's opcodes, without the padding after its last instruction."""
    kernels = {}
    for name, text in re.findall(
        r"Function : (\w+)(.*?)\.{10}", run("cuobjdump", "-sass", cubin), re.S
    ):
        opcodes = re.findall(r"/\*[0-9a-f]{4}\*/\s+(?:@!?U?P\w+ )?([\w.]+)", text)
        while opcodes[-1] == "NOP":
            opcodes.pop()
        kernels[name] = opcodes
    return kernels


def nvcc(source, target, folder):
    (folder / "probes.cu").write_text(source)
    architecture = f"-gencode=arch={target.replace('sm', 'compute')},code={target}"
    run(
        CUDA / "bin/nvcc",
        "-cubin",
        "-std=c++17",
        architecture,
        f"-I{INCLUDE}",
        "probes.cu",
        cwd=folder,
    )
    return disassemble(folder / "probes.cubin")


def clang_and_tenon_link(source, target, folder):
    (folder / "probes.cc").write_text(source)
    device = ["-xcuda", "--cuda-device-only", "--cuda-gpu-arch=sm_80", "-nocudainc", "-nocudalib"]
    run(
        "clang++-22",
        *device,
        "-O2",
        f"-I{INCLUDE}",
        "-emit-llvm",
        "-c",
        "probes.cc",
        "-o",
        "probes.bc",
        cwd=folder,
    )
    run(TENON, "link", "probes.bc", "--arch", target, "-o", "linked.cubin", cwd=folder)
    return disassemble(folder / "linked.cubin")


@pytest.fixture(scope="module", params=TARGETS)
def baseline(request, tmp_path_factory):
    """The target, its pairs of a form and an offer by probe name, and cuda::ptx's SASS."""
    target = request.param
    pairs = [
        (form, offer)
        for forms in families().values()
        for form in forms
        for offer in offers(target).get(form.instruction, [])
        if target == "sm_100a" or not form.needs_blackwell
    ]
    named = {f"probe_{index}": pair for index, pair in enumerate(pairs)}
    source = "#include <cuda_bf16.h>\n#include <cuda/ptx>\nnamespace ptx = cuda::ptx;\n" + PRELUDE
    source += "".join(through_cuda_ptx(name, *pair) for name, pair in named.items())
    return target, named, nvcc(source, target, tmp_path_factory.mktemp(target))


@pytest.mark.parametrize("build", [clang_and_tenon_link, nvcc])
def test_same_key_instructions_and_no_more_than_cuda_ptx(baseline, build, tmp_path):
    target, pairs, theirs = baseline
    libraries = {offer.function["library"] for _, offer in pairs.values()} - {"core"}
    source = "".join(
        f'#include "tenon/{stem}.h"\n' for stem in ["kernel", "tenon", *sorted(libraries)]
    )
    source += PRELUDE + "".join(through_tenon(name, offer) for name, (_, offer) in pairs.items())
    ours = build(source, target, tmp_path)
    worse = {}
    for name, (_, offer) in pairs.items():
        lacking = {opcode for opcode in theirs[name] if not PLUMBING.match(opcode)} - set(
            ours[name]
        )
        if lacking or len(ours[name]) > len(theirs[name]):
            worse[offer.function["name"]] = f"{ours[name]} against {theirs[name]}"
    shorter = sum(len(ours[name]) < len(theirs[name]) for name in pairs)
    print(f"{target}, {build.__name__}: {len(pairs)} pairs, {shorter} shorter, {len(worse)} worse")
    compared = {offer.function["name"] for _, offer in pairs.values()}
    assert set(worse) == set(EXCEPTIONS) & compared, worse
