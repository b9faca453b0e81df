"""Tenon as pip installs it: each test starts in an empty folder, with a new environment."""

import os
import sys
from pathlib import Path

import pytest
from built import BUILD, CUDA, EXHAUSTIVE, SHARE, SOURCE, TENON, attempt, run

IR = (SOURCE / "tests/package/consumer/rank.ll").read_text()
USE = """
import pathlib, tenon, tenon.installation
assert tenon.link(pathlib.Path("k.ll"), arch="sm_90a", format="cubin").startswith(b"\\x7fELF")
assert tenon.Simulator().upload(b"abc").read() == b"abc"
assert (tenon.include_dir() / "tenon/tenon.cuh").is_file() and tenon.ltoir_path("sm_121a").is_file()
assert tenon.manifest("sm_90a")[0]["name"].startswith("tenon_")
for module in ("abi", "triton", "numba", "cute", "tilelang", "warp"):
    assert (pathlib.Path(tenon.__file__).parent / module / "__init__.py").is_file()
print(tenon.bitcode_path("sm_90a"))
"""


def install_and_use(folder, *requirement):
    environment = folder / "déjà là"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    python, tenon = environment / "bin/python", environment / "bin/tenon"
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"]
    run(*pip, *requirement, cwd=folder, env=os.environ | {"TENON_BUILD_DIR": str(BUILD)})

    (folder / "k.ll").write_text(IR)
    outside = {
        "cwd": folder,
        "env": {"CUDA_HOME": str(CUDA), "XDG_CACHE_HOME": str(folder / "cache")},
    }
    assert run(tenon, "--version", **outside) == run(TENON, "--version")
    run(tenon, "link", "k.ll", "--arch", "sm_90a", "-o", "k.cubin", **outside)
    assert ".text.rank" in run("readelf", "-S", folder / "k.cubin")
    assert attempt(tenon, "link", **outside).returncode == 2

    bitcode = run(python, "-c", USE, **outside)
    assert bitcode == run(tenon, "path", "--arch", "sm_90a", **outside)
    assert Path(bitcode).is_relative_to(folder / "cache")
    assert Path(bitcode.strip()).read_bytes() == (SHARE / "sm_90a/tenon.bc").read_bytes()
    core = run(tenon, "path", "--arch=sm_90a", "--library=core", **outside)
    assert Path(core).is_relative_to(environment)
    assert (
        sum(file.stat().st_size for file in environment.rglob("*") if not file.is_symlink()) < 1e8
    )
    for library in environment.rglob("*.so"):
        assert "path: [" not in run("readelf", "-d", library).replace("path: [$ORIGIN]", "")


def test_wheel_of_this_build(tmp_path):
    install_and_use(tmp_path, SOURCE, "--config-settings=cmake.source-dir=tests/package/prebuilt")


@pytest.mark.skipif(not EXHAUSTIVE, reason="builds the last commit from nothing")
def test_git_url(tmp_path):
    commit = run("git", "-C", SOURCE, "rev-parse", "HEAD").strip()
    install_and_use(tmp_path, f"git+{SOURCE.as_uri()}@{commit}")
