"""Tenon's primitives on a target, by the instruction that each is."""

import functools
import itertools
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from built import TENON, manifest, run
from instruction import Instruction, parse


@dataclass(frozen=True)
class Offer:
    function: dict[str, Any]  # from the manifest
    immediates: dict[str, int]
    instruction: Instruction


def library_texts(target: str, names: list[str]) -> dict[str, list[str]]:
    """Each function's assembly, once for each choice of its immediates."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "library.ll")
        run(TENON, "emit", "--arch", target, f"--symbol={','.join(names)}", "-o", path)
        bodies = re.findall(r"^define [^@]*@(\w+)(.*?)^\}", path.read_text(), re.S | re.M)
    return {
        name: re.findall(r'asm sideeffect "(.*?)"', body.replace("\\0A\\09", "\n"), re.S)
        for name, body in bodies
    }


@functools.cache
def offers(target: str) -> dict[Instruction, list[Offer]]:
    functions = [
        function
        for function in manifest()
        if target in function["targets"] and function.get("ptx") and "wgmma" not in function["name"]
    ]
    choices = {
        f["name"]: {p["name"]: p["immediates"] for p in f["params"] if "immediates" in p}
        for f in functions
    }
    texts = library_texts(target, [name for name in choices if choices[name]])
    found: dict[Instruction, dict[str, Offer]] = {}
    for function in functions:
        name = function["name"]
        for values, text in zip(
            itertools.product(*choices[name].values()),
            texts.get(name, [function["ptx"]]),
            strict=False,  # a trap follows the last choice
        ):
            if instruction := parse(text):
                offer = Offer(function, dict(zip(choices[name], values, strict=True)), instruction)
                found.setdefault(instruction, {}).setdefault(name, offer)
    return {instruction: list(by_name.values()) for instruction, by_name in found.items()}
