"""What the compilers make of the GEMM kernels."""

import re

import pytest
from built import BUILD, CUDA, EXHAUSTIVE, SOURCE, TENON, attempt, run, targets

FOLDER = BUILD / "intrinsics" / "gemm"
WGMMA_KERNELS = (FOLDER / "wgmma_kernels.txt").read_text().split()
ONE_OF_EACH_KIND = ["sm_80", "sm_89", "sm_90a", "sm_100a", "sm_120"]


def assemble(ptx, target, cubin):
    """Returns ptxas's report, having checked that it has no stack, spill or performance note."""
    done = attempt(CUDA / "bin" / "ptxas", "-v", f"-arch={target}", ptx, "-o", cubin)
    assert done.returncode == 0, done.stderr
    assert "C75" not in done.stderr
    frames = re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill stores", done.stderr)
    assert frames and set(frames) == {("0", "0")}, done.stderr
    assert not re.search(r"^\s*call", ptx.read_text(), re.MULTILINE)
    return done.stderr


@pytest.mark.parametrize("kernel", WGMMA_KERNELS)
def test_wgmma_kernels_have_no_calls_stack_or_notes(kernel, tmp_path):
    report = assemble(FOLDER / f"{kernel}.ptx", "sm_90a", tmp_path / "kernel.cubin")
    # What the producers give up must be exactly what the consumers take.
    assert f"Used {128 if '_192x' in kernel else 168} registers" in report
    # A jump table's first use waits for DRAM, which is a tenth of a small GEMM's time.
    assert "brx.idx" not in (FOLDER / f"{kernel}.ptx").read_text()


def test_small_kernels_have_no_calls_stack_or_notes(tmp_path):
    kernels = sorted(FOLDER.glob("small_*.cubin"))
    assert kernels
    for kernel in kernels:
        assemble(kernel.with_suffix(".ptx"), "sm_90a", tmp_path / "kernel.cubin")
        assert "brx.idx" not in kernel.with_suffix(".ptx").read_text()


def test_repacking_kernel_has_no_calls_or_stack(tmp_path):
    assemble(FOLDER / "repack.ptx", "sm_90a", tmp_path / "kernel.cubin")


def test_blackwell_kernels_have_no_calls_or_stack(tmp_path):
    cubin = tmp_path / "kernel.cubin"
    assert assemble(FOLDER / "blackwell.ptx", "sm_100a", cubin).count("Compiling entry") == 4
    # ptxas makes calls of its own, as for a 64-bit division. It gives every kernel that allocates
    # tensor memory some that only lead to a trap.
    found = re.findall(r"\b(?:CALL|LDL|STL)\b.*", run("nvdisasm", cubin))
    assert [line for line in found if "tcgen05_guardrail_trap" not in line] == []


@pytest.mark.parametrize("kernel", ["plain_256", "gated_256", "k_groups_256"])
def test_gathers_have_no_64_bit_multiplies(kernel):
    """Each would stop the tensor cores. A gather makes its addresses after its wait."""
    sass = run("cuobjdump", "-sass", FOLDER / f"{kernel}.cubin")
    gathers = [part for part in sass.split("TRYWAIT") if "LDGSTS" in part]
    assert gathers
    for part in gathers:
        assert not re.search(r"IMAD\.(WIDE|HI)", part[: part.rindex("LDGSTS")])


@pytest.mark.parametrize("kernel", ["plain_256", "update_256"])
def test_widest_kernel_keeps_its_descriptors_in_uniform_registers(kernel):
    """One branch that ptxas takes for divergent moves the whole main loop to vector registers."""
    lines = run("cuobjdump", "-sass", FOLDER / f"{kernel}.cubin").splitlines()
    multiplies = [index for index, line in enumerate(lines) if "GMMA" in line]
    assert len(multiplies) == 9 * 4
    for first, last in zip(multiplies[::4], multiplies[3::4], strict=True):
        assert not any("R2UR" in line for line in lines[first:last])


@pytest.mark.parametrize("target", targets() if EXHAUSTIVE else ONE_OF_EACH_KIND)
def test_mma_sync_kernel_assembles_for(target, tmp_path):
    ptx = tmp_path / "kernel.ptx"
    run(TENON, "link", FOLDER / "mma_sync.bc", "--arch", target, "-o", ptx)
    assert "mma.sync" in ptx.read_text()
    assemble(ptx, target, tmp_path / "kernel.cubin")
    assemble(FOLDER / "repack_portable.ptx", target, tmp_path / "repack.cubin")


def test_kernels_use_the_public_abi_alone():
    for source in (SOURCE / "intrinsics" / "gemm" / "device").iterdir():
        text = source.read_text()
        assert not re.search(r"\basm\b|__builtin_|__nvvm", text), source
        for header in re.findall(r'#include [<"](.*)[>"]', text):
            assert header.startswith(("tenon/", "intrinsics/gemm/")), source
