"""How attention's work is cut into pieces, and their order."""

comptime BLOCK = 128  # the queries of a piece, and the keys of a step
comptime CACHED_BYTES = 32 * 1024 * 1024  # of K and V, which the L2 cache should keep


@fieldwise_init
struct Shape[head_size: Int, causal: Bool](TrivialRegisterPassable):
    var heads: UInt32  # of Q, in the whole batch
    var group: UInt32  # the heads of Q that share one of K and V
    var band: UInt32  # the heads that are worked on together, longest pieces first
    var queries: UInt32
    var keys: UInt32

    @always_inline
    def query_blocks(self) -> UInt32:
        return (self.queries + BLOCK - 1) // BLOCK


def band_of(group: Int, keys: Int, head_size: Int, causal: Bool) -> Int:
    """Causal pieces differ in length, and a wide band leaves only short ones for the end."""
    return group * max(1, CACHED_BYTES // (4 * head_size * keys)) if causal else group


struct Piece(TrivialRegisterPassable):
    """One block of a head's queries, against the blocks of keys from `last_block` down to 0."""

    var head: UInt32
    var first_query: UInt32
    var last_block: UInt32

    @always_inline
    def __init__(out self, number: Int32, shape: Shape):
        var blocks = shape.query_blocks()
        var first_head = UInt32(number) // (shape.band * blocks) * shape.band
        var heads = min(shape.band, shape.heads - first_head)
        var within = UInt32(number) - first_head * blocks
        var block = blocks - 1 - within // heads
        self.head = first_head + within % heads
        self.first_query = block * BLOCK
        self.last_block = (shape.keys - 1) // BLOCK
        comptime if shape.causal:
            self.last_block = min(self.last_block, block)
