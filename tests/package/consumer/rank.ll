target triple = "nvptx64-nvidia-cuda"

declare i32 @tenon_block_rank_in_cluster()

define ptx_kernel void @rank(ptr %out) {
  %rank = call i32 @tenon_block_rank_in_cluster()
  store i32 %rank, ptr %out
  ret void
}
