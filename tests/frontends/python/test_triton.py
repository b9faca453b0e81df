"""Kernels built by the real Triton compiler. test_pytorch.py launches some."""
# ruff: noqa: E402

import re
import sys
from types import SimpleNamespace

import pytest
from built import TENON, manifest, run
from frontend import assert_no_calls, assert_signatures, toolchain

toolchain("python")

import matmul
import tenon.triton as tn
import triton
import triton_cases
from python_frontend import (
    IS_NEWEST,
    TARGETS,
    Conformance,
    assemble_any,
    batches,
    call_text,
    functions_at_home,
    import_source,
    one_of_each_shape,
)
from tenon.triton import thunks
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import MockTensor

IMPORTS = "import triton\nimport triton.language as tl\nimport tenon.triton as tn\n"
DTYPES = {"i32": "int32", "i64": "int64", "float": "float32", "double": "float64"}


def compile_body(body, folder, sm=90, decorator="tn.jit", **options):
    source = f"{IMPORTS}@{decorator}\ndef kernel(memory):\n    {body}\n"
    return tn.compile(import_source(source, folder).kernel, {"memory": "*i32"}, sm=sm, **options)


class TestTriton(Conformance):
    name, source = f"triton_{triton.__version__}", "triton_cases.py"

    @staticmethod
    def case_ptx(case, sm):
        return triton_cases.ptx_of(getattr(triton_cases, case), sm)


def is_offered(function):
    return function["name"].removeprefix("tenon_") in OFFERED


OFFERED = set(dir(tn))


def statement(function):
    def typed(llvm):
        return f"memory.to(tl.pointer_type(tl.{DTYPES.get(llvm, 'int64')}))"

    def variable(param):
        if param["llvm"] == "ptr":
            return typed(param["type"])
        return f"tl.load({typed(param['llvm'])})"

    call = call_text(function, variable)
    return f"tl.store({typed(function['result']['llvm'])}, {call})" if function["result"] else call


@pytest.mark.parametrize("target", ["sm_90a"] if IS_NEWEST else TARGETS)
def test_every_function_has_its_definitions_signature_and_inlines(target, tmp_path, monkeypatch):
    written = []
    define = thunks.define
    monkeypatch.setattr(thunks, "define", lambda f: written.append(define(f)) or written[-1])
    functions = (
        one_of_each_shape(is_offered) if IS_NEWEST else functions_at_home(target, is_offered)
    )
    for batch in batches(functions):
        body = "\n    ".join(map(statement, batch))
        assert_no_calls(compile_body(body, tmp_path, TARGETS[target]).asm["ptx"])
    assert_signatures("\n".join(written), functions)


def test_only_functions_with_register_arrays_and_the_dynamic_base_are_missing():
    missing = [function for function in manifest() if not is_offered(function)]
    plain = [f["name"] for f in missing if all(p["passing"] == "value" for p in f["params"])]
    assert plain == ["tenon_dynamic_shared"]


def test_a_barrier_between_two_branches_stays_one(tmp_path):
    source = f"""{IMPORTS}
@triton.jit
def wrapper():
    tn.cluster_sync()

@tn.jit
def kernel(memory):
    first = tn.tid_x() == 0
    if first:
        tn.st_global_u32(memory, 1)
    wrapper()
    if first:
        tn.st_global_u32(memory + 1, 2)
"""
    ptx = tn.compile(import_source(source, tmp_path).kernel, {"memory": "*i32"}, sm=90).asm["ptx"]
    assert ptx.count("barrier.cluster.wait") == 1


def test_a_barrier_cannot_hide_behind_noinline(tmp_path):
    def compile_with(statement):
        source = f"""{IMPORTS}
@triton.jit
def inner(memory, WORDS: tl.constexpr):
    {statement}

@triton.jit(noinline=True)
def outer(memory):
    inner(memory, (1, "a(b"))

@tn.jit
def kernel(memory):
    outer(memory)
    tn.cluster_sync()
"""
        return tn.compile(import_source(source, tmp_path).kernel, {"memory": "*i32"}, sm=90)

    assert "st.global" in compile_with("tn.st_global_u32(memory, 1)").asm["ptx"]
    with pytest.raises(TypeError, match="tenon_sync_threads synchronises, so no noinline function"):
        compile_with("tn.sync_threads()")


@pytest.mark.parametrize("sm", [90, 100])
def test_example_keeps_its_pipeline_and_gets_room_after_tritons_tiles(sm):
    signature = dict.fromkeys("abc", "*bf16") | dict.fromkeys("mnk", "i32")
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(6)}
    options = {"sm": sm, "constexprs": matmul.TILE, "attrs": aligned, **matmul.OPTIONS}
    fresh, cached = (tn.compile(matmul.matmul_kernel, signature, **options) for _ in range(2))
    assemble_any(fresh.asm["ptx"], f"sm_{sm}a", f"{TestTriton.name}_matmul")
    assert "cp.async.cg" in fresh.asm["ptx"]
    assert not re.search(r"^\s*\.shared ", fresh.asm["ptx"], re.M)
    own = triton.compiler.CompiledKernel(fresh.src, fresh.metadata_group, fresh.hash)
    assert fresh.metadata.shared == cached.metadata.shared >= own.metadata.shared + 144


def test_shared_allocations_are_aligned_and_apart(tmp_path):
    sizes = [(1, 1), (8, 8), (100, 128), (3, 2)]
    body = "\n    ".join(f"tl.store(memory + {i}, tn.shared_alloc{s})" for i, s in enumerate(sizes))
    kernel = compile_body(body, tmp_path)
    before_end = re.findall(r"add\.s32\s+%r\d+, %r\d+, -(\d+);", kernel.asm["ptx"])
    assert [int(distance) for distance in before_end] == [1, 16, 128, 132]
    assert kernel.metadata.shared == 256


@pytest.mark.parametrize(
    "value",
    [
        "tl.extra.cuda.libdevice.popc(n)",
        "tl.umulhi(n, n)",
        "tl.sin(x)",
        "tl.sqrt_rn(x) + tl.div_rn(x, x + 1) + tl.clamp(x, 1, 2) + x / 3",
        "x % (x + 2)",
    ],
)
def test_libdevice_is_linked_where_triton_needs_it(value, tmp_path):
    body = f"n = tn.block_rank_in_cluster()\n    x = n * 0.5\n    tl.store(memory, {value})"
    assert "__nv_" not in re.sub(r"//.*|\$L__.*", "", compile_body(body, tmp_path).asm["ptx"])


@pytest.mark.parametrize(
    ("body", "options", "cause"),
    [
        ("tn.cluster_sync()", {"sm": 80}, "tenon_cluster_sync is not available on sm_80; it needs"),
        ("tn.setmaxnreg_inc(233)", {}, "registers is 233; it must be one of 24, 32"),
        ("tn.st_shared_u32(0, 2**32)", {}, "value is 4294967296, which does not fit u32"),
        ("tn.st_shared_u32(0, tl.load(memory) / 2)", {}, "value is fp32; it must be u32"),
        ("tn.st_shared_u32(memory, 0)", {}, "address is pointer<int32>; it must be shared"),
        ("tn.st_global_u32(tn.tid_x(), 0)", {}, "must be a pointer or a 64-bit address"),
        ("tn.red_global_add_u32(memory + tl.arange(0, 4), 1)", {}, "it must be a scalar"),
        (
            "tn.gather_tile_i64(0, 0, 0, 0, 0, 0, memory, 0, 0, 0, 1)",
            {},
            "a contiguous array of i64",
        ),
        ("tn.st_shared_u32(0)", {}, "tenon_st_shared_u32: missing a required argument: 'value'"),
        ("tn.ldmatrix_m8n8_x4_b16(0, 0)", {}, "takes a register array, which a Triton extern"),
        ("tn.dynamic_shared(16)", {}, "use shared_alloc"),
        ("tn.cluster_synch()", {}, "did you mean 'cluster_sync'"),
        ("tn.shared_alloc(tn.tid_x())", {}, "it must be a constant"),
        ("pass", {"cluster": 9}, "it must be 1 to 8, or 16"),
        ("pass", {"cluster": 2, "num_ctas": 2}, "not both"),
        ("pass", {"decorator": "triton.jit"}, "not decorated with tenon.triton.jit"),
    ],
)
def test_misuse_is_a_compile_error(body, options, cause, tmp_path):
    with pytest.raises(Exception, match=re.escape(cause)):
        compile_body(body, tmp_path, **options)


@pytest.fixture
def absent_gpu(monkeypatch):
    """Enough of a driver to compile as a launch does."""
    fake = SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda _: 0,
        get_current_target=lambda: GPUTarget("cuda", 90, 32),
    )
    monkeypatch.setattr(triton.runtime.driver, "_active", fake)


@pytest.mark.parametrize("name", ["cluster", "num_warps"])
def test_a_constexpr_named_as_a_launch_option_sets_it(name, absent_gpu, tmp_path):
    def value(compiled):
        return compiled._cluster if name == "cluster" else compiled.metadata.num_warps

    source = f"{IMPORTS}@tn.jit\ndef kernel(memory, {name}: tl.constexpr = 2):\n    pass\n"
    kernel = import_source(source, tmp_path).kernel
    assert value(kernel.warmup(0, grid=(8,))) == 2
    assert value(kernel.warmup(0, 8, grid=(8,))) == 8
    assert value(kernel.warmup(0, grid=(8,), **{name: 16})) == 16
    assert value(tn.compile(kernel, {"memory": "i32"}, sm=90, constexprs={name: 8})) == 8
    with pytest.raises(ValueError, match=f"{name} is 8 as a constexpr, and 2 as an option"):
        tn.compile(kernel, {"memory": "i32"}, sm=90, constexprs={name: 8}, **{name: 2})


def test_another_parameter_named_cluster_is_refused_where_it_could_be_a_size(absent_gpu, tmp_path):
    kernel = import_source(f"{IMPORTS}@tn.jit\ndef kernel(cluster):\n    pass\n", tmp_path).kernel
    assert kernel.warmup(MockTensor(triton.language.int32), grid=(8,))._cluster == 1
    with pytest.raises(TypeError, match="cluster has the name of a launch option"):
        kernel.warmup(cluster=4, grid=(8,))


def test_the_command_writes_a_package_that_imports(tmp_path, monkeypatch):
    run(TENON, "bindings", "--lang", "triton", "-o", tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    assert __import__("tenon_triton").cluster_sync.__doc__ == tn.cluster_sync.__doc__
    assert "cluster" in tn.cluster_sync.__doc__


@pytest.mark.parametrize("wait", ["pass", "tn.cluster_sync()", "tn.mbarrier_wait_parity(0, i % 2)"])
def test_no_load_is_prefetched_across_a_wait(wait, tmp_path):
    body = f"""side = tl.arange(0, 64)
    square = 64 * side[:, None] + side[None, :]
    tiles = memory.to(tl.pointer_type(tl.float32)) + square
    sums = tl.zeros((64, 64), tl.float32)
    for i in range(tl.load(memory)):
        {wait}
        sums = tl.dot(tl.load(tiles + 8192 * i), tl.load(tiles + 8192 * i + 4096), sums)
    tl.store(tiles, sums)"""
    assert ("cp.async" in compile_body(body, tmp_path).asm["ptx"]) == (wait == "pass")


def test_a_call_leaves_no_barrier_of_tritons(tmp_path):
    assert "bar.sync" not in compile_body("tn.cluster_sync()", tmp_path).asm["ptx"]
