# The idiomatic layer.

"""
    Elements(pointer)

The values at an aligned pointer, indexed from 1 with no bounds. `unsafe_load` assumes no alignment,
which makes a GPU load each byte by itself.
"""
struct Elements{T}
    base::Ptr{T}
end

@inline Elements(base::Core.LLVMPtr) = Elements(generic(base))
@inline Base.getindex(a::Elements{T}, i::Integer) where {T} =
    Core.Intrinsics.pointerref(a.base, i % Int, Base.datatype_alignment(T))
@inline Base.setindex!(a::Elements{T}, value, i::Integer) where {T} =
    Core.Intrinsics.pointerset(a.base, convert(T, value), i % Int, Base.datatype_alignment(T))

"""
    for piece in WorkLoop(scratch, state, pieces)

The launch-control loop. Each of `0:pieces-1` comes up in exactly one cluster. Every thread of the
cluster runs it, and each round ends in a block barrier. The whole cluster may `break`: lower pieces
still run, and higher ones may not. `scratch` is `WORK_BYTES` of
shared memory aligned to 16, and `state` comes from `Host.clc_state`.
"""
struct WorkLoop
    scratch::UInt32
    state::Ptr{UInt64}
    pieces::UInt32
    @inline WorkLoop(scratch, state, pieces) =
        new(scratch % UInt32, generic(state), pieces % UInt32)
end

Base.IteratorSize(::Type{WorkLoop}) = Base.SizeUnknown()
Base.eltype(::Type{WorkLoop}) = Int32
@inline iteration(piece::Int32) = piece < 0 ? nothing : (piece, nothing)
@inline Base.iterate(loop::WorkLoop) = iteration(work_first(loop.scratch, loop.state, loop.pieces))
@inline Base.iterate(loop::WorkLoop, ::Nothing) = iteration(work_next(loop.scratch))

"""
    RowMajor(base, rows, columns, [pitch_bytes])

A matrix in global memory, at any address and with any pitch. Its rows are a Julia matrix's columns.
"""
struct RowMajor{T}
    base::Ptr{T}
    rows::Int64
    columns::Int64
    pitch_bytes::Int64
end

@inline RowMajor(base::Pointer{T}, rows, columns, pitch_bytes = columns * sizeof(T)) where {T} =
    RowMajor{T}(generic(base), rows, columns, pitch_bytes)

"""
    Tile{T}(start, (rows, columns); threads, thread = tid_x(), swizzle = 0)

A tile in shared memory, and the threads that copy it. What lies outside a matrix loads as zero and
is not stored. Finish loads with `tile_wait`, or with `tile_arrive` and `tile_wait_mbarrier`.

It stands for `tile`, `layout`, `thread` and `threads` in `load_tile`, `async_copy_with_bound_check`,
`store_tile`, `gather_tile`, `scatter_tile`, `tile_address` and `tile_bytes`, as a `RowMajor` does
for a matrix's four arguments.
"""
struct Tile{T}
    start::UInt32
    layout::UInt64
    thread::UInt32
    threads::UInt32
    @inline function Tile{T}(start, shape; threads, thread = tid_x(), swizzle = 0) where {T}
        layout = tile_layout(shape..., sizeof(T), swizzle)
        return new(start % UInt32, layout, thread % UInt32, threads % UInt32)
    end
end

@inline tile_bytes(t::Tile) = tile_bytes(t.layout)
@inline tile_address(t::Tile, row, column) = tile_address(t.start, t.layout, row, column)
@inline load_tile(t::Tile, map, column, row, mbarrier) =
    load_tile(t.start, t.layout, map, column, row, mbarrier)

for (name, callee, own) in (
    (:async_copy_with_bound_check, :async_copy_with_bound_check, (:row, :column)),
    (:store_tile, :store_tile, (:row, :column)),
    (:gather_tile, :gather_tile_i32, (:(indices::Pointer{Int32}), :count, :column)),
    (:gather_tile, :gather_tile_i64, (:(indices::Pointer{Int64}), :count, :column)),
    (:scatter_tile, :scatter_tile_i32, (:(indices::Pointer{Int32}), :count, :column)),
    (:scatter_tile, :scatter_tile_i64, (:(indices::Pointer{Int64}), :count, :column)),
)
    @eval @inline $name(t::Tile{T}, m::RowMajor{T}, $(own...)) where {T} = $callee(
        t.start, t.layout, m.base, m.rows, m.columns, m.pitch_bytes, $(own...), t.thread, t.threads)
end
