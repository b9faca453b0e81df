"""The checked build's messages, in the simulator and on a Hopper GPU."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from built import BUILD, CLANG, CUDA, INCLUDE, TENON, attempt, run
from devices import open_device

HERE = Path(__file__).parent
SOURCE = HERE / "kernels.cc"

# A kernel, a right value, a wrong one, the function that objects and what it says.
RULES = [
    ("swizzle", 64, 48, "wgmma_descriptor_k_major", "swizzle is 48, and must be 0, 32, 64 or 128"),
    ("immediate", None, 25, "setmaxnreg_dec", "registers is 25, which is not one of its legal"),
    ("own_trap", 0, 1, "trap", "the kernel asked to stop"),
    ("shared_offset", 8, 4, "st_shared_u64", "404, which is not aligned to 8"),
    ("shared_offset", 2040, 2048, "st_shared_u64", "pass the end of shared memory, at 0xc00"),
    ("global_offset", 32, 40, "cp_async_cg_16", "source is 8 past a multiple of 16"),
    ("arrivals", 1, 0, "mbarrier_init_if", "arrivals is 0, and must be 1 to 1048575"),
    ("rank", 1, 2, "mbarrier_arrive_cta_peer", "of rank 2, and the cluster's size is 2"),
    ("peer_as_local", 0, 1, "mbarrier_arrive", "0x1000400, an address of the block with rank 1"),
    ("box_start", 8, 4, "cp_async_bulk_tensor_2d_load", "x is 4, and a box of 2-byte elements"),
]


# Each fault of tests/unit/sim/faults that always hangs on Hopper, and how its report starts.
HANGS = {
    "election_called_by_one_thread": "in tenon_elect_sync at {}:16\n    for the lanes 0xfffffffe,",
    "one_trip_loop_loses_arrival": "in tenon_mbarrier_wait_parity at {}:21\n    for parity 0 of "
    "the mbarrier at 0x600, which lacks 1 of 1 arrivals and 0 bytes: warps 0-3 ",
    "peer_address_used_as_local": "tenon_mbarrier_arrive at {}:16: mbarrier is ",
}


def place(mark):
    lines = SOURCE.read_text().splitlines()
    (number,) = (i + 1 for i, line in enumerate(lines) if line.endswith(f"// {mark}"))
    return f"kernels.cc:{number}"


def build(route, path, source):
    if route == "nvcc":
        options = "-x", "cu", "-arch=sm_90a", "-DTENON_CHECKED", "-lineinfo", "-ptx"
        run(CUDA / "bin/nvcc", *options, "-Werror=all-warnings", f"-I{INCLUDE}", source, "-o", path)
    elif route == "bitcode":
        library = run(TENON, "path", "--checked", "--arch=sm_90a").strip()
        options = "-Xclang", "-mlink-builtin-bitcode", "-Xclang", library, "-gline-tables-only"
        device = "-xcuda", "--cuda-device-only", "--cuda-gpu-arch=sm_90a", "--cuda-feature=+ptx90"
        bare = "-nocudainc", "-nocudalib", "-O2", "-S", f"-I{INCLUDE}"
        run("clang-22", *device, *bare, *options, source, "-o", path)
    else:
        bitcode = path.with_suffix(".bc")
        run(*CLANG, "-gline-tables-only", f"-I{INCLUDE}", source, "-o", bitcode)
        checked = ["--checked"] if route == "link" else []
        run(TENON, "link", *checked, bitcode, "--arch=sm_90a", "-o", path)


@pytest.fixture(scope="session")
def modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checked")

    def module(route, suffix=".ptx", source=SOURCE):
        path = folder / f"{source.stem}_{route}{suffix}"
        if not path.exists():
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("XDG_CACHE_HOME", str(folder))
                build(route, path, source)
        return path

    return module


@pytest.fixture(params=["sim", "gpu"])
def launch(request):
    if request.param == "gpu" and type(open_device("sm_90a")).__name__ != "Device":
        pytest.skip("needs a Hopper GPU")

    def launch(module, kernel, value, settings=(), **config):
        environment = os.environ | {"PYTHONPATH": str(BUILD / "lib" / "python")}
        environment |= {"TENON_WAIT_LIMIT_MS": "100", **dict(settings)}
        config = {"grid": 2, "block": 128, "cluster": 2, "shared_bytes": 2048, **config}
        arguments = request.param, module, kernel, value, *(f"{k}={v}" for k, v in config.items())
        return run(sys.executable, HERE / "launch.py", *arguments, env=environment, timeout=60)

    launch.on_gpu = request.param == "gpu"
    return launch


@pytest.mark.parametrize("route", ["link", "bitcode", "nvcc"])
@pytest.mark.parametrize(("kernel", "right", "wrong", "function", "words"), RULES)
def test_a_broken_rule_explains_itself(
    modules, launch, route, kernel, right, wrong, function, words
):
    message = launch(modules(route), kernel, wrong)
    assert f"tenon_{function} at {place(kernel)}: " in message and words in message, message
    if right is not None and route == "link":
        assert launch(modules(route), kernel, right) == ""


def test_checks_of_waits_alone_keep_the_traps_and_the_limit(modules, launch):
    waits = {"TENON_CHECKS": "waits"}
    assert "swizzle is 48" in launch(modules("link"), "swizzle", 48, waits)
    assert "and 64 bytes" in launch(modules("link"), "bytes", 320, waits)
    assert "past a multiple" not in launch(modules("link"), "global_offset", 40, waits)


def test_a_report_names_the_block_and_the_thread(modules, launch):
    assert "in block (1, 0, 0), thread 37\n" in launch(modules("link"), "swizzle", 48)


def test_of_many_threads_one_is_reported_with_its_own_value(modules, launch):
    message = launch(modules("link"), "all_threads", 2, grid=64)
    address, thread = re.search(r"address is (\w+),.*\n.*thread (\d+)", message).groups()
    assert int(address, 16) % 0x1000000 == 0x402 + 4 * int(thread), message


def test_an_asynchronous_peer_store_needs_a_cluster(modules, launch):
    message = launch(modules("link"), "async_store", 7, cluster=0)
    assert f"at {place('async_store')}: it needs a launch with a cluster size" in message
    assert launch(modules("link"), "async_store", 7, cluster=1) == ""


@pytest.mark.parametrize("route", ["link", "bitcode", "nvcc"])
def test_a_hang_gives_its_missing_bytes_and_the_warps_at_a_barrier(modules, launch, route):
    others = r"of block \(0, 0, 0\), and warps of 1 other block"
    assert re.search(
        f"a wait outlasted its limit\n  in tenon_mbarrier_wait_parity at {place('bytes')}\n"
        "    for parity 0 of the mbarrier at 0x400, which lacks 0 of 1 arrivals and 64 bytes: "
        f"warps 0-1 {others}\n"
        f"  held at a block barrier at {place('bytes, the rest')}: warps 2-3 {others}\n",
        message := launch(modules(route), "bytes", 320),
    ), message
    assert launch(modules(route), "bytes", 256) == ""


def test_a_hang_groups_the_warps_by_place(modules, launch):
    message = launch(modules("link"), "releases", 5)
    assert (
        f"in tenon_pipeline_acquire at {place('releases')}\n    for parity 0 of the mbarrier at "
        "0x408, which lacks 2 of 5 arrivals and 0 bytes: warp 0 of"
    ) in message, message
    assert (
        f"in tenon_pipeline_wait at {place('releases, the readers')}\n    for parity 1 of the "
        "mbarrier at 0x400, which lacks 1 of 1 arrivals and 0 bytes: warps 1-3 of"
    ) in message, message


def test_a_hang_names_the_barrier_of_a_block_that_has_no_wait(modules, launch):
    message = launch(modules("link"), "peer_held", 2)
    held = f"held at the cluster barrier at {place('peer_held')}: warps 0-3 of block (1, 0, 0)\n"
    assert held in message and "busy" not in message, message
    assert launch(modules("link"), "peer_held", 1) == ""


@pytest.mark.parametrize("route", ["link", "bitcode", "nvcc"])
def test_lanes_that_never_come_are_named(modules, launch, route):
    message = launch(modules(route), "lanes", 8)
    for function, mark, lanes in (
        ("shfl_sync_idx_u32", "lanes", "0xffffff00"),
        ("sync_threads", "lanes, the rest", "0xff"),
    ):
        assert f"in tenon_{function} at {place(mark)}\n    for the lanes {lanes}," in message, (
            message
        )
    assert launch(modules(route), "lanes", 32) == ""


@pytest.mark.parametrize(("value", "block"), [(32, 128), (21, 128), (32, 40)])
def test_lanes_may_part_exit_or_not_exist(modules, launch, value, block):
    assert launch(modules("link"), "lanes_apart", value, block=block) == ""


@pytest.mark.parametrize(
    "kernel",
    ["guarded_exit", "uniform_return", "spaced_guard", "guard_on_its_own_line", "block_comment"],
)
def test_lanes_may_exit_under_a_guard(modules, launch, kernel):
    assert launch(modules("nvcc"), kernel, 20) == ""


@pytest.mark.parametrize("fault", HANGS)
def test_a_known_hang_ends_with_its_place(modules, launch, fault):
    source = HERE.parent / "sim" / "faults" / f"{fault}.cc"
    config = dict(re.findall(r"(\w+)=(\d+)", source.read_text().splitlines()[0]))
    config["shared_bytes"] = config.pop("shared")
    message = launch(modules("link", source=source), "k", "words", **config)
    assert HANGS[fault].format(source.name) in message, message


def test_a_live_kernel_may_outlast_the_limit(modules, launch):
    assert launch(modules("link"), "slow", 1000, {"TENON_WAIT_LIMIT_MS": "200"}) == ""
    # The simulator wakes a waiting warp to look at the clock only when no other can run.
    if launch.on_gpu:
        assert place("slow") in launch(modules("link"), "slow", 1000, {"TENON_WAIT_LIMIT_MS": "2"})


def test_another_launcher_prints_the_report(modules, launch, tmp_path):
    # Without the variable's name, Tenon's launcher takes it for any other module.
    module = tmp_path / "unknown.ptx"
    module.write_text(modules("link").read_text().replace("tenon_checks", "renamed"))
    assert (
        "tenon: block (1, 0, 0), thread 37, in tenon_wgmma_descriptor_k_major at "
        f"{place('swizzle')}: swizzle is 48, and must be 0, 32, 64 or 128\n"
    ) in launch(module, "swizzle", 48)


def test_a_cubin_reports_too(modules, launch):
    if not launch.on_gpu:
        pytest.skip("the simulator runs only PTX")
    assert f"{place('swizzle')}: swizzle is 48" in launch(modules("link", ".cubin"), "swizzle", 48)


def test_a_plain_fault_names_the_kernel_and_the_ways_on(modules, launch):
    if not launch.on_gpu:
        pytest.skip("the simulator has its own report")
    message = launch(modules("plain"), "swizzle", 48)
    assert "latest first: swizzle\n" in message and "--checked" in message


def test_the_simulator_goes_on_after_a_report(modules):
    import tenon

    device = tenon.Simulator()
    kernel = device.load(modules("link")).kernel("swizzle", "ptr, u32")
    for value in (48, 16):
        with pytest.raises(tenon.Error, match=f"swizzle is {value}"):
            kernel(device.allocate(4), value, grid=2, block=64, shared_bytes=2048)


def test_the_plain_build_has_no_checks(modules):
    assert "tenon_check" not in modules("plain").read_text()


def test_a_trace_has_the_chosen_blocks_waits(modules, launch, tmp_path):
    settings = {"TENON_TRACE": str(tmp_path), "TENON_TRACE_BLOCKS": "1"}
    assert launch(modules("link"), "traced", 100_000, settings) == ""
    events = json.loads((tmp_path / "traced.json").read_text())["traceEvents"]
    assert [event["args"]["name"] for event in events if event["ph"] == "M"] == [
        "block 1",
        "warp 1",
    ]
    (wait,) = (event for event in events if event["ph"] == "X")
    assert wait["name"] == f"tenon_mbarrier_wait_parity at {place('traced')}" and wait["dur"] > 50


def test_a_trace_is_named_after_the_kernel_that_waited(modules, tmp_path, monkeypatch):
    import tenon

    monkeypatch.setenv("TENON_TRACE", str(tmp_path))
    module = tenon.Simulator().load(modules("link"))
    config = {"grid": 1, "block": 64, "cluster": 1, "shared_bytes": 2048}
    module.kernel("traced", "ptr, u32")(None, 100_000, **config)
    module.kernel("own_trap", "ptr, u32")(None, 0, **config)
    del module
    assert [path.name for path in tmp_path.iterdir()] == ["traced.json"]


@pytest.mark.parametrize(
    "setting",
    [
        {"TENON_WAIT_LIMIT_MS": "2s"},
        {"TENON_TRACE_BLOCKS": "3-1", "TENON_TRACE": "."},
        {"TENON_CHECKS": "some"},
    ],
)
def test_a_bad_setting_is_named(modules, launch, setting):
    name, value = next(iter(setting.items()))
    assert f"{name} is '{value}'; it must be" in launch(modules("link"), "own_trap", 0, setting)


@pytest.mark.parametrize("options", [[], ["-rdc=true"]])
def test_nvcc_links_a_program_of_several_checked_files(tmp_path, options):
    for name, rest in (("a", "int main() {}"), ("b", "")):
        kernel = f"__global__ void {name}() {{ tenon_trap(); }}"
        (tmp_path / f"{name}.cu").write_text(f'#include "tenon/tenon.h"\n{kernel}\n{rest}\n')
    checked = "-arch=sm_90a", "-DTENON_CHECKED", "--no-compress", f"-I{INCLUDE}"
    run(CUDA / "bin/nvcc", *checked, *options, "a.cu", "b.cu", "-o", "program", cwd=tmp_path)
    assert b"the kernel asked to stop" in (tmp_path / "program").read_bytes()


def test_inlined_reports_neither_serialise_wgmma_nor_spill(modules, tmp_path):
    def assemble(ptx):
        (tmp_path / "k.ptx").write_text(ptx)
        done = attempt(CUDA / "bin/ptxas", "-v", "-arch=sm_90a", "k.ptx", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stderr

    called = modules("link", source=HERE / "multiply.cc").read_text()
    assert "(C75" in assemble(called)
    notes = assemble(run(BUILD / "test-bin/inline_reports", input=called))
    assert "(C75" not in notes and set(re.findall(r"(\d+) bytes spill", notes)) == {"0"}, notes


def test_a_cubin_keeps_the_registers_that_its_reporter_needs(modules):
    source = HERE / "multiply.cc"
    assert "USETMAXREG" in run("nvdisasm", modules("plain", ".cubin", source))
    assert "USETMAXREG" not in run("nvdisasm", modules("link", ".cubin", source))


def test_cmake_has_a_switch(launch, tmp_path):
    (tmp_path / "kernels.cu").write_text(SOURCE.read_text())
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(user NONE)
        add_executable(tenon::cli IMPORTED)
        set_target_properties(tenon::cli PROPERTIES IMPORTED_LOCATION "{TENON}")
        add_custom_target(tenon_headers)
        set(TENON_INCLUDE_DIR "{INCLUDE}")
        set(TENON_CUDA_DIR "{CUDA}")
        include("{HERE.parents[2]}/codegen/cmake/Kernels.cmake")
        tenon_add_kernel(clang SOURCE "{SOURCE}" ARCH sm_90a FORMAT ptx CHECKED)
        tenon_add_kernel(nvcc SOURCE kernels.cu ARCH sm_90a FORMAT ptx CHECKED)
    """)
    run("cmake", "-G", "Ninja", "-S", tmp_path, "-B", tmp_path)
    run("cmake", "--build", tmp_path)
    for name in ("clang", "nvcc"):
        assert "swizzle is 48" in launch(tmp_path / f"{name}.ptx", "swizzle", 48)


def test_only_mojo_has_checked_bindings(tmp_path):
    done = attempt(TENON, "bindings", "--lang=rust", "--checked", "-o", tmp_path)
    assert done.returncode != 0 and "only Mojo" in done.stderr
