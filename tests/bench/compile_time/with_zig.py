"""What Tenon adds to a small kernel's compile in Zig, from source to PTX."""

import os
import shutil
from pathlib import Path

from harness import BUILD, CLUSTER_BARRIER, SOURCE, changing, compare, run, use_tools

ZIG_KERNEL = "export fn k(out: *u32) callconv(.nvptx_kernel) void { BODY; out.* = 7; }"
ZIG_OWN = """
pub fn build(b: *@import("std").Build) void {
    const query = @import("std").Target.Query.parse(.{
        .arch_os_abi = "nvptx64-cuda", .cpu_features = "sm_90a" }) catch unreachable;
    const object = b.addObject(.{ .name = "k", .root_module = b.createModule(.{
        .root_source_file = b.path("own.zig"), .target = b.resolveTargetQuery(query),
        .optimize = .fast, .strip = true }) });
    b.getInstallStep().dependOn(&b.addInstallFile(object.getEmittedAsm(), "k.ptx").step);
}"""

use_tools()
os.environ["ZIG_GLOBAL_CACHE_DIR"] = str(BUILD / "zig-cache")
(program,) = BUILD.glob("tools/zig/lib/python3*/site-packages/ziglang/zig")
shutil.copy(SOURCE / "bindings/zig/example/build.zig.zon", ".")
shutil.copy(SOURCE / "tests/frontends/zig/build.zig", ".")
run([["tenon", "bindings", "--lang=zig", "-o", "tenon"]])
Path("own.build.zig").write_text(ZIG_OWN)
build = [str(program), "build", "--build-file"]
inline = ZIG_KERNEL.replace("BODY", f'asm volatile ("{CLUSTER_BARRIER}")')
call = ZIG_KERNEL.replace("BODY", '@import("tenon").cluster_sync()')
options = [f"-Dtenon={BUILD}", "-Darch=sm_90a", "-Dmode=fast"]
own = changing("own.zig", inline, [*build, "own.build.zig"])
tenon = changing("scratch.zig", call, [*build, "build.zig", *options])
compare("Zig", {"zig build and inline PTX": own, "addKernels": tenon})
