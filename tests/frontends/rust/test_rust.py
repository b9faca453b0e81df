"""Kernels built by the real rustc, through the crate's own build route."""

import os
import shutil
from pathlib import Path

import pytest
from built import BUILD, SOURCE, TENON, attempt, run
from frontend import toolchain
from linked import BuildScriptFrontend, example, stem, succeeded, uncounted

os.environ["PATH"] = f"{toolchain('rust') / 'bin'}:{os.environ['PATH']}"
os.environ |= {"TENON": str(TENON), "CARGO_NET_OFFLINE": "true"}
os.environ |= {"LIBRARY_PATH": str(BUILD / "lib"), "LD_LIBRARY_PATH": str(BUILD / "lib")}
HERE = Path(__file__).parent
PRELUDE = "#![no_std]\n"
MANIFEST = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2024"\n[dependencies]\n{}\n'


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The example, with `tenon-build` and a package `scratch` for the tests' kernels."""
    folder = example("rust", tmp_path_factory.mktemp("rust with spaces"), "tenon")
    shutil.copytree(folder / "kernels", folder / "scratch")
    os.environ["CARGO_TARGET_DIR"] = str(folder / "target")
    run("cargo", "build", cwd=folder / "tenon/builder")
    return folder


def tenon_build(project, package, target, *options):
    command = [project / "target/debug/tenon-build", package, f"--arch={target}", "-o", "-"]
    return attempt(*command, *options, cwd=project)


def call(function):
    """A call whose arguments are read from `memory`, and whose result is written there."""
    immediates, arguments = [], []
    for param in uncounted(function):
        if "immediates" in param:
            immediates.append(str(param["immediates"][0]))
        elif "length_param" in param:
            arguments.append("core::slice::from_raw_parts_mut(memory.cast(), 4)")
        elif param["llvm"] == "ptr" and param["passing"] == "value" and "map" not in param["type"]:
            arguments.append("memory")
        else:
            arguments.append("read(memory)")
    callee = f"tenon::{stem(function)}::<{', '.join(immediates)}>"
    return f"write(memory, {callee}({', '.join(arguments)}));\n"


class TestRust(BuildScriptFrontend):
    name = "rust"
    prelude = (
        PRELUDE
        + """#![allow(dead_code)]
unsafe fn read<T>(memory: *mut u8) -> T { unsafe { memory.cast::<T>().read() } }
unsafe fn write<T>(memory: *mut u8, value: T) { unsafe { memory.cast::<T>().write(value) } }
"""
    )
    cases = (HERE / "cases.rs").read_text()
    hopper_cases = {"frontend_gemm": ((HERE / "gemm.rs").read_text(), "--launch-bounds=384,1")}
    locked = """
use core::sync::atomic::{AtomicU32, Ordering};
#[tenon::kernel]
unsafe fn locked(lock: &AtomicU32, total: *mut i32, rounds: i32) {
    for _ in 0..rounds {
        while lock.swap(1, Ordering::Acquire) != 0 {}
        unsafe { *total += 1 };
        lock.store(0, Ordering::Release);
    }
}
"""
    barrier = """
fn wrapper() { unsafe { tenon::cluster_sync() } }
#[tenon::kernel]
unsafe fn kernel(memory: *mut u32) {
    let first = if tenon::tid_x() == 0 { unsafe { *memory = 1 }; Some(2) } else { None };
    wrapper();
    if let Some(value) = first { unsafe { *memory.add(1) = value } }
}
"""
    illegal = "#[tenon::kernel]\nunsafe fn k() { unsafe { tenon::setmaxnreg_inc::<233>() } }"
    bitcode = "target/tenon/*/nvptx64*/release/deps/kernels-*.bc"

    def build(self, project, source, target, *options):
        (project / "scratch/src/lib.rs").write_text(source)
        return tenon_build(project, "scratch", target, *options)

    def calls(self, kernel, functions):
        body = "".join(map(call, functions))
        return f"#[tenon::kernel]\nunsafe fn {kernel}(memory: *mut u8) {{ unsafe {{\n{body}}} }}\n"

    def test_packages_of_one_name_keep_their_own_kernels_in_one_target_folder(self, project):
        assert ".entry locked" in self.ptx(project, self.prelude + self.locked, "sm_90a")
        assert ".entry scatter_rows" in succeeded(tenon_build(project, "kernels", "sm_90a"))

    def build_example(self, project, backend):
        run("cargo", "build", *["--features=simulator"] * (backend == "sim"), cwd=project)
        return project / "target/debug/scatter-rows"

    def build_by_another_route(self, project):
        succeeded(tenon_build(project, "kernels", "sm_90a"))
        (sysroot,) = project.glob("target/tenon/rustc-*")
        flags = {"CARGO_ENCODED_RUSTFLAGS": f"--sysroot={sysroot}"}
        command = ["cargo", "check", "--target=nvptx64-nvidia-cuda"]
        return attempt(*command, cwd=project / "tenon", env=os.environ | flags)


def test_a_kernel_may_use_other_crates_core_and_panics(project):
    packages = {
        "helper": ("", "#[inline(never)] pub fn twice(x: u32) -> u32 { 2 * x }"),
        "user": (
            'tenon = { path = "../tenon" }\nhelper = { path = "../helper" }',
            """#[tenon::kernel]
            unsafe fn k(out: *mut u32, text: *const u8, length: usize) { unsafe {
                let text = core::slice::from_raw_parts(text, length);
                let text = core::str::from_utf8(&text[1..]).expect("it is UTF-8");
                *out = helper::twice(text.parse().unwrap());
            } }""",
        ),
    }
    for name, (dependencies, source) in packages.items():
        (project / name / "src").mkdir(parents=True)
        (project / name / "Cargo.toml").write_text(MANIFEST.format(name, dependencies))
        (project / name / "src/lib.rs").write_text(PRELUDE + source)
    ptx = succeeded(tenon_build(project, "user", "sm_90a"))
    assert "twice" in ptx and "trap;" in ptx


def test_example_follows_its_kernels_source(project):
    run("cargo", "build", cwd=project)
    source = project / "kernels/src/lib.rs"
    text = source.read_text()
    source.write_text(text + 'compile_error!("it was rebuilt");')
    assert "it was rebuilt" in attempt("cargo", "build", cwd=project).stderr
    source.write_text(text)


def test_hand_written_code_passes_rustfmt_and_clippy(project):
    config = project / "tenon/rustfmt.toml"
    files = [*project.glob("tenon/**/src/*.rs"), *HERE.glob("*.rs")]
    files.remove(project / "tenon/src/raw.rs")
    files += (SOURCE / "bindings/rust/example").rglob("*.rs")
    run("rustfmt", "--check", "--edition=2024", "--config-path", config, *files)
    for package in [".", "tenon", "tenon/builder", "tenon/macros"]:
        run("cargo", "clippy", "--all-features", "--", "-Dwarnings", cwd=project / package)
    for source in [*HERE.glob("*.rs"), project / "kernels/src/lib.rs"]:
        shutil.copy(source, project / "scratch/src/lib.rs")
        run("cargo", "clippy", "--", "-Dwarnings", cwd=project / "scratch")
