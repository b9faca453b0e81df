from collections.abc import Mapping, Sequence

from .host import Im2col, TensorMap

_Dimensions = int | Sequence[int]

class Device:
    def __init__(self, address: int) -> None: ...
    def clc_state(self, stream: object = None) -> int: ...
    def tensor_map(
        self,
        array: object,
        box: Sequence[int] | Im2col,
        *,
        element: str | None = None,
        shape: Sequence[int] | None = None,
        pitches: Sequence[int] | None = None,
        swizzle_bytes: int = 0,
        load_only: bool = False,
        l2_promotion_bytes: int = 0,
        nan_fill: bool = False,
        element_strides: Sequence[int] = (),
        interleave_bytes: int = 0,
        swizzle_atom_bytes: int = 0,
    ) -> TensorMap: ...
    def _fill(self, buffer: int, byte: int, nbytes: int, stream: object) -> None: ...

class Kernel:
    def __init__(self, device: Device, kernel: int, types: list[str]) -> None: ...
    def __call__(
        self,
        *arguments: object,
        grid: _Dimensions,
        block: _Dimensions,
        cluster: _Dimensions = 0,
        shared_bytes: int = 0,
        stream: object = None,
        programmatic: bool = False,
        cooperative: bool = False,
    ) -> None: ...
    def work_grid(
        self,
        pieces: int,
        *,
        block: _Dimensions,
        cluster: _Dimensions = 0,
        shared_bytes: int = 0,
        cooperative: bool = False,
    ) -> tuple[int, int, int]: ...
    def _occupancy(
        self, block: _Dimensions, cluster: _Dimensions, shared_bytes: int
    ) -> tuple[int, int]: ...

def collect() -> None: ...
def dense_shape(a: object, b: object, bias: object, transposed: bool) -> list[int] | None: ...
def link(
    inputs: Sequence[Mapping[str, object]], options: Mapping[str, object], checked: bool
) -> tuple[bytes, str]: ...
def read_capsule(capsule: object) -> tuple[int, list[int], list[int], int, int]: ...
def run_dense(
    gemm: int,
    a: object,
    b: object,
    bias: object,
    transposed: bool,
    c: object,
    allocate: int,
    stream: int,
) -> None: ...
def stream_handle(stream: object) -> int: ...
def watch(simulator: int, watcher: object) -> None: ...
