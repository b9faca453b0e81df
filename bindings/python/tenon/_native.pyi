from collections.abc import Sequence

_Dimensions = int | Sequence[int]

def stream_handle(stream: object, /) -> int: ...
def host_address(data: object, /) -> int: ...
def clc_state(device: int, stream: object, /) -> int: ...
def watch(simulator: int, watcher: object, /) -> None: ...
def collect() -> None: ...
def fill(device: int, buffer: int, byte: int, nbytes: int, stream: object, /) -> None: ...
def launch(
    kernel: int,
    block: _Dimensions,
    cluster: _Dimensions,
    shared_bytes: int,
    grid: _Dimensions,
    stream: object,
    flags: int,
    device: int,
    types: bytes,
    arguments: tuple[object, ...],
    owner: object,
    /,
) -> None: ...
def work_grid(
    kernel: int,
    block: _Dimensions,
    cluster: _Dimensions,
    shared_bytes: int,
    pieces: int,
    flags: int,
    /,
) -> tuple[int, int, int]: ...
def occupancy(
    kernel: int, block: _Dimensions, cluster: _Dimensions, shared_bytes: int, /
) -> tuple[int, int]: ...
def encode(device: int, element: int, bits: int, /, *fields: object) -> bytes: ...
