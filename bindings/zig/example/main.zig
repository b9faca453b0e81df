const std = @import("std");
const c = @import("host");

const image = @embedFile("kernels");
const rows: u32 = 1000;
var device: ?*c.tenon_device = null;

fn check(status: c.tenon_status) !void {
    if (status == c.TENON_OK) return;
    std.log.err("{s}", .{c.tenon_last_error()});
    return error.Tenon;
}

fn upload(value: anytype) !?*anyopaque {
    var pointer: ?*anyopaque = null;
    try check(c.tenon_memory_allocate(device, @sizeOf(@TypeOf(value.*)), &pointer));
    try check(c.tenon_memory_copy(device, pointer, value, @sizeOf(@TypeOf(value.*)), null));
    return pointer;
}

fn argument(value: anytype) c.tenon_arg {
    const T = @TypeOf(value.*);
    const kind = if (@typeInfo(T) == .float) c.TENON_ARG_FLOAT else c.TENON_ARG_INTEGER;
    return .{ .value = @ptrCast(value), .size = @sizeOf(T), .kind = kind };
}

pub fn main() !void {
    try check(if (@import("options").simulate) c.tenon_sim_open(null, &device) else c.tenon_device_open(0, &device));
    defer c.tenon_device_close(device);

    var values: [rows][64]f32 = undefined;
    var scattered: [rows][64]f32 = @splat(@splat(0));
    var targets: [rows]u32 = undefined;
    for (&values, &targets, 0..) |*row, *target, y| {
        for (row, 0..) |*value, x| value.* = @floatFromInt(64 * y + x);
        target.* = @intCast(y * 7 % rows);
    }
    var encoded: [128]u8 = undefined;
    try check(c.tenon_tensor_map_encode(device, &.{
        .element = c.TENON_ELEMENT_F32,
        .rank = 2,
        .base = try upload(&values),
        .sizes = .{ 64, rows, 0, 0, 0 },
        .pitches = .{ 256, 0, 0, 0 },
        .box = .{ 64, 32, 0, 0, 0 },
    }, &encoded));
    const map = try upload(&encoded);
    const indices = try upload(&targets);
    const result = try upload(&scattered);

    var module: ?*c.tenon_module = null;
    var kernel: ?*c.tenon_kernel = null;
    try check(c.tenon_module_load(device, image, image.len, &module));
    defer c.tenon_module_unload(module);
    try check(c.tenon_module_get_kernel(module, "scatter_rows", &kernel));
    var config: c.tenon_launch_config = .{ .block = .{ .x = 128 }, .cluster = .{ .x = 2 }, .shared_bytes = 9 * 1024 };
    var state: ?*anyopaque = null;
    try check(c.tenon_work_set_grid(kernel, (rows + 63) / 64, &config));
    try check(c.tenon_clc_get_state(device, null, &state));
    const arguments = [_]c.tenon_arg{ argument(&map), argument(&indices), argument(&result), argument(&rows), argument(&state) };
    try check(c.tenon_launch(kernel, &config, &arguments, arguments.len));

    try check(c.tenon_memory_copy(device, &scattered, result, @sizeOf(@TypeOf(scattered)), null));
    for (&values, targets) |*row, target| {
        if (!std.mem.eql(f32, row, &scattered[target])) return error.WrongResult;
    }
    std.debug.print("Scattered {d} rows\n", .{rows});
}
