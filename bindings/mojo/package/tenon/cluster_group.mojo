"""The threads of a cluster as one group, as in CUDA and HIP."""

from . import abi
from .types import U32, Peer, SharedAddress

comptime Dim3 = Tuple[UInt32, UInt32, UInt32]


@fieldwise_init
struct ArrivalToken(Movable):
    """Shows that this thread has arrived, and has yet to wait."""

    pass


@fieldwise_init
struct ClusterGroup(TrivialRegisterPassable):
    """It carries no state. The threads of a warp may reach its barrier in different calls."""

    @always_inline
    def sync(self):
        abi.cluster_group_sync()

    @always_inline
    def barrier_arrive(self) -> ArrivalToken:
        abi.cluster_group_barrier_arrive()
        return ArrivalToken()

    @always_inline
    def barrier_wait(self, var token: ArrivalToken):
        abi.cluster_group_barrier_wait()

    @always_inline
    def block_rank(self) -> UInt32:
        return abi.cluster_group_block_rank()

    @always_inline
    def num_blocks(self) -> UInt32:
        return abi.cluster_group_num_blocks()

    @always_inline
    def thread_rank(self) -> UInt32:
        return abi.cluster_group_thread_rank()

    @always_inline
    def num_threads(self) -> UInt32:
        return abi.cluster_group_num_threads()

    @always_inline
    def block_index(self) -> Dim3:
        return (
            abi.cluster_group_block_index_x(),
            abi.cluster_group_block_index_y(),
            abi.cluster_group_block_index_z(),
        )

    @always_inline
    def dim_blocks(self) -> Dim3:
        return (
            abi.cluster_group_dim_blocks_x(),
            abi.cluster_group_dim_blocks_y(),
            abi.cluster_group_dim_blocks_z(),
        )

    @always_inline
    def thread_index(self) -> Dim3:
        return (
            abi.cluster_group_thread_index_x(),
            abi.cluster_group_thread_index_y(),
            abi.cluster_group_thread_index_z(),
        )

    @always_inline
    def dim_threads(self) -> Dim3:
        return (
            abi.cluster_group_dim_threads_x(),
            abi.cluster_group_dim_threads_y(),
            abi.cluster_group_dim_threads_z(),
        )

    @always_inline
    def map_shared_rank(self, address: SharedAddress, rank: U32) -> Peer:
        return abi.map_shared_rank(address, rank)

    @always_inline
    def query_shared_rank(self, address: Peer) -> UInt32:
        return abi.query_shared_rank(address)


@always_inline
def this_cluster() -> ClusterGroup:
    return ClusterGroup()
