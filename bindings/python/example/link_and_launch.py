"""Links LLVM IR in this process, and launches it in clusters."""

import struct

import tenon

IR = """
declare i32 @tenon_block_rank_in_cluster()
declare i32 @tenon_ctaid_x()

define ptx_kernel void @ranks(ptr %out, i32 %offset) {
  %rank = call i32 @tenon_block_rank_in_cluster()
  %block = call i32 @tenon_ctaid_x()
  %slot = getelementptr i32, ptr %out, i32 %block
  %value = add i32 %rank, %offset
  store i32 %value, ptr %slot
  ret void
}
"""

if __name__ == "__main__":
    gpu = tenon.Device()
    kernel = gpu.load(tenon.link(IR, arch=gpu.target)).kernel("ranks", "ptr, i32")
    out = gpu.allocate(8 * 4)
    kernel(out, 10, grid=8, block=1, cluster=4)
    print(struct.unpack("8i", out.read()))  # (10, 11, 12, 13, 10, 11, 12, 13)
