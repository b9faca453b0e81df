#!/usr/bin/env python3
"""What Tenon adds to a small kernel's compile in Rust, Zig and Julia, from source to PTX.

Run `./dev test --frontends` first, which installs them. Each run compiles a new kernel, with
everything else already built.
"""

import os
import shutil
import tempfile
from pathlib import Path

from compile_time import Command, compare, run

SOURCE = Path(__file__).resolve().parents[2]
BUILD = SOURCE / "build"
RUNS = 11
BARRIER = "barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;"

RUST_MANIFEST = '[package]\nname = "k"\nedition = "2024"\n[lib]\npath = "k.rs"\n[dependencies]\n'
RUST_OWN = f"""#![no_std]
#![feature(abi_ptx, asm_experimental_arch)]
#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn k(out: *mut u32) {{
    unsafe {{ core::arch::asm!("{BARRIER}"); *out = 7 }}
}}"""
RUST_TENON = """#![no_std]
#[tenon::kernel]
unsafe fn k(out: *mut u32) { unsafe { tenon::cluster_sync(); *out = 7 } }"""

ZIG_KERNEL = "export fn k(out: *u32) callconv(.nvptx_kernel) void { BODY; out.* = 7; }"
ZIG_OWN = """
pub fn build(b: *@import("std").Build) void {
    const query = @import("std").Target.Query.parse(.{
        .arch_os_abi = "nvptx64-cuda", .cpu_features = "sm_90a" }) catch unreachable;
    const object = b.addObject(.{ .name = "k", .root_module = b.createModule(.{
        .root_source_file = b.path("own.zig"), .target = b.resolveTargetQuery(query),
        .optimize = .fast, .strip = true }) });
    b.getInstallStep().dependOn(&b.addInstallFile(object.getEmittedAsm(), "k.ptx").step);
}"""


def changing(file: str, source: str, command: Command) -> list[Command]:
    """Writes the kernel, and gives commands that change it and then compile it."""
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(source)
    commands = [["sed", "-i", "s/= 7/= 7 + 1/", file], command]
    run(commands)
    return commands


def rust() -> None:
    os.environ |= {"CARGO_TARGET_DIR": os.path.abspath("target"), "RUSTC_BOOTSTRAP": "1"}
    run([["tenon", "bindings", "--lang=rust", "-o", "crate"]])
    run([["cargo", "build", "-q", "--manifest-path=crate/builder/Cargo.toml"]])
    for name, dependencies in {"own": "", "call": 'tenon = { path = "../crate" }'}.items():
        Path(name).mkdir()
        Path(name, "Cargo.toml").write_text(RUST_MANIFEST + dependencies)
    build = ["target/debug/tenon-build", "call", "--arch=sm_90a", "-o", "k.ptx"]
    tenon = changing("call/k.rs", RUST_TENON, build)
    (sysroot,) = Path("target/tenon").resolve().glob("rustc-*")
    cargo = "cargo rustc --release --target=nvptx64-nvidia-cuda --manifest-path=own/Cargo.toml"
    cargo += f" -- --emit=asm -Ctarget-cpu=sm_80 --sysroot={sysroot}"
    own = changing("own/k.rs", RUST_OWN, cargo.split())
    compare("Rust", {"Cargo and inline PTX": own, "tenon-build": tenon}, RUNS)


def zig() -> None:
    (program,) = BUILD.glob("tools/zig/lib/python3*/site-packages/ziglang/zig")
    shutil.copy(SOURCE / "bindings/zig/example/build.zig.zon", ".")
    shutil.copy(SOURCE / "tests/frontends/zig/build.zig", ".")
    run([["tenon", "bindings", "--lang=zig", "-o", "tenon"]])
    Path("own.build.zig").write_text(ZIG_OWN)
    build = [str(program), "build", "--build-file"]
    inline = ZIG_KERNEL.replace("BODY", f'asm volatile ("{BARRIER}")')
    call = ZIG_KERNEL.replace("BODY", '@import("tenon").cluster_sync()')
    options = [f"-Dtenon={BUILD}", "-Darch=sm_90a", "-Dmode=fast"]
    own = changing("own.zig", inline, [*build, "own.build.zig"])
    tenon = changing("scratch.zig", call, [*build, "build.zig", *options])
    compare("Zig", {"zig build and inline PTX": own, "addKernels": tenon}, RUNS)


def julia() -> None:
    os.environ["JULIA_DEPOT_PATH"] = f"{os.path.abspath('depot')}:"
    run([["tenon", "bindings", "--lang=julia", "-o", "Tenon"]])
    run([["julia", "--project=Tenon", str(Path(__file__).with_name("compile_time.jl"))]])


if __name__ == "__main__":
    folders = [BUILD / "bin", BUILD / "tools/rust/bin", BUILD / "tools/julia/bin"]
    os.environ["PATH"] = ":".join([*map(str, folders), os.environ["PATH"]])
    os.environ |= {"CARGO_TERM_QUIET": "true", "ZIG_GLOBAL_CACHE_DIR": str(BUILD / "zig-cache")}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        rust()
        zig()
        julia()
