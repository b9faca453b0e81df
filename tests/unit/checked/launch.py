"""launch.py sim|gpu MODULE KERNEL VALUE CLUSTER: a process for each launch, since a fault ends a
GPU's context. It prints the error, if there is one."""

import sys

import tenon

backend, module, name, value, cluster = sys.argv[1:]
device = tenon.Device() if backend == "gpu" else tenon.Simulator()
memory = device.upload(bytes(1 << 16))
if name == "box_start":
    memory = device.upload(device.tensor_map(memory, (8, 16), element="bf16", shape=(64, 64)))
try:
    kernel = device.load(module).kernel(name, "ptr, u32")
    kernel(memory, int(value), grid=2, block=128, cluster=int(cluster), shared_bytes=2048)
    device.synchronize()
except tenon.Error as error:
    print(error)
