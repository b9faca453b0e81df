fn main() -> std::io::Result<()> {
    let ptx = tenon_build::Kernels::in_build_script("kernels")?.link(["--arch=sm_90a", "-o=-"])?;
    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/kernels.ptx", ptx)
}
