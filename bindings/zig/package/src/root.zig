//! The root of a GPU build. The root module's mode alone decides whether LLVM optimises, so this one
//! is a debug module, and the kernels' own module keeps its mode.

pub const tenon_keeps_barriers = {};
pub const panic = @import("std").debug.no_panic;

comptime {
    _ = @import("kernels");
}
