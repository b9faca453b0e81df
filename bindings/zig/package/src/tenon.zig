//! Hopper and Blackwell intrinsics for kernels written in Zig. Build them with `addKernels`.

const on_gpu = @import("builtin").cpu.arch == .nvptx64;

comptime {
    if (on_gpu and !@hasDecl(@import("root"), "tenon_keeps_barriers")) {
        @compileError("build kernels with addKernels: Zig's optimiser copies barriers into branches");
    }
}

/// A kernel's calling convention: `callconv(tenon.kernel)`.
pub const kernel: @import("std").lang.CallingConvention = .nvptx_kernel;

/// An address in this block's shared memory.
pub const Shared = u32;

/// An address in the shared memory of any block of the cluster.
pub const Peer = enum(u32) {
    _,

    pub inline fn add(self: Peer, bytes: u32) Peer {
        return @fromBackingInt(@intCast(@backingInt(self) + bytes));
    }
};

/// The same 128 bytes as `CUtensorMap`. A kernel takes a pointer to one.
pub const TensorMap = extern struct { words: [16]u64 align(64) };

pub const Matrix = @import("tile.zig").Matrix;
pub const Tile = @import("tile.zig").Tile;
pub const WorkLoop = @import("WorkLoop.zig");
