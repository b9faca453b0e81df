"""The launch-control loop."""

from . import abi
from .types import Shared, SharedAddress


struct WorkLoop(ImplicitlyCopyable, Iterable, Iterator):
    """`for piece in WorkLoop(...)` runs each of 0 to `pieces` - 1 in exactly one cluster.

    Every thread of the cluster runs the loop, and each round ends in a block barrier. The whole
    cluster may `break`: lower pieces still run, and higher ones may not.
    """

    comptime Element = Int32
    comptime IteratorType[mut: Bool, //, origin: Origin[mut=mut]]: Iterator = Self

    var _loop: Shared
    var _first: Int32
    var _round: UInt32  # a Bool here would leave a byte on the stack

    @always_inline
    def __init__(
        out self, loop: SharedAddress, state: Pointer[mut=True, UInt64, _], pieces: UInt32
    ):
        """`loop` is `WORK_BYTES` of shared memory, aligned to 16.

        `state` starts as one zero in global memory, and no other launch in flight uses it. One
        buffer serves every launch on a `DeviceContext`.
        """
        self._loop = loop.value
        self._first = abi.work_first(loop, state, pieces)
        self._round = 0

    @always_inline
    def __iter__(ref self) -> Self.IteratorType[origin_of(self)]:
        return self

    @always_inline
    def __next__(mut self) raises StopIteration -> Int32:
        var piece = self._first if self._round == 0 else abi.work_next(self._loop)
        self._round = 1
        if piece < 0:
            raise StopIteration()
        return piece
