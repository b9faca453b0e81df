"""A generated kernel for each function and target, linked with LLVM's own tools and assembled.

The quick run takes each entry's first and last variant on three targets.
TENON_EXHAUSTIVE=1 takes every target, with every variant unless an earlier target has the same set.
"""

import bisect
import itertools
import re

import pytest
from built import EXHAUSTIVE, SOURCE, TENON, chosen, manifest, run, targets
from probe_kernels import NEWEST_PTX, PTXAS, llc, probe_ptx, ptxas

TARGETS = targets() if EXHAUSTIVE else ["sm_80", "sm_90a", "sm_100a"]


def names_on(target):
    return {function["name"] for function in manifest() if target in function["targets"]}


def is_swept(target):
    """Whether the run takes every variant on this target."""
    return EXHAUSTIVE and target == next(t for t in targets() if names_on(t) == names_on(target))


def chosen_on(target):
    return chosen(lambda function: target in function["targets"], is_swept(target))


def kernels(ptx):
    return dict(re.findall(r"\.entry probe_(\w+)\((.*?)// -- End function", ptx, re.S))


def expected_words(function, target):
    """The special registers that the instruction reads, or else its opcodes."""
    text = function.get("ptx", "")
    if target.startswith("sm_12") and "multicast" not in text:
        text = text.replace("shared::cluster.global", "shared::cta.global")
    return re.findall(r"%[a-z][\w.]+", text) or re.findall(
        r"(?:^|;)\s*([a-z][\w.:]*[\w])[ ;]", text, re.M
    )


def first_ptx_version(target):
    return re.search(
        rf"  {target}: {{ptx_version: ([\d.]+)", (SOURCE / "abi/targets.yaml").read_text()
    )[1]


@pytest.mark.parametrize("target", TARGETS)
def test_inlines_to_its_instruction_and_assembles_at_its_ptx_version(target, tmp_path):
    def version(function):
        return max(function["ptx_version"], first_ptx_version(target))

    functions = sorted(chosen_on(target), key=version)
    for ptx_version, group in itertools.groupby(functions, version):
        group = list(group)
        ptx = probe_ptx(group, target, tmp_path)
        assert not re.search(r"^\s*call\b|\.func\b", ptx, re.M)
        bodies = kernels(ptx)
        for function in group:
            missing = [
                word
                for word in expected_words(function, target)
                if word not in bodies[function["name"]]
            ]
            assert not missing, function["name"]
        done = ptxas(ptx, target, ptx_version, tmp_path, "-O1")
        assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("target", TARGETS)
def test_compiles_alone_without_optimisation(target, tmp_path):
    names = [function["name"] for function in chosen_on(target)]
    selection = [] if is_swept(target) else [f"--symbol={','.join(names)}"]
    run(TENON, "emit", "--arch", target, *selection, "-o", tmp_path / "library.bc")
    ptx = llc(tmp_path / "library.bc", target, "-O0")
    assert set(re.findall(r"^\.visible \.func .*?(tenon_\w+)\(", ptx, re.M)) >= set(names)
    # A virtual architecture checks every arm of every switch, without generating code.
    (tmp_path / "library.ptx").write_text(ptx)
    run(PTXAS, f"-arch={target.replace('sm', 'compute')}", tmp_path / "library.ptx", cwd=tmp_path)


@pytest.mark.parametrize("home", targets())
def test_ptxas_refuses_it_on_every_other_target(home, tmp_path):
    functions = chosen(lambda function: function["targets"][0] == home and function.get("ptx"))
    ptx = probe_ptx(functions, home, tmp_path)
    starts = [
        (ptx.count("\n", 0, match.start()), match[1])
        for match in re.finditer(r"\.entry probe_(\w+)", ptx)
    ]
    for target in TARGETS:
        absent = {function["name"] for function in functions if target not in function["targets"]}
        if not absent:
            continue
        errors = ptxas(ptx, target, NEWEST_PTX, tmp_path).stderr
        lines = sorted({int(line) for line in re.findall(r"line (\d+); (?:error|fatal)", errors)})
        refused = {starts[bisect.bisect(starts, (line, "")) - 1][1] for line in lines}
        assert absent - refused == set(), f"ptxas accepts these on {target}"
