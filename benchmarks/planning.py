"""Times planning beside Polars, DuckDB, DataFusion and sqlglot, and draws the plot.

    python -m benchmarks.planning
    python -m benchmarks.planning --shapes star topk --widths 1000 10240 --peers polars

A time is the median, after a warm-up, from SQL text to a plan over registered tables. A plan
that takes over a second is timed once.
"""

import argparse
import os
import platform
import sys
from collections.abc import Callable, Iterator
from importlib import metadata
from itertools import product
from pathlib import Path

from benchmarks import shapes
from benchmarks.engines import ENGINES, Engine
from benchmarks.report import median_seconds, milliseconds, print_table, significant
from benchmarks.shapes import MIN_WIDTH, SHAPES
from benchmarks.stopwatch import TIMED_OUT, Missing, Timing, time_shapes

PEERS = [engine for engine in ENGINES if engine != "dfschema"]
WIDTHS = [10, 100, 1_000, 10_240, 100_000]
HEADLINE_WIDTH = 10_240
LEAD_WIDTHS = 10, HEADLINE_WIDTH
NARROW, WIDE = 1_000, 100_000
RATIO_ROUNDS = 9
PLOT = Path(__file__).parent.parent / "docs" / "planning.png"
TIMED_OUT_NARROWER = Missing("timed out earlier")

# By engine, shape and width.
Timings = dict[tuple[str, str, int], Timing]


def main() -> None:
    options = parse_options()
    engines = ["dfschema", *options.peers]
    print(", ".join(f"{engine} {version(engine)}" for engine in engines))
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    print(f"Milliseconds to plan; a plan times out after {options.cap:g} s")

    timings: Timings = {}
    # One engine's widths run back to back, so that drift in the machine's speed spares its curve.
    for engine in engines:
        print(f"Timing {engine}", file=sys.stderr)
        for width in options.widths:
            timings |= measure(engine, width, options.shapes, options.cap, timings)

    for width in options.widths:
        rows = [[s, *(spell(timings[e, s, width]) for e in engines)] for s in options.shapes]
        print_table([f"{width:,} columns", *engines], rows)

    print_ratios(options.shapes, "polars" in engines)
    print_causes(timings)
    if options.plot:
        from benchmarks.plot import draw

        draw(timings, options.cap, options.plot)
        print(f"\nDrew {os.path.relpath(options.plot)}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--shapes", nargs="+", choices=list(SHAPES), default=list(SHAPES))
    parser.add_argument("--widths", nargs="+", type=int, default=WIDTHS, metavar="COLUMNS")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--cap", type=float, default=3.0, help="seconds allowed for one plan")
    parser.add_argument(
        "--plot", type=Path, help="where to draw (default: docs/planning.png, after a full run)"
    )
    options = parser.parse_args()
    options.widths = sorted(set(options.widths))
    if options.widths[0] < MIN_WIDTH:
        parser.error(f"the shapes need at least {MIN_WIDTH} columns")
    is_full = (options.shapes, options.widths, options.peers) == (list(SHAPES), WIDTHS, PEERS)
    if is_full and options.plot is None:
        options.plot = PLOT
    return options


def version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "(not installed)"


def measure(engine: str, width: int, names: list[str], cap: float, narrower: Timings) -> Timings:
    hopeless = {s for (e, s, _), timing in narrower.items() if e == engine and timing == TIMED_OUT}
    measured = time_shapes(engine, width, [s for s in names if s not in hopeless], cap)
    return {(engine, shape, width): measured.get(shape, TIMED_OUT_NARROWER) for shape in names}


def print_ratios(names: list[str], has_polars: bool) -> None:
    """Timed again, in turns: between the runs above, the machine's speed drifts by up to a half."""
    rivals = [("dfschema", width) for width in (NARROW, WIDE, *LEAD_WIDTHS)]
    rivals += [("polars", width) for width in LEAD_WIDTHS if has_polars]
    engines = [(ENGINES[name](), width) for name, width in rivals]
    for (engine, width), table in product(engines, "tu"):
        engine.register(table, shapes.table(table, width))
    rows = []
    for name in names:
        plans = [_planner(engine, shapes.texts(name, width)) for engine, width in engines]
        times = dict(zip(rivals, median_seconds(plans, RATIO_ROUNDS), strict=True))
        ratios = [times["polars", n] / times["dfschema", n] for n in LEAD_WIDTHS if has_polars]
        ratios.append(times["dfschema", WIDE] / times["dfschema", NARROW])
        ours = milliseconds(times["dfschema", HEADLINE_WIDTH])
        rows.append([name, ours, *(f"{significant(each)}x" for each in ratios)])
    leads = [f"polars / dfschema at {width:,}" for width in LEAD_WIDTHS if has_polars]
    header = ["shape", f"ms at {HEADLINE_WIDTH:,}", *leads, f"{WIDE:,} / {NARROW:,} columns"]
    print_table(header, rows)


def _planner(engine: Engine, texts: Iterator[str]) -> Callable[[], object]:
    return lambda: engine.plan(next(texts))


def print_causes(timings: Timings) -> None:
    causes = {
        f"{engine}, {shape}: {timing.reason}: {timing.detail}": None
        for (engine, shape, _), timing in timings.items()
        if isinstance(timing, Missing) and timing.detail
    }
    if causes:
        print("", *causes, sep="\n")


def spell(timing: Timing) -> str:
    return timing.reason if isinstance(timing, Missing) else significant(timing * 1000)


if __name__ == "__main__":
    main()
