import os

from python_tools import empty_caches, use  # noqa: F401

# With "dsl", the tests of Triton and Numba get the newest Triton and numba-cuda-mlir.
use(os.environ.get("TENON_PYTHON_TOOLS", "python"), "python", "triton", "numba")
