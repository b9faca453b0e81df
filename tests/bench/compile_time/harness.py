"""Interleaved runs of contestants, each a function or a list of commands."""

import os
import resource
import site
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("TENON_BUILD_DIR", SOURCE / "build"))
CLUSTER_BARRIER = "barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;"

Command = list[str]
Contestant = list[Command] | Callable[[], object]


class Cost(NamedTuple):
    cpu_ms: float  # user and system, children included
    wall_ms: float
    megabytes: float  # the largest command's peak resident size


def use_tools(*names: str) -> None:
    """Puts the build, and these environments of build/tools, on both search paths."""
    folders = [BUILD, *(BUILD / "tools" / name for name in (*names, "cuda"))]
    os.environ["PATH"] = ":".join([*(f"{folder}/bin" for folder in folders), os.environ["PATH"]])
    sys.path.append(str(BUILD / "lib/python"))
    for folder in folders:
        for packages in folder.glob("lib/python3*/site-packages"):
            site.addsitedir(str(packages))


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def spawn(command: Command) -> float:
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    if status != 0:
        sys.exit(f"failed: {command}")
    return usage.ru_maxrss * 1024 / 1e6


def run(contestant: Contestant) -> Cost:
    cpu, wall, megabytes = cpu_seconds(), time.perf_counter(), 0.0
    if callable(contestant):
        contestant()
    else:
        megabytes = max(map(spawn, contestant))
    return Cost(1000 * (cpu_seconds() - cpu), 1000 * (time.perf_counter() - wall), megabytes)


def compare(title: str, contestants: Mapping[str, Contestant], runs: int = 11) -> None:
    """Prints each contestant's medians, and its CPU time over the first's."""
    rounds = [[run(contestant) for contestant in contestants.values()] for _ in range(runs)]
    medians = [
        Cost(*map(statistics.median, zip(*costs, strict=True)))
        for costs in zip(*rounds, strict=True)
    ]
    print(f"\n{title:<44}{'CPU ms':>10}{'ratio':>8}{'wall ms':>10}{'MB':>8}")
    for name, cost in zip(contestants, medians, strict=True):
        memory = f"{cost.megabytes:8.0f}" if cost.megabytes else ""
        ratio = cost.cpu_ms / medians[0].cpu_ms
        print(
            f"  {name:<42}{cost.cpu_ms:10.1f}{ratio:8.2f}{cost.wall_ms:10.1f}{memory}", flush=True
        )


def changing(file: str, source: str, command: Command) -> list[Command]:
    """Writes a kernel that stores `= 7`, and gives commands that change it and compile it.

    No cache then answers, while everything else is already built.
    """
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(source)
    commands = [["sed", "-i", "s/= 7/= 7 + 1/", file], command]
    run(commands)
    return commands
