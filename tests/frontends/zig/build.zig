//! Builds scratch.zig into zig-out/kernels: PTX for `-Darch`.

const std = @import("std");
const steps = @import("tenon");

pub fn build(b: *std.Build) void {
    const tenon = b.dependency("tenon", .{ .prefix = b.option([]const u8, "tenon", "") });
    const options: steps.KernelOptions = .{
        .root_source_file = b.path("scratch.zig"),
        .optimize = b.option(std.lang.Optimize, "mode", "").?,
        .format = .ptx,
        .link_options = b.option([]const []const u8, "link", "") orelse &.{},
    };
    const file = steps.addKernels(b, tenon, b.option([]const u8, "arch", "").?, options);
    b.getInstallStep().dependOn(&b.addInstallFile(file, "kernels").step);
}
