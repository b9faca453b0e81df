"""The installed files and the linker, from Python."""

import random
import re
import runpy
from concurrent.futures import ThreadPoolExecutor

import pytest
import tenon
from built import CUDA, TENON, run
from link_and_launch import IR


@pytest.mark.parametrize("arch", ["sm_90a", "SM_90A", "90a", "compute_90a"])
def test_paths_are_those_of_the_command(arch):
    command = run(TENON, "path", "--arch", arch, "--library", "core").strip()
    assert tenon.bitcode_path(arch, "core").samefile(command)
    assert tenon.bitcode_path(arch).is_file() and tenon.ltoir_path(arch).is_file()


def test_what_is_missing_is_named():
    with pytest.raises(
        tenon.Error, match="unknown target '../sm_90a'; the targets are sm_80, sm_86"
    ):
        tenon.bitcode_path("../sm_90a")
    with pytest.raises(tenon.Error, match="sm_80 has no library 'wgmma'"):
        tenon.bitcode_path("sm_80", "wgmma")


def test_other_ltoir_is_compiled_once(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    options = {"symbols": ["tenon_red_global_add_u32"], "cuda_path": CUDA}
    path = tenon.ltoir_path("sm_90a", **options)
    before = path.stat()
    assert path.is_relative_to(tmp_path) and tenon.ltoir_path("90a", **options).stat() == before
    assert tenon.ltoir_path("sm_80", **options) != path
    with pytest.raises(tenon.Error, match="not available on sm_80"):
        tenon.ltoir_path("sm_80", symbols=["tenon_cluster_sync"])


def test_text_bytes_and_files_give_what_the_command_does(tmp_path):
    path = tmp_path / "déjà là.ll"
    path.write_text(IR)
    expected = run(TENON, "link", path, "--arch", "sm_90a", "-o", "-")
    with ThreadPoolExecutor() as threads:
        results = threads.map(lambda s: tenon.link(s, arch="sm_90a"), [IR, IR.encode(), path] * 2)
    assert {ptx.decode() for ptx in results} == {expected}


def test_options_reach_the_linker():
    options = tenon.KernelOptions(max_threads=96, min_blocks=3, cluster_dims=(2, 4))
    ptx = tenon.link(IR, arch="sm_90", kernels=options, ptx_version=87).decode()
    for directive in ("maxntid 96", "minnctapersm 3", "reqnctapercluster 2, 4", "version 8.7"):
        assert f".{directive}" in ptx
    by_value = "define void @k(i32 %n, ptr %map) { ret void }"
    kernels = {"k": tenon.KernelOptions(tensor_maps=[1])}
    assert b"k_param_1[128]" in tenon.link(by_value, arch="sm_90", kernels=kernels)
    assert tenon.link(IR, arch="sm_90", format="cubin", cuda_path=CUDA).startswith(b"\x7fELF")
    assert tenon.link(IR, arch="sm_90", format="bc").startswith(b"BC")


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (IR, {"arch": "sm_80"}, "tenon_block_rank_in_cluster is not available on sm_80"),
        ("define void @k( {", {}, "input 1:1:"),
        (IR, {"format": "sass"}, "choose from ptx, cubin, bc, ll"),
        (IR, {"kernels": tenon.KernelOptions(max_threads=2**32 + 32)}, "max_threads is 4294967328"),
    ],
)
def test_a_failure_has_its_cause(source, options, cause):
    with pytest.raises((tenon.Error, ValueError), match=re.escape(cause)):
        tenon.link(source, **{"arch": "sm_90"} | options)


def test_example_runs_where_there_is_a_gpu(capsys):
    if tenon.device_count() == 0:
        with pytest.raises(tenon.Error) as caught:
            tenon.Device()
        assert caught.value.status == tenon.Status.NO_DEVICE
    else:
        runpy.run_module("link_and_launch", run_name="__main__")
        assert capsys.readouterr().out == "(10, 11, 12, 13, 10, 11, 12, 13)\n"


def test_a_string_may_name_a_file(tmp_path):
    (tmp_path / "k.ll").write_text(IR)
    assert tenon.link(str(tmp_path / "k.ll"), arch="sm_90a") == tenon.link(IR, arch="sm_90a")
    with pytest.raises(FileNotFoundError, match="absent.bc"):
        tenon.link("absent.bc", arch="sm_90a")


@pytest.mark.filterwarnings("ignore::tenon.LinkWarning")
def test_bitcode_that_crashes_llvm_is_an_error():
    bitcode = tenon.link(IR, arch="sm_90a", format="bc")

    def crashes(bit):
        damaged = bytearray(bitcode)
        damaged[bit // 8] ^= 1 << bit % 8
        try:
            tenon.link(bytes(damaged), arch="sm_90a")
        except tenon.Error as error:
            return "reader failed" in str(error) or "LLVM failed" in str(error)
        return False

    bits = list(range(8 * len(bitcode)))
    random.Random(1).shuffle(bits)
    assert any(map(crashes, bits))
