"""The work loops' code for Blackwell, which is assembled but not run."""

import re

import pytest
from built import SOURCE, blackwell_targets
from sass import by_bitcode, by_nvcc

WORK_LOOPS = SOURCE / "tests" / "conformance" / "kernels" / "work_loop.cc"


@pytest.mark.parametrize("target", blackwell_targets())
@pytest.mark.parametrize("route", [by_bitcode, by_nvcc])
def test_the_work_loop_asks_the_hardware_and_takes_no_ticket(route, target, tmp_path):
    kernels = route(tmp_path, WORK_LOOPS, target)
    assert {"work_simple", "work_requested", "work_scheduled"} <= kernels.keys()
    for name, instructions in kernels.items():
        text = "\n".join(instructions)
        assert "UGETNEXTWORKID" in text, name
        assert not re.search(r"\b(ATOMG|CALL|STL|LDL)\b", text), name
