"""The two probes of an operation. Both take operands as kernel parameters, and store results."""

import re

from installed import Form
from offered import Offer

PRELUDE = """
#include <stdint.h>
template <class T, int N> struct alignas(N % 4 ? sizeof(T) : 16) Array { T at[N]; };
"""
TEMPLATE_TYPES = {f"_B{bits}": f"uint{bits}_t" for bits in (8, 16, 32, 64)}
TEMPLATE_TYPES |= {"_B128": "uint4", "_Tp": "uint32_t"}


class Probe:
    def __init__(self) -> None:
        self.params: list[str] = []
        self.arguments: list[str] = []
        self.before = self.after = ""

    def param(self, c_type: str) -> str:
        name = f"p{len(self.params)}"
        self.params.append(f"{c_type} {name}")
        return name

    def array(self, element: str, length: int, written: bool) -> str:
        c_type, name = f"Array<{element}, {length}>", f"array{len(self.params)}"
        values = [] if written else [self.param(element) for _ in range(length)]
        self.before += f"{c_type} {name} = {{{', '.join(values)}}}; "
        if written:
            self.after += f"*{self.param(c_type + '*')} = {name}; "
        return f"{name}.at"

    def source(self, keyword: str, name: str, function: str, result: str) -> str:
        call = f"{function}({', '.join(self.arguments)})"
        if result != "void":
            call = f"*{self.param(result + '*')} = {call}"
        body = f"{self.before}{call}; {self.after}"
        return f"{keyword} void {name}({', '.join(self.params)}) {{ {body}}}\n"


def through_tenon(name: str, offer: Offer) -> str:
    probe = Probe()
    params = offer.function["params"]
    pinned_lengths = {param.get("length_param") for param in params}
    for param in params:
        if param["name"] in offer.immediates:
            argument = str(offer.immediates[param["name"]])
        elif param["name"] in pinned_lengths or param["passing"] == "pinned":
            argument = "0"
        elif param["passing"] == "value":
            argument = probe.param(param["c"])
        else:
            element = param["c"].removeprefix("const ").removesuffix("*")
            argument = probe.array(element, param["length"], written=param["passing"] != "in")
        probe.arguments.append(argument)
    result = offer.function["result"]
    return probe.source(
        "TENON_KERNEL", name, offer.function["name"], result["c"] if result else "void"
    )


def through_cuda_ptx(name: str, form: Form, offer: Offer) -> str:
    """An operand that Tenon's function fixes is a constant here too."""
    size = re.search(r"sizeof\(_Type\) == (\d)", form.condition)
    types = TEMPLATE_TYPES | {"_Type": "uint64_t" if size and size[1] == "8" else "uint32_t"}
    if "s64" in form.instruction.qualifiers:
        types["_Type"] = "int64_t"
    tags = dict(re.findall(r"(__\w+) == (\w+)", form.condition))
    fixed = {
        form.operands[int(theirs[1:])]: ours
        for theirs, ours in zip(form.instruction.operands, offer.instruction.operands, strict=True)
        if ours.isdigit() and theirs.startswith("%")
    }

    def concrete(text: str) -> str:
        return re.sub(r"\b_[A-Z]\w*", lambda word: types.get(word[0], word[0]), text)

    probe = Probe()
    for param, declaration in form.params.items():
        c_type = concrete(declaration).replace("{}", "").strip()
        mention = re.compile(rf"\b{param}\b")
        constant = next((value for text, value in fixed.items() if mention.search(text)), None)
        if param in tags:
            argument = f"ptx::{tags[param]}"
        elif c_type.startswith("n32_t"):
            argument = f"ptx::n32_t<{constant}>{{}}"
        elif constant:
            argument = f"{constant}U"
        elif param.startswith("tag"):
            argument = f"ptx::{c_type}{{}}"
        elif array := re.fullmatch(r"(const )?(\w+) \(&\)\[(\d+)\]", c_type):
            argument = probe.array(array[2], int(array[3]), written=not array[1])
        elif c_type == "uint4":
            argument = f"uint4{{{', '.join(probe.param('uint32_t') for _ in range(4))}}}"
        elif c_type == "bool&":
            argument = "flag"
            probe.before, probe.after = "bool flag; ", f"*{probe.param('int32_t*')} = flag; "
        elif any(re.search(rf"smem\({param}\)", text) for text in form.operands):
            argument = f"({c_type})__cvta_shared_to_generic({probe.param('uint32_t')})"
        else:
            argument = probe.param(c_type.removesuffix("&").replace("bool", "int32_t"))
        probe.arguments.append(argument)
    result = concrete(form.result.removeprefix("_CUDA_VSTD::"))
    explicit = "<uint32_t>" if "query_cancel_get_first_ctaid_" in form.function else ""
    stored = "uint32_t" if result in ("bool", "uint8_t", "uint16_t") else result
    return probe.source('extern "C" __global__', name, f"ptx::{form.function}{explicit}", stored)
