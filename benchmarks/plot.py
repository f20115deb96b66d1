"""Draws the pictures of the manual: planning time against width, and the grid of whole jobs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from benchmarks.stopwatch import SETUP_TIMED_OUT, TIMED_OUT, Missing, Timing

PANELS_ACROSS = 4
TITLES = {
    "star": "SELECT *",
    "one": "SELECT one column",
    "topk": "* EXCLUDE, filter, sort, limit",
    "ctes": "ten stacked CTEs",
    "join": "SELECT * over a join",
    "max200": "MAX of up to 200 columns",
    "list": "every column by name",
}
# Okabe and Ito's colours, which colour-blind readers can tell apart.
STYLES = {
    "dfschema": {"label": "dfschema", "color": "#D55E00", "marker": "o", "linewidth": 2.6},
    "polars": {"label": "Polars", "color": "#0072B2", "marker": "s", "linewidth": 1.3},
    "duckdb": {"label": "DuckDB", "color": "#E69F00", "marker": "D", "linewidth": 1.3},
    "datafusion": {"label": "DataFusion", "color": "#009E73", "marker": "v", "linewidth": 1.3},
    "sqlglot": {"label": "sqlglot", "color": "#CC79A7", "marker": "P", "linewidth": 1.3},
}


def draw(timings: Mapping[tuple[str, str, int], Timing], cap: float, path: Path) -> None:
    engines, shapes, widths = (list(dict.fromkeys(part)) for part in zip(*timings, strict=True))
    across = min(PANELS_ACROSS, len(shapes) + 1)
    down = len(shapes) // across + 1  # With a spare panel, for the legend.
    figure = Figure(figsize=(3.1 * across, 3.1 * down + 0.4), layout="constrained")
    panels = list(figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).flat)

    for axes, shape in zip(panels, shapes, strict=False):
        _frame(axes, shape)
        for engine in engines:
            _curve(axes, engine, {width: timings[engine, shape, width] for width in widths}, cap)

    for axes in panels[len(shapes) :]:
        axes.axis("off")
    handles = [Line2D([], [], markersize=4, **STYLES[engine]) for engine in engines]
    time_out = Line2D(
        [], [], color="grey", marker="x", linestyle=":", label=f"stopped at {cap:g} s"
    )
    panels[len(shapes)].legend(handles=[*handles, time_out], loc="center", frameon=False)
    figure.suptitle("Time to plan a query, by the width of the table (lower is better)")
    figure.supxlabel("\n".join(["columns in the table", *_footnotes(timings)]), fontsize=10)
    figure.savefig(path, dpi=120)


def _footnotes(timings: Mapping[tuple[str, str, int], Timing]) -> list[str]:
    """Explains the curves that end early without a cross."""
    unfinished = {(e, width) for (e, _, width), time in timings.items() if time == SETUP_TIMED_OUT}
    return [
        f"({STYLES[engine]['label']} ran out of time creating the table of {width:,} columns)"
        for engine, width in sorted(unfinished)
    ]


def _frame(axes: Axes, shape: str) -> None:
    axes.set(xscale="log", yscale="log")
    axes.set_title(f"{shape}: {TITLES[shape]}", fontsize=10)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter(lambda s, _: f"{s:g} s" if s >= 1 else f"{s * 1000:g} ms")
    axes.minorticks_off()
    axes.tick_params(labelbottom=True, labelsize=8)
    axes.grid(color="#e6e6e6")
    axes.spines[["top", "right"]].set_visible(False)


def _curve(axes: Axes, engine: str, by_width: dict[int, Timing], cap: float) -> None:
    style = STYLES[engine]
    points = [(width, time) for width, time in by_width.items() if not isinstance(time, Missing)]
    if points:
        axes.plot(*zip(*points, strict=True), markersize=4, **style)
    elif engine == "dfschema":
        reason = next(iter(by_width.values())).reason
        note = f"dfschema: {reason}"
        axes.text(0.97, 0.04, note, color=style["color"], ha="right", transform=axes.transAxes)
    # A time-out is a lower bound: the true point lies somewhere above its cross.
    for width in (width for width, time in by_width.items() if time == TIMED_OUT):
        segment = zip(*points[-1:], (width, cap), strict=True)
        axes.plot(*segment, ":x", color=style["color"], markevery=[-1], linewidth=1)


def draw_grid(ratios: Mapping[str, Sequence[float]], path: Path) -> None:
    """`ratios` has, for each kind of job, our time over the rival's in each job."""
    every = [ratio for own in ratios.values() for ratio in own]
    rows = {**ratios, f"All {len(every)} jobs": every}
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    axes = figure.subplots()
    for place, own in enumerate(rows.values()):
        colors = [STYLES["dfschema" if each < 1 else "polars"]["color"] for each in own]
        axes.scatter(own, [place] * len(own), color=colors, alpha=0.6, linewidths=0)
        axes.plot(geometric_mean(own), place, "|", color="black", markersize=18, markeredgewidth=2)
    axes.axvline(1, color="grey", linewidth=1)
    axes.set_xscale("log")
    ticks = [0.1, 0.2, 0.5, 1, 2, 5]
    axes.set_xticks(ticks, [f"{each:g}x" for each in ticks])
    axes.minorticks_off()
    labels = [f"{label}: {geometric_mean(own):.2f}x" for label, own in rows.items()]
    axes.set_yticks(range(len(rows)), labels)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel("Our time over the rival's. A dot is a job, and a bar is the geometric mean.")
    axes.set_title("dfschema is faster on the left of 1x")
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(path, dpi=120)
