"""The host ABI's structs, and their layout as the C compiler has it."""

import re

from built import BUILD, INCLUDE, run

SNAPSHOT = (BUILD / "codegen/host_abi/host_snapshot.txt").read_text()
STRUCTS = re.findall(r"^(\w+) has \d+ bytes", SNAPSHOT, re.M)
FIELDS = re.findall(r"^(\w+)\.(\w+) at ", SNAPSHOT, re.M)
CONSTANTS = re.findall(r"^(\w+) = ", SNAPSHOT, re.M)
NAMES = [*STRUCTS, *(f"{struct}.{field}" for struct, field in FIELDS), *CONSTANTS]


def statements(struct, field, constant):
    """From three templates, which print a size and alignment, an offset and size, and a value."""
    lines = [struct.replace("STRUCT", name) for name in STRUCTS]
    lines += [field.replace("STRUCT", owner).replace("FIELD", name) for owner, name in FIELDS]
    lines += [constant.replace("CONSTANT", name) for name in CONSTANTS]
    return "".join(f"    {line}\n" for line in lines)


def layout(printed):
    """What those statements printed, by name."""
    return dict(zip(NAMES, printed.splitlines(), strict=True))


def c_layout(folder):
    body = statements(
        r'printf("%zu %zu\n", sizeof(STRUCT), _Alignof(STRUCT));',
        r'printf("%zu %zu\n", offsetof(STRUCT, FIELD), sizeof(((STRUCT*)0)->FIELD));',
        r'printf("%lld\n", (long long)CONSTANT);',
    )
    headers = (BUILD / "codegen/host_abi/host_abi.h").read_text()
    (folder / "layout.c").write_text(f"#include <stdio.h>\n{headers}int main(void) {{\n{body}}}\n")
    run("gcc", f"-I{INCLUDE}", folder / "layout.c", "-o", folder / "c_layout")
    return layout(run(folder / "c_layout"))
