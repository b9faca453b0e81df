"""A ring of shared buffers between producers and consumers."""

from . import abi
from .types import Shared, SharedAddress


@fieldwise_init
struct Stage(TrivialRegisterPassable):
    """One buffer of a `Pipeline`, on one lap of the ring."""

    var tile: Shared
    var _barriers: Shared
    var _cursor: UInt32

    @always_inline
    def full_barrier(self) -> Shared:
        """The mbarrier on which copies into the tile complete."""
        return abi.pipeline_full_barrier(self._barriers, self._cursor)

    @always_inline
    def empty_barrier(self) -> Shared:
        """The mbarrier that frees the tile. A tcgen05 commit on it is a release."""
        return abi.pipeline_empty_barrier(self._barriers, self._cursor)

    @always_inline
    def commit(self):
        """A producer's arrival, which publishes what it has stored in the tile."""
        abi.pipeline_commit(self._barriers, self._cursor)

    @always_inline
    def commit(self, *, bytes: UInt32):
        """A producer's arrival, after which the tile is full once TMA has brought `bytes`."""
        abi.pipeline_commit_tx(self._barriers, self._cursor, bytes)

    @always_inline
    def release[fence: Bool = True](self, predicate: Bool = True):
        """A consumer's arrival, in the threads with `predicate`, once its reads are over.

        A tile that only wgmma or tcgen05 has read needs no proxy `fence`.
        """
        comptime if fence:
            abi.pipeline_release_if(predicate, self._barriers, self._cursor)
        else:
            abi.pipeline_release_unfenced_if(predicate, self._barriers, self._cursor)


struct Pipeline[stages: Int, stage_bytes: Int](ImplicitlyCopyable):
    """A thread's place in a ring of `stages` tiles, which the ring's mbarriers follow in memory.

    A producer acquires, fills and commits each stage. A consumer waits, reads and releases it.
    """

    comptime bytes = Self.stages * (Self.stage_bytes + abi.PIPELINE_STAGE_BYTES)
    """The shared memory that it takes."""
    var _tiles: Shared
    var _cursor: UInt32

    @always_inline
    def __init__(out self, memory: SharedAddress):
        comptime assert Self.stages > 0, "a pipeline has at least one stage"
        comptime assert Self.stage_bytes % 16 == 0, "stage_bytes is a multiple of 16"
        self._tiles = memory.value
        self._cursor = 0

    @always_inline
    def init(self, *, commits: UInt32, releases: UInt32):
        """One thread says how many arrivals fill and free a stage. A barrier follows."""
        abi.pipeline_init(self._barriers(), UInt32(Self.stages), commits, releases)

    @always_inline
    def acquire(mut self) -> Stage:
        """Waits until the next stage is free."""
        abi.pipeline_acquire(self._barriers(), self._cursor)
        return self._advance()

    @always_inline
    def wait(mut self) -> Stage:
        """Waits until the next stage is full."""
        abi.pipeline_wait(self._barriers(), self._cursor)
        return self._advance()

    @always_inline
    def drain(self):
        """A producer waits until every stage is free, so that no release comes after its exit."""
        abi.pipeline_drain(self._barriers(), self._cursor, UInt32(Self.stages))

    @always_inline
    def _barriers(self) -> Shared:
        return self._tiles + UInt32(Self.stages * Self.stage_bytes)

    @always_inline
    def _advance(mut self) -> Stage:
        var tile = self._tiles + abi.pipeline_stage(self._cursor) * UInt32(Self.stage_bytes)
        var stage = Stage(tile, self._barriers(), self._cursor)
        self._cursor = abi.pipeline_next(self._cursor, UInt32(Self.stages))
        return stage
