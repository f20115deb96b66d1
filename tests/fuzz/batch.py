"""Judges many seeds, in several processes if asked."""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.fuzz.judge import Judge

_SEEDS_PER_TASK = 250


def outcomes(seeds, jobs=1, judge=Judge):
    if jobs == 1:
        return _judge_all(judge, seeds)
    size = min(_SEEDS_PER_TASK, len(seeds) // jobs + 1)
    shares = [seeds[start : start + size] for start in range(0, len(seeds), size)]
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        return [
            outcome for share in pool.map(partial(_judge_all, judge), shares) for outcome in share
        ]


def _judge_all(judge, seeds):
    with tempfile.TemporaryDirectory() as folder:
        return list(map(judge(folder), seeds))


def report(outcomes, verdict, most=10):
    """The shortest queries with that verdict, and the seeds of the others."""
    chosen = sorted((o for o in outcomes if o.verdict is verdict), key=lambda o: len(o.sql))
    paragraphs = [str(outcome) for outcome in chosen[:most]]
    if others := [str(outcome.seed) for outcome in chosen[most:]]:
        seeds = " ".join(others[:50]) + (" ..." if others[50:] else "")
        paragraphs.append(f"{len(others)} more {verdict.value}: {seeds}")
    return "".join(f"{paragraph}\n\n" for paragraph in paragraphs)
