import importlib
import os

import pytest
from python_tools import empty_caches, use  # noqa: F401

# With "dsl", the tests of Triton and Numba get the newest Triton and numba-cuda-mlir.
use(os.environ.get("TENON_PYTHON_TOOLS", "python"), "python", "triton", "numba")


@pytest.fixture
def triton_device(backend):
    """PyTorch's name for where a Triton kernel's tensors go."""
    if backend == "gpu":
        if not importlib.import_module("torch").cuda.is_available():
            pytest.skip("needs a CUDA build of PyTorch")
        yield "cuda"
    else:
        with importlib.import_module("tenon.triton").simulate():
            yield "cpu"
