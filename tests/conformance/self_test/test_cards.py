"""tenon-conform on each kind of GPU: as the simulator, and over the fake driver."""

import json
import os
import re

import pytest
from built import BUILD, CUDA, EXHAUSTIVE, attempt, manifest

CONFORM = BUILD / "bin" / "tenon-conform"
KERNELS = BUILD / "tests" / "conformance" / "kernels"
FAKE_DRIVER = BUILD / "tests" / "unit" / "fake_gpu"
# For each GPU, cases that it must pass.
CARDS = {
    "sm_80": ["sparse_from_pruned", "epilogue_bf16", "tenon_discard_l2"],
    "sm_86": ["arch_ids", "arch_ids_sm_86"],
    "sm_87": ["arch_ids"],
    "sm_89": ["mma_m16n8k32_f32_e4m3_e4m3"],
    "sm_100a": ["tma_load", "move_registers", "tenon_tcgen05_mma_cta_group_2_i8_ts"],
    "sm_103a": ["tcgen05_split_descriptor", "gather4_scatter4", "launch_control_loop"],
    "sm_110a": ["tenon_tcgen05_mma_sp_cta_group_1_i8_ss", "ldmatrix_m16n16_x2_trans_b8"],
    "sm_120a": ["work_loop", "ring_exchange", "mma_m16n8k32_f32_e2m1_e3m2_f8f6f4"],
    "sm_121a": ["mma_sp_ordered_metadata_m16n8k128_f32_e2m1_e2m1_mxf4_block32_ue8m0"],
}
QUICK = ["sm_80", "sm_120a"]
EACH_CARD = pytest.mark.parametrize("card", CARDS if EXHAUSTIVE else QUICK)


def results(*options, **environment):
    done = attempt(CONFORM, "--json=-", *options, env={**os.environ, **environment})
    return done, json.loads(done.stdout)


@EACH_CARD
def test_it_skips_only_what_the_gpu_lacks(card):
    done, report = results("--backend=sim", f"--arch={card}")
    assert done.returncode == 0, done.stderr[:4000]
    assert report["target"] == card
    outcomes = {case["name"]: case["outcome"] for case in report["cases"]}
    assert [outcomes[name] for name in CARDS[card]] == ["passed"] * len(CARDS[card])

    has = {function["name"] for function in manifest() if card in function["targets"]}
    for case in report["cases"]:
        if case["outcome"] != "skipped":
            continue
        reason = case["message"]
        assert f", since {reason}:\n" in done.stderr
        if missing := re.fullmatch(r"\w+ lacks (tenon_\w+)", reason):
            assert missing[1] not in has, case["name"]
        elif reason.endswith("lacks what it tests") or reason.startswith("it is for"):
            assert "tenon_" + case["name"].removeprefix("tenon_") not in has, case["name"]


@EACH_CARD
def test_ptxas_takes_the_ptx_that_the_driver_would_get(card, tmp_path):
    _, report = results("--backend=sim", f"--arch={card}")
    modules = {kernel.split(":")[0] for case in report["cases"] for kernel in case["kernels"]}
    assert len(modules) > 5
    # A virtual architecture checks each instruction against the target, without generating code.
    arch = card if EXHAUSTIVE else card.replace("sm", "compute")
    for module in modules:
        ptx = (KERNELS / module).with_suffix(".ptx")
        done = attempt(CUDA / "bin" / "ptxas", f"-arch={arch}", ptx, "-o", tmp_path / "out")
        assert done.returncode == 0, done.stderr[:2000]


def on_fake_gpu(sm, *options):
    environment = {**os.environ, "LD_LIBRARY_PATH": str(FAKE_DRIVER), "FAKE_SM": str(sm)}
    return attempt(CONFORM, "--backend=gpu", *options, env=environment)


@pytest.mark.parametrize("sm, target", [(86, "sm_86"), (103, "sm_103a"), (121, "sm_121a")])
def test_another_gpu_is_given_kernels(sm, target):
    done = on_fake_gpu(sm, "--json=-", "--filter=*.movmatrix:*.wgmma_gemm_tile")
    report = json.loads(done.stdout)
    assert (done.returncode, report["backend"], report["target"]) == (1, "gpu", target)
    messages = {case["name"]: case["message"] for case in report["cases"]}
    # The fake driver loads and launches, but computes nothing.
    assert "differs" in messages["movmatrix"]
    assert messages["wgmma_gemm_tile"].startswith(f"{target} lacks tenon_")


def test_a_misspelt_kernel_is_refused(tmp_path):
    module = tmp_path / "kernels.ptx"
    entries = ("ring_exchange(.param .u64 out)", "work_simple()", "work_looop()")
    kernels = "".join(f".visible .entry {entry} {{ ret; }}\n" for entry in entries)
    module.write_text(".version 8.0\n.target sm_90\n.address_size 64\n" + kernels)
    done = on_fake_gpu(90, "--module", module)
    assert done.returncode == 4 and "defines work_looop, which no case launches" in done.stderr
    done = on_fake_gpu(90, "--module", module, "--ignore=work_looop", "--filter=*.ring_exchange")
    assert done.returncode == 1 and "FAILED  cluster.ring_exchange" in done.stdout


def test_a_gpu_with_no_target_is_refused():
    done = on_fake_gpu(75)
    assert done.returncode != 0 and "sm_75" in done.stderr
