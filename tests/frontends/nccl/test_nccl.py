"""NCCL's device bitcode, which a newer LLVM wrote, as a second input of `tenon link`."""

from built import TENON, run
from frontend import assemble, toolchain

(BITCODE,) = toolchain("nccl").glob("lib/python3*/site-packages/nvidia/nccl/lib/libnccl_device.bc")
KERNEL = """
declare ptr @ncclIrGetLsaPointer(ptr, i64, i32)
declare i32 @tenon_block_rank_in_cluster()
define ptx_kernel void @k(ptr %window) {
  %rank = call i32 @tenon_block_rank_in_cluster()
  %peer = call ptr @ncclIrGetLsaPointer(ptr %window, i64 0, i32 %rank)
  store i32 %rank, ptr %peer
  ret void
}
"""


def test_a_kernel_calls_both_libraries():
    ptx = run(TENON, "link", "-", BITCODE, "--arch=sm_90a", "-o", "-", input=KERNEL)
    assert "%cluster_ctarank" in ptx and "ld.global" in ptx
    assemble(ptx, "sm_90a", "nccl")
