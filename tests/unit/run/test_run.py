"""`tenon run` as its users call it. frontends/python/test_host_arrays.py has NumPy's own files."""

import ast
import json
import math
import os
import pty
import select
import shlex
import signal
import struct
import subprocess
from pathlib import Path
from random import Random

import pytest
from built import BUILD, CLANG, INCLUDE, TENON, attempt, run

SOURCE = Path(__file__).with_name("kernels.cc")
BOX = [16 * row + column for row in range(1, 5) for column in range(4, 12)]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    run(*CLANG, "-gline-tables-only", "-I", INCLUDE, SOURCE, "-o", folder / "k.bc")
    for name, options in {
        "k.ptx": ["--arch=sm_90a"],
        "k.ll": ["--arch=sm_90a"],
        "blackwell.ptx": ["--arch=sm_100a"],
        "by_value.ptx": ["--arch=sm_90a", "--tensor-map=load_box=0"],
    }.items():
        run(TENON, "link", folder / "k.bc", *options, "-o", folder / name)
    return folder


@pytest.fixture(autouse=True)
def folder(built, tmp_path, monkeypatch):
    for file in built.iterdir():
        (tmp_path / file.name).symlink_to(file)
    monkeypatch.chdir(tmp_path)


def launch(kernel, words, file="k.ptx", **options):
    block = [] if "--block" in words else ["--block=1"]
    return attempt(TENON, "run", file, "--kernel", kernel, *block, *shlex.split(words), **options)


def printed(kernel, words, file="k.ptx", **options):
    done = launch(kernel, words, file, **options)
    assert done.returncode == 0, done.stderr
    return [float(word) for word in done.stdout.split()]


def npy(descr, shape, data, fortran=False):
    header = repr({"descr": descr, "fortran_order": fortran, "shape": shape}).encode() + b"\n"
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + data


def test_numbers_take_the_kernels_types_and_may_be_negative():
    words = "zeros:f64:6,print -128 0xffff --block 1 -7 18446744073709549568 2 -.1"
    assert printed("echo", words) == [-128, 65535, -7, 2**64 - 2048, 2, -0.1]
    assert printed("echo", "zeros:f64:6,print i8:1 010 3 4 -inf f64:1e300")[1:] == [
        *(10, 3, 4),
        *(-math.inf, 1e300),
    ]


@pytest.mark.parametrize(
    ("buffer", "values"),
    [
        ("zeros:u8:3", [0, 0, 0]),
        ("iota:i64:2x2", [0, 1, 2, 3]),
        ("-2:i16:2", [-2, -2]),
        ("1.00390625:bf16:1", [1]),  # halfway, to even
        ("iota:e4m3:3", [0, 1, 2]),
        ("zeros:f32:0", []),
    ],
)
def test_fills(buffer, values):
    assert printed("nothing", f"{buffer},print") == values


def test_random_values_are_the_same_on_every_seed():
    first, again = (printed("nothing", f"random:f16:999,print --seed {seed}") for seed in (1, 9))
    assert first == again and -1 <= min(first) < -0.9 and 0.9 < max(first) <= 1


@pytest.mark.parametrize("file", ["k.ptx", "k.bc", "k.ll"])
def test_each_seed_starts_afresh_and_repeats_build_on_each_other(file):
    words = "--block 4 --repeat 3 100:u32:4,print iota:u32:4"
    assert printed("add", words, file) == [100, 103, 106, 109]
    assert printed("add", "--block 2 3:u32:2 same:0,print", file) == [6, 6]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_ptx_as_editors_save_it_and_from_a_pipe(encoding):
    Path("saved").write_text(Path("k.ptx").read_text(), encoding, newline="\r\n")
    with open("saved") as file:
        assert printed("add", "1:u32:1,print 2:u32:1", "-", stdin=file) == [3]


def test_the_launch_and_a_struct_reach_the_kernel():
    words = "--grid 4x3x2 --block 5,6 --cluster 2 zeros:u32:7,print iota:u32:3,by-value"
    assert printed("shape", words) == [4, 3, 2, 5, 6, 2, 2]


@pytest.mark.parametrize("file", ["k.ptx", "by_value.ptx"])
def test_a_tensor_map_goes_by_value_or_by_pointer_as_the_kernel_takes_it(file):
    words = "--shared-bytes 2048 iota:u32:8x16,box=4x8 empty:u32:32,print"
    assert printed("load_box", words, file) == BOX


@pytest.mark.parametrize("file", ["k.ptx", "blackwell.ptx"])
def test_a_work_loop_gets_its_state_and_grid(file):
    words = "--pieces 300 --block 32 --shared-bytes 256 --repeat 2 zeros:u32:300,print state 300"
    assert printed("count_pieces", words, file) == [2] * 300


@pytest.mark.parametrize(
    ("file", "option", "values"),
    [
        (npy("<i4", (2,), struct.pack("<2i", 1, -2)), "", [1, -2]),
        (npy(">f8", (2,), struct.pack(">2d", 1.5, -2)), "", [1.5, -2]),
        (npy("|u1", (2, 3), bytes([0, 3, 1, 4, 2, 5]), fortran=True), "", [0, 1, 2, 3, 4, 5]),
        (npy("|b1", (), b"\1"), "", [1]),
        (npy("<i8", (1,), struct.pack("<q", -3)), ",type=i8", [-3]),
        (npy("<f4", (1,), struct.pack("<f", 1.5)), ",type=bf16", [1.5]),
        (npy("<V2", (1,), b"\xc0\x3f"), ",type=bf16", [1.5]),
    ],
)
def test_npy_files_keep_their_values(file, option, values):
    Path("é, x:1.npy").write_bytes(file)
    assert printed("nothing", f"'é, x:1.npy{option},save=a,b.npy,print'") == values
    assert printed("nothing", "a,b.npy,print") == values


def test_an_output_is_a_npy_file_and_survives_a_failure():
    assert launch("nothing", "iota:bf16:1x2,save=out.npy").returncode == 0
    saved = Path("out.npy").read_bytes()
    assert len(saved) % 64 == 8 and saved[-8:] == struct.pack("<2f", 0, 1)
    header = ast.literal_eval(saved[10:-8].decode())
    assert header == {"descr": "<f4", "fortran_order": False, "shape": (1, 2)}
    assert launch("race", "--grid 2 zeros:u32:1,save=out.npy").returncode == 3
    assert Path("out.npy").read_bytes() == saved


def test_damaged_npy_files_are_read_or_refused():
    random, whole = Random(1), npy("<f4", (2, 3), bytes(24), fortran=True)
    for _ in range(40):
        damaged = bytearray(whole[: random.choice([len(whole), random.randrange(1, len(whole))])])
        damaged[random.randrange(len(damaged))] = random.choice(whole + b"9\xff")
        Path("a.npy").write_bytes(damaged)
        done = launch("nothing", "a.npy --seeds 1", errors="replace")
        assert done.returncode == 0 or (done.returncode == 1 and "(a.npy): " in done.stderr)


def test_a_report_has_its_line_as_text_and_as_json_and_can_be_repeated():
    done = launch("race", "--grid 2 zeros:u32:1,print --seed 5 --json -")
    result = json.loads(done.stdout)
    (report,) = result["reports"]
    line = 1 + SOURCE.read_text().split("// the race")[0].count("\n")
    assert (done.returncode, result["outcome"], result["seeds"]) == (3, "error", [5])
    assert report["is_error"] and report["kind"] == "data race" and report["text"] in done.stderr
    assert [(Path(at["file"]).name, at["line"]) for at in report["places"]] == [
        ("kernels.cc", line)
    ] * 2
    assert sorted(at["block"] for at in report["places"]) == [[0, 0, 0], [1, 0, 0]]
    assert "--seed 5 --seeds 1 repeats it" in done.stderr


def test_a_warning_comes_once_and_fails_the_run_unless_allowed():
    done = launch("same_value", "--grid 2 zeros:u32:1,print")
    assert (done.returncode, done.stdout) == (4, "7\n") and done.stderr.count("same value") == 1
    assert printed("same_value", "--grid 2 zeros:u32:1,print --allow-warnings") == [7]


def test_programmatic_launches_overlap():
    assert printed("reads_early", "--repeat 2 zeros:u32:1,print") == [2]
    done = launch("reads_early", "--repeat 2 --programmatic zeros:u32:1")
    assert done.returncode == 3 and "griddepcontrol.wait" in done.stderr


def test_an_empty_buffer_is_uninitialised():
    done = launch("add", "zeros:u32:1 empty:u32:1")
    assert done.returncode == 3 and "uninitialised" in done.stderr


def test_seeds_change_the_order_and_printf_comes_once():
    done = launch("tickets", "--grid 16 zeros:u32:1,print zeros:u32:16,print --json out.json")
    result = json.loads(Path("out.json").read_text())
    assert (result["outcome"], result["seeds"]) == ("clean", [1, 2, 3, 4])
    assert result["varying_outputs"] == [1] and "ends differently" in done.stderr
    assert launch("greet", "").stdout == "hello\n"
    assert json.loads(launch("greet", "--json -").stdout)["kernel"] == "greet"


def test_a_long_run_shows_progress_and_stops_on_an_interrupt():
    terminal, other_end = pty.openpty()
    command = [
        TENON,
        "run",
        "k.ptx",
        "--kernel=long_run",
        "--block=32",
        "zeros:u64:32,save=out.npy",
    ]
    with subprocess.Popen(
        command, stderr=other_end, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        shown = os.read(terminal, 999) if select.select([terminal], [], [], 60)[0] else b""
        process.send_signal(signal.SIGINT)
    assert b"long_run, seed 1: 0 of 1 blocks" in shown
    assert process.returncode == -signal.SIGINT and not Path("out.npy").exists()


def test_the_gpu_back_end_takes_the_same_command_line():
    done = launch("add", "--backend gpu 1:u32:1,print 2:u32:1")
    if "driver" in done.stderr:
        assert done.returncode == 1
        pytest.skip("needs a GPU")
    assert done.stdout == "3\n"


def test_the_gpu_back_end_reaches_the_driver():
    fake = {**os.environ, "LD_LIBRARY_PATH": str(BUILD / "tests" / "unit" / "fake_gpu")}
    done = launch("add", "--backend gpu --device 1 1:u32:1 2:u32:1", "k.bc", env=fake)
    assert done.returncode == 0 and "add ran with no report on the GPU" in done.stderr


@pytest.mark.parametrize(
    ("kernel", "words", "code", "cause"),
    [
        ("ad", "", 2, "has no kernel ad; give --kernel one of add, count_pieces"),
        ("", "", 2, "has several kernels"),
        ("add", "0", 2, "add takes 2 arguments (a pointer or i64, a pointer or i64), and got 1"),
        ("echo", "0 256 0 0 0 0 0", 2, 'argument 1 (256): "256" does not fit u8'),
        ("echo", "0 0 0 1.5 0 0 0", 2, '"1.5" does not fit u32'),
        ("echo", "0 0 0 0 0 1e39 0", 2, "does not fit f32"),
        ("echo", "0 0 0 0 0 1,5 0", 2, "an argument is a number"),
        ("echo", "0 0 0 0 0 i32:1 0", 2, "the kernel takes f32 there"),
        ("echo", "0 0 0 0 0 0 zeros:f64:1", 2, "that is a pointer, and the kernel takes f64"),
        ("shape", "0 1", 2, "takes 12 untyped bytes there"),
        ("shape", "0 zeros:u32:2,by-value", 2, "holds 8 bytes, and the kernel takes 12"),
        ("nothing", "data.bin", 2, "an argument is a number"),
        ("nothing", "zeros:f32", 2, "a buffer is FILL:TYPE:SHAPE"),
        ("nothing", "zeros:float:4", 2, 'no type "float"; choose from i8'),
        ("nothing", "ones:f32:4", 2, "a fill is zeros, iota"),
        ("nothing", "zeros:f32:-4", 2, "is no shape"),
        ("nothing", "zeros:f32:4,prnt", 2, 'no option "prnt"'),
        ("nothing", "zeros:f32:4,swizzle=32", 2, "swizzle= does not apply"),
        ("nothing", "zeros:f32:4x4,box=4", 2, "box= takes 2 numbers"),
        ("nothing", "zeros:f32:4x6,box=4x4", 2, "multiple of 16"),
        ("nothing", "zeros:f32:4,save=out", 2, "a .npy file"),
        ("nothing", "same:0", 2, "an earlier buffer"),
        ("add", "0:u8:1,save=a.npy 0:u8:1,save=a.npy", 2, "the same file"),
        ("nothing", "zeros:f32:99999999999x99999999999", 1, "the limit of 4 GiB"),
        ("nothing", "absent.npy", 1, "cannot read absent.npy: No such file"),
        ("nothing", "text.npy", 1, "not a .npy file"),
        ("nothing", "short.npy", 1, "promises 8 bytes of data, and it has 7"),
        ("nothing", "complex.npy", 1, "its dtype is <c8"),
        ("nothing", "large.npy,type=i8", 1, "element 0 is 200, which does not fit i8"),
        ("long_run", "0:u64:1,save=absent/a.npy", 1, "cannot write absent/a.npy"),
        ("long_run", "0:u64:1 --json .", 1, "Is a directory"),
        ("nothing", "0 --json k.ptx", 2, "would overwrite the input"),
        ("nothing", "0 --grdi 2", 2, "there is no option --grdi"),
        ("nothing", "0 --grid 0", 2, "--grid takes up to three positive numbers"),
        ("nothing", "0 --block 2000", 2, "at most 1024 threads"),
        ("nothing", "0 --grid 3 --cluster 2", 2, "multiple of the cluster"),
        ("nothing", "0 --seeds 0", 2, "--seeds takes a whole number from 1"),
        ("nothing", "0 --arch sm_1", 1, "must be one of sm_80"),
        ("nothing", "0 --backend cpu", 2, "sim or gpu"),
        ("nothing", "0 --backend gpu --seed 2", 2, "--seed is for the simulator"),
    ],
)
def test_says_what_is_wrong(kernel, words, code, cause):
    Path("text.npy").write_text("1, 2, 3, 4, 5, 6")
    Path("short.npy").write_bytes(npy("<f4", (2,), bytes(7)))
    Path("complex.npy").write_bytes(npy("<c8", (1,), bytes(8)))
    Path("large.npy").write_bytes(npy("|u1", (1,), bytes([200])))
    done = launch(kernel, words, timeout=60)
    assert done.returncode == code and cause in done.stderr, done.stderr


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("absent.ptx", None, "cannot read absent.ptx"),
        ("bad.ptx", "", "bad.ptx: the module is empty"),
        ("bad.ptx", ".version 8.0\n.target sm_90\n", "has no kernel"),
        ("bad.ptx", ".version 8.0\n.target sm_90\n.entry k() {\nfrobnicate;\n}", "line 4"),
        ("bad.ll", "define nonsense", "cannot link bad.ll"),
    ],
)
def test_says_what_is_wrong_with_the_module(name, text, cause):
    if text is not None:
        Path(name).write_text(text)
    done = attempt(TENON, "run", name, "--block=1")
    assert done.returncode == 1 and cause in done.stderr, done.stderr
