"""The generator of the raw layers, on the real headers and on miniature ones."""

import re

import pytest
from built import BUILD, attempt, run
from host_layout import SNAPSHOT, c_layout

START = "#include <stddef.h>\n#include <stdint.h>\ntypedef int host_abi_starts_here;\n"


def generate(folder, header):
    options = ["-xc", "-ffreestanding", "-fsyntax-only", "-Xclang", "-ast-dump=json"]
    (folder / "tree.json").write_text(run("clang-22", *options, "-", input=START + header))
    return attempt(BUILD / "codegen/host_abi/tenon-host-abi", folder / "tree.json", folder)


def test_the_snapshot_has_the_c_compilers_numbers(tmp_path):
    layout = c_layout(tmp_path)
    facts = re.findall(r"^(\S+) (?:has|at|=) (-?\d+)(?: bytes, aligned to (\d+))?", SNAPSHOT, re.M)
    assert len(facts) == len(layout) > 100
    for name, *numbers in facts:
        assert f"{layout[name]} ".startswith(f"{' '.join(numbers).strip()} "), name


def test_padding_and_signatures_are_recorded(tmp_path):
    header = """
        enum { TENON_A = -2, TENON_B };
        typedef struct tenon_pair { uint8_t a; const char* const* b; float c[3]; } tenon_pair;
        /** A comment. */
        void tenon_f(const tenon_pair* pair, int32_t (*each)(size_t index, void* context));
    """
    assert generate(tmp_path, header).returncode == 0
    assert list(filter(None, (tmp_path / "host_snapshot.txt").read_text().splitlines()[1:])) == [
        "TENON_A = -2",
        "TENON_B = -1",
        "tenon_pair has 32 bytes, aligned to 8",
        "tenon_pair.a at 0 is uint8_t",
        "tenon_pair.b at 8 is const char *const *",
        "tenon_pair.c at 16 is float[3]",
        "tenon_f(const tenon_pair *, int32_t (*)(size_t, void *)) gives void",
    ]


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("struct tenon_s { long a; };", "tenon_s uses 'long'"),
        ("struct tenon_s { uint8_t a[2][2]; };", "tenon_s uses 'uint8_t[2][2]'"),
        ("struct tenon_s { uint32_t a : 3; };", "'tenon_s' is not a named struct of plain fields"),
        ("struct __attribute__((packed)) tenon_s { uint32_t a; };", "plain fields"),
        ("union tenon_s { uint32_t a; };", "plain fields"),
        ("typedef struct tenon_s { float a; } tenon_s; void tenon_f(tenon_s s);", "by value"),
    ],
)
def test_what_another_language_could_lay_out_differently_is_refused(tmp_path, header, message):
    done = generate(tmp_path, header)
    assert done.returncode == 1 and message in done.stderr
