"""Whole Mojo programs, through `tenon mojo`."""

import functools
import os
import re
import shutil
from pathlib import Path

import pytest
from built import SOURCE, attempt, run
from mojo_tools import EXAMPLES, TOOLS, build_program, run_on, tenon_mojo, write_package

HERE = Path(__file__).parent
built = functools.cache(build_program)


def test_the_first_example_runs(backend):
    done = tenon_mojo("run", EXAMPLES / "reverse.mojo", "--backend", backend)
    assert done.stdout.startswith("[63, 62, 61, 60] on "), done.stderr
    assert ("simulator" in done.stdout) == (backend == "sim")


def test_the_manuals_first_program_prints_what_it_says(tmp_path):
    page = (SOURCE / "docs/frontends/mojo.md").read_text()
    (tmp_path / "ranks.mojo").write_text(re.search(r"```mojo\n(.*?)```", page, re.S)[1])
    done = tenon_mojo("run", "ranks.mojo", "--fatal-warnings", cwd=tmp_path)
    assert done.returncode == 0 and f"prints {done.stdout}" in page, done.stderr


def test_a_planted_race_is_reported_at_both_lines():
    done = tenon_mojo("run", EXAMPLES / "reverse_race.mojo", "--seed=5")
    assert done.returncode == 1 and "data race" in done.stderr
    assert "stack trace" not in done.stderr
    assert set(re.findall(r"reverse_race\.mojo:(\d+)", done.stderr)) == {"9", "11"}
    assert "in kernel reverse, simulated for sm_90a with seed 5" in done.stderr


def test_the_pipelined_example_sums_and_is_timed_only_on_a_gpu(backend):
    output = run_on(backend, built(EXAMPLES / "pipelined.mojo"))
    assert "Summed" in output and ("GB/s" in output) == (backend == "gpu")


def test_a_fault_inside_the_package_is_reported_at_the_users_line(tmp_path):
    lines = (EXAMPLES / "pipelined.mojo").read_text().splitlines()
    broken = "\n".join(line for line in lines if "stage.release()" not in line)
    (tmp_path / "my kernel.mojo").write_text(broken)
    done = tenon_mojo("run", "my kernel.mojo", cwd=tmp_path)
    acquire = next(i for i, line in enumerate(lines, 1) if "tiles.acquire()" in line)
    assert "deadlock" in done.stderr and f"my kernel.mojo:{acquire}" in done.stderr, done.stderr
    assert "pipeline.mojo" not in done.stderr


def test_run_passes_definitions_and_arguments_on(tmp_path):
    (tmp_path / "echo.mojo").write_text(
        "from std.sys import argv, get_defined_int\n"
        'def main():\n    print(get_defined_int["N"](), argv()[1], argv()[2], sep="|")\n'
    )
    done = tenon_mojo("run", tmp_path / "echo.mojo", "-DN=3", "--", "--seed", "a b")
    assert done.stdout == "3|--seed|a b\n", done.stderr


def test_mojos_own_idioms(backend):
    assert run_on(backend, built(HERE / "idioms.mojo")) == "passed\n"


def test_a_wrong_backend_is_named():
    done = attempt(built(HERE / "idioms.mojo"), env=os.environ | {"TENON_BACKEND": "GPU"})
    assert done.returncode == 1 and "TENON_BACKEND is sim or gpu, not 'GPU'" in done.stderr


def test_an_argument_of_another_type_is_a_compile_error(tmp_path):
    source = (EXAMPLES / "reverse.mojo").read_text().replace("[Int32(i)", "[Float32(i)")
    (tmp_path / "wrong.mojo").write_text(source)
    done = tenon_mojo("run", tmp_path / "wrong.mojo")
    assert done.returncode == 1 and "argument 0 of reverse" in done.stderr, done.stderr


def test_attention_agrees_with_its_reference(backend):
    output = run_on(backend, built(EXAMPLES / "attention/attention.mojo"))
    assert output.count("agrees") == 8


SERIALISED = """
import tenon

@{inlining}
def multiply(mut sums: tenon.Accumulator[64], tile: UInt64):
    sums.multiply[DType.bfloat16](tile, tile)

def kernel(result: Pointer[Float32, MutAnyOrigin], tile: UInt64):
    var sums = tenon.Accumulator[64]()
    sums.fence()
    multiply(sums, tile)
    sums.commit()
    sums.wait()
    result[] = sums.values.reduce_add()

def main() raises:
    var device = tenon.Device()
    device.launch[kernel](device.zeros[DType.float32](1), UInt64(0), grid_dim=1, block_dim=128)
"""


@pytest.mark.parametrize("inlining", ["always_inline", "no_inline"])
def test_ptx_comes_with_ptxass_notes(inlining, tmp_path):
    (tmp_path / "k.mojo").write_text(SERIALISED.format(inlining=inlining))
    done = tenon_mojo("ptx", "k.mojo", "-o", "out", "--fatal-warnings", cwd=tmp_path)
    assert "wgmma.mma_async" in (tmp_path / done.stdout.strip()).read_text(), done.stderr
    if inlining == "always_inline":
        assert (done.returncode, done.stderr) == (0, "")
    else:
        assert done.returncode == 1 and "C7510" in done.stderr and "@always_inline" in done.stderr


def test_the_checks_get_no_note_of_their_own(tmp_path):
    checked_call = "    tenon.st_shared_u32(UInt32(tile), 1)\n    sums.wait()"
    source = SERIALISED.format(inlining="always_inline").replace("    sums.wait()", checked_call)
    (tmp_path / "k.mojo").write_text(source)
    done = tenon_mojo("ptx", "--checked", "k.mojo", "-o", "out", cwd=tmp_path)
    assert "call" in (tmp_path / done.stdout.strip()).read_text(), done.stderr
    assert done.returncode == 0 and "C75" not in done.stderr, done.stderr


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["simulate", "a.mojo"], 2, "takes run, build, ptx or package"),
        (["run"], 2, "name the .mojo file"),
        (["build", "reverse.mojo"], 2, "build needs -o"),
        (["run", "reverse.mojo", "--backend=cpu"], 2, "takes sim or gpu"),
        (["run", "missing.mojo"], 1, "there is no file missing.mojo"),
        (["run", "reverse.mojo", "--arch=sm_91"], 1, "sm_91"),
        (["run", "reverse.mojo"], 1, "no mojo on the path: pip install"),
    ],
)
def test_a_wrong_command_is_explained(words, status, cause, tmp_path):
    done = tenon_mojo(*words, cwd=EXAMPLES, env={"PATH": str(tmp_path)})
    assert done.returncode == status and cause in done.stderr


@pytest.fixture
def op_folder(tmp_path):
    shutil.copytree(EXAMPLES / "max_op", tmp_path, dirs_exist_ok=True)
    return write_package(tmp_path)


def test_the_custom_op_runs_in_a_max_graph(backend, op_folder):
    device = "gpu" if backend == "gpu" else "cpu"
    assert f"on the {device}" in run(TOOLS / "python", "graph.py", device, cwd=op_folder)


@pytest.fixture(scope="module")
def device_context_programs():
    """They are built with no GPU too."""
    own = build_program(HERE / "device_context.mojo", "-I", EXAMPLES / "max_op")
    return own, build_program(EXAMPLES / "scatter_rows.mojo")


def test_programs_on_mojos_own_launcher(device_context_programs, needs_gpu):
    own, example = device_context_programs
    assert run(own) == "passed\n"
    assert "Scattered 1000 rows" in run(example)
