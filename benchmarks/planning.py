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
from importlib import metadata
from pathlib import Path

from benchmarks.engines import ENGINES
from benchmarks.report import print_table, significant
from benchmarks.shapes import MIN_WIDTH, SHAPES
from benchmarks.stopwatch import TIMED_OUT, Missing, Timing, time_shapes

PEERS = [engine for engine in ENGINES if engine != "dfschema"]
WIDTHS = [10, 100, 1_000, 10_240, 100_000]
HEADLINE_WIDTH = 10_240
NARROW, WIDE = 1_000, 100_000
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

    print_ratios(timings, options.shapes)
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


def measure(engine: str, width: int, shapes: list[str], cap: float, narrower: Timings) -> Timings:
    hopeless = {s for (e, s, _), timing in narrower.items() if e == engine and timing == TIMED_OUT}
    measured = time_shapes(engine, width, [s for s in shapes if s not in hopeless], cap)
    return {(engine, shape, width): measured.get(shape, TIMED_OUT_NARROWER) for shape in shapes}


def print_ratios(timings: Timings, shapes: list[str]) -> None:
    def ratio(above: tuple[str, str, int], below: tuple[str, str, int]) -> str:
        match timings.get(above), timings.get(below):
            case float(numerator), float(denominator):
                return f"{significant(numerator / denominator)}x"
            case (_, Missing(reason)) | (Missing(reason), _):
                return reason
        return "not run"

    header = [
        "ratios",
        f"polars / dfschema at {HEADLINE_WIDTH:,}",
        f"dfschema at {WIDE:,} / at {NARROW:,}",
    ]
    rows = [
        [
            shape,
            ratio(("polars", shape, HEADLINE_WIDTH), ("dfschema", shape, HEADLINE_WIDTH)),
            ratio(("dfschema", shape, WIDE), ("dfschema", shape, NARROW)),
        ]
        for shape in shapes
    ]
    print_table(header, rows)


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
