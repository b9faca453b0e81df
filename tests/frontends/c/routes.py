"""Each documented route from C or CUDA C++ to PTX with source lines."""

import ctypes
import re

from built import CUDA, INCLUDE, SHARE, TENON, run

CLANG = ["clang-22", f"-I{INCLUDE}", "-O2", "-gline-tables-only"]
CLANG_C = [*CLANG, "-xc", "--target=nvptx64-nvidia-cuda", "-ffreestanding", "-nogpulib"]
UNOPTIMISED = ["-Xclang", "-disable-llvm-passes", "-DTENON_KEEP_RESTRICT", "-emit-llvm", "-S"]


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


def nvcc(source, target, folder, *options):
    return run(
        CUDA / "bin/nvcc",
        "-x",
        "cu",
        f"-I{INCLUDE}",
        f"-arch={target}",
        "-Werror",
        "all-warnings",
        "-ptx",
        "-lineinfo",
        *options,
        source,
        "-o",
        "-",
    )


def nvrtc_compile(source, target, output, *options):
    ctypes.CDLL(str(CUDA / "lib64/libnvrtc-builtins.so"))  # NVRTC opens it by its bare name
    library = ctypes.CDLL(str(CUDA / "lib64/libnvrtc.so"))
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    library.nvrtcCreateProgram(
        ctypes.byref(program), source.read_bytes(), bytes(source), 0, None, None
    )
    words = [word.encode() for word in (f"-I{INCLUDE}", f"-arch={target}", "-lineinfo", *options)]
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


def nvrtc(source, target, folder, *options):
    return (
        nvrtc_compile(source, target.replace("sm", "compute"), "PTX", *options)
        .rstrip(b"\0")
        .decode()
    )


def lto(source, target, folder, *options, calls=None):
    """`calls` is text that names the functions, when the source itself does not."""
    symbols = ",".join(sorted(set(re.findall(r"\b(tenon_\w+)\(", calls or source.read_text()))))
    run(TENON, "emit", "--arch", target, "--symbol", symbols, "-o", folder / "tenon.ltoir")
    inputs = [
        nvrtc_compile(source, target, "LTOIR", "-dlto", "-rdc=true", "-DTENON_LTO", *options),
        (folder / "tenon.ltoir").read_bytes(),
    ]
    library = ctypes.CDLL(str(CUDA / "lib64/libnvJitLink.so"))
    linker, size, ltoir = ctypes.c_void_p(), ctypes.c_size_t(), 3
    words = [b"-lto", b"-ptx", b"-lineinfo", f"-arch={target}".encode()]
    assert library.nvJitLinkCreate(ctypes.byref(linker), 4, (ctypes.c_char_p * 4)(*words)) == 0
    for data in inputs:
        assert (
            library.nvJitLinkAddData(linker, ltoir, data, ctypes.c_size_t(len(data)), b"input") == 0
        )
    assert library.nvJitLinkComplete(linker) == 0
    library.nvJitLinkGetLinkedPtxSize(linker, ctypes.byref(size))
    ptx = ctypes.create_string_buffer(size.value)
    library.nvJitLinkGetLinkedPtx(linker, ptx)
    return ptx.value.decode()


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
