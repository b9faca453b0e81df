"""Puts the built package, the examples and the pinned compilers on Python's path."""

import os
import site
import sys

import pytest
from built import BUILD, CUDA, SOURCE

sys.path.append(str(BUILD / "lib" / "python"))
sys.path += [str(SOURCE / "bindings" / name / "example") for name in ("python", "triton", "numba")]
for packages in BUILD.glob("tools/python/lib/python3*/site-packages"):
    site.addsitedir(str(packages))
os.environ["CUDA_HOME"] = str(CUDA)


@pytest.fixture(scope="session", autouse=True)
def empty_caches(tmp_path_factory):
    os.environ["TRITON_CACHE_DIR"] = str(tmp_path_factory.mktemp("triton"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
