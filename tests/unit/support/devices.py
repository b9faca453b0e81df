"""The device that runs PTX for the Python tests."""

import functools
import sys

import pytest
from built import BUILD

sys.path.append(str(BUILD / "lib" / "python"))


@functools.cache
def open_device(target):
    """A device of this target. Where there is none, the test is skipped."""
    import tenon

    if tenon.device_count() == 0 or tenon.Device().target != target:
        pytest.skip(f"needs a GPU of {target}")
    return tenon.Device()
