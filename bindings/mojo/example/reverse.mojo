"""The threads of a block reverse an array through shared memory."""

import tenon


def reverse(values: Pointer[Int32, MutAnyOrigin]):
    var shared = tenon.shared_as[Int32](tenon.dynamic_shared(16))
    var i = tenon.tid_x()
    shared[unsafe_offset=i] = values[unsafe_offset=i]
    tenon.sync_threads()
    values[unsafe_offset=i] = shared[unsafe_offset=63 - i]


def main() raises:
    var device = tenon.Device()
    var values = device.upload([Int32(i) for i in range(64)])
    device.launch[reverse](values, grid_dim=1, block_dim=64, shared_mem_bytes=256)
    print(values.read()[:4], "on", device.name())
