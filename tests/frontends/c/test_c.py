"""C and CUDA C++ by each documented route. They need no toolchain beyond the build's own."""

import ctypes
import re
import sys
from pathlib import Path

import pytest
from built import CUDA, INCLUDE, SHARE, SOURCE, TENON, attempt, chosen, run
from frontend import (
    CASES,
    assemble,
    assert_conforms,
    assert_no_calls,
    assert_signatures,
    has_gpu,
    home,
)

CLANG = ["clang-22", f"-I{INCLUDE}", "-O2"]
CLANG_C = [*CLANG, "-xc", "--target=nvptx64-nvidia-cuda", "-ffreestanding", "-nogpulib"]
UNOPTIMISED = ["-Xclang", "-disable-llvm-passes", "-emit-llvm", "-S"]


def clang_c(source, target, folder):
    ir = run(*CLANG_C, *UNOPTIMISED, source, "-o", "-")
    (folder / "kernel.ll").write_text(ir)
    run(TENON, "link", "kernel.ll", "--arch", target, "-o", "kernel.ptx", cwd=folder)
    return (folder / "kernel.ptx").read_text()


def clang_cuda(source, target, folder):
    device = [
        "-xcuda",
        "--cuda-device-only",
        f"--cuda-gpu-arch={target}",
        "-nocudainc",
        "-nocudalib",
    ]
    library = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", SHARE / target / "tenon.bc"]
    version = ["--cuda-feature=+ptx90", "-Wno-unknown-cuda-version", "-Werror"]
    return run(*CLANG, *device, *library, *version, "-S", source, "-o", "-")


def nvcc(source, target, folder):
    return run(
        CUDA / "bin/nvcc",
        "-x",
        "cu",
        f"-I{INCLUDE}",
        f"-arch={target}",
        "-Werror",
        "all-warnings",
        "-ptx",
        source,
        "-o",
        "-",
    )


def nvrtc_compile(source, target, output, *options):
    ctypes.CDLL(str(CUDA / "lib64/libnvrtc-builtins.so"))  # NVRTC opens it by its bare name
    library = ctypes.CDLL(str(CUDA / "lib64/libnvrtc.so"))
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    library.nvrtcCreateProgram(
        ctypes.byref(program), source.read_bytes(), b"kernel.cu", 0, None, None
    )
    words = [word.encode() for word in (f"-I{INCLUDE}", f"-arch={target}", *options)]
    status = library.nvrtcCompileProgram(
        program, len(words), (ctypes.c_char_p * len(words))(*words)
    )

    def get(what):
        getattr(library, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        data = ctypes.create_string_buffer(size.value)
        getattr(library, f"nvrtcGet{what}")(program, data)
        return data.raw

    log = get("ProgramLog")
    assert status == 0 and b"warning #" not in log, log.decode()
    return get(output)


def nvrtc(source, target, folder):
    return nvrtc_compile(source, target.replace("sm", "compute"), "PTX").rstrip(b"\0").decode()


def lto(source, target, folder):
    symbols = ",".join(sorted(set(re.findall(r"\b(tenon_\w+)\(", source.read_text()))))
    run(TENON, "emit", "--arch", target, "--symbol", symbols, "-o", folder / "tenon.ltoir")
    inputs = [
        nvrtc_compile(source, target, "LTOIR", "-dlto", "-rdc=true", "-DTENON_LTO"),
        (folder / "tenon.ltoir").read_bytes(),
    ]
    library = ctypes.CDLL(str(CUDA / "lib64/libnvJitLink.so"))
    linker, size, ltoir = ctypes.c_void_p(), ctypes.c_size_t(), 3
    words = [b"-lto", b"-ptx", f"-arch={target}".encode()]
    assert library.nvJitLinkCreate(ctypes.byref(linker), 3, (ctypes.c_char_p * 3)(*words)) == 0
    for data in inputs:
        assert (
            library.nvJitLinkAddData(linker, ltoir, data, ctypes.c_size_t(len(data)), b"input") == 0
        )
    assert library.nvJitLinkComplete(linker) == 0
    library.nvJitLinkGetLinkedPtxSize(linker, ctypes.byref(size))
    ptx = ctypes.create_string_buffer(size.value)
    library.nvJitLinkGetLinkedPtx(linker, ptx)
    return ptx.value.decode()


ROUTES = pytest.mark.parametrize("route", [clang_c, clang_cuda, nvcc, nvrtc, lto])


@ROUTES
@pytest.mark.parametrize("target", ["sm_90a", "sm_100a"])
def test_cases_assemble_and_pass_where_there_is_a_gpu(route, target, tmp_path):
    ptx = route(Path(__file__).parent / "cases.c", target, tmp_path)
    assert set(re.findall(r"\.entry (\w+)", ptx)) == CASES
    assert ("clusterlaunchcontrol" in ptx) == (target == "sm_100a")
    cubin = assemble(ptx, target, route.__name__)
    if target == "sm_90a" and has_gpu():
        assert_conforms([cubin], CASES, "gpu", tmp_path)


def test_cases_pass_in_the_simulator(tmp_path):
    run(*CLANG, "-shared", "-fPIC", Path(__file__).parent / "cases.c", "-o", tmp_path / "cases.so")
    assert_conforms([tmp_path / "cases.so"], CASES, "sim", tmp_path)


@ROUTES
def test_a_barrier_between_two_branches_stays_one(route, tmp_path):
    (tmp_path / "kernel.c").write_text(
        """
        #include <tenon/kernel.h>
        #include <tenon/tenon.h>
        static TENON_DEVICE void wrapper(void) { tenon_cluster_sync(); }
        TENON_KERNEL void kernel(int* memory) {
          const int first = tenon_tid_x() == 0;
          if (first) memory[0] = 1;
          wrapper();
          if (first) memory[1] = 2;
        }"""
    )
    assert route(tmp_path / "kernel.c", "sm_90a", tmp_path).count("barrier.cluster.wait") == 1


def caller(function):
    """A kernel that passes its own parameters on, and stores the result."""
    params = function["params"]
    lengths = {param.get("length_param") for param in params}
    arguments = ", ".join(
        str(p["immediates"][0]) if "immediates" in p else "4" if p["name"] in lengths else p["name"]
        for p in params
    )
    result = function["result"]["c"] if function["result"] else "void"
    signature = ", ".join([f"{result}* stored", *(f"{p['c']} {p['name']}" for p in params)])
    store = "*stored = " * (result != "void")
    name = function["name"]
    return f"TENON_KERNEL void call_{name}({signature}) {{ {store}{name}({arguments}); }}\n"


@pytest.mark.parametrize("target", ["sm_90a", "sm_100a", "sm_120a"])
def test_every_function_has_its_definitions_signature_and_inlines(target, tmp_path):
    functions = chosen(lambda function: home(function) == target)
    headers = {"kernel"} | {function["library"].replace("core", "tenon") for function in functions}
    source = tmp_path / "calls.c"
    source.write_text(
        "".join(
            [
                *(f"#include <tenon/{header}.h>\n" for header in sorted(headers)),
                *map(caller, functions),
            ]
        )
    )
    assert_signatures(run(*CLANG_C, *UNOPTIMISED, source, "-o", "-"), functions)
    for route in (nvcc, nvrtc):
        assert_no_calls(route(source, target, tmp_path))


def test_cupy_example_compiles_and_runs_where_cupy_has_a_gpu(tmp_path):
    example = SOURCE / "bindings/c/example/cupy_ranks.py"
    (kernel,) = re.findall(r'SOURCE = """(.*?)"""', example.read_text(), re.S)
    (tmp_path / "ranks.cu").write_text(kernel)
    assert "%cluster_ctarank" in nvrtc(tmp_path / "ranks.cu", "sm_90", tmp_path)
    if has_gpu() and attempt(sys.executable, "-c", "import cupy").returncode == 0:
        assert run(sys.executable, example, INCLUDE) == "[0 1 2 3 0 1 2 3]\n"
