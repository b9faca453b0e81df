define ptx_kernel void @copy_vector(ptr %words, ptr %out) {
  %all = load <32 x i32>, ptr %words, align 4
  store i32 -1, ptr %words
  store <32 x i32> %all, ptr %out, align 4
  ret void
}

define ptx_kernel void @copy_array(ptr %words, ptr %out) {
  %all = load [2000 x i32], ptr %words
  store i32 -1, ptr %words
  store [2000 x i32] %all, ptr %out
  ret void
}

define ptx_kernel void @float_to_bit(ptr %out, float %x) {
  %bit = fptoui float %x to i1
  %word = zext i1 %bit to i32
  store i32 %word, ptr %out
  ret void
}

define ptx_kernel void @integers_to_bfloat(ptr %out, i32 %narrow, i64 %wide) {
  %first = sitofp i32 %narrow to bfloat
  %second = sitofp i64 %wide to bfloat
  %next = getelementptr bfloat, ptr %out, i32 1
  store bfloat %first, ptr %out
  store bfloat %second, ptr %next
  ret void
}

@staging = internal addrspace(3) global [64 x i8] undef

define ptx_kernel void @move_through_shared(ptr %in, ptr %out, i64 %bytes) {
  %staging = addrspacecast ptr addrspace(3) @staging to ptr
  call void @llvm.memmove.p0.p0.i64(ptr %staging, ptr %in, i64 %bytes, i1 false)
  call void @tenon_sync_threads()
  call void @llvm.memmove.p0.p0.i64(ptr %out, ptr %staging, i64 %bytes, i1 false)
  ret void
}

declare void @tenon_sync_threads()
