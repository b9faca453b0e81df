"""Kernels built by the real Mojo compiler against the precompiled package."""

import re
from pathlib import Path

import pytest
from built import TENON, attempt, chosen, run
from frontend import (
    CASES,
    assemble,
    assert_conforms,
    assert_conforms_on,
    assert_no_calls,
    assert_report_names,
    assert_signatures,
    assert_takes_work_on_blackwell,
    home,
)
from mojo_tools import EXAMPLES, TOOLS, build_program, run_on, write_package

MOJO = TOOLS / "mojo"
HERE = Path(__file__).parent
HOPPER_CASES = CASES | {"wgmma_gemm_tile", "frontend_gemm"}
TYPES = {
    "i32": "Int32",
    "u32": "UInt32",
    "i64": "Int64",
    "u64": "UInt64",
    "f32": "Float32",
    "f64": "Float64",
}
TYPES |= {"b16": "UInt16", "bool": "Bool", "shared": "UInt32", "peer": "tenon.Peer"}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return write_package(tmp_path_factory.mktemp("mojo"))


def build(package, source, kernels, target, folder, *options):
    """Compiles a program that names each kernel. Mojo writes a file for each beside its output."""
    main = "from max.gpu.host import get_gpu_target\nfrom std.compile import compile_info\n"
    main += "def main():\n"
    for kernel in kernels:
        main += f'    print(compile_info[{kernel}, target=get_gpu_target["{target}"]()]().asm)\n'
    (folder / "program.mojo").write_text(f"import tenon\n{source}\n{main}")
    includes = ["-I", package, "-I", HERE]
    return attempt(
        MOJO,
        "build",
        *includes,
        f"--target-accelerator={target}",
        *options,
        "program.mojo",
        "-o",
        "out",
        cwd=folder,
    )


def compile_kernels(package, source, kernels, target, folder, *options, emit="asm"):
    done = build(package, source, kernels, target, folder, f"--emit={emit}", *options)
    assert done.returncode == 0 and not done.stderr, done.stderr[-3000:]
    return [
        file.read_text() for file in sorted(folder.glob("*.ptx" if emit == "asm" else "out_*.ll"))
    ]


def compile_cases(package, cases, target, folder):
    names = sorted(cases)
    modules = compile_kernels(
        package, f"from cases import {', '.join(names)}", names, target, folder
    )
    return {re.search(r"\.entry (\w+)", ptx)[1]: ptx for ptx in modules}


@pytest.fixture(scope="module")
def hopper_cubins(package, tmp_path_factory):
    modules = compile_cases(package, HOPPER_CASES, "sm_90a", tmp_path_factory.mktemp("hopper"))
    assert set(modules) == HOPPER_CASES
    assert "clusterlaunchcontrol" not in modules["work_loop"]
    return [assemble(ptx, "sm_90a", f"mojo_{name}") for name, ptx in modules.items()]


def test_cases_pass_on_hopper(backend, hopper_cubins, tmp_path):
    assert_conforms_on(backend, hopper_cubins, HOPPER_CASES, tmp_path)


def test_the_same_package_gives_blackwell_its_own_instructions(package, tmp_path):
    modules = compile_cases(package, CASES, "sm_100a", tmp_path)
    assert "clusterlaunchcontrol.try_cancel" in modules["work_loop"]
    cubins = {name: assemble(ptx, "sm_100a", f"mojo_{name}") for name, ptx in modules.items()}
    assert_takes_work_on_blackwell(cubins["work_loop"], tmp_path)


def test_the_tcgen05_example_multiplies_in_the_simulator(tmp_path):
    example = EXAMPLES / "tcgen05_matmul.mojo"
    assert "Multiplied 300" in run_on("sim", build_program(example, "--arch=sm_100a"))
    written = Path(
        run(TENON, "mojo", "ptx", example, "--arch=sm_100a", "-o", tmp_path).strip()
    ).read_text()
    # Mojo mangles the name of a kernel that is not exported.
    named = written.replace(re.search(r"\.entry (\w+)", written)[1], "tcgen05_matmul")
    ptx = assemble(named, "sm_100a", "mojo_tcgen05_matmul").with_suffix(".ptx")
    assert_conforms([ptx], {"tcgen05_matmul"}, "sim", tmp_path, "--arch=sm_100a", "--seeds=8")


def test_a_tensor_accumulator_describes_each_type(package, tmp_path):
    types = {
        "float16": ("f16", 0),
        "bfloat16": ("f16", 1),
        "float32": ("tf32", 2),
        "float8_e4m3fn": ("f8f6f4", 0),
        "float8_e5m2": ("f8f6f4", 1),
    }
    source = "def kernel(a: UInt64):\n    var sums = tenon.TensorAccumulator[48](0)\n"
    source += "".join(f"    sums.multiply[DType.{name}](a, a)\n" for name in types)
    (ptx,) = compile_kernels(package, source, ["kernel"], "sm_100a", tmp_path)
    values = dict(re.findall(r"mov\.b32\s+(%r\d+), (\d+);", ptx))
    multiplies = re.findall(r"tcgen05\.mma\S*kind::(\w+)\S* [^,]+,[^,]+,[^,]+, (%r\d+)", ptx)
    # PTX's instruction descriptor: M / 16, N / 8, the types of B and A, and D as f32.
    assert [(kind, int(values[register])) for kind, register in multiplies] == [
        (kind, 8 << 24 | 6 << 17 | code << 10 | code << 7 | 1 << 4) for kind, code in types.values()
    ]


def test_the_manuals_route_to_the_simulator_gives_reports_their_lines(package, tmp_path):
    name = "ranks_and_barriers"
    source, lines = f"from cases import {name}", "--debug-level=line-tables"
    (ptx,) = compile_kernels(package, source, [name], "sm_90a", tmp_path, lines)
    (tmp_path / "lines.ptx").write_text(ptx)
    assert_report_names(tmp_path / "lines.ptx", r"cases\.mojo", tmp_path)


def test_a_debug_build_keeps_only_its_own_targets_code(package, tmp_path):
    (ptx,) = compile_kernels(
        package, "from cases import work_loop", ["work_loop"], "sm_90a", tmp_path, "-O0"
    )
    assert "clusterlaunchcontrol" not in ptx


@pytest.mark.parametrize("n", [72, 256])
def test_fragments_stay_in_registers_though_mojo_unrolls_no_loop(package, n, tmp_path):
    source = f"""
def kernel(m: tenon.Address, indices: Pointer[Int32, MutAnyOrigin], size: Int64, beta: Float32):
    var tile = tenon.dynamic_shared(1024)
    var layout = tenon.tile_layout(128, 64, 2, 128)
    var threads = tenon.thread_layout(16, 8)
    var thread = tenon.tid_x()
    var offsets = SIMD[DType.int64, 8]()
    var rows = Pointer(to=offsets).unsafe_bitcast[Int64]()
    tenon.gather_offsets_i32(rows, layout, size, size, indices, size, thread, threads)
    tenon.gather_tile_offsets(tile, layout, m, size, size, size, rows, 0, thread, threads)
    tenon.tile_wait(0, 128)
    var sums = tenon.Accumulator[{n}]()
    sums.fence()
    sums.multiply[DType.float8_e4m3fn](UInt64(size), UInt64(size), accumulate=False)
    sums.commit()
    sums.wait()
    var fragment = Pointer(to=sums.values).unsafe_bitcast[Float32]()
    tenon.epilogue_bf16(fragment, {n}, 1, beta, tile, m, size, size, size, 0, 0)
"""
    (ptx,) = compile_kernels(package, source, ["kernel"], "sm_90a", tmp_path)
    assert ".local" not in ptx


def call(function):
    """A call whose arguments are read from `memory`, and whose result is written there."""
    lengths = {param.get("length_param") for param in function["params"]}
    immediates, arguments = [], []
    for param in function["params"]:
        typed = f"memory.unsafe_bitcast[{TYPES.get(param['type'], 'UInt8')}]()"
        if "immediates" in param:
            immediates.append(str(param["immediates"][0]))
        elif param["name"] in lengths:
            arguments.append("4")
        else:
            arguments.append(typed if param["llvm"] == "ptr" else f"{typed}[]")
    text = f"tenon.{function['name'].removeprefix('tenon_')}"
    text += f"[{', '.join(immediates)}]" * bool(immediates) + f"({', '.join(arguments)})"
    if function["result"]:
        result = TYPES.get(function["result"]["type"], "tenon.Address")
        text = f"memory.unsafe_bitcast[{result}]()[] = {text}"
    return f"    {text}\n"


@pytest.mark.parametrize("target", ["sm_90a", "sm_100a", "sm_120a"])
def test_every_function_has_its_definitions_signature_and_inlines(package, target, tmp_path):
    functions = chosen(lambda function: home(function) == target)
    batches = [functions[first : first + 40] for first in range(0, len(functions), 40)]
    kernels = [f"calls_{i}" for i in range(len(batches))]
    source = "".join(
        f"def {kernel}(memory: tenon.Address):\n{''.join(map(call, batch))}\n"
        for kernel, batch in zip(kernels, batches, strict=True)
    )
    assert_signatures(
        "\n".join(compile_kernels(package, source, kernels, target, tmp_path, emit="llvm")),
        functions,
    )
    modules = compile_kernels(package, source, kernels, target, tmp_path)
    assert len(modules) == len(kernels)
    assert_no_calls("\n".join(modules))


def test_a_barrier_between_two_branches_stays_one(package, tmp_path):
    source = """
def wrapper():
    tenon.cluster_sync()

def kernel(memory: Pointer[Int32, MutAnyOrigin]):
    var first = tenon.tid_x() == 0
    if first:
        memory[] = 1
    wrapper()
    if first:
        memory[unsafe_offset=1] = 2
"""
    (ptx,) = compile_kernels(package, source, ["kernel"], "sm_90a", tmp_path)
    assert ptx.count("barrier.cluster.wait") == 1


@pytest.mark.parametrize(
    ("statement", "target", "cause"),
    [
        ("tenon.cluster_sync()", "sm_80", "tenon_cluster_sync is not available on sm_80; it needs"),
        ("_ = tenon.TensorAccumulator[64](0)", "sm_90a", "is not available on sm_90a; it needs"),
        ("_ = tenon.TensorAccumulator[64](0).load[48, 32]()", "sm_100a", "outside the accumulator"),
        ("tenon.setmaxnreg_inc[233]()", "sm_90a", "registers is 24 to 256 in steps of 8"),
        ("tenon.nanosleep(Int(tenon.tid_x()))", "sm_90a", "64-bit integer may not fit"),
        ("tenon.nanosleep((1 << 32) + 7)", "sm_90a", "4294967303 does not fit 32 bits"),
        ("tenon.red_global_add_u32(tenon.shared_as[UInt32](0), 1)", "sm_90a", "to global memory"),
    ],
)
def test_misuse_is_a_compile_error(package, statement, target, cause, tmp_path):
    done = build(
        package, f"def kernel():\n    {statement}", ["kernel"], target, tmp_path, "--emit=asm"
    )
    assert done.returncode != 0
    assert cause in done.stderr
