"""Each cluster of four blocks sums rows of 512 numbers, and takes its rows from the work loop."""

import cutlass
import numpy as np
import tenon
import tenon.cute as tn
from cutlass import cute
from cutlass.cute.runtime import make_ptr


@cute.kernel
def sum_rows(rows: cute.Pointer, sums: cute.Pointer, state: cutlass.Int64, count: cutlass.Int32):
    allocator = cutlass.memory.SmemAllocator()
    loop = allocator.allocate(tn.WORK_BYTES, 16)
    total = allocator.allocate_tensor(cutlass.Int32, cute.make_layout(1))
    matrix = cute.make_tensor(rows, cute.make_layout((count, 512), stride=(512, 1)))
    column = 128 * cutlass.Int32(tn.block_rank_in_cluster()) + cute.arch.thread_idx()[0]

    row = tn.work_first(loop, state, count)
    while row >= 0:
        if column == 0:
            total[0] = 0
        tn.cluster_sync()
        tn.red_peer_add_u32(tn.map_shared_rank(total, 0), matrix[row, column])
        tn.cluster_sync()
        if column == 0:
            cute.make_tensor(sums, cute.make_layout(count))[row] = total[0]
        row = tn.work_next(loop)


if __name__ == "__main__":
    device = tenon.Device() if tenon.device_count() else tenon.Simulator()
    pointer = make_ptr(cutlass.Int32, 0, cutlass.AddressSpace.gmem)
    parameters = [pointer, pointer, "state", cutlass.Int32]
    kernel = tn.load(device, sum_rows, parameters, block=128, cluster=4)
    rows = np.arange(100 * 512, dtype=np.int32).reshape(100, 512)
    sums = device.allocate(400)
    kernel(device.upload(rows), sums, 100, grid=32, shared_bytes=1024)
    assert np.array_equal(np.frombuffer(sums.read(), np.int32), rows.sum(axis=1))
    print(f"Summed 100 rows on {device.name}")
