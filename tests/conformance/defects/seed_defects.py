"""Seeds each defect of defects.toml in the library, and checks that a conformance case fails.

A defect goes into one module of the suite's kernels, so nothing else is rebuilt. Either the module
is compiled with a changed composite or kernel, or an instruction is changed wherever the library
put it in the module's PTX. It runs only with TENON_EXHAUSTIVE=1.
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
    sm: int = 90

    @property
    def in_gemm(self) -> bool:
        return self.kernels.startswith("gemm/")


def change_source(defect: Defect, options: argparse.Namespace, folder: Path) -> Path:
    root = HERE.parents[2]
    source = Path(f"tests/conformance/kernels/{defect.kernels}.cc")
    if defect.in_gemm:
        source = Path(f"intrinsics/gemm/device/{Path(defect.kernels).name}.cc")
    in_kernel = defect.file == source.name
    header = source if in_kernel else Path("intrinsics/device") / defect.file
    composites = f'#include "intrinsics/device/{defect.through or defect.file}"\n'
    generated, variants = options.build / "codegen/gen", Path("variants", defect.file)
    texts = {header: (root / header).read_text()}
    if (generated / variants).exists():
        texts[variants] = (generated / variants).read_text()
    count = sum(text.count(defect.old) for text in texts.values())
    if defect.old and count != 1:
        sys.exit(f"{defect.name}: its text is in {header} {count} times, not once")
    for path, text in texts.items():
        (folder / path).parent.mkdir(parents=True)
        (folder / path).write_text(text.replace(defect.old, defect.new))
    (folder / "module.cc").write_text(
        '#include "tenon/tenon.h"\n'
        f"#define tenon_target_sm() {defect.sm}U\n"  # as `tenon link` folds it in the library
        f'{"" if in_kernel else composites}#include "{source}"\n'
    )
    # The module's own definition of a composite takes the place of the library's.
    flags = [
        "-x",
        "cuda",
        "--cuda-device-only",
        f"--cuda-gpu-arch=sm_{defect.sm}a",
        "-nocudainc",
        "-nocudalib",
    ]
    flags += ["-std=c++20", "-w", "-O2", "-fno-strict-aliasing", "-Xclang", "-disable-llvm-passes"]
    flags += [f"-I{path}" for path in (folder, root, options.build / "include", generated)]
    bitcode, module = folder / "module.bc", folder / "module.ptx"
    compiler = [options.clang, *flags, "-emit-llvm", "-c", folder / "module.cc", "-o", bitcode]
    subprocess.run(compiler, check=True)
    linker = [options.build / "bin/tenon", "link", bitcode, f"--arch=sm_{defect.sm}a", "-o", module]
    subprocess.run(linker, check=True)
    return module


def change_instruction(defect: Defect, options: argparse.Namespace, folder: Path) -> Path:
    built = "intrinsics" if defect.in_gemm else f"tests/conformance/kernels/sm_{defect.sm}a"
    linked = options.build / built / f"{defect.kernels}.ptx"
    text, count = re.subn(defect.old, defect.new, linked.read_text())
    if count == 0:
        sys.exit(f"{defect.name}: its pattern is not in {linked}")
    module = folder / "module.ptx"
    module.write_text(text)
    return module


def failures(defect: Defect, options: argparse.Namespace) -> list[str]:
    """The failed cases. Broken twins are left out: a defect must spoil a correct kernel."""
    build = change_source if defect.file else change_instruction
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        module = build(defect, options, folder)
        kernels = f"--module={module}"
        if defect.in_gemm:  # its launcher loads the suite's own images
            (folder / "gemm").mkdir()
            module.rename(folder / f"{defect.kernels}.ptx")
            kernels = f"--kernels={folder}"
        run = subprocess.run(
            [options.build / "bin/tenon-conform", f"--backend={options.backend}"]
            + [kernels, f"--json={folder / 'results.json'}"]
            + [f"--filter={defect.cases}-*_unprotected", "--fatal-warnings"]
            + [f"--arch=sm_{defect.sm}a"],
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
    parser.add_argument("--kernels", help="only the defects that these kernels must notice")
    options = parser.parse_args()
    if os.environ.get("TENON_EXHAUSTIVE") != "1":
        print("Set TENON_EXHAUSTIVE=1 to run this.")
        return SKIPPED

    defects = [
        Defect(**entry) for entry in tomllib.loads((HERE / "defects.toml").read_text())["defect"]
    ]
    # A GPU shows a composite's race only by luck.
    defects = [d for d in defects if options.backend == "sim" or not (d.file or d.in_gemm)]
    defects = [d for d in defects if options.kernels in (None, d.kernels)]
    if not defects:
        sys.exit(f"No defect for {options.backend} has kernels = {options.kernels!r}.")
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
