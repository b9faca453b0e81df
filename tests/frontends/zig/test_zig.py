"""Kernels built by the real Zig compiler, through the package's own build step."""

import shutil
from pathlib import Path

import pytest
from built import BUILD, SOURCE, attempt, run
from frontend import zig
from linked import BuildScriptFrontend, example, stem, uncounted

ZIG = zig()
HERE = Path(__file__).parent
TYPES = {"b16": "u16", "shared": "u32", "peer": "tenon.Peer"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The example, with a second build script for the tests' kernels."""
    folder = example("zig", tmp_path_factory.mktemp("zig with spaces"), "tenon")
    shutil.copy(HERE / "build.zig", folder / "scratch.build.zig")
    return folder


def zig_build(project, source, *options):
    (project / "scratch.zig").write_text(source)
    command = [ZIG, "build", "--build-file", project / "scratch.build.zig", f"-Dtenon={BUILD}"]
    return attempt(*command, *options, cwd=project)


def call(function):
    """A call whose arguments are read from `memory`, and whose result is written there."""
    arguments = []
    for param in uncounted(function):
        element = TYPES.get(param["type"], param["type"])
        if "immediates" in param:
            arguments.append(str(param["immediates"][0]))
        elif "length_param" in param:
            arguments.append(f"at([4]{element}, memory)")
        elif param["llvm"] == "ptr":
            arguments.append("@ptrCast(memory)")
        else:
            arguments.append(f"at({element}, memory).*")
    return f"    keep(memory, tenon.{stem(function)}({', '.join(arguments)}));\n"


class TestZig(BuildScriptFrontend):
    name = "zig"
    prelude = """const tenon = @import("tenon");
const Memory = *align(64) anyopaque;
fn at(comptime T: type, memory: Memory) *T { return @ptrCast(memory); }
fn keep(memory: Memory, value: anytype) void { at(@TypeOf(value), memory).* = value; }
"""
    cases = (HERE / "cases.zig").read_text()
    hopper_cases = {"wgmma_gemm_tile": ((HERE / "gemm_tile.zig").read_text(),)}
    locked = """
export fn locked(lock: *u32, total: *i32, rounds: u32) callconv(tenon.kernel) void {
    for (0..rounds) |_| {
        while (@atomicRmw(u32, lock, .Xchg, 1, .acquire) != 0) {}
        total.* += 1;
        @atomicStore(u32, lock, 0, .release);
    }
}
"""
    barrier = """
fn wrapper() void { tenon.cluster_sync(); }
export fn kernel(memory: [*]u32) callconv(tenon.kernel) void {
    const first = tenon.tid_x() == 0;
    if (first) memory[0] += 1;
    wrapper();
    if (first) memory[1] = 2;
}
"""
    illegal = "export fn k() callconv(tenon.kernel) void { tenon.setmaxnreg_inc(233); }"
    bitcode = ".zig-cache/o/*/kernels.bc"

    def build(self, project, source, target, *options, mode="fast"):
        links = [f"-Dlink={option}" for option in options]
        done = zig_build(project, source, f"-Darch={target}", f"-Dmode={mode}", *links)
        if done.returncode == 0:
            done.stdout = (project / "zig-out/kernels").read_text()
        return done

    def calls(self, kernel, functions):
        body = "".join(map(call, functions))
        return f"export fn {kernel}(memory: Memory) callconv(tenon.kernel) void {{\n{body}}}\n"

    def build_example(self, project, backend):
        options = [f"-Dtenon={BUILD}", "-Dcpu=baseline", *["-Dsimulate"] * (backend == "sim")]
        run(ZIG, "build", *options, cwd=project)
        return project / "zig-out/bin/scatter_rows"

    def build_by_another_route(self, project):
        modules = ["--dep", "tenon", "-Mroot=kernels.zig", "-Mtenon=tenon/src/tenon.zig"]
        options = ["-target", "nvptx64-cuda", "-fno-emit-bin"]
        return attempt(ZIG, "build-obj", *options, *modules, cwd=project)

    def test_only_a_safe_build_traps_on_overflow(self, project):
        for mode in ["fast", "safe"]:
            ptx = self.build(project, self.prelude + self.barrier, "sm_90a", mode=mode).stdout
            assert ptx.count("barrier.cluster.wait") == 1
            assert ("trap;" in ptx) == (mode == "safe")


def test_all_code_passes_zig_fmt(project):
    run(ZIG, "fmt", "--check", project / "tenon", SOURCE / "bindings/zig", HERE)
