"""Times the planning of templates: against width, and of written-out items beside Polars."""

from functools import partial
from itertools import count

from benchmarks import shapes
from benchmarks.engines import DFSchema, Engine, Polars
from benchmarks.report import median_seconds, milliseconds, print_table

SELECTORS = {
    "arithmetic": "COLUMNS(*) * 2 + 1",
    "aggregate": "round(avg(COLUMNS(*) * 2), 2)",
    "window": "(COLUMNS(*) - avg(COLUMNS(*)) OVER ()) * 2",
    "row-wise": "COLUMNS(*) / greatest(*COLUMNS(*))",
}
ITEMS = ["c{0} x{0}", "c{0} * 2 + 1 AS x{0}", "CASE WHEN c{0} > 0 THEN c{0} ELSE 0 END AS x{0}"]
NARROW, WIDE, WRITTEN = 500, 50_000, 5_000

_RUNS = count()


def with_table(engine: Engine, width: int) -> Engine:
    engine.register("t", shapes.table("t", width))
    return engine


def plan(engine: Engine, items: str) -> object:
    return engine.plan(f"SELECT {items} FROM t /* {next(_RUNS)} */")


def main() -> None:
    engines, lines = [with_table(DFSchema(), width) for width in (NARROW, WIDE)], []
    for name, item in SELECTORS.items():
        narrow, wide = median_seconds([partial(plan, each, item) for each in engines], 5)
        lines.append([name, milliseconds(narrow), milliseconds(wide), f"{wide / narrow:.2f}x"])
    print_table(["COLUMNS(*)", f"{NARROW:,} columns, ms", f"{WIDE:,}", "ratio"], lines)

    engines, lines = [with_table(each, WRITTEN + 1) for each in (DFSchema(), Polars())], []
    for form in ITEMS:
        items = ", ".join(map(form.format, range(1, WRITTEN + 1)))
        times = median_seconds([partial(plan, each, items) for each in engines], 5)
        lines.append([form.format("N"), *map(milliseconds, times), f"{times[0] / times[1]:.2f}x"])
    print_table([f"{WRITTEN:,} items", "dfschema, ms", "Polars, ms", "ratio"], lines)


if __name__ == "__main__":
    main()
