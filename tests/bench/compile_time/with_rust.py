"""What Tenon adds to a small kernel's compile in Rust, from source to PTX."""

import os
from pathlib import Path

from harness import CLUSTER_BARRIER, changing, compare, run, use_tools

RUST_MANIFEST = '[package]\nname = "k"\nedition = "2024"\n[lib]\npath = "k.rs"\n[dependencies]\n'
RUST_OWN = f"""#![no_std]
#![feature(abi_ptx, asm_experimental_arch)]
#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn k(out: *mut u32) {{
    unsafe {{ core::arch::asm!("{CLUSTER_BARRIER}"); *out = 7 }}
}}"""
RUST_TENON = """#![no_std]
#[tenon::kernel]
unsafe fn k(out: *mut u32) { unsafe { tenon::cluster_sync(); *out = 7 } }"""

use_tools("rust")
os.environ["CARGO_TERM_QUIET"] = "true"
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
compare("Rust", {"Cargo and inline PTX": own, "tenon-build": tenon})
