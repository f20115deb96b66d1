"""TPC-H from Parquet: planning beside two rivals, running beside DuckDB, and peak memory.

`make conformance` compares the answers. The queries are not ours to ship, so this takes a
folder of them, named q1.sql to q22.sql.
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks import tpc_data
from benchmarks.report import best_seconds, milliseconds, own_peak_bytes, print_table, significant
from dfschema import SessionContext

STREAMING_QUERIES = ("q1", "q6")
_runs = count()


def read_queries(folder: Path) -> dict[str, str]:
    paths = sorted(folder.glob("*.sql"), key=lambda path: (len(path.stem), path.stem))
    return {path.stem: path.read_text(encoding="utf-8") for path in paths}


def files(scale: float) -> dict[str, Path]:
    """Past scale 1, only the table that the streaming queries read."""
    return tpc_data.tables("tpch", scale, *["--tables=lineitem"] * (scale > 1))


def context(scale: float) -> SessionContext:
    ctx = SessionContext()
    for name, path in files(scale).items():
        ctx.register(name, path)
    return ctx


def fresh(script: str) -> str:
    """Never the same text twice, so that no cache can answer."""
    return f"/* run {next(_runs)} */ {script}"


def _statements(script: str) -> list[str]:
    return [fresh(each) for each in script.split(";") if each.strip()]


def _is_query(statement: str) -> bool:
    return " view " not in statement.lower()


def planning(queries: dict[str, str]) -> None:
    import datafusion

    ctx, rival = context(1), datafusion.SessionContext()
    for name, path in files(1).items():
        rival.register_parquet(name, path)

    def ours(script: str) -> None:
        ctx.sql(fresh(script)).physical_plan()

    def theirs(script: str) -> None:
        for statement in _statements(script):
            frame = rival.sql(statement)
            if _is_query(statement):
                frame.execution_plan()

    _compare("planning, ms", "DataFusion", queries, ours, theirs, rounds=15)
    connection = _duckdb()

    def prepared(script: str) -> None:
        for statement in _statements(script):
            connection.execute("PREPARE planned AS " * _is_query(statement) + statement)

    _compare("planning, ms", "DuckDB", queries, ours, prepared, rounds=15)


def _duckdb() -> Any:
    import duckdb

    rival = duckdb.connect()
    # We keep the footers of registered files too.
    rival.execute("SET parquet_metadata_cache = true")
    for name, path in files(1).items():
        rival.read_parquet(str(path)).create_view(name)
    return rival


def running(queries: dict[str, str]) -> None:
    ctx, rival = context(1), _duckdb()

    def ours(script: str) -> None:
        ctx.sql(fresh(script)).to_arrow()

    def theirs(script: str) -> None:
        for statement in _statements(script):
            if (rows := rival.sql(statement)) is not None:
                rows.to_arrow_table()

    _compare("scale 1, ms", "DuckDB", queries, ours, theirs, rounds=3)


def _compare(title, rival, queries, ours, theirs, rounds) -> None:
    times = {
        name: best_seconds([partial(ours, script), partial(theirs, script)], rounds)
        for name, script in queries.items()
    }
    columns = list(zip(*times.values(), strict=True))
    times["all"] = list(map(sum, columns))
    times["geometric mean"] = list(map(geometric_mean, columns))
    rows = [
        (name, milliseconds(own), milliseconds(other), f"{significant(own / other)}x")
        for name, (own, other) in times.items()
    ]
    print_table((title, "dfschema", rival, "ratio"), rows)


def peak_bytes(scripts: list[str], scale: float) -> int:
    """Of a new process that runs these queries one after another."""
    files(scale)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        return child.submit(_run_and_measure, scripts, scale).result()


def _run_and_measure(scripts: list[str], scale: float) -> int:
    ctx = context(scale)
    for script in scripts:
        ctx.sql(script).to_arrow()
    return own_peak_bytes()


def memory(queries: dict[str, str]) -> None:
    rows = [("all in one process", f"{peak_bytes(list(queries.values()), 1) / 1e6:,.0f}", "", "")]
    for name in filter(queries.__contains__, STREAMING_QUERIES):
        small, large = (peak_bytes([queries[name]], scale) for scale in (1, 10))
        rows.append((name, f"{small / 1e6:,.0f}", f"{large / 1e6:,.0f}", f"{large / small:.2f}x"))
    print_table(("peak memory, MB", "scale 1", "scale 10", "ratio"), rows)


def main() -> None:
    measures = {each.__name__: each for each in (planning, running, memory)}
    parser = argparse.ArgumentParser("python -m benchmarks.tpch", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds a .sql file for each query")
    parser.add_argument("--measure", nargs="+", choices=measures, default=list(measures))
    parser.add_argument("--only", nargs="+", metavar="NAME", help="file names without .sql")
    arguments = parser.parse_args()
    queries = read_queries(arguments.folder)
    for name in arguments.measure:
        measures[name]({each: queries[each] for each in arguments.only or queries})


if __name__ == "__main__":
    main()
