"""Draws the GEMM chart: a row of dots for each class of shapes and each peer."""

import statistics
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

# Our kernel against itself, and peers that a stronger one makes beside the point.
OWN_PEERS = {"tenon distinct", "tenon tuned", "nvcc", "static"}
WEAKER_PEERS = {"pad, then cuBLAS", "torch.mm", "eager PyTorch"}


def is_shown(group: str, peer: str) -> bool:
    is_part = group.startswith("odd") and peer == "Triton"
    return not (is_part or group.startswith("call") or peer in OWN_PEERS | WEAKER_PEERS)


def draw(ratios: dict[tuple[str, str], list[float]], device: str, path: Path) -> None:
    rows = {
        f"{group}: {peer}": values
        for (group, peer), values in ratios.items()
        if is_shown(group, peer)
    }
    figure = Figure(figsize=(9, 1 + 0.28 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for row, values in enumerate(rows.values()):
        mean = statistics.geometric_mean(values)
        axes.plot(values, [row] * len(values), ".", color="#7aa6d6")
        axes.plot(mean, row, "|", color="#12355b", markersize=13, markeredgewidth=2)
        axes.text(1.01, row, f"{mean:.2f}x", va="center", transform=axes.get_yaxis_transform())
    axes.axvline(1, color="#999999", linewidth=0.8)
    axes.set_xscale("log")
    ticks = [0.5, 0.7, 1, 1.5, 2, 3]
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.set_yticks(range(len(rows)), list(rows))
    axes.invert_yaxis()
    axes.set_xlabel("The peer's time over Tenon's. A dot is a shape, a bar the geometric mean.")
    axes.set_title(device)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "tenon"}):
        figure.savefig(path, format="svg", metadata={"Date": None})
