"""A kernel written for Blackwell's `T.clc_try_cancel`. Two added lines make it run on Hopper."""

import numpy as np
import tenon
import tenon.tilelang as tn
import tilelang.language as T

ROWS = T.dynamic("ROWS")


@T.prim_func
def double_rows(
    rows: T.Tensor((ROWS, 128), "float32"),
    state: T.int64,  # added
):
    with T.Kernel(ROWS, threads=128) as first_row:
        tn.launch_control(state)  # added
        response = T.alloc_shared((4,), "uint32")
        answered = T.alloc_barrier(1)
        row = T.alloc_var("int32", first_row)
        has_work = T.alloc_var("int32", 1)
        parity = T.alloc_var("int32", 0)
        while has_work != 0:
            if T.get_thread_binding() == 0:
                T.mbarrier_arrive_expect_tx(answered, 16)
                T.clc_try_cancel(response, answered)
            for column in T.Parallel(128):
                rows[row, column] *= 2
            T.mbarrier_wait_parity(answered, parity)
            parity ^= 1
            has_work = T.clc_is_canceled(response)
            row = T.clc_get_first_ctaid_x(response)
            T.sync_threads()


if __name__ == "__main__":
    device = tenon.Simulator()
    rows = np.ones((1000, 128), np.float32)
    tn.load(device, double_rows)(rows, device.clc_state())
    assert np.all(rows == 2)
    print(f"Doubled 1000 rows on {device.name}")
