"""The emitted files, as other compilers see them."""

import hashlib
import json
import re

import pytest
from built import CUDA, EXHAUSTIVE, INCLUDE, SHARE, TENON, attempt, manifest, run, targets

READERS = [15, 16, 19, 22]
CALLER = """
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
define void @caller() { ret void }
"""


def distinct_files():
    folders = targets() if EXHAUSTIVE else ["sm_80", "sm_90a", "sm_100a"]
    # The whole is the sum of the parts, so the quick run leaves it out.
    pattern = "*.bc" if EXHAUSTIVE else "tenon-*.bc"
    files = [file for folder in folders for file in sorted((SHARE / folder).glob(pattern))]
    assert files
    return {hashlib.sha256(file.read_bytes()).digest(): file for file in files}.values()


@pytest.mark.parametrize("llvm", READERS)
def test_each_llvm_reads_verifies_and_links_every_file(llvm, tmp_path):
    (tmp_path / "caller.ll").write_text(CALLER)
    text = tmp_path / "core.ll"
    run(TENON, "emit", "--arch", "sm_90a", "--library", "core", "-o", text)
    opaque = ["-opaque-pointers"] if llvm == 15 else []
    for file in [*distinct_files(), text]:
        # llvm-link verifies both its inputs and its output.
        done = attempt(
            f"llvm-link-{llvm}", *opaque, tmp_path / "caller.ll", file, "-o", tmp_path / "out.bc"
        )
        assert (done.returncode, done.stderr) == (0, ""), file


@pytest.mark.parametrize("llvm", READERS)
def test_each_llvm_drops_and_merges_pure_calls(llvm, tmp_path):
    (tmp_path / "caller.ll").write_text(
        CALLER
        + """
        declare i32 @tenon_map_shared_rank(i32, i32)
        define i32 @twice(i32 %a) {
          %unused = call i32 @tenon_map_shared_rank(i32 %a, i32 2)
          %x = call i32 @tenon_map_shared_rank(i32 %a, i32 1)
          %y = call i32 @tenon_map_shared_rank(i32 %a, i32 1)
          %sum = add i32 %x, %y
          ret i32 %sum
        }"""
    )
    opaque = ["-opaque-pointers"] if llvm == 15 else []
    core = SHARE / "sm_90a" / "tenon-core.bc"
    linked = tmp_path / "linked.bc"
    run(
        f"llvm-link-{llvm}",
        *opaque,
        "--only-needed",
        "--internalize",
        tmp_path / "caller.ll",
        core,
        "-o",
        linked,
    )
    assert run(f"opt-{llvm}", "-O2", "-S", linked).count("mapa.") == 1


@pytest.mark.parametrize("group", ["quad", "warp"])
def test_a_compiler_that_fuses_freely_keeps_the_callers_product_out_of_a_sum(group, tmp_path):
    """Fused, each lane would round differently, and they would not all get the same bits."""
    (tmp_path / "caller.ll").write_text(
        CALLER
        + f"""
        declare float @tenon_reduce_sum_{group}_f32(float)
        define float @dot(float %a, float %b) {{
          %product = fmul contract float %a, %b
          %sum = call float @tenon_reduce_sum_{group}_f32(float %product)
          ret float %sum
        }}"""
    )
    core, linked = SHARE / "sm_90a" / "tenon-core.bc", tmp_path / "linked.bc"
    run(
        "llvm-link-22", "--only-needed", "--internalize", tmp_path / "caller.ll", core, "-o", linked
    )
    run("opt-22", "-O2", linked, "-o", linked)
    ptx = run("llc-22", "-mcpu=sm_90a", "-fp-contract=fast", linked, "-o", "-")
    factors = re.findall(r"ld\.param\S+\s+(%\w+)", ptx)
    assert [len(re.findall(rf"{factor}\b", ptx)) for factor in factors] == [2, 2]
    assert "add.f32" not in ptx  # which ptxas may fuse


@pytest.mark.parametrize("target", ["sm_90a", "sm_100a"])
def test_library_holds_only_what_the_rules_allow(target):
    ir = run(TENON, "emit", "--arch", target, "-o", "-")
    assert 'target triple = "nvptx64-nvidia-cuda"' in ir
    groups = dict(re.findall(r"^attributes (#\d+) = \{ (.*) \}", ir, re.M))
    assert set(" ".join(groups.values()).split()) <= {
        "alwaysinline",
        "convergent",
        "nounwind",
        "readnone",
        "willreturn",
    }
    assert not re.search(r"^!llvm\.|llvm\.lifetime|ptx_kernel", ir, re.M)
    assert re.findall(r"^@\S+ = (?!.*constant).*", ir, re.M) == [
        "@tenon_dynamic_shared_base = external addrspace(3) global [0 x i8], align 16"
    ]
    defined = {
        name: groups[group]
        for name, group in re.findall(r"^define \w+ @(\w+)\(.*\) (#\d+) \{", ir, re.M)
    }
    assert defined == {
        f["name"]: "alwaysinline convergent nounwind"
        if "convergent" in f["effects"]
        else "alwaysinline nounwind"
        for f in manifest()
        if target in f["targets"]
    }


def test_emit_takes_families_and_symbols_and_hides_what_they_call():
    ir = run(
        TENON,
        "emit",
        "--arch",
        "SM_80",
        "--family",
        "barrier",
        "--symbol",
        "tenon_pipeline_wait",
        "-o",
        "-",
    )
    barrier = {
        f["name"] for f in manifest() if f["family"] == "barrier" and "sm_80" in f["targets"]
    }
    assert set(re.findall(r"^define \w+ @(\w+)", ir, re.M)) == barrier | {"tenon_pipeline_wait"}
    assert "mbarrier.test_wait" in ir
    assert "try_wait" not in ir


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--arch", "sm_75"], "unknown target 'sm_75'; the targets are sm_80"),
        (
            ["--arch", "sm_90", "--family", "wgmma"],
            "not available on sm_90; it needs one of sm_90a",
        ),
        (["--arch", "sm_90", "--family", "nope"], "unknown family 'nope'"),
        (
            ["--arch", "sm_90", "--symbol", "tenon_cluster_synk"],
            "nearest name is tenon_cluster_sync",
        ),
    ],
)
def test_emit_names_the_cause_and_writes_nothing(arguments, cause, tmp_path):
    done = attempt(TENON, "emit", *arguments, "-o", tmp_path / "out.bc")
    assert done.returncode == 1
    assert cause in done.stderr
    assert not list(tmp_path.iterdir())


def test_list_and_path_follow_the_target():
    functions = {f["name"]: f for f in json.loads(run(TENON, "list", "--arch", "sm_90a", "--json"))}
    sync = functions["tenon_cluster_sync"]
    assert (sync["signature"], sync["effects"]) == (
        "void tenon_cluster_sync(void)",
        ["convergent", "memory"],
    )
    assert "tenon_cluster_sync" not in run(TENON, "list", "--arch", "sm_80")
    assert run(TENON, "path", "--arch", "90a") == f"{SHARE.resolve()}/sm_90a/tenon.bc\n"


@pytest.mark.parametrize(
    "language", [["-xc", "-std=c99"], ["-xc++", "-std=c++11"], ["-xc++", "-std=c++23"]]
)
def test_c_headers_compile_strictly(language, tmp_path):
    run(TENON, "bindings", "--lang", "c", "-o", tmp_path)
    libraries = sorted({function["library"].replace("core", "tenon") for function in manifest()})
    source = "".join(f"#include <tenon/{name}.h>\n" for name in ["kernel", *libraries])
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    run("clang-22", *language, *strict, f"-I{tmp_path}", "-fsyntax-only", "-", input=source)


def test_cuda_header_stands_alone_and_names_what_a_target_lacks(tmp_path):
    (tmp_path / "tenon.cuh").write_bytes((INCLUDE / "tenon" / "tenon.cuh").read_bytes())
    (tmp_path / "k.cu").write_text(
        '#include "tenon.cuh"\n__global__ void k() { tenon_cluster_sync(); }\n'
    )
    nvcc = [CUDA / "bin" / "nvcc", "-Werror", "all-warnings", "k.cu"]
    assert "barrier.cluster.wait" in run(*nvcc, "-arch=sm_90", "-ptx", "-o", "-", cwd=tmp_path)
    done = attempt(*nvcc, "-arch=sm_80", "-cubin", cwd=tmp_path)
    assert "Unresolved extern function 'tenon_cluster_sync'" in done.stderr
