"""corpus.py BUILD FOLDER: writes the fuzzer's first inputs, from the conformance suite's PTX.

They are its short kernels, and a kernel for each opcode in which every address is a valid one.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LONGEST = 6000
# %rd0 is the buffer, %r0 an mbarrier, %r1 shared memory and %r2 a small number.
AROUND_ONE = """\
.extern .shared .align 1024 .b8 memory[];
.entry k(.param .u64 buffer) {{
.reg .pred %p<2>; .reg .b16 %rs<2>; .reg .b32 %r<140>; .reg .b64 %rd<9>; .reg .f32 %f<9>;
ld.param.u64 %rd0, [buffer];
mov.u32 %r0, memory; add.u32 %r1, %r0, 1024; mov.u32 %r2, 16;
mov.u64 %rd1, 0; mov.b16 %rs1, 1; mov.pred %p1, 1;
{before}{instruction}
ret;
}}
"""
MBARRIER = "mbarrier.init.shared.b64 [%r0], 1;\n"


def renumber(instruction: str) -> str:
    """Gives an instruction the registers of AROUND_ONE."""
    numbers = iter(range(3, 1000))
    text = re.sub(r"%(rd|rs|p|f)\d+", r"%\g<1>1", instruction)
    text = re.sub(r"%r\d+", lambda _: f"%r{next(numbers)}", text)
    text = re.sub(r"%r\d+(?=, \[)|%r\d+;", lambda m: re.sub(r"\d+", "2", m[0]), text)
    text = re.sub(r"\[%rd\d+", "[%rd0", text)
    text = re.sub(r"\[%r\d+", "[%r1", text)
    return re.sub(r"\[%r1\](?!.*\[)", "[%r0]", text) if "mbarrier" in text else text


def around(instruction: str) -> str:
    registers = sorted(set(re.findall(r"%r\d+", instruction)) - {"%r0", "%r1", "%r2"})
    before = "".join(f"mov.b32 {register}, 0;\n" for register in registers)
    before += MBARRIER * ("mbarrier" in instruction and "init" not in instruction)
    before += "wgmma.fence.sync.aligned;\n" * instruction.startswith("wgmma.mma")
    return AROUND_ONE.format(before=before, instruction=instruction)


def inputs(build: Path) -> Iterator[str]:
    seen = set()
    for path in sorted((build / "tests/conformance/kernels").glob("*/*.ptx")):
        text = re.sub(r"//.*|\s\.loc\s.*", "", path.read_text())
        text = re.sub(r"\n\s+", "\n", text)
        header = "".join(re.findall(r"^\.(?:version|target) .*\n", text, re.M))
        shared = "".join(re.findall(r"^\.extern \.shared.*\n", text, re.M))
        for kernel in re.split(r"(?=^\.visible \.entry)|^\.file.*", text, flags=re.M)[1:]:
            if ".entry" in kernel and len(kernel) < LONGEST:
                yield header + shared + kernel
        for instruction, opcode in re.findall(r"^(([a-z][\w:]*\.[\w.:]+)\s[^;\n]*;)", text, re.M):
            if opcode not in seen and not re.search(r"m64n\d\d\d", opcode):
                seen.add(opcode)
                yield header + around(renumber(instruction))


if __name__ == "__main__":
    build, folder = map(Path, sys.argv[1:])
    folder.mkdir(exist_ok=True)
    for index, text in enumerate(inputs(build)):
        (folder / f"{index}.ptx").write_text(text)
