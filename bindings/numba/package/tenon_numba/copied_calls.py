"""Gives each call in the source one place in the bytecode that Numba reads.

CPython copies a short last statement into both arms of the `if` before it, and a `while` loop's
condition to the loop's end. If the call is a barrier, threads that must meet then wait at different
instructions. Here each copy becomes a jump to one of them.
"""

import dis
import sys
from collections import defaultdict
from types import CodeType
from typing import Any

_JUMPS = {"JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"}
_FILLERS = {"NOP", "EXTENDED_ARG", "NOT_TAKEN"}
_RETURNS = {"RETURN_VALUE", "RETURN_CONST"}
_OPPOSITES = {"IF_FALSE": "IF_TRUE", "IF_NOT_NONE": "IF_NONE"}


class _Flow:
    """The instructions that do something, each with those that may come next."""

    def __init__(self, code: CodeType) -> None:
        self._all = list(dis.get_instructions(code))
        self._index = {instruction.offset: i for i, instruction in enumerate(self._all)}
        self.offsets = [instruction.offset for instruction in self._all]

    def _settle(self, index: int) -> int:
        seen = set()
        while self._all[index].opname in _JUMPS | _FILLERS and index not in seen:
            seen.add(index)
            instruction = self._all[index]
            index = self._index[instruction.argval] if instruction.opname in _JUMPS else index + 1
        return index

    def _step(self, index: int) -> tuple[object, list[int]]:
        """What an instruction does, whichever way a branch is spelt, and its successors."""
        instruction = self._all[index]
        name = instruction.opname.removesuffix("_CHECK")
        if name in _RETURNS or name == "RAISE_VARARGS":
            return (name, instruction.arg), []
        if instruction.opcode not in dis.hasjrel:
            return (name, instruction.arg), [index + 1]
        successors = [index + 1, self._index[instruction.argval]]
        name = name.replace("_FORWARD", "").replace("_BACKWARD", "")
        for negative, positive in _OPPOSITES.items():
            if name.endswith(negative):
                return name.replace(negative, positive), successors[::-1]
        return name, successors

    def does_the_same(self, first: int, second: int) -> bool:
        pending, seen = [(first, second)], set()
        while pending:
            a, b = map(self._settle, pending.pop())
            if a == b or (a, b) in seen:
                continue
            seen.add((a, b))
            (action, after_a), (other, after_b) = self._step(a), self._step(b)
            if action != other:
                return False
            pending += zip(after_a, after_b, strict=True)
        return True

    def _ends_the_function(self, index: int) -> bool:
        rest = (i for i in self._all[index:] if i.opname in _RETURNS or i.opcode in dis.hasjrel)
        return next((i.opname in _RETURNS for i in rest), False)

    def copies(self) -> dict[int, int]:
        """The start of each copy, and that of the one to keep."""
        plain = [
            (i, (instruction.opname.removesuffix("_CHECK"), instruction.positions))
            for i, instruction in enumerate(self._all)
            if instruction.opname not in _FILLERS and instruction.opcode not in dis.hasjrel
        ]
        calls = defaultdict(list)
        for place, (_, source) in enumerate(plain):
            if source[0] in ("CALL", "CALL_KW", "CALL_FUNCTION_EX"):
                calls[source].append(place)
        starts = {}
        for places in calls.values():
            # Only a loop gets a jump backwards.
            kept = places.pop(-1 if self._ends_the_function(plain[places[0]][0]) else 0)
            for copy in places:
                back = 0
                while (
                    back < min(copy, kept)
                    and plain[copy - back - 1][1] == plain[kept - back - 1][1]
                ):
                    back += 1
                start, target = plain[copy - back][0], plain[kept - back][0]
                # Generated code may give different calls one position.
                if back < abs(copy - kept) and self.does_the_same(start, target):
                    starts[self._with_prefix(start)] = self._with_prefix(target)
        return starts

    def _with_prefix(self, index: int) -> int:
        while self._all[index - 1].opname == "EXTENDED_ARG":
            index -= 1
        return index


def _jump(start: int, target: int) -> bytes:
    """Always with one EXTENDED_ARG, since the shortest call has room for it."""
    name = "JUMP_FORWARD" if target > start else "JUMP_BACKWARD"
    cache = bytes(2 if name == "JUMP_BACKWARD" and sys.version_info >= (3, 13) else 0)
    high, low = divmod(abs(target - (start + 4 + len(cache))) // 2, 256)
    if high > 255:
        raise ValueError("a loop or an `if` spans over 128 KiB of bytecode; split the function")
    return bytes([dis.opmap["EXTENDED_ARG"], high, dis.opmap[name], low]) + cache


def merge(code: CodeType) -> CodeType:
    # A `finally` block's copies differ in what follows them, and Numba compiles none for a GPU.
    if code.co_exceptiontable:
        return code
    flow, patched = _Flow(code), bytearray(code.co_code)
    copies = flow.copies()
    for copy, kept in copies.items():
        start = flow.offsets[copy]
        jump = _jump(start, flow.offsets[kept])
        end = next(offset for offset in flow.offsets[copy:] if offset >= start + len(jump))
        patched[start:end] = jump + bytes([dis.opmap["NOP"], 0]) * ((end - start - len(jump)) // 2)
    return code.replace(co_code=bytes(patched)) if copies else code


def install(bytecode: Any) -> None:
    """It covers all that the compiler reads, since any function may wrap a barrier."""
    unmerged = bytecode.get_code_object

    def get_code_object(function: Any) -> Any:
        code = unmerged(function)
        return code and merge(code)

    bytecode.get_code_object = get_code_object
