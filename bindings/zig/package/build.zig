//! Modules: `tenon` for kernels, and the C host API as `host` or as `simulator`.

const std = @import("std");

pub fn build(b: *std.Build) void {
    const target = b.standardTargetOptions(.{});
    const prefix = b.option([]const u8, "prefix", "Where Tenon is installed") orelse "/usr/local";
    const installed = b.graph.cwdRelativePath(prefix);
    b.addNamedLazyPath("prefix", installed);
    // As an input of each link, the large program would be hashed again for each new kernel.
    const version = std.Build.Step.Run.create(b, "tenon --version");
    version.addFileArg(installed.path(b, "bin/tenon"));
    version.addArg("--version");
    b.addNamedLazyPath("program stamp", version.captureStdOut(.{}));
    _ = b.addModule("tenon", .{ .root_source_file = b.path("src/tenon.zig") });

    const headers = b.addTranslateC(.{ .root_source_file = b.path("src/host.h"), .target = target, .optimize = .debug });
    headers.addIncludePath(installed.path(b, "include"));
    inline for (.{ "host", "simulator" }, .{ "tenon_host", "tenon_sim" }) |name, library| {
        const module = headers.addModule(name);
        module.addLibraryPath(installed.path(b, "lib"));
        module.linkSystemLibrary(library, .{ .use_pkg_config = .no });
    }
}

pub const KernelOptions = struct {
    root_source_file: std.Build.LazyPath,
    /// With `.safe`, a failed check traps.
    optimize: std.lang.Optimize = .fast,
    /// Other than `tenon`. Leave their targets null.
    imports: []const std.Build.Module.Import = &.{},
    format: enum { cubin, ptx, bc, ll } = .cubin,
    /// More options of `tenon link`, such as "--launch-bounds=384,1".
    link_options: []const []const u8 = &.{},
};

/// Builds kernels for a target such as "sm_90a". Zig's optimiser knows nothing of barriers, so only
/// `tenon link` optimises. The result suits `addInstallFile`, or `addAnonymousImport` and `@embedFile`.
pub fn addKernels(b: *std.Build, tenon: *std.Build.Dependency, arch: []const u8, options: KernelOptions) std.Build.LazyPath {
    const root = b.createModule(.{
        .root_source_file = tenon.path("src/root.zig"),
        .target = b.resolveTargetQuery(.{ .cpu_arch = .nvptx64, .os_tag = .cuda }),
        .optimize = .debug,
        .strip = false, // for source lines
        .error_tracing = false,
        .imports = &.{.{ .name = "kernels", .module = kernelModule(b, tenon, options) }},
    });
    const link = std.Build.Step.Run.create(b, "tenon link");
    link.addDirectoryArg2(tenon.namedLazyPath("prefix"), .{ .suffix = "/bin/tenon" });
    link.addFileInput(tenon.namedLazyPath("program stamp"));
    link.addArgs(&.{ "link", "--arch", arch });
    link.addArgs(options.link_options);
    link.addFileArg(b.addObject(.{ .name = "kernels", .root_module = root }).getEmittedLlvmBc());
    link.addArg("-o");
    return link.addOutputFileArg2(b.fmt("kernels.{t}", .{options.format}), .{});
}

/// Builds the same kernels as a shared object for the simulator.
pub fn addSimulatorKernels(b: *std.Build, tenon: *std.Build.Dependency, options: KernelOptions) std.Build.LazyPath {
    const root = kernelModule(b, tenon, options);
    root.resolved_target = b.graph.host;
    return b.addLibrary(.{ .name = "kernels", .linkage = .dynamic, .root_module = root }).getEmittedBin();
}

fn kernelModule(b: *std.Build, tenon: *std.Build.Dependency, options: KernelOptions) *std.Build.Module {
    const module = b.createModule(.{
        .root_source_file = options.root_source_file,
        .optimize = options.optimize,
        .imports = options.imports,
    });
    module.addImport("tenon", tenon.module("tenon"));
    return module;
}
