"""The status page says no more than the results show."""

import json
import random
import sys

from built import SOURCE, manifest, run

sys.path.append(str(SOURCE / "tests" / "conformance"))
import status  # noqa: E402

CUBIN = "sm_90a/frontend.cubin"


def report(digest="1", **outcomes):
    def case(name, outcome):
        return {
            "name": name,
            "outcome": outcome,
            "twin": name == "twin",
            "kernels": [f"{CUBIN}:wgmma_gemm_tile"],
            "functions": [f"tenon_{name}"],
        }

    return {"cubins": {CUBIN: digest}, "cases": [case(*item) for item in outcomes.items()]}


def test_only_a_case_that_passed_on_both_lends_its_calls_to_the_gpu():
    gpu = report(a="passed", b="failed", c="skipped", d="passed", twin="passed")
    sim = report(a="passed", b="passed", c="passed", d="failed", twin="passed")
    assert status.ran_on_gpu(gpu, sim) - status.folded(CUBIN) == {"tenon_a"}
    assert status.ran_on_gpu(gpu, report("2", a="passed")) == set()


def test_a_gpu_only_case_counts_for_its_own_kernels_calls():
    functions = status.ran_on_gpu(report(a="passed"), report(a="skipped"))
    assert {"tenon_wgmma_commit_group", "tenon_fence_mbarrier_init"} <= functions
    assert "tenon_cluster_sync" not in functions


def test_a_call_counts_without_having_run_only_if_it_left_no_instruction():
    case = {"kernels": ["sm_90a/arch.cubin:arch_ids"], "functions": []}
    functions = status.ran_simulated(case)
    assert "tenon_get_warp_size" in functions
    assert "tenon_get_thread_id" in status.called("sm_90a/arch.cubin", "arch_ids") - functions
    assert "tenon_tile_layout" not in functions


def test_patterns_expand_to_exactly_the_names():
    names = [function["name"].removeprefix("tenon_") for function in manifest()]
    for chosen in (names, random.Random(1).sample(names, len(names) // 2)):
        script = "echo " + " ".join(status.patterns(chosen))
        assert sorted(run("bash", input=script).split()) == sorted(chosen)
    assert status.patterns(f"mma_m64n{n}k16" for n in range(8, 257, 8)) == [
        "mma_m64n{8..256..8}k16"
    ]


def test_the_page_keeps_the_states_apart():
    functions = [{"name": f"tenon_{name}", "family": "f"} for name in "abcd"]
    lines = list(status.page(functions, {"tenon_a", "tenon_b"}, {"tenon_a", "tenon_c"}, "a GPU"))
    assert lines[-4:] == [
        "- **GPU and simulator:** `a`",
        "- **GPU alone:** `b`",
        "- **Simulator alone:** `c`",
        "- **Only assembled:** `d`",
    ]


def test_results_are_simulated_as_the_gpu_that_gave_them(monkeypatch, tmp_path):
    asked = set()

    def simulate(program, target):
        asked.add((program, target))
        return report(cluster_sync="passed")

    released = {
        **report(cluster_sync="passed"),
        "program": "tenon-conform",
        "backend": "gpu",
        "device": "NVIDIA H100",
        "modules": [],
    }
    files = [tmp_path / "released.json", tmp_path / "newer.json"]
    files[0].write_text(json.dumps(released))
    files[1].write_text(json.dumps({**released, "device": "NVIDIA B300", "target": "sm_103a"}))
    monkeypatch.setattr(status, "simulate", simulate)
    monkeypatch.setattr(status, "assemble", lambda functions: None)
    monkeypatch.setattr(sys, "argv", ["status", *map(str, files), f"--output={tmp_path}/page"])
    status.main()
    assert asked == {("tenon-conform", "sm_90a"), ("tenon-conform", "sm_103a")}
    page = (tmp_path / "page").read_text()
    assert "an NVIDIA B300 or an NVIDIA H100" in page
    assert "- **GPU and simulator:** `cluster_sync`" in page
