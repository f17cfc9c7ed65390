"""Timing a command as a whole process, start-up included."""

import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen
from typing import TypeVar

WORKBENCH = (sys.executable, "-m", "workbench")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Usage:
    printed: str
    cpu_s: float
    wall_s: float
    peak_gb: float

    def __str__(self) -> str:
        return f"{self.wall_s:7.1f} s {self.cpu_s:7.1f} CPU s {self.peak_gb:5.2f} GB"


def run(*command: object) -> Usage:
    line, start = list(map(str, command)), time.perf_counter()
    with Popen(line, stdout=PIPE, stderr=STDOUT, text=True) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(line)}\n{printed}")
    cpu_s, wall_s = usage.ru_utime + usage.ru_stime, time.perf_counter() - start
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Usage(printed, cpu_s, wall_s, peak_bytes / 1e9)


def apart(function: Callable[..., Result], *arguments: object) -> Result:
    """Call in another process. A command's peak memory starts from the peak of this one."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def workbench(workspace: Path, *arguments: object) -> Usage:
    return run(*WORKBENCH, "--workspace", workspace, *arguments)


def print_ratio(name: str, ours_s: float, other_s: float, target: float) -> None:
    """Print two times, their ratio and the most that it should be."""
    ratio = ours_s / other_s
    verdict = f"{ratio:4.2f}x, target {target:.3g}x{', missed' * (ratio > target)}"
    print(f"{name:46}{ours_s:7.2f} s against {other_s:6.2f} s: {verdict}", flush=True)
