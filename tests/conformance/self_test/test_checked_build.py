"""The whole conformance suite, with its kernels linked in the checked build."""

import pytest
from built import BUILD, EXHAUSTIVE, TENON, attempt, run


@pytest.mark.skipif(not EXHAUSTIVE, reason="needs ./dev test --exhaustive")
def test_every_case_passes_in_the_simulator(tmp_path):
    for folder in ("tests/conformance", "intrinsics/gemm"):
        for line in (BUILD / folder / "modules.txt").read_text().splitlines():
            name, bitcode, _source, target, *_ = line.split(";")
            (tmp_path / name).parent.mkdir(exist_ok=True)
            run(TENON, "link", "--checked", bitcode, "--arch", target, "-o", tmp_path / name)
    assert "tenon_checks" in (tmp_path / "sm_90a" / "tma.ptx").read_text()
    done = attempt(BUILD / "bin" / "tenon-conform", "--backend=sim", "--kernels", tmp_path)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[:8000]
