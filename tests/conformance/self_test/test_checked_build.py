"""The whole conformance suite, with its kernels linked in the checked build."""

import pytest
from built import BUILD, EXHAUSTIVE, TENON, attempt, run
from devices import open_device


@pytest.mark.skipif(not EXHAUSTIVE, reason="needs ./dev test --exhaustive")
@pytest.mark.parametrize("backend", ["sim", "gpu"])
def test_every_case_passes(backend, tmp_path):
    if backend == "gpu" and type(open_device("sm_90a")).__name__ != "Device":
        pytest.skip("needs a Hopper GPU")
    for folder in ("tests/conformance", "intrinsics/gemm"):
        for line in (BUILD / folder / "modules.txt").read_text().splitlines():
            name, bitcode, _source, target, *_ = line.split(";")
            (tmp_path / name).parent.mkdir(exist_ok=True)
            run(TENON, "link", "--checked", bitcode, "--arch", target, "-o", tmp_path / name)
    assert "tenon_checks" in (tmp_path / "sm_90a" / "tma.ptx").read_text()
    # A GPU's driver compiles a module within the time of its first case.
    options = f"--backend={backend}", "--kernels", tmp_path, "--timeout=600"
    if backend == "gpu":  # the checks take long enough to hide this broken twin's race
        options = *options, "--filter=-*.cp_async_groups_unprotected"
    done = attempt(BUILD / "bin" / "tenon-conform", *options)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[:8000]
