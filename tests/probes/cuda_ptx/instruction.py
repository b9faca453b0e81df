"""One PTX instruction, spelled so that equal operations compare equal."""

import re
from dataclasses import dataclass, field

# What a wrapper adds to move predicates and wide registers in and out.
GLUE = re.compile(r"\.reg |setp\.|selp\.|mov\.(?!.*%[a-z])|cvt\.u32\.u")

# A qualifier's other spelling, or "" where it is the default, by the start of the opcode.
SPELLINGS = {
    "": {"weak": "", "shared::cta": "shared"},
    "mbarrier": {"release": "", "acquire": "", "cta": ""},
    "barrier.cluster": {"release": "", "acquire": ""},
    "cp.async.mbarrier": {"shared": ""},
    "cp.async.bulk.tensor": {"cta_group::1": ""},
    "tcgen05.mma": {"collector::a::discard": "", "collector::b0::discard": "", "block_scale": ""}
    | {"scale_vec::1X": "block32", "scale_vec::2X": "block32", "scale_vec::4X": "block16"},
}


@dataclass(frozen=True)
class Instruction:
    qualifiers: frozenset[str]
    shape: str  # a character for each operand
    opcode: str = field(compare=False)
    operands: tuple[str, ...] = field(compare=False)


def parse(text: str) -> Instruction | None:
    """The instruction in an inline-assembly text, if it has exactly one."""
    statements = [part.lstrip("{} \t\n") for part in re.sub(r"//.*", "", text).split(";")]
    statements = [part for part in statements if part and not GLUE.match(part)]
    if len(statements) != 1:
        return None
    opcode, *rest = statements[0].split(None, 1)
    operands = tuple(re.findall(r"\[.*?\]|\{.*?\}|[^,\s]+", "".join(rest), re.S))
    shape = "".join(o[0] if o[0] in "[{_" else "|" if "|" in o else "x" for o in operands)
    name = opcode + "." + operands[1].lstrip("%") if opcode.startswith("mov.") else opcode
    if re.match(r"(ld|st)\.", name):  # these move bits, whatever the type
        name = re.sub(r"\.[usf](\d+)$", r".b\1", name).replace(".b128", ".v4.b32")
        shape = shape.replace("{", "x")
    words = name.split(".")
    for start, spellings in SPELLINGS.items():
        if opcode.startswith(start):
            words = [spellings.get(word, word) for word in words]
    return Instruction(frozenset(words) - {""}, shape, opcode, operands)
