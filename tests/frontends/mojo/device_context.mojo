"""What only a GPU can run: the custom op's GPU branch, and a descriptor that Mojo has encoded."""

import tenon
from layout import TileTensor, row_major
from max.gpu.host import DeviceContext
from max.gpu.host.nvidia.tma import TMADescriptor, create_tma_descriptor
from ops.transpose import on_gpu
from std.testing import assert_equal


def test_the_custom_op(context: DeviceContext) raises:
    comptime count = 3 * 70 * 44
    var source = context.enqueue_create_buffer[DType.float32](count)
    var result = context.enqueue_create_buffer[DType.float32](count)
    with source.map_to_host() as values:
        for i in range(count):
            values[i] = Float32(i)
    var turned = result.unsafe_ptr().as_unsafe_any_origin()
    on_gpu(turned, TileTensor(source, row_major[3, 70, 44]()), context)
    with result.map_to_host() as values:
        for i in range(count):
            assert_equal(values[i], Float32((i // 3080 * 70 + i % 70) * 44 + i // 70 % 44))
    _ = source^


@__llvm_arg_metadata(map, `nvvm.grid_constant`)
def load_box(map: TMADescriptor, result: Pointer[UInt32, MutAnyOrigin]):
    var box = tenon.dynamic_shared(128)
    var mbarrier = box + 16
    tenon.mbarrier_init(mbarrier, 1)
    tenon.fence_mbarrier_init()
    tenon.mbarrier_arrive_expect_tx(mbarrier, 16)
    tenon.cp_async_bulk_tensor_2d_load(box, map, 4, 3, mbarrier)
    tenon.mbarrier_wait_parity(mbarrier, 0)
    result[] = tenon.ld_shared_u32(box)


def test_mojos_descriptor(context: DeviceContext) raises:
    var matrix = context.enqueue_create_buffer[DType.uint32](64)
    with matrix.map_to_host() as values:
        for i in range(64):
            values[i] = UInt32(i)
    var map = create_tma_descriptor[DType.uint32, 2](matrix, (8, 8), (8, 1), (1, 4))
    context.enqueue_function[load_box](map, matrix, grid_dim=1, block_dim=1, shared_mem_bytes=256)
    with matrix.map_to_host() as values:
        assert_equal(values[0], 28)


def main() raises:
    var context = DeviceContext()
    test_the_custom_op(context)
    test_mojos_descriptor(context)
    print("passed")
