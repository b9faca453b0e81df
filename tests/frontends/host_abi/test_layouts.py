"""Each language's raw layer has the C compiler's sizes, offsets and constants.

Python's is compiled from the headers themselves, and tests/unit/python passes values through it.
"""

import pytest
from built import BUILD, INCLUDE, SOURCE, run
from frontend import toolchain, zig
from host_layout import c_layout, layout, statements

LAYERS = BUILD / "codegen/host_abi"


def in_rust(folder):
    body = statements(
        'println!("{} {}", size_of::<STRUCT>(), align_of::<STRUCT>());',
        'println!("{} {}", offset_of!(STRUCT, r#FIELD), size_of_val(&STRUCT::default().r#FIELD));',
        'println!("{CONSTANT}");',
    )
    module = f'#[path = "{LAYERS}/rust/package/src/raw.rs"] mod raw;'
    source = f"{module} use raw::*; use std::mem::offset_of;\nfn main() {{\n{body}}}"
    rustc = toolchain("rust") / "bin/rustc"
    run(rustc, "--edition=2024", "-Clinker=gcc", "-", "-o", folder / "layout", input=source)
    return run(folder / "layout")


def in_julia(folder):
    body = statements(
        'println(sizeof(Raw.STRUCT), " ", Base.datatype_alignment(Raw.STRUCT))',
        "place(Raw.STRUCT(), :FIELD)",
        "println(Raw.CONSTANT)",
    )
    source = f"""include("{LAYERS}/julia/package/src/Raw.jl")
    place(value::T, name) where {{T}} =
        println(fieldoffset(T, Base.fieldindex(T, name)), " ", sizeof(getfield(value, name)))
    """
    return run(toolchain("julia") / "bin/julia", "--compile=min", "-O0", "-e", source + body)


def in_mojo(folder):
    body = statements(
        "print(size_of[raw.STRUCT](), align_of[raw.STRUCT]()); var a_STRUCT = raw.STRUCT()",
        "place(Pointer(to=a_STRUCT), Pointer(to=a_STRUCT.FIELD))",
        "print(raw.CONSTANT)",
    )
    (folder / "sizes.mojo").write_text(f"""import raw
from std.sys import align_of, size_of
def place[S: AnyType, F: AnyType](whole: Pointer[mut=False, S, _], field: Pointer[mut=False, F, _]):
    print(Int(field) - Int(whole), size_of[F]())
def main():
{body}""")
    mojo = toolchain("mojo") / "bin/mojo"
    return run(mojo, "run", "-O0", "-I", LAYERS / "mojo/package/tenon", folder / "sizes.mojo")


def in_zig(folder):
    header = SOURCE / "bindings/zig/package/src/host.h"
    (folder / "c.zig").write_text(run(zig(), "translate-c", "-lc", f"-I{INCLUDE}", header))
    body = statements(
        r'_ = printf("%zu %zu\n", z(@sizeOf(c.STRUCT)), z(@alignOf(c.STRUCT)));',
        r'_ = printf("%zu %zu\n", z(@offsetOf(c.STRUCT, "FIELD")), '
        'z(@sizeOf(@FieldType(c.STRUCT, "FIELD"))));',
        r'_ = printf("%lld\n", @as(i64, c.CONSTANT));',
    )
    (folder / "layout.zig").write_text(f"""const c = @import("c.zig");
extern fn printf([*:0]const u8, ...) c_int;
fn z(number: usize) usize {{ return number; }}
pub fn main() void {{
{body}}}""")
    return run(zig(), "run", "-lc", "layout.zig", cwd=folder)


@pytest.mark.parametrize("printed", [in_julia, in_mojo, in_rust, in_zig])
def test_the_layout_is_the_c_compilers(printed, tmp_path):
    assert layout(printed(tmp_path)) == c_layout(tmp_path)
