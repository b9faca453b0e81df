"""Launches beside PyTorch, in the simulator and on a Hopper or later GPU."""
# ruff: noqa: E402

import runpy

import pytest
from frontend import toolchain

toolchain("torch")

import matmul
import own_compiler
import tenon
import tenon.triton as tn
import torch
import triton
import triton.language as tl
import triton_cases

PIECES = 20011 if torch.cuda.is_available() else 211


@pytest.fixture(params=["cpu", "cuda"], autouse=True)
def device(request):
    """Tensors are made where the kernels run."""
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    with torch.device(request.param):
        if request.param == "cuda":
            yield tenon.Device()
            return
        with tn.simulate() as simulator:
            yield simulator


on_gpu = pytest.mark.parametrize("device", ["cuda"], indirect=True)


def zeros(count):
    return torch.zeros(count, dtype=torch.int32)


def count_pieces(counts, **options):
    triton_cases.work_loop[tn.work_grid(PIECES)](counts, pieces=PIECES, **options)


@on_gpu
def test_concurrent_streams_and_graphs_lose_no_piece():
    counts = [zeros(PIECES) for _ in range(4)]
    streams = [torch.cuda.Stream() for _ in counts]
    graphs = [torch.cuda.CUDAGraph() for _ in range(2)]
    # As the first test, it also compiles, loads and makes the first state during a capture.
    for graph, own in zip(graphs, counts, strict=False):
        with torch.cuda.graph(graph):
            count_pieces(own)
    torch.cuda.synchronize()
    for _ in range(300):
        for index, stream in enumerate(streams):
            with torch.cuda.stream(stream):
                graphs[index].replay() if index < 2 else count_pieces(counts[index])
    torch.cuda.synchronize()
    assert torch.cat(counts).unique().tolist() == [300 * 128]


@on_gpu
def test_collecting_garbage_does_not_end_a_capture():
    gpu, graph, out = tenon.Device(), torch.cuda.CUDAGraph(), zeros(1)
    module = gpu.load(own_compiler.tma_multicast_load(gpu.target).compile())
    garbage = [module.kernel("tma_multicast_load", ""), gpu.allocate(4), gpu.stream()]
    del module
    with torch.cuda.graph(graph):
        garbage.clear()
        out += 1
    graph.replay()
    assert out.item() == 1


def test_example_multiplies():
    if torch.get_default_device().type == "cuda":
        runpy.run_module("matmul", run_name="__main__")
    a, b = (torch.randint(-2, 3, (rows, 200)).half() for rows in (150, 301))
    matmul.matmul(a, b, c := torch.empty(150, 301, dtype=torch.half))
    assert torch.equal(c, a @ b.T)


@pytest.mark.parametrize("size", [1, 3, 16])
def test_programs_form_clusters(size):
    out = zeros(2 * size * 128)
    triton_cases.ring_exchange[(2 * size,)](out, cluster=size)
    sent = 1000 * torch.arange(2 * size).view(2, size, 1) + torch.arange(128)
    assert out.tolist() == sent.roll(1, 1).flatten().tolist()


@tn.jit
def cluster_sizes(out, cluster: tl.constexpr):
    tl.store(out + tl.program_id(0), 100 * cluster + tn.cluster_nctarank())


def test_a_parameter_named_cluster_is_the_clusters_size():
    cluster_sizes[(8,)](by_keyword := zeros(8), cluster=4)
    cluster_sizes[(8,)](by_position := zeros(8), 2)
    assert by_keyword.tolist() + by_position.tolist() == [404] * 8 + [202] * 8


def test_a_grid_that_clusters_do_not_divide_is_refused():
    with pytest.raises(ValueError, match="multiple of 3"):
        triton_cases.ring_exchange[(4,)](zeros(512), cluster=3)


def test_each_block_of_a_cluster_gets_the_clusters_pieces():
    counts = zeros(PIECES)
    count_pieces(counts, cluster=2)
    assert counts.unique().tolist() == [2 * 128]


@triton.autotune([triton.Config({"WORDS": n}) for n in (128, 65536)], key=[])
@tn.jit
def reverse_rows(words, rows, state: tn.State, WORDS: tl.constexpr):
    loop, scratch = tn.shared_alloc(tn.WORK_BYTES), tn.shared_alloc(4 * WORDS)
    lanes = tl.arange(0, 128)
    row = tn.work_first(loop, state, rows)
    while row >= 0:
        tn.st_shared_u32(scratch + 4 * lanes, row + lanes)
        # Triton's own shared memory holds the partial sums.
        total = tl.sum(lanes * row)
        tn.sync_threads()
        tl.store(words + 128 * row + lanes, tn.ld_shared_u32(scratch + 4 * (127 - lanes)) + total)
        row = tn.work_next(loop)


def test_autotuning_skips_what_does_not_fit_and_scratch_is_apart_from_tritons():
    words = zeros(PIECES * 128)
    reverse_rows[lambda meta: tn.work_grid(meta["rows"])](words, PIECES)
    expected = torch.arange(PIECES).view(-1, 1) * (1 + 127 * 64) + torch.arange(127, -1, -1)
    assert torch.equal(words, expected.flatten().int())


def test_host_api_takes_tensors_and_views(device):
    ptx = own_compiler.tma_multicast_load(device.target).compile()
    kernel = device.load(ptx).kernel("tma_multicast_load", "ptr, ptr")
    view = torch.arange(8 * 48, dtype=torch.int32).view(8, 48)[:, 4:36]
    tensor_map, out = device.upload(device.tensor_map(view, (4, 32))), zeros(512)
    kernel(tensor_map, out, grid=4, block=128, cluster=2, shared_bytes=1024)
    assert torch.equal(out.view(2, 2, 4, 32), view.reshape(2, 1, 4, 32).expand(2, 2, 4, 32))


@on_gpu
def test_host_api_takes_streams_and_cupy_arrays():
    gpu = tenon.Device()
    ptx = own_compiler.tma_multicast_load(gpu.target).compile()
    kernel = gpu.load(ptx).kernel("tma_multicast_load", "ptr, ptr")
    view = torch.arange(8 * 48, dtype=torch.int32, device="cuda").view(8, 48)[:, 4:36]
    tensor_map, out, stream = (
        gpu.upload(gpu.tensor_map(view, (4, 32))),
        zeros(512),
        torch.cuda.Stream(),
    )
    torch.cuda.synchronize()
    launch = {"grid": 4, "block": 128, "cluster": 2, "shared_bytes": 1024, "stream": stream}
    kernel(tensor_map, out, **launch)
    stream.synchronize()
    assert torch.equal(out.view(2, 2, 4, 32), view.reshape(2, 1, 4, 32).expand(2, 2, 4, 32))
    cupy = pytest.importorskip("cupy")
    assert gpu.tensor_map(cupy.asarray(view), (4, 32)) == gpu.tensor_map(view, (4, 32))
    kernel(tensor_map, cupy.asarray(again := torch.zeros_like(out)), **launch | {"stream": None})
    assert torch.equal(again, out)
    with pytest.raises(ValueError, match="argument 2 is a tensor on the CPU"):
        kernel(tensor_map, out.cpu(), **launch)
