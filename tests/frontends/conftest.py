"""Makes `frontend` and the built package importable from each language's folder."""

import sys
from pathlib import Path

import pytest
from built import BUILD

sys.path.insert(0, str(Path(__file__).parent))
sys.path.append(str(BUILD / "lib" / "python"))
pytest.register_assert_rewrite("frontend", "linked", "python_frontend")

from frontend import has_gpu  # noqa: E402


@pytest.fixture
def needs_gpu():
    if not has_gpu():
        pytest.skip("needs a GPU")


@pytest.fixture(params=["sim", "gpu"])
def backend(request):
    if request.param == "gpu":
        request.getfixturevalue("needs_gpu")
    return request.param
