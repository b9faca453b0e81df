#!/usr/bin/env python3
"""Times the Triton example's softmax and RMSNorm against a device copy and torch.compile.

Needs a GPU, PyTorch and the package `tenon`. Each input has 512 MB of bf16, so the L2 is cold.
Times are medians of interleaved runs. Arguments replace the row lengths.
"""

import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import torch

sys.path.append(str(Path(__file__).resolve().parents[2] / "bindings/triton/example"))
import long_rows  # noqa: E402

ELEMENTS = 2**28
# Powers of two, the vocabularies of some language models, and two arbitrary lengths.
WIDTHS = [32768, 65536, 131072, 262144, 50257, 128256, 151936, 201088, 83311, 239000]


def microseconds(calls: list[Callable[[], object]]) -> list[float]:
    events = [torch.cuda.Event(enable_timing=True) for _ in range(1 + 11 * len(calls))]
    for call in calls * 3:
        call()
    events[0].record()
    for call, event in zip(calls * 11, events[1:], strict=True):
        call()
        event.record()
    torch.cuda.synchronize()
    times = [1000 * start.elapsed_time(end) for start, end in zip(events, events[1:], strict=False)]
    return [statistics.median(times[i :: len(calls)]) for i in range(len(calls))]


def softmax(x: torch.Tensor) -> torch.Tensor:
    return x.softmax(-1)


def rms_norm(x: torch.Tensor, weights: torch.Tensor, epsilon: float) -> torch.Tensor:
    return torch.nn.functional.rms_norm(x, weights.shape, weights, epsilon)


def compare(width: int, reference: Callable[..., torch.Tensor]) -> None:
    x = torch.randn(ELEMENTS // width, width, dtype=torch.bfloat16, device="cuda")
    arguments = (x,) if reference is softmax else (x, torch.randn_like(x[0]), 1e-5)
    ours, peer = getattr(long_rows, reference.__name__), torch.compile(reference, dynamic=False)
    torch.testing.assert_close(ours(*arguments), peer(*arguments), rtol=0.02, atol=1e-9)
    time, copy, compiled = microseconds(
        [lambda: ours(*arguments), x.clone, lambda: peer(*arguments)]
    )
    print(
        f"{reference.__name__} of {width}: {time:.0f} us, {copy / time:.1%} of a copy's speed, "
        f"{compiled / time:.2f}x torch.compile"
    )


if __name__ == "__main__":
    print(torch.cuda.get_device_name())
    torch._dynamo.config.recompile_limit = 64
    for width in map(int, sys.argv[1:] or WIDTHS):
        for reference in (softmax, rms_norm):
            compare(width, reference)
