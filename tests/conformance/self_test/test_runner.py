"""tenon-conform as its users call it."""

import json
import os
import shutil
from xml.etree import ElementTree

import pytest
from built import BUILD, attempt, run

CONFORM = BUILD / "bin" / "tenon-conform"
FIXTURE = BUILD / "test-bin" / "conform_fixture"
FIXTURE_PTX = BUILD / "tests/conformance/self_test/sm_90a/fixture_kernels.ptx"
KERNELS = BUILD / "tests" / "conformance" / "kernels"
NO_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}


def results(program, *options):
    done = attempt(program, "--json", "-", *options, env=NO_GPU)
    report = json.loads(done.stdout)
    return done, report, {case["name"]: case for case in report["cases"]}


def test_any_file_name_stays_text_in_json(tmp_path):
    module = tmp_path / os.fsdecode('é "<&\\\n'.encode() + b"\xe8.ptx")
    module.symlink_to(KERNELS / "sm_90a" / "cluster.ptx")
    output = tmp_path / "out.json"
    options = ["--module", module, "--filter=*.ring_exchange", "--json", output]
    assert attempt(CONFORM, *options, errors="replace").returncode == 0
    assert json.loads(output.read_bytes())["modules"] == [f'{tmp_path}/é "<&\\\nè.ptx']


@pytest.mark.parametrize("jobs", [1, 3])
def test_each_failure_is_that_cases_alone(jobs, tmp_path):
    junit = tmp_path / "résultats finaux.xml"
    options = ["--filter=-seeded.*", "--timeout=3", f"--jobs={jobs}", "--junit", junit]
    done, _, cases = results(FIXTURE, *options)
    expected = {
        "crashes": 'With a "quoted"\tnote <&>: it crashed: signal 9',
        "differs": "First at row 1, column 2: got 0xa5a5a5a5 (the marker), expected -6",
        "hangs": "With step 7: it hung: no result within 3 s",
        "lacks_its_kernel": "no kernel named lacks_its_kernel",
        "overruns": "guard zone after a buffer of 20 bytes",
        "underruns": "guard zone before",
        "twin_that_works": "nothing caught this broken kernel",
        "twin_that_fails_otherwise": "not: another cause",
    }
    assert done.returncode == 1
    for name, message in expected.items():
        assert cases[name]["outcome"] == "failed" and message in cases[name]["message"]
    assert cases["counts"]["functions"] == ["tenon_tid_x"]
    rows = [line.split() for line in done.stderr.splitlines()]
    assert ["bad", "0", "8", "0"] in rows and ["good", "3", "0", "1"] in rows

    tests = list(ElementTree.parse(junit).iter("testcase"))
    assert {test.get("name") for test in tests if test.find("failure") is not None} == set(expected)
    assert [test.get("name") for test in tests if test.find("skipped") is not None] == [
        "needs_a_gpu"
    ]


def test_the_reported_seed_replays_a_failure():
    done, _, cases = results(FIXTURE, "--filter=seeded.*", "--seeds=500", "--seed=100")
    found = cases["one_in_ten"]
    assert found["outcome"] == "failed" and found["seed"] > 100
    replay = done.stderr.split("Replay with ")[1].splitlines()[0].split()
    assert results(FIXTURE, *replay)[2]["one_in_ten"]["message"] == found["message"]


def test_a_copy_runs_what_modules_define_and_lists_the_rest(tmp_path):
    program = shutil.copy(CONFORM, tmp_path)
    modules = [f"--module={KERNELS}/sm_90a/{name}.ptx" for name in ("frontend", "pipeline")]
    done, report, cases = results(program, *modules, "--filter=*gemm_tile:pipeline.*:warp.*")
    assert done.returncode == 0 and report["backend"] == "sim"
    assert set(cases) == {
        "wgmma_gemm_tile",
        "pipeline_multicast",
        "pipeline_refill",
        "pipeline_stamps",
    }
    assert "shuffles" in report["missing"] and "shuffles" in done.stderr


@pytest.mark.parametrize(
    "options, code, message",
    [
        (["--backend", "gpu"], 3, "no GPU"),
        (["--backend=gpu", "--module", KERNELS / "sm_90a/frontend.ptx"], 3, "no GPU"),
        (["--module", "absent.ptx"], 4, "absent.ptx: No such file"),
        (["--module", KERNELS / "sm_90a/frontend.cubin"], 4, "a cubin, and the simulator runs PTX"),
        (["--module", shutil.which("true")], 4, "code for a CPU"),
        (
            ["--module", FIXTURE_PTX],
            5,
            "no cases",
        ),
        (["--filter", "nothing"], 5, "no case ran"),
        (["--backend", "cpu"], 2, "gpu or sim"),
        (["--arch", "sm_1"], 2, "sm_90a"),
        (["--seed", "-1"], 2, "whole number"),
        (["--json"], 2, "needs a value"),
        (["--json", "/absent/out.json"], 2, "cannot write /absent/out.json"),
        (["--junit", "/absent/out.xml"], 2, "cannot write /absent/out.xml"),
        (["kernels.ptx"], 2, "follows --module"),
    ],
)
def test_says_why_it_cannot_run(options, code, message):
    done = attempt(CONFORM, *options, env=NO_GPU)
    assert done.returncode == code and message in done.stderr


def test_lists_conventions_with_no_device():
    listing = run(CONFORM, "--list", "--filter", "*.ranks_and_barriers")
    assert listing.startswith("cluster.ranks_and_barriers\n    (u32* slots, u32 cluster_size).")
