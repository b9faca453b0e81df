"""Puts the built package and its examples on Python's path, and builds kernels.cc."""

import sys
from pathlib import Path

import pytest
from built import BUILD, CLANG, SOURCE, TENON, run

sys.path += [str(BUILD / "lib" / "python"), str(SOURCE / "bindings" / "python" / "example")]

import tenon  # noqa: E402


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    path = tmp_path_factory.mktemp("kernels") / "kernels.ptx"
    source, bitcode = Path(__file__).with_name("kernels.cc"), path.with_suffix(".bc")
    run(*CLANG, "-gline-tables-only", "-I", tenon.include_dir(), source, "-o", bitcode)
    run(TENON, "link", bitcode, "--arch=sm_90a", "-o", path)
    return path


@pytest.fixture
def device():
    return tenon.Simulator()


@pytest.fixture
def module(device, image):
    return device.load(image)
