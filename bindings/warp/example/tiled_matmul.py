"""Warp's tiled matmul, with the next pair of tiles loading while the last is multiplied."""

import numpy as np
import tenon
import tenon.warp as tn
import warp as wp

TILE, DEPTH, THREADS = 32, 16, 128
wp.set_module_options({"enable_mathdx_gemm": False})  # which takes a minute to compile


@wp.kernel(enable_backward=False)
def matmul(a: wp.array2d[float], b: wp.array2d[float], c: wp.array2d[float]):
    i, j = wp.tid()
    even_a = wp.tile_empty((TILE, DEPTH), float, storage="shared")
    even_b = wp.tile_empty((DEPTH, TILE), float, storage="shared")
    odd_a = wp.tile_empty((TILE, DEPTH), float, storage="shared")
    odd_b = wp.tile_empty((DEPTH, TILE), float, storage="shared")
    sums = wp.tile_zeros((TILE, TILE), float)

    # What lies outside an array arrives as zeros, so no size needs a case of its own.
    tn.tile_load_async(even_a, a, (i * TILE, 0))
    tn.tile_load_async(even_b, b, (0, j * TILE))
    for k in range(0, a.shape[1], 2 * DEPTH):
        tn.tile_load_async(odd_a, a, (i * TILE, k + DEPTH))
        tn.tile_load_async(odd_b, b, (k + DEPTH, j * TILE))
        tn.tile_load_wait(pending=2)
        wp.tile_matmul(even_a, even_b, sums)
        tn.tile_load_async(even_a, a, (i * TILE, k + 2 * DEPTH))
        tn.tile_load_async(even_b, b, (k + 2 * DEPTH, j * TILE))
        tn.tile_load_wait(pending=2)
        wp.tile_matmul(odd_a, odd_b, sums)
    tn.tile_load_wait()
    wp.tile_store(c, sums, (i * TILE, j * TILE))


if __name__ == "__main__":
    a, b = (np.random.randint(-2, 3, shape).astype(np.float32) for shape in [(70, 99), (99, 50)])
    arrays = [wp.array(a), wp.array(b), wp.zeros((70, 50), float)]
    tiles = (-(-70 // TILE), -(-50 // TILE))
    if wp.is_cuda_available():
        wp.launch_tiled(matmul, dim=tiles, inputs=arrays, block_dim=THREADS)
    else:
        tn.launch(tenon.Simulator(), matmul, (*tiles, THREADS), arrays, block_dim=THREADS)
    assert np.array_equal(arrays[2].numpy(), a @ b)
    print("Multiplied 70 x 50 x 99")
