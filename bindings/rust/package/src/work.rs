use crate::{Shared, abi};

/// The launch-control loop. Each of `0..pieces` comes up in exactly one cluster. A whole cluster
/// may stop early, as with `break` or `take_while`: lower pieces still run, and higher ones may not.
pub struct WorkLoop {
    scratch: Shared,
    first: Option<i32>,
}

impl WorkLoop {
    /// Every thread of the cluster makes one. Each round ends in a block barrier.
    /// `scratch` is [`WORK_BYTES`](crate::WORK_BYTES) aligned to 16, and `state` comes
    /// from the host's `Device::clc_state`.
    #[inline(always)]
    pub unsafe fn new(scratch: Shared, state: *mut u64, pieces: u32) -> Self {
        let first = Some(unsafe { abi::work_first(scratch, state, pieces) });
        Self { scratch, first }
    }
}

impl Iterator for WorkLoop {
    type Item = u32;

    #[inline(always)]
    fn next(&mut self) -> Option<u32> {
        let piece = self.first.take().unwrap_or_else(|| unsafe { abi::work_next(self.scratch) });
        if piece < 0 {
            // An adapter may ask again after the end, which must not reach the barrier.
            self.first = Some(piece);
        }
        piece.try_into().ok()
    }
}

impl core::iter::FusedIterator for WorkLoop {}
