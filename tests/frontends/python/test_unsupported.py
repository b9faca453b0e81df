"""What importing a frontend says about a compiler that is missing, or is not as expected."""

import sys

import pytest
from built import BUILD, attempt

DISTRIBUTIONS = {
    "triton": ("triton", "triton"),
    "cute": ("nvidia-cutlass-dsl", "cutlass"),
    "tilelang": ("tilelang", "tilelang"),
    "warp": ("warp-lang", "warp"),
    "numba": ("numba-cuda-mlir", "numba_cuda_mlir"),
}


def last_line(frontend, folder):
    path = f"{BUILD}/lib/python:{folder}"
    done = attempt(sys.executable, "-S", "-c", f"import tenon.{frontend}", env={"PYTHONPATH": path})
    return done.stderr.splitlines()[-1]


@pytest.mark.parametrize("frontend", DISTRIBUTIONS)
def test_the_error_names_the_compiler_and_the_tested_versions(frontend, tmp_path):
    name, package = DISTRIBUTIONS[frontend]
    missing = last_line(frontend, tmp_path)
    assert missing.startswith("ImportError") and name in missing

    (tmp_path / package).mkdir()
    (tmp_path / package / "__init__.py").touch()
    information = tmp_path / f"{name.replace('-', '_')}-0.0.7.dist-info"
    information.mkdir()
    (information / "METADATA").write_text(f"Name: {name}\nVersion: 0.0.7\n")
    old = last_line(frontend, tmp_path)
    assert old.startswith(f"ImportError: {name} 0.0.7 will not do: ")
    assert f"Tenon is tested with {name} " in old
