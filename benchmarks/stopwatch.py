"""Times an engine's planning in a child process, which is killed when it overruns."""

import multiprocessing
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection

from benchmarks import shapes
from benchmarks.engines import ENGINES, Engine
from dfschema import UnsupportedError

SAMPLING_SECONDS = 0.25
MIN_SAMPLES = 3
# A run this long gains nothing from a warm-up or from repeats.
LONG_RUN_SECONDS = 1.0
SETUP_CAP_SECONDS = 20.0


@dataclass(frozen=True, slots=True)
class Missing:
    """Why there is no time."""

    reason: str
    detail: str = ""


TIMED_OUT = Missing("timed out")
SETUP_TIMED_OUT = Missing("set-up timed out")
CRASHED = Missing("crashed")

# The median in seconds, or why there is none.
Timing = float | Missing


def time_shapes(engine: str, width: int, names: Sequence[str], cap: float) -> dict[str, Timing]:
    """Times each shape. One plan may take `cap` seconds; registering tables is not timed."""
    timings: dict[str, Timing] = {}
    spawn = multiprocessing.get_context("spawn")
    while remaining := [name for name in names if name not in timings]:
        receiver, sender = spawn.Pipe(duplex=False)
        child = spawn.Process(target=_serve, args=(sender, engine, width, remaining), daemon=True)
        child.start()
        sender.close()
        try:
            for name in remaining:
                timings[name] = _receive(receiver, cap)
                if timings[name] == SETUP_TIMED_OUT:
                    return dict.fromkeys(names, SETUP_TIMED_OUT) | timings
                if timings[name] in (TIMED_OUT, CRASHED):
                    break
        finally:
            child.kill()
            child.join()
            receiver.close()
    return timings


def _receive(child: Connection, cap: float) -> Timing:
    """One shape's timing. The child sends None as each run starts, which restarts the clock."""
    if not child.poll(SETUP_CAP_SECONDS):
        return SETUP_TIMED_OUT
    try:
        while (message := child.recv()) is None:
            if not child.poll(cap):
                return TIMED_OUT
    except EOFError:
        return CRASHED
    return message


def _serve(parent: Connection, engine_name: str, width: int, names: Sequence[str]) -> None:
    engine = ENGINES[engine_name]()
    registered = set()
    for name in names:
        try:
            for table in set(shapes.tables_of(name)) - registered:
                engine.register(table, shapes.table(table, width))
                registered.add(table)
            parent.send(_median(_runs(parent, engine, shapes.texts(name, width))))
        except UnsupportedError as error:
            parent.send(Missing("unsupported", str(error)))
        except Exception as error:
            parent.send(Missing("failed", f"{type(error).__name__}: {error}"[:200]))


def _runs(parent: Connection, engine: Engine, texts: Iterator[str]) -> Iterator[float]:
    announced = -SAMPLING_SECONDS
    for text in texts:
        # Waking the parent before each of a thousand short runs would disturb them.
        if time.perf_counter() - announced > SAMPLING_SECONDS / 10:
            parent.send(None)
            announced = time.perf_counter()
        start = time.perf_counter()
        engine.plan(text)
        yield time.perf_counter() - start


def _median(runs: Iterator[float]) -> float:
    warm_up = next(runs)
    if warm_up > LONG_RUN_SECONDS:
        return warm_up
    samples: list[float] = []
    deadline = time.perf_counter() + SAMPLING_SECONDS
    while len(samples) < MIN_SAMPLES or time.perf_counter() < deadline:
        samples.append(next(runs))
    return statistics.median(samples)
