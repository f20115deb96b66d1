"""Prints what DFSchema's name index costs beside a dict, and after how many lookups it pays.

python -m benchmarks.lookups
"""

import timeit

from benchmarks.asv_suite.lookups import WIDTHS, arrow_schema, spread_names
from dfschema import DFSchema
from dfschema._index import build_index, first_by_scan, index_bytes

WIDTH = 10_240
ROUNDS = 40


def best_ns(statements: list[str], setup: str = "", **scope: object) -> list[float]:
    """Each statement's best time. They take turns, so that noise falls on all alike."""
    timers = [timeit.Timer(each, setup, globals=scope) for each in statements]
    rounds = [[timer.timeit(1) * 1e9 for timer in timers] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def print_ratios() -> None:
    arrow = arrow_schema(WIDTH)
    schema = DFSchema.from_arrow(arrow, "t")
    ours, theirs = best_ns(
        [
            "for name in names: schema.index_of_column_by_name(None, name)",
            "for name in names: positions.get(name)",
        ],
        schema=schema,
        positions={name: i for i, name in enumerate(arrow.names)},
        names=spread_names(WIDTH, WIDTH),
    )
    print(f"At {WIDTH:,} columns")
    print(
        f"  lookup  {ours / theirs:.2f}x dict.get (target 1.5x):"
        f" {ours / WIDTH:.0f} ns against {theirs / WIDTH:.0f} ns"
    )
    ours, theirs = best_ns(
        [
            "DFSchema.from_arrow(arrow, 't').index_of_column_by_name(None, 'c0')",
            "{name: i for i, name in enumerate(arrow.names)}",
        ],
        DFSchema=DFSchema,
        arrow=arrow,
    )
    print(
        f"  build   {ours / theirs:.2f}x a dict of the names (target 1x):"
        f" {ours / 1e6:.2f} ms against {theirs / 1e6:.2f} ms"
    )
    print(f"  memory  {index_bytes(schema) / WIDTH:.1f} bytes a field (target 24)")


def print_break_even() -> None:
    print("\nScan against index, in ns. Break-even is the number of lookups that repay the build.")
    print(f"{'width':>9}{'scan':>10}{'indexed':>10}{'build':>12}{'break-even':>12}")
    for width in WIDTHS:
        arrow = arrow_schema(width)
        names = spread_names(width, max(8, min(1_000, 200_000 // width)))
        copies = max(1, 2_000 // width)
        schema = DFSchema.from_arrow(arrow)
        # Once built, the index serves even a schema that is too narrow to build its own.
        build_index(schema)
        scan, indexed = best_ns(
            [
                "for name in names: first_by_scan(schema, None, name)",
                "for name in names: schema.index_of_column_by_name(None, name)",
            ],
            first_by_scan=first_by_scan,
            schema=schema,
            names=names,
        )
        [build] = best_ns(
            ["for schema in fresh: build_index(schema)"],
            "fresh = [DFSchema.from_arrow(arrow) for _ in range(copies)]",
            build_index=build_index,
            DFSchema=DFSchema,
            arrow=arrow,
            copies=copies,
        )
        scan, indexed, build = scan / len(names), indexed / len(names), build / copies
        lookups = f"{build / (scan - indexed):.1f}" if scan > indexed else "never"
        print(f"{width:>9,}{scan:>10,.0f}{indexed:>10,.0f}{build:>12,.0f}{lookups:>12}")


if __name__ == "__main__":
    print_ratios()
    print_break_even()
