use crate::{Peer, Shared, abi};

/// The threads of a cluster as one group. A warp's threads may reach its barrier in different calls.
#[derive(Clone, Copy)]
pub struct Cluster;

/// Shows that this thread has arrived at the cluster's barrier.
#[must_use = "wait before arriving again"]
pub struct Arrival(());

impl Cluster {
    #[inline(always)]
    pub fn block_rank(self) -> u32 {
        abi::cluster_group_block_rank()
    }

    #[inline(always)]
    pub fn num_blocks(self) -> u32 {
        abi::cluster_group_num_blocks()
    }

    /// The same shared location in block `rank`.
    #[inline(always)]
    pub fn map_shared_rank(self, address: Shared, rank: u32) -> Peer {
        abi::map_shared_rank(address, rank)
    }

    #[inline(always)]
    pub unsafe fn sync(self) {
        unsafe { abi::cluster_group_sync() }
    }

    #[inline(always)]
    pub unsafe fn arrive(self) -> Arrival {
        unsafe { abi::cluster_group_barrier_arrive() };
        Arrival(())
    }
}

impl Arrival {
    #[inline(always)]
    pub unsafe fn wait(self) {
        unsafe { abi::cluster_group_barrier_wait() }
    }
}
