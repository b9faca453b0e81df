//! The launch-control loop. Each of `0..pieces` comes up in exactly one cluster.
//! A whole cluster may `break`: lower pieces still run, and higher ones may not.

const tenon = @import("tenon.zig");
const WorkLoop = @This();

scratch: tenon.Shared,
first: ?i32,

/// Every thread of the cluster makes one. Each round ends in a block barrier.
/// `scratch` is `WORK_BYTES` aligned to 16, and `state` comes from `tenon_clc_get_state`.
pub inline fn init(scratch: tenon.Shared, state: ?*u64, pieces: u32) WorkLoop {
    return .{ .scratch = scratch, .first = tenon.work_first(scratch, state, pieces) };
}

pub inline fn next(self: *WorkLoop) ?u32 {
    const piece = self.first orelse tenon.work_next(self.scratch);
    // A call after the end must not reach the barrier.
    self.first = if (piece < 0) piece else null;
    return if (piece < 0) null else @intCast(piece);
}
