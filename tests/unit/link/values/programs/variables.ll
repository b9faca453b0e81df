@odd_numbers = global [3 x i24] [i24 1, i24 2, i24 3]
@odd_vectors = global { <3 x i8>, i8 } { <3 x i8> <i8 4, i8 5, i8 6>, i8 7 }
@bits = global <8 x i1> <i1 1, i1 0, i1 1, i1 0, i1 0, i1 0, i1 0, i1 1>
@one = global half 1.0

define ptx_kernel void @initial_values(ptr %out) {
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr @odd_numbers, i64 12, i1 false)
  %at12 = getelementptr i8, ptr %out, i32 12
  call void @llvm.memcpy.p0.p0.i64(ptr %at12, ptr @odd_vectors, i64 5, i1 false)
  %at17 = getelementptr i8, ptr %out, i32 17
  call void @llvm.memcpy.p0.p0.i64(ptr %at17, ptr @bits, i64 1, i1 false)
  %at18 = getelementptr i8, ptr %out, i32 18
  call void @llvm.memcpy.p0.p0.i64(ptr %at18, ptr @one, i64 2, i1 false)
  ret void
}

@counts = internal addrspace(3) global [101 x i32] zeroinitializer

define ptx_kernel void @count_from_zero(ptr %out) {
  %thread = call i32 @tenon_tid_x()
  %index = urem i32 %thread, 2
  %place = mul i32 %index, 100
  %count = getelementptr i32, ptr addrspace(3) @counts, i32 %place
  atomicrmw add ptr addrspace(3) %count, i32 1 monotonic
  call void @tenon_sync_threads()
  %total = load i32, ptr addrspace(3) %count
  %result = getelementptr i32, ptr %out, i32 %thread
  store i32 %total, ptr %result
  ret void
}

@anon.7f3a.0 = external addrspace(3) global [0 x i32]
@filenames = private constant [2 x i32] [i32 100, i32 200]

define ptx_kernel void @odd_names(ptr %out) {
  %thread = call i32 @tenon_tid_x()
  %entry = getelementptr i32, ptr @filenames, i32 %thread
  %value = load volatile i32, ptr %entry
  %own = getelementptr i32, ptr addrspace(3) @anon.7f3a.0, i32 %thread
  store i32 %value, ptr addrspace(3) %own
  call void @tenon_sync_threads()
  %neighbour = xor i32 %thread, 1
  %other = getelementptr i32, ptr addrspace(3) @anon.7f3a.0, i32 %neighbour
  %swapped = load i32, ptr addrspace(3) %other
  %result = getelementptr i32, ptr %out, i32 %thread
  store i32 %swapped, ptr %result
  ret void
}

declare i32 @tenon_tid_x()
declare void @tenon_sync_threads()
