"""What Tenon adds to a small kernel's compile in C++."""

from pathlib import Path

from harness import BUILD, CLUSTER_BARRIER, Command, compare, use_tools

KERNEL = 'extern "C" __attribute__((global)) void k() { BODY; }'


def clang(name: str, source: str, *options: str) -> list[Command]:
    Path(f"{name}.cu").write_text(source)
    flags = "--cuda-device-only --cuda-gpu-arch=sm_90a -nocudainc -nocudalib -O2 -S"
    flags += f" -Wno-unknown-cuda-version {name}.cu -o out.ptx"
    return [["clang-22", f"-I{BUILD}/include", *flags.split(), *options]]


use_tools()
call = "#include <tenon/tenon.h>\n" + KERNEL.replace("BODY", "tenon_cluster_sync()")
core = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", f"{BUILD}/share/tenon/sm_90a/tenon-core.bc"]
compare(
    "Clang, to PTX",
    {
        "inline PTX": clang("own", KERNEL.replace("BODY", f'asm volatile("{CLUSTER_BARRIER}")')),
        "Tenon": clang("call", call, *core),
    },
)

Path("empty.cu").write_text("__global__ void k() {}")
nvcc = ["nvcc", "-arch=sm_90a", "-cubin", "empty.cu", f"-I{BUILD}/include"]
compare(
    "An empty kernel under nvcc",
    {"alone": [nvcc], "with tenon.cuh": [[*nvcc, "-include", "tenon/tenon.cuh"]]},
)
