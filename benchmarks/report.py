"""Timing rivals side by side, measuring memory, and printing the figures."""

import resource
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

TURN_SECONDS = 0.05


def best_seconds(rivals: Sequence[Callable[[], object]], rounds: int = 5) -> list[float]:
    """The least time of each. They take turns, so that a noisy moment hits them all."""
    best = [float("inf")] * len(rivals)
    for _ in range(rounds):
        for number, rival in enumerate(rivals):
            began = time.perf_counter()
            rival()
            best[number] = min(best[number], time.perf_counter() - began)
    return best


def median_seconds(rivals: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """They take turns. A quick one repeats in its turn, so as not to be timed on cold caches."""
    samples: list[list[float]] = [[] for _ in rivals]
    for _ in range(rounds):
        for rival, times in zip(rivals, samples, strict=True):
            ends = time.perf_counter() + TURN_SECONDS
            while (began := time.perf_counter()) < ends:
                rival()
                times.append(time.perf_counter() - began)
    return list(map(statistics.median, samples))


def own_peak_bytes() -> int:
    """The largest resident size that this process has had."""
    if sys.platform == "linux":  # There, getrusage starts from the peak of the parent.
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def milliseconds(seconds: float) -> str:
    return significant(seconds * 1000)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print()
    for label, *cells in (header, *rows):
        print(label.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="   ", flush=True)


def significant(number: float) -> str:
    return f"{number:,.0f}" if number >= 99.95 else f"{number:#.3g}"
