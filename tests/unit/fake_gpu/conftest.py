"""Puts the built package on the path, over the fake driver. So these tests run by themselves."""

import sys

import pytest
from built import BUILD

sys.path.append(str(BUILD / "lib" / "python"))

import fakes  # noqa: E402
import tenon  # noqa: E402


@pytest.fixture
def gpu():
    fakes.reset()
    return tenon.Device(0)
