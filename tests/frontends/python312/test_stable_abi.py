"""The Python package's own tests, on the module for Python 3.12 and later."""

import os
from pathlib import Path

import pytest
from built import SOURCE, attempt
from frontend import toolchain

PYTHON = toolchain("python312") / "bin/python3.12"


@pytest.mark.parametrize("folder", ["python", "fake_gpu"])
def test_the_package_works(folder):
    borrowed = {"PYTHONPATH": str(Path(pytest.__file__).parents[1]), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "not ltoir"]
    done = attempt(*command, cwd=SOURCE / "tests/unit" / folder, env=os.environ | borrowed)
    assert done.returncode == 0, done.stdout[-4000:]
