"""Every form of every instruction that the toolkit's cuda::ptx has, read from its headers."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from built import CUDA
from instruction import Instruction, parse

DEFINITION = re.compile(
    r"^(?:_CCCL_\w+ )+static inline ([\w:]+)\s+(\w+)\(([^{;]*?)\)( noexcept)?\n\{(.*?)^\}",
    re.S | re.M,
)
ASSEMBLY = re.compile(
    r"(?:if constexpr \(([^{;]*)\)\s*\{\s*)?"
    r'\basm(?: volatile)?\(((?:\s*"(?:[^"\\]|\\.)*")+)(.*?)\);',
    re.S,
)


@dataclass(frozen=True)
class Form:
    family: str  # the header's name
    function: str
    result: str
    params: dict[str, str]  # each declaration by name, with {} where the name goes
    condition: str  # on the template arguments, under which the function is this instruction
    operands: list[str]  # the C++ behind %0, %1 and so on
    instruction: Instruction
    needs_blackwell: bool


def parse_params(text: str) -> dict[str, str]:
    params = {}
    for index, declaration in enumerate(filter(None, map(str.strip, text.split(",")))):
        name = re.search(r"\b__(?!half|nv_)(\w+)", declaration)
        key = name[0] if name else f"tag{index}"
        params[key] = declaration.replace(key, "{}").replace("_CUDA_VSTD::", "")
    return params


def read_forms(family: str, header: Path) -> Iterator[Form]:
    source = header.read_text()
    for included in re.findall(r"#\s*include <cuda/__ptx/instructions/(generated/.*)>", source):
        source += (header.parent / included).read_text()
    source = re.sub(r"//$", "", source, flags=re.M)
    definitions = DEFINITION.findall(source)
    found = sum(len(ASSEMBLY.findall(definition[-1])) for definition in definitions)
    assert found == len(re.findall(r"\basm\b", source)), (
        f"{header} has a layout that this cannot read"
    )
    for result, function, params, _, body in definitions:
        for condition, literals, operands in ASSEMBLY.findall(body):
            text = "".join(re.findall(r'"((?:[^"\\]|\\.)*)"', literals))
            instruction = parse(text.replace("\\n", "\n").replace("\\t", " "))
            assert instruction, f"{function} is not one instruction: {text}"
            yield Form(
                family,
                function,
                result,
                parse_params(params),
                condition,
                re.split(r'"[=+]?\w"\(', operands)[1:],
                instruction,
                "_not_supported_before_SM_100" in body,
            )


@functools.cache
def families() -> dict[str, list[Form]]:
    (folder,) = (CUDA / "include").glob("**/cuda/__ptx/instructions")
    return {path.stem: list(read_forms(path.stem, path)) for path in sorted(folder.glob("*.h"))}
