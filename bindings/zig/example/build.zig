const std = @import("std");

pub fn build(b: *std.Build) void {
    const target = b.standardTargetOptions(.{});
    const simulate = b.option(bool, "simulate", "Run on the CPU") orelse false;
    const prefix = b.option([]const u8, "tenon", "Where Tenon is installed");
    const tenon = b.dependency("tenon", .{ .target = target, .prefix = prefix });

    const image = @import("tenon").addKernels(b, tenon, "sm_90a", .{
        .root_source_file = b.path("kernels.zig"),
        .format = if (simulate) .ptx else .cubin,
    });

    const main = b.createModule(.{ .root_source_file = b.path("main.zig"), .target = target });
    main.addImport("host", tenon.module(if (simulate) "simulator" else "host"));
    main.addAnonymousImport("kernels", .{ .root_source_file = image });
    const options = b.addOptions();
    options.addOption(bool, "simulate", simulate);
    main.addOptions("options", options);
    const program = b.addExecutable(.{ .name = "scatter_rows", .root_module = main });
    b.installArtifact(program);
    b.step("run", "Run the example").dependOn(&b.addRunArtifact(program).step);
}
