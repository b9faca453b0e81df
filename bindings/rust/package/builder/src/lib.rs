//! Compiles a `no_std` crate of kernels, with the flags that keep each barrier one barrier.
//!
//! It needs the toolchain's `rust-src`, and the `tenon` program on the path or in `$TENON`.

use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Error, Result};
use std::path::{Path, PathBuf, absolute};
use std::process::{Command, Stdio};
use std::{env, fs};

const TARGET: &str = "nvptx64-nvidia-cuda";

/// rustc's jump threading would copy a barrier into both arms of a branch. LLVM's passes run in
/// `tenon link`, once it has marked what is convergent.
const FLAGS: [&str; 8] = [
    "-Copt-level=3",
    "-Cno-prepopulate-passes",
    "-Zmir-enable-passes=-JumpThreading",
    "-Ccodegen-units=1",
    "-Cpanic=abort",
    "-Cdebuginfo=line-tables-only",
    "-Ctarget-cpu=sm_80",
    "--cfg=tenon_keeps_barriers",
];

/// A crate that has been compiled for the GPU, and can be linked for any target.
pub struct Kernels {
    bitcode: Vec<PathBuf>,
    sources: Vec<PathBuf>,
}

impl Kernels {
    /// For a build script, which Cargo will rerun when the kernels' sources change. It works in
    /// an absolute `$CARGO_TARGET_DIR`, which all profiles share, or else in `$OUT_DIR`.
    pub fn in_build_script(package: impl AsRef<Path>) -> Result<Self> {
        let out = env::var_os("CARGO_TARGET_DIR").filter(|folder| Path::new(folder).is_absolute());
        let out = out.or(env::var_os("OUT_DIR")).ok_or(Error::other("OUT_DIR is not set"))?;
        let kernels = Self::compile(package, Path::new(&out).join("tenon"))?;
        println!("cargo::rerun-if-env-changed=TENON");
        for source in &kernels.sources {
            println!("cargo::rerun-if-changed={}", source.display());
        }
        Ok(kernels)
    }

    /// Compiles the package in a folder, and its dependencies. `work` keeps what can be reused.
    pub fn compile(package: impl AsRef<Path>, work: impl AsRef<Path>) -> Result<Self> {
        let manifest = absolute(package)?.join("Cargo.toml");
        let work = absolute(work)?;
        let sysroot = format!("--sysroot={}", build_core(&work)?.display());
        // In one folder, Cargo would take a package for any other of the same name and version.
        let mut hasher = DefaultHasher::new();
        manifest.hash(&mut hasher);
        let work = work.join(format!("{:016x}", hasher.finish()));
        let own_flags = [&sysroot, "--emit=llvm-bc", "-Zcrate-attr=feature(abi_ptx)"];
        let flags = [&FLAGS[..], &own_flags, &["-Aunused-features"]].concat();
        let messages = run(tool("CARGO", "cargo")
            .args(["rustc", "--lib", "--crate-type=rlib", "--release"])
            .args(["--message-format=json-render-diagnostics", "--target", TARGET])
            .args([OsStr::new("--manifest-path"), manifest.as_os_str()])
            .args([OsStr::new("--target-dir"), work.as_os_str()])
            .env("CARGO_BUILD_BUILD_DIR", &work)
            .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
            .env("CARGO_INCREMENTAL", "0")
            .env_remove("RUSTC_WORKSPACE_WRAPPER"))?;

        // The folder also has the files of earlier builds. Cargo's messages name this one's.
        let release = work.join(TARGET).join("release");
        let prefix = format!("/{TARGET}/release/");
        let mut kernels = Self { bitcode: vec![], sources: vec![manifest] };
        for (_, file) in messages.split('"').filter_map(|text| text.rsplit_once(&prefix)) {
            if let Some(name) = between(file, "deps/lib", ".rmeta") {
                kernels.bitcode.push(release.join(format!("deps/{name}.bc")));
            } else if let Some(name) = between(file, "lib", ".rlib") {
                let rule = fs::read_to_string(release.join(format!("lib{name}.d")))?;
                kernels.sources.extend(prerequisites(&rule));
            }
        }
        Ok(kernels)
    }

    /// Runs `tenon link` with these options, such as `["--arch=sm_90a", "-o", "kernels.cubin"]`.
    pub fn link(&self, options: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
        output(tool("TENON", "tenon").arg("link").args(&self.bitcode).args(options))
    }
}

/// The sysroot's own `core`, if it has one, was compiled without `FLAGS`, and its generic code
/// calls the kernels' closures. As metadata alone, its functions are compiled where they are used.
fn build_core(work: &Path) -> Result<PathBuf> {
    let rustc = || tool("RUSTC", "rustc");
    let version = run(rustc().arg("--version"))?;
    let sysroot = work.join(version.trim().replace(|c: char| !c.is_alphanumeric(), "-"));
    let libraries = sysroot.join("lib/rustlib").join(TARGET).join("lib");
    if libraries.join("libcompiler_builtins.rmeta").exists() {
        return Ok(sysroot);
    }
    let toolchain = run(rustc().arg("--print=sysroot"))?;
    let core = Path::new(toolchain.trim()).join("lib/rustlib/src/rust/library/core/src/lib.rs");
    if !core.exists() {
        let problem = format!("{} is missing: install the toolchain's rust-src", core.display());
        return Err(Error::other(problem));
    }
    fs::create_dir_all(&libraries)?;
    let builtins = sysroot.join("compiler_builtins.rs");
    fs::write(&builtins, "#![feature(compiler_builtins)] #![compiler_builtins] #![no_std]")?;
    for (name, source) in [("core", core), ("compiler_builtins", builtins)] {
        run(rustc()
            .args(FLAGS)
            .args(["--crate-name", name, "--crate-type=rlib", "--edition=2024"])
            .args(["--target", TARGET, "--cap-lints=allow"])
            .args(["--emit=metadata", "-Zalways-encode-mir"])
            .args([OsStr::new("--sysroot"), sysroot.as_os_str()])
            .args([OsStr::new("--out-dir"), libraries.as_os_str()])
            .arg(source))?;
    }
    Ok(sysroot)
}

fn between<'a>(text: &'a str, prefix: &str, suffix: &str) -> Option<&'a str> {
    text.strip_prefix(prefix)?.strip_suffix(suffix)
}

/// The files on the right of a Makefile rule.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let words = rule.trim_end().replace("\\ ", "\0");
    words.split(' ').skip(1).map(|word| word.replace('\0', " ").into()).collect()
}

fn tool(variable: &str, name: &str) -> Command {
    let mut command = Command::new(env::var_os(variable).unwrap_or(name.into()));
    // The kernel ABI and the -Z flags are unstable.
    command.env("RUSTC_BOOTSTRAP", "1").stderr(Stdio::inherit());
    command
}

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let done = command
        .output()
        .map_err(|error| Error::new(error.kind(), format!("cannot run {program}: {error}")))?;
    if !done.status.success() {
        return Err(Error::other(format!("{program} failed with {}", done.status)));
    }
    Ok(done.stdout)
}

fn run(command: &mut Command) -> Result<String> {
    String::from_utf8(output(command)?).map_err(Error::other)
}
