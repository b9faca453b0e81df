"""Machine code by each of the two routes."""

import re

from built import CLANG, CUDA, INCLUDE, SOURCE, TENON, run


def disassemble(cubin):
    """Each kernel's instructions, operands included."""
    parts = re.split(r"Function : (\w+)", run("cuobjdump", "-sass", cubin))
    return {
        name: re.findall(r"/\*[0-9a-f]{4}\*/\s+(.*?) ?;", body)
        for name, body in zip(parts[1::2], parts[2::2], strict=True)
    }


def by_bitcode(folder, source, target, *options):
    run(*CLANG, *options, f"-I{INCLUDE}", f"-I{SOURCE}", source, "-o", folder / "k.bc")
    run(TENON, "link", folder / "k.bc", "--arch", target, "-o", folder / "k.cubin")
    return disassemble(folder / "k.cubin")


def by_nvcc(folder, source, target, *options):
    options += ("-x", "cu", "-cubin", f"-arch={target}", f"-I{INCLUDE}", f"-I{SOURCE}")
    run(CUDA / "bin" / "nvcc", *options, source, "-o", folder / "k.cubin")
    return disassemble(folder / "k.cubin")
