fn main() -> std::io::Result<()> {
    let cubin = tenon_build::Kernels::in_build_script("kernels")?.link([
        "--arch=sm_90a",
        "--format=cubin",
        "-o=-",
    ])?;
    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/kernels.cubin", cubin)
}
