"""launch.py sim|gpu MODULE KERNEL VALUE OPTION=N...: a process for each launch, since a fault ends
a GPU's context. The kernel takes a pointer and VALUE, or for `words` a pointer to 0, 1, 2 and
so on. It prints the error, if there is one."""

import array
import sys

import tenon

backend, module, name, value, *options = sys.argv[1:]
config = {key: int(number) for key, number in (option.split("=") for option in options)}
device = tenon.Device() if backend == "gpu" else tenon.Simulator()
memory = device.upload(bytes(1 << 16))
if name == "box_start":
    memory = device.upload(device.tensor_map(memory, (8, 16), element="bf16", shape=(64, 64)))
argument = device.upload(array.array("I", range(1024))) if value == "words" else int(value)
try:
    kernel = device.load(module).kernel(name, "ptr, ptr" if value == "words" else "ptr, u32")
    kernel(memory, argument, **config)
    device.synchronize()
except tenon.Error as error:
    print(error)
