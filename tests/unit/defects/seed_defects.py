"""Seeds each defect of defects.toml in the library, and checks that a conformance case fails.

A defect goes into one module of the suite's kernels, so nothing else is rebuilt. For the simulator
the module is compiled together with a changed composite. For a GPU, an instruction is changed
wherever the library put it in the module's PTX. It runs only with TENON_EXHAUSTIVE=1.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

HERE = Path(__file__).resolve().parent
SKIPPED = 3  # also what tenon-conform returns where there is no GPU


@dataclass(frozen=True)
class Defect:
    name: str
    kernels: str
    old: str
    new: str
    file: str = ""
    through: str = ""
    cases: str = "*"


def build_for_simulator(defect: Defect, options: argparse.Namespace, folder: Path) -> Path:
    root = HERE.parents[2]
    header = Path("intrinsics/device") / defect.file
    text = (root / header).read_text()
    if defect.old and text.count(defect.old) != 1:
        sys.exit(f"{defect.name}: its text is in {header} {text.count(defect.old)} times, not once")
    (folder / header).parent.mkdir(parents=True)
    (folder / header).write_text(text.replace(defect.old, defect.new))
    (folder / "module.cc").write_text(
        f'#include "intrinsics/device/{defect.through or defect.file}"\n'
        f'#include "tests/conformance/kernels/{defect.kernels}.cc"\n'
    )
    # -Bsymbolic makes the kernels call their own copy of the composite.
    flags = ["-std=c++20", "-w", "-fno-exceptions", "-shared", "-fPIC", "-Wl,-Bsymbolic"]
    includes = [f"-I{path}" for path in (folder, root, options.build / "include")]
    module = folder / "module.so"
    subprocess.run(
        [options.clang, *flags, *includes, folder / "module.cc", "-o", module], check=True
    )
    return module


def build_for_gpu(defect: Defect, options: argparse.Namespace, folder: Path) -> Path:
    linked = options.build / f"tests/conformance/kernels/sm_90a/{defect.kernels}.ptx"
    text, count = re.subn(defect.old, defect.new, linked.read_text())
    if count == 0:
        sys.exit(f"{defect.name}: its pattern is not in {linked}")
    module = folder / "module.ptx"
    module.write_text(text)
    return module


def failures(defect: Defect, options: argparse.Namespace) -> list[str]:
    """The failed cases. Broken twins are left out: a defect must spoil a correct kernel."""
    build = build_for_simulator if options.backend == "sim" else build_for_gpu
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run = subprocess.run(
            [options.build / "bin/tenon-conform", f"--backend={options.backend}"]
            + [f"--module={build(defect, options, folder)}", f"--json={folder / 'results.json'}"]
            + [f"--filter={defect.cases}-*_unprotected"],
            capture_output=True,
            text=True,
        )
        if run.returncode > 1:
            print(defect.name, run.stderr)
            sys.exit(run.returncode)
        cases = json.loads((folder / "results.json").read_text())["cases"]
    return [
        f"{case['name']}: {case['message'].splitlines()[0][:90]}"
        for case in cases
        if case["outcome"] == "failed"
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=["sim", "gpu"])
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--clang", default="clang-22")
    options = parser.parse_args()
    if os.environ.get("TENON_EXHAUSTIVE") != "1":
        print("Set TENON_EXHAUSTIVE=1 to run this.")
        return SKIPPED

    table = tomllib.loads((HERE / "defects.toml").read_text())[options.backend]
    defects = [Defect(**entry) for entry in table]
    for control in dict.fromkeys(replace(d, name="control", old="", new="") for d in defects):
        if failed := failures(control, options):
            sys.exit(f"with no defect, {failed[0]}")
    caught = 0
    for defect in defects:
        failed = failures(defect, options)
        caught += bool(failed)
        print(f"{defect.name}\n    {failed[0] if failed else 'NOT CAUGHT'}", flush=True)
    print(f"{caught} of {len(defects)} defects were caught.")
    return int(caught != len(defects))


if __name__ == "__main__":
    sys.exit(main())
