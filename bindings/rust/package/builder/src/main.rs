//! The build route as a command, for kernels that a program in another language launches.

use std::io::{Result, Write, stdout};
use std::path::{Path, PathBuf};
use std::{env, process::ExitCode};

fn build(package: &Path, options: env::ArgsOs) -> Result<()> {
    let target = env::var_os("CARGO_TARGET_DIR").map_or(package.join("target"), PathBuf::from);
    let kernels = tenon_build::Kernels::compile(package, target.join("tenon"))?;
    stdout().write_all(&kernels.link(options)?)
}

fn main() -> ExitCode {
    let mut arguments = env::args_os();
    let package = arguments.nth(1).filter(|word| !word.as_encoded_bytes().starts_with(b"-"));
    let Some(package) = package else {
        eprintln!("Usage: tenon-build PACKAGE --arch TARGET -o FILE [other options of tenon link]");
        return ExitCode::from(2);
    };
    if let Err(error) = build(package.as_ref(), arguments) {
        eprintln!("tenon-build: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
