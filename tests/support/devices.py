"""The device that runs PTX for the Python tests."""

import functools
import sys

from built import BUILD

sys.path.append(str(BUILD / "lib" / "python"))


@functools.cache
def open_device(target):
    """The GPU if it is of this target, and otherwise the simulator."""
    import tenon

    if tenon.device_count() != 0 and tenon.Device().target == target:
        return tenon.Device()
    return tenon.Simulator(target)
