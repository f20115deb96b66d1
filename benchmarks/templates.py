"""Times the planning of templates: against width, and of written-out items beside Polars."""

from functools import partial
from itertools import count

import polars as pl

from benchmarks import shapes
from benchmarks.report import median_seconds, milliseconds, print_table
from dfschema import SessionContext

SELECTORS = {
    "arithmetic": "COLUMNS(*) * 2 + 1",
    "aggregate": "round(avg(COLUMNS(*) * 2), 2)",
    "window": "(COLUMNS(*) - avg(COLUMNS(*)) OVER ()) * 2",
    "row-wise": "COLUMNS(*) / greatest(*COLUMNS(*))",
}
ITEMS = ["c{0} x{0}", "c{0} * 2 + 1 AS x{0}", "CASE WHEN c{0} > 0 THEN c{0} ELSE 0 END AS x{0}"]
NARROW, WIDE, WRITTEN = 500, 50_000, 5_000

_RUNS = count()


def session(width: int) -> SessionContext:
    ctx = SessionContext()
    ctx.register("t", shapes.table("t", width))
    return ctx


def plan(ctx: SessionContext, items: str) -> object:
    return ctx.sql(f"SELECT {items} FROM t /* {next(_RUNS)} */").physical_plan()


def plan_in_polars(ctx: pl.SQLContext, items: str) -> object:
    return ctx.execute(f"SELECT {items} FROM t /* {next(_RUNS)} */").explain()


def main() -> None:
    sessions, lines = [session(NARROW), session(WIDE)], []
    for name, item in SELECTORS.items():
        narrow, wide = median_seconds([partial(plan, ctx, item) for ctx in sessions], 5)
        lines.append([name, milliseconds(narrow), milliseconds(wide), f"{wide / narrow:.2f}x"])
    print_table(["COLUMNS(*)", f"{NARROW:,} columns, ms", f"{WIDE:,}", "ratio"], lines)

    ours, lines = session(WRITTEN + 1), []
    polars = pl.SQLContext(t=pl.from_arrow(shapes.table("t", WRITTEN + 1)).lazy())
    for form in ITEMS:
        items = ", ".join(map(form.format, range(1, WRITTEN + 1)))
        times = median_seconds([partial(plan, ours, items), partial(plan_in_polars, polars, items)], 5)
        lines.append([form.format("N"), *map(milliseconds, times), f"{times[0] / times[1]:.2f}x"])
    print_table([f"{WRITTEN:,} items", "dfschema, ms", "Polars, ms", "ratio"], lines)


if __name__ == "__main__":
    main()
