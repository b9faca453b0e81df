"""Each folder uses only those that the table in docs/architecture.md allows."""

import posixpath
import re
from collections import defaultdict
from pathlib import PurePosixPath

import pytest
from built import SOURCE, run

CODE = re.compile(r"\.(h|c|cc|cu|cuh|inc|py|cmake)$|CMakeLists\.txt$")


def allowed():
    """For each folder of the table, those that it may use."""
    page = (SOURCE / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| `([\w/]+)/` \|.*\|(.*)\|$", page, re.M)
    names = [folder for folder, _ in rows]
    table = {}
    for index, (folder, uses) in enumerate(rows):
        words = re.findall(r"`([\w/]+)`", uses)
        above = names[:index] if "all above" in uses else []
        named = [n for n in names[:index] if {*n.split("/"), n} & set(words)]
        table[folder] = {folder, *above, *named}
    return table


def uses(path, text, modules):
    """The project's paths that a file includes, imports or, in tests/, names."""
    yield from re.findall(r'^\s*#\s*include "([\w/.]+)"', text, re.M)
    for module in re.findall(r"^\s*(?:from|import) (\w+)", text, re.M) * path.endswith(".py"):
        # Python finds the importer's neighbour first.
        homes = sorted(modules[module], key=lambda home: -len(posixpath.commonpath([home, path])))
        yield from homes[:1]
    if path.startswith("tests/"):
        code = re.sub(r'(?ms)""".*?"""|^\s*(#|//) [^\n]*', "", text).replace('" / "', "/")
        yield from re.findall(r"\btests/\w+/?[\w/.]*", code)
        for relative in re.findall(r"(?<![\w/])\.\./[\w/.]+", code) * ("CMake" in path):
            yield posixpath.normpath(f"{posixpath.dirname(path)}/{relative}")


def violations(files):
    table = allowed()

    def folder_of(path):
        return next((folder for folder in table if f"{path}/".startswith(f"{folder}/")), None)

    modules = defaultdict(list)
    for path in files:
        if path.startswith("tests/") and path.endswith(".py"):
            modules[PurePosixPath(path).stem].append(path)
    for path, text in files.items():
        home = folder_of(path)
        if not home and path.count("/") > 1:
            yield f"{path} is in no folder of the table"
        for used in uses(path, text, modules) if home else ():
            if folder_of(used) not in (None, *table[home]):
                yield f"{path} uses {used}"
        for source in re.findall(r'^\s*#\s*include "([\w/]+\.(?:c|cc|cu))"', text, re.M):
            yield f"{path} includes the source file {source}"
        for module in re.findall(r"^\s*(?:from|import) (test_\w+)", text, re.M):
            yield f"{path} imports the test {module}"


def test_the_project_obeys_its_table():
    listed = run("git", "-C", SOURCE, "ls-files", "-z").split("\0")
    files = {path: (SOURCE / path).read_text() for path in listed if CODE.search(path)}
    assert len(files) > 500
    assert list(violations(files)) == []


# Joined here, so that this file does not name them.
BENCH, CONFORMANCE = ("/".join(["tests", name]) for name in ("bench", "conformance"))


@pytest.mark.parametrize(
    "path, text, message",
    [
        ("intrinsics/host/a.cc", '#include "intrinsics/sim/device.h"', "uses intrinsics/sim"),
        ("intrinsics/gemm/a.h", '#include "codegen/support/text.h"', "uses codegen"),
        ("abi/include/tenon/a.h", '#include "intrinsics/device/a.h"', "uses intrinsics"),
        ("tests/unit/a.py", "from timing import clock", f"uses {BENCH}/timing.py"),
        ("tests/unit/a.py", f'open(SOURCE / "{CONFORMANCE}/a.cc")', f"uses {CONFORMANCE}"),
        ("tests/unit/CMakeLists.txt", "add_library(a ../bench/a.cc)", f"uses {BENCH}"),
        (f"{BENCH}/a.cc", '#include "intrinsics/gemm/plan.cc"', "includes the source file"),
        (f"{BENCH}/a.py", "from test_probes import probe", "imports the test"),
        ("intrinsics/other/a.cc", "", "in no folder"),
    ],
)
def test_each_kind_of_violation_is_found(path, text, message):
    (found,) = violations({path: text, f"{BENCH}/timing.py": ""})
    assert message in found
