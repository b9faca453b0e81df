"""Puts the pinned Python compilers and their examples on the path, and empties their caches."""

import ctypes
import os
import site
import sys

import pytest
from built import BUILD, CUDA, SOURCE


def use(environment, *examples):
    """The CPU's PyTorch comes along. It needs its own, newer C++ library to be loaded first."""
    for library in BUILD.glob("tools/torch/lib/libstdc++.so.6"):
        ctypes.CDLL(str(library))
    # NVRTC opens this by name alone, and only an installed Toolkit is on the loader's path.
    for library in CUDA.glob("lib64/libnvrtc-builtins.so"):
        ctypes.CDLL(str(library))
    for name in (environment, "torch"):
        for packages in BUILD.glob(f"tools/{name}/lib/python3.*/site-packages"):
            site.addsitedir(str(packages.resolve()))
    sys.path += [str(SOURCE / "bindings" / name / "example") for name in examples]
    os.environ["CUDA_HOME"] = str(CUDA)


_CACHES = "XDG_CACHE_HOME TRITON_CACHE_DIR TORCHINDUCTOR_CACHE_DIR"
_CACHES += " CUTE_DSL_CACHE_DIR TILELANG_CACHE_DIR WARP_CACHE_PATH"


@pytest.fixture(scope="session", autouse=True)
def empty_caches(tmp_path_factory):
    for variable in _CACHES.split():
        os.environ[variable] = str(tmp_path_factory.mktemp("cache"))
