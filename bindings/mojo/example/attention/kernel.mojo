"""Attention forward on Hopper, in bfloat16: O = softmax(Q K^T / sqrt(head_size)) V.

A block stays on its multiprocessor, and takes pieces of 128 queries from the work loop.

    warpgroup 0      a ring of 6 tiles         warpgroups 1 and 2, with 64 queries each
    the producer --> Q K V K V ... Q K V ... --> the consumers --> a tile of O --> TMA

A consumer keeps its Q, the scores S, the weights P and its O in registers. For each block of keys:

    P = softmax(S)                   on the arithmetic units
    O += P V, then S = Q (next K)^T  on the tensor cores

The two consumers take turns to start their multiplies, so that one exponentiates while the other
multiplies.
"""

import tenon
from schedule import BLOCK, Piece, Shape
from softmax import WARP, Rows, Softmax
from std.math import sqrt
from std.utils import StaticTuple
from std.utils.numerics import neg_inf
from tenon import Accumulator, Operand, Pipeline, Shared, Stage, TensorMap

comptime THREADS = 384
comptime WARP_ROWS = 16  # of O, which each warp stores by itself
comptime SWIZZLE = 128  # the bytes in a row of a box; a tile is one box or two
comptime BOX_COLUMNS = 64
comptime BOX_BYTES = BLOCK * SWIZZLE
comptime LOG2_E = 1.4426950408889634
comptime Global[T: AnyType] = Pointer[T, MutAnyOrigin]


struct SharedMemory[head_size: Int]:
    comptime tile_bytes = BLOCK * Self.head_size * 2
    comptime Tiles = Pipeline[stages=6, stage_bytes=Self.tile_bytes]
    comptime bytes = 1024 + Self.tile_bytes + Self.Tiles.bytes + tenon.WORK_BYTES
    var output: Shared
    var tiles: Self.Tiles
    var loop: Shared

    @always_inline
    def __init__(out self):
        self.output = tenon.dynamic_shared(1024)
        self.tiles = Self.Tiles(self.output + UInt32(Self.tile_bytes))
        self.loop = self.output + UInt32(Self.tile_bytes + Self.Tiles.bytes)


@__name(t"attention_{head_size}_{'causal' if causal else 'full'}")
@__llvm_metadata(`nvvm.maxntid`=StaticTuple[Int32, 1](THREADS), `nvvm.minctasm`=SIMDLength(1))
@__llvm_arg_metadata(q, `nvvm.grid_constant`)
@__llvm_arg_metadata(k, `nvvm.grid_constant`)
@__llvm_arg_metadata(v, `nvvm.grid_constant`)
@__llvm_arg_metadata(o, `nvvm.grid_constant`)
def forward[
    head_size: Int, causal: Bool
](
    q: TensorMap,
    k: TensorMap,
    v: TensorMap,
    o: TensorMap,
    log_sum_exp: Global[Float32],
    state: Global[UInt64],
    heads: UInt32,
    group: UInt32,
    band: UInt32,
    queries: UInt32,
    keys: UInt32,
):
    comptime assert head_size == 64 or head_size == 128, "head_size is 64 or 128"
    var shape = Shape[head_size, causal](heads, group, band, queries, keys)
    var shared = SharedMemory[head_size]()
    # The shuffle tells ptxas that a warp agrees on it, which keeps addresses in uniform registers.
    var warpgroup = tenon.shfl_sync_idx_u32(WARP, tenon.tid_x() // 128, 0)
    if tenon.tid_x() == 0:
        shared.tiles.init(commits=1, releases=8)  # a release from each consumer warp
        tenon.work_init(shared.loop, state, heads * shape.query_blocks(), readers=257, ahead=1)
    elif tenon.tid_x() == 32:
        tenon.prefetch_tensormap(q)
        tenon.prefetch_tensormap(k)
        tenon.prefetch_tensormap(v)
        tenon.prefetch_tensormap(o)
    tenon.sync_threads()

    if warpgroup == 0:
        tenon.setmaxnreg_dec[40]()
        if tenon.tid_x() == 0:
            produce(shared, q, k, v, shape)
    else:
        tenon.setmaxnreg_inc[232]()
        consume(shared, warpgroup - 1, o, log_sum_exp, shape)


@always_inline
def produce(mut shared: SharedMemory, q: TensorMap, k: TensorMap, v: TensorMap, shape: Shape):
    """One thread fetches pieces, and loads their tiles in the order in which they are used."""
    var round: UInt32 = 0
    while True:
        tenon.work_request(shared.loop)
        var number = tenon.work_take(shared.loop, round)
        if number < 0:
            return
        round += 1
        var piece = Piece(number, shape)
        load(shared.tiles, q, piece.first_query, piece.head)
        for step in range(piece.last_block + 1):
            var row = (piece.last_block - step) * BLOCK
            load(shared.tiles, k, row, piece.head // shape.group)
            load(shared.tiles, v, row, piece.head // shape.group)


@always_inline
def load(mut tiles: Pipeline, map: TensorMap, row: UInt32, head: UInt32):
    """Rows past the end arrive as zeros."""
    var stage = tiles.acquire()
    stage.commit(bytes=UInt32(tiles.stage_bytes))
    comptime for box in range(UInt32(tiles.stage_bytes // BOX_BYTES)):
        tenon.cp_async_bulk_tensor_3d_load(
            stage.tile + box * BOX_BYTES, map, box * BOX_COLUMNS, row, head, stage.full_barrier()
        )


@always_inline
def consume(
    mut shared: SharedMemory,
    index: UInt32,
    o: TensorMap,
    log_sum_exp: Global[Float32],
    shape: Shape,
):
    comptime scale = Float32(LOG2_E / sqrt(Float64(shape.head_size)))
    var me = Consumer[shape.head_size](index)
    var round: UInt32 = 0
    var number = tenon.work_take(shared.loop, round)
    if number < 0:
        return
    var next = Piece(number, shape)

    # The first scores. Those of later pieces start at the end of the piece before.
    if index == 1:
        me.pass_turn()
    var q = shared.tiles.wait()
    me.load_q(q)
    var k = shared.tiles.wait()
    me.take_turn()
    me.start_scores(k)
    me.pass_turn()
    me.scores.wait(me.q)
    me.release_loaded(q)
    me.release(k)

    while number >= 0:
        var piece = next
        # Blocks of keys come last first, so only this one has a diagonal or an end.
        if shape.causal or shape.keys % BLOCK != 0:
            me.mask(piece, shape)
        var softmax = Softmax[BLOCK, scale](me.scores, me.thread)
        me.output = {}
        var v = shared.tiles.wait()
        var blocks_left = piece.last_block
        while True:
            softmax.add(me.scores, me.output)
            if blocks_left == 0:
                break
            blocks_left -= 1
            # Each wait for a tile follows the start of a multiply, which hides it.
            me.take_turn()
            me.start_output(softmax.weights, v)
            k = shared.tiles.wait()
            me.start_scores(k)
            me.pass_turn()
            var next_v = shared.tiles.wait()
            me.output.wait(softmax.weights, me.scores, me.q)
            me.release(v)
            me.release(k)
            v = next_v

        # The last V, and the next piece's first K.
        me.take_turn()
        me.start_output(softmax.weights, v)
        round += 1
        number = tenon.work_take(shared.loop, round)
        if number >= 0:
            q = shared.tiles.wait()
            me.load_q(q)
            k = shared.tiles.wait()
            me.start_scores(k)
            me.pass_turn()
            next = Piece(number, shape)
            me.release_loaded(q)
            me.output.wait(softmax.weights, me.scores, me.q)
            me.release(v)
            me.release(k)
        else:
            me.pass_turn()
            me.output.wait(softmax.weights)

        var logarithms = softmax.finish(me.output)
        me.store_output(shared.output, o, piece)
        me.store_rows(logarithms, log_sum_exp, piece, shape)

    if index == 0:
        me.take_turn()  # no arrival is left at a barrier
    me.wait_for_store()  # nor a copy reading shared memory


struct Consumer[head_size: Int]:
    """A warpgroup's registers, and the steps that `consume` is made of."""

    comptime Q = Operand[DType.bfloat16, Self.head_size]
    comptime Scores = Accumulator[BLOCK]
    var index: UInt32  # 0 or 1
    var thread: UInt32
    var q: Self.Q
    var scores: Self.Scores
    var output: Accumulator[Self.head_size]

    @always_inline
    def __init__(out self, index: UInt32):
        self.index = index
        self.thread = tenon.tid_x() % 128
        self.q = {}
        self.scores = {}
        self.output = {}

    @always_inline
    def load_q(mut self, q: Stage):
        var rows = q.tile + self.index * 64 * SWIZZLE
        self.q = Self.Q(rows, thread=self.thread, swizzle_bytes=SWIZZLE, box_bytes=BOX_BYTES)

    @always_inline
    def start_scores(mut self, k: Stage):
        """S = Q K^T. A step takes 32 bytes of each row of K."""
        var b = tenon.wgmma_descriptor_k_major(k.tile, SWIZZLE)
        self.scores.fence(self.q)
        comptime for step in range(Self.Q.steps):
            comptime offset = UInt32(step // 4 * BOX_BYTES + step % 4 * 32)
            self.scores.multiply[step=step](
                self.q, tenon.wgmma_descriptor_advance(b, offset), accumulate=step != 0
            )
        self.scores.commit()

    @always_inline
    def start_output(mut self, mut weights: Operand, v: Stage):
        """O += P V. A step takes 16 rows of V."""
        var b = tenon.wgmma_descriptor_mn_major(v.tile, SWIZZLE, BOX_BYTES)
        self.output.fence(weights)
        comptime for step in range(weights.steps):
            self.output.multiply[tenon.WGMMA_TRANSPOSE_B, step=step](
                weights, tenon.wgmma_descriptor_advance(b, UInt32(step * 16 * SWIZZLE))
            )
        self.output.commit()

    @always_inline
    def mask(mut self, piece: Piece, shape: Shape):
        """Hides the keys past the end, and if causal those past each query."""
        var first_key = piece.last_block * BLOCK + Self.Scores.column(self.thread, 0)
        var visible = SIMD[DType.int32, 2]()
        comptime for row in range(2):
            var end = min(shape.keys, self.query(piece, row) + 1) if shape.causal else shape.keys
            visible[row] = Int32(end - first_key)
        comptime for i in range(Self.Scores.count):
            var is_visible = Int32(Self.Scores.column(0, i)) < visible[Self.Scores.half(i)]
            self.scores.values[i] = self.scores.values[i] if is_visible else neg_inf[.float32]()

    @always_inline
    def store_output(mut self, memory: Shared, o: TensorMap, piece: Piece):
        """Through shared memory. TMA leaves out the rows past the end."""
        var tile = memory + self.index * UInt32(64 * Self.head_size * 2)
        self.wait_for_store()
        tenon.bar_warp_sync(WARP)
        self.output.store[DType.bfloat16](tile, SWIZZLE)
        tenon.bar_warp_sync(WARP)
        if self.leads_warp():
            var row = self.thread // 32 * WARP_ROWS
            var query = piece.first_query + 64 * self.index + row
            comptime for box in range(UInt32(Self.head_size // BOX_COLUMNS)):
                tenon.cp_async_bulk_tensor_3d_store(
                    o, box * BOX_COLUMNS, query, piece.head, tile + (64 * box + row) * SWIZZLE
                )
            tenon.cp_async_bulk_commit_group()

    @always_inline
    def wait_for_store(self):
        tenon.cp_async_bulk_wait_group_read_if[0](self.leads_warp())

    @always_inline
    def store_rows(self, values: Rows, result: Global[Float32], piece: Piece, shape: Shape):
        var head = result.unsafe_offset(Int(piece.head) * Int(shape.queries))
        comptime for row in range(2):
            if self.thread % 4 == 0 and self.query(piece, row) < shape.queries:
                head[unsafe_offset=self.query(piece, row)] = values[row]

    @always_inline
    def release(self, stage: Stage):
        """For a tile that only multiplies have read."""
        stage.release[fence=False](self.leads_warp())

    @always_inline
    def release_loaded(self, stage: Stage):
        """For a tile that the warp's own loads have read."""
        tenon.bar_warp_sync(WARP)
        stage.release(self.leads_warp())

    @always_inline
    def take_turn(self):
        tenon.bar_sync(1 + self.index, 256)

    @always_inline
    def pass_turn(self):
        tenon.bar_arrive(2 - self.index, 256)

    @always_inline
    def query(self, piece: Piece, row: Int) -> UInt32:
        """Of this thread's row 0 or 1."""
        return piece.first_query + 64 * self.index + Self.Scores.row(self.thread, 2 * row)

    @always_inline
    def leads_warp(self) -> Bool:
        return self.thread % 32 == 0
