"""CUTLASS's GEMMs. Compiled files are kept by their content, beside CUTLASS itself."""

import dataclasses
import hashlib
import tempfile
from pathlib import Path

from built import CUDA, SOURCE, run
from frontend import toolchain

TOOLS = toolchain("cutlass")
CUTLASS = next(TOOLS.glob("lib/python3*/site-packages/cutlass_library/source"))
HERE = Path(__file__).parent
HOST_API = SOURCE / "abi" / "include" / "tenon" / "host.h"
NVCC = CUDA / "bin" / "nvcc"
TYPES = {
    "f32": "float",
    "f16": "half_t",
    "bf16": "bfloat16_t",
    **{name: f"float_{name}_t" for name in ("e4m3", "e5m2", "e3m2", "e2m1")},
}
SCALED = {"none": "{}", "ue4m3": "nv_float4_t<{}>", "ue8m0": "mx_float{bits}_t<{}>"}


@dataclasses.dataclass(frozen=True)
class Gemm:
    target: str
    mainloop: str
    epilogue: str
    tile: tuple
    cluster: tuple
    shape: tuple  # m, n, k: several tiles for each block, more of k than stages, and ragged edges
    uses: tuple  # what its PTX must contain
    a: str = "f16"
    b: str = "f16"
    output: str = "f16"
    a_layout: str = "RowMajor"
    b_layout: str = "ColumnMajor"
    scales: str = "none"
    alignment: int = 8
    scheduler: str = "void"

    def operand(self, name):
        bits = 1 + int(name[1]) + int(name[3]) if self.scales != "none" else 0
        return SCALED[self.scales].format(TYPES[name], bits=bits)

    def macros(self):
        values = {
            "ARCH": f"Sm{self.target[3:-1]}",
            "OPERATION": f"OpClass{'' if self.scales == 'none' else 'BlockScaled'}TensorOp",
            "MAINLOOP": self.mainloop,
            "EPILOGUE": self.epilogue,
            "SCHEDULER": self.scheduler,
            "A_TYPE": self.operand(self.a),
            "B_TYPE": self.operand(self.b),
            "OUTPUT_TYPE": TYPES[self.output],
            "A_LAYOUT": self.a_layout,
            "B_LAYOUT": self.b_layout,
            "ALIGNMENT": self.alignment,
            **dict(zip(("TILE_M", "TILE_N", "TILE_K"), self.tile, strict=True)),
            **dict(zip(("CLUSTER_M", "CLUSTER_N"), self.cluster, strict=True)),
        }
        return [f"-D{name}={value}" for name, value in values.items()]


GEMMS = {
    "hopper_cooperative": Gemm(
        "sm_90a",
        "KernelTmaWarpSpecializedCooperative",
        "TmaWarpSpecializedCooperative",
        tile=(128, 128, 64),
        cluster=(2, 2),
        shape=(392, 328, 520),
        uses=("wgmma.mma_async", "multicast::cluster", "setmaxnreg"),
    ),
    "hopper_pingpong": Gemm(
        "sm_90a",
        "KernelTmaWarpSpecializedPingpong",
        "TmaWarpSpecialized",
        tile=(64, 128, 64),
        cluster=(2, 1),
        shape=(392, 328, 520),
        uses=("wgmma.mma_async", "multicast::cluster"),
        a="bf16",
        b="bf16",
        a_layout="ColumnMajor",
        b_layout="RowMajor",
    ),
    "hopper_stream_k": Gemm(
        "sm_90a",
        "KernelTmaWarpSpecializedCooperative",
        "TmaWarpSpecializedCooperative",
        tile=(128, 128, 32),
        cluster=(1, 1),
        shape=(300, 328, 1028),
        uses=("tf32.tf32", "ld.global.acquire.gpu"),
        a="f32",
        b="f32",
        output="f32",
        alignment=4,
        scheduler="StreamKScheduler",
    ),
    "blackwell_one_block": Gemm(
        "sm_100a",
        "KernelTmaWarpSpecialized1SmSm100",
        "TmaWarpSpecialized1Sm",
        tile=(128, 128, 32),
        cluster=(1, 1),
        shape=(392, 328, 260),
        uses=("tcgen05.mma.cta_group::1.kind::tf32",),
        a="f32",
        b="f32",
        output="f32",
        a_layout="ColumnMajor",  # which takes the swizzle with 32-byte atoms
        alignment=4,
    ),
    "blackwell_two_blocks": Gemm(
        "sm_100a",
        "KernelTmaWarpSpecialized2SmSm100",
        "TmaWarpSpecialized2Sm",
        tile=(256, 128, 64),
        cluster=(2, 2),
        shape=(648, 328, 648),
        uses=("tcgen05.mma.cta_group::2.kind::f16", "clusterlaunchcontrol.try_cancel"),
        a="bf16",
        b="bf16",
        b_layout="RowMajor",
    ),
    "blackwell_fp8": Gemm(
        "sm_100a",
        "KernelTmaWarpSpecialized2SmSm100",
        "TmaWarpSpecialized2Sm",
        tile=(128, 128, 128),
        cluster=(2, 1),
        shape=(392, 336, 1040),
        uses=("tcgen05.mma.cta_group::2.kind::f8f6f4",),
        a="e4m3",
        b="e5m2",
        alignment=16,
    ),
    "blackwell_nvfp4": Gemm(
        "sm_100a",
        "KernelTmaWarpSpecialized2SmNvf4Sm100",
        "TmaWarpSpecialized2Sm",
        tile=(256, 128, 256),
        cluster=(2, 1),
        shape=(392, 328, 1600),
        uses=("kind::mxf4nvf4.block_scale", "tcgen05.cp"),
        a="e2m1",
        b="e2m1",
        output="f32",
        scales="ue4m3",
        alignment=32,
    ),
    "blackwell_mxfp6_by_mxfp4": Gemm(
        "sm_100a",
        "KernelTmaWarpSpecialized1SmMxf8f6f4Sm100",
        "TmaWarpSpecialized1Sm",
        tile=(128, 128, 128),
        cluster=(1, 2),
        shape=(264, 328, 896),
        uses=("kind::mxf8f6f4.block_scale", "tcgen05.cp"),
        a="e3m2",  # TMA pads both operands
        b="e2m1",
        output="f32",
        scales="ue8m0",
        alignment=128,
    ),
}


def compile_once(compiler, options, source, *headers):
    """The compiler's output, which is kept for as long as all of its inputs stay the same."""
    inputs = [HERE / name for name in ("requirements.txt", source, *headers)]
    content = [run(compiler, "--version"), *options, *(path.read_text() for path in inputs)]
    output = TOOLS / "compiled" / hashlib.sha256("\0".join(content).encode()).hexdigest()[:32]
    if not output.exists():
        folders = [SOURCE, HOST_API.parents[1], CUTLASS / "include", CUTLASS / "tools/util/include"]
        includes = [f"-I{path}" for path in (*folders, CUDA / "include", CUDA / "include" / "cccl")]
        output.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=output.parent) as folder:
            run(compiler, *options, *includes, HERE / source, "-o", Path(folder) / "output")
            (Path(folder) / "output").replace(output)
    return output


def compile_ptx(gemm):
    options = ["-ptx", f"-arch={gemm.target}", "-std=c++17", "--expt-relaxed-constexpr"]
    options += ["-DNDEBUG", "-lineinfo", *gemm.macros()]
    return compile_once(NVCC, options, "kernel.cu", "kernel.h")


def compile_plan(gemm):
    # Unlike nvcc, Clang can compile the host's side alone.
    options = ["-x", "cuda", "--cuda-host-only", f"--cuda-path={CUDA}", "-std=c++20", "-c", "-w"]
    options += gemm.macros()
    return compile_once("clang++-22", options, "plan.cc", "plan.h", "kernel.h", HOST_API)
