"""Asynchronous loads into Warp's shared tiles."""

from typing import Any

from tenon.abi import tile_load
from tenon.declaration import Declaration
from warp._src import types
from warp._src.codegen import Var, strip_reference

from .calls import Call, define, text

_LOAD: Any = tile_load.async_copy_with_bound_check
assert isinstance(_LOAD, Declaration)


def _check_tile(tile: Any, array: Any) -> None:
    if not (types.is_tile(tile) and tile.storage == "shared"):
        raise TypeError('tile_load_async: tile must come from wp.tile_empty(..., storage="shared")')
    shape = tuple(tile.shape)
    if len(shape) > 2 or list(tile.strides) != [*shape[1:], 1]:
        raise TypeError("tile_load_async: tile must be row-major, in one or two dimensions")
    if not types.is_array(array) or (array.ndim, array.dtype) != (len(shape), tile.dtype):
        wanted = f"a {len(shape)}-D array of {types.type_repr(tile.dtype)}"
        raise TypeError(f"tile_load_async: array is {types.type_repr(array)}; it must be {wanted}")
    row_bytes = shape[-1] * types.type_size_in_bytes(tile.dtype)
    if row_bytes % 16 or row_bytes >= 2**16:
        raise ValueError(
            f"tile_load_async: a row of the tile has {row_bytes} bytes; it must have a multiple "
            f"of 16, below {2**16}"
        )


def _load(tile: Any, array: Any, offset: Any) -> Call:
    """Starts to fill a shared tile from the array, as `wp.tile_load(array, shape, offset)` would.

    Every thread calls it. The tile is undefined until `tile_load_wait` has covered this load.
    """
    _check_tile(strip_reference(tile.type), strip_reference(array.type))
    if not isinstance(offset, tuple):
        offset = offset.type.values if types.is_tuple(offset.type) else (offset,)
    offset = [Var(str(p), int, prefix=False) if isinstance(p, int) else p for p in offset]
    shape = strip_reference(tile.type).shape
    kinds = [types.type_to_warp(strip_reference(part.type)) for part in offset]
    if len(offset) != len(shape) or any(kind not in types.int_types for kind in kinds):
        raise TypeError("tile_load_async: offset must have an integer for each dimension")
    rows, columns = (1, *shape)[-2:]
    size = f"tenon_warp::Size<{rows}, {columns}>()"
    return Call(
        [size, f"{text(tile)}.data.ptr", text(array), *["0", *map(text, offset)][-2:]], [_LOAD]
    )


def _wait(pending: Any = 0) -> Call:
    """Completes every `tile_load_async` but the last `pending`. Every thread calls it."""
    if not isinstance(pending.constant, int) or pending.constant < 0:
        raise ValueError("tile_load_wait: pending must be a constant, 0 or more")
    return Call([str(pending.constant), "0", "WP_TILE_BLOCK_DIM"], [_LOAD])


tile_load_async = define(_load, "tenon_warp::LoadTile", None, _load, "tile_load_async")
tile_load_wait = define(_wait, "tenon_tile_wait_group", None, _wait, "tile_load_wait")
