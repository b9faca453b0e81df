"""Each cluster of four blocks sums a row of 512 numbers, in the first block's shared memory."""

import numpy as np
import tenon
import tenon.numba as tn

try:
    from numba_cuda_mlir import cuda
    from numba_cuda_mlir.types import CPointer, uint32
except ImportError:
    from numba import cuda
    from numba.cuda.types import CPointer, uint32

PARAMETERS = [CPointer(uint32), CPointer(uint32)]


def row_sums(rows, sums):
    total = cuda.shared.array(1, uint32)
    thread = cuda.threadIdx.x
    if thread == 0:
        total[0] = 0
    tn.cluster_sync()
    first_total = tn.map_shared_rank(tn.shared_address(total), 0)
    tn.red_peer_add_u32(first_total, rows[128 * cuda.blockIdx.x + thread])
    tn.cluster_sync()
    if thread == 0 and tn.block_rank_in_cluster() == 0:
        sums[tn.clusterid_x()] = total[0]


if __name__ == "__main__":
    device = tenon.Device() if tenon.device_count() else tenon.Simulator()
    kernel = tn.load(device, row_sums, PARAMETERS)
    rows = np.arange(100 * 512, dtype=np.uint32).reshape(100, 512)
    sums = device.allocate(400)
    kernel(device.upload(rows), sums, grid=400, block=128, cluster=4)
    assert np.array_equal(np.frombuffer(sums.read(), np.uint32), rows.sum(axis=1))
    print(f"Summed 100 rows on {device.name}")
