"""Times `load_project` beside sqlglot's `qualify`, which is given each model in the right order."""

import argparse
import tempfile
import time
from pathlib import Path

import sqlglot
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

from dfschema import SessionContext

WIDTH, SOURCES = 1_000, 20
COLUMNS = ["id", *(f"c{number}" for number in range(WIDTH - 1))]
SHAPES = [
    "SELECT *, c1 + c2 AS x{n} FROM {a} WHERE c3 > 0",
    "SELECT a.*, b.c5 AS x{n} FROM {a} AS a JOIN {b} AS b ON a.id = b.id",
    "WITH w AS (SELECT id, sum(c7) AS x{n} FROM {b} GROUP BY id) "
    "SELECT a.*, w.x{n} FROM {a} AS a LEFT JOIN w ON a.id = w.id",
    "SELECT " + ", ".join(COLUMNS) + " FROM {a}",
]


def models(count: int) -> dict[str, str]:
    """Each reads two earlier ones."""
    names = [f"s{number}" for number in range(SOURCES)] + [f"m{number}" for number in range(count)]
    return {
        f"m{n}": SHAPES[n % len(SHAPES)].format(n=n, a=names[n + SOURCES - 1], b=names[n])
        for n in range(count)
    }


def ours(count: int, dialect: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        listed = ", ".join(f"{name} BIGINT" for name in COLUMNS)
        tables = (f"CREATE TABLE s{number} ({listed});" for number in range(SOURCES))
        Path(folder, "sources.sql").write_text("".join(tables))
        for name, sql in models(count).items():
            Path(folder, f"{name}.sql").write_text(f"CREATE VIEW {name} AS {sql}")
        start = time.perf_counter()
        assert not SessionContext(dialect=dialect).load_project(folder).diagnostics
        return time.perf_counter() - start


def theirs(count: int, dialect: str) -> float:
    start = time.perf_counter()
    tables = {f"s{number}": dict.fromkeys(COLUMNS, "BIGINT") for number in range(SOURCES)}
    schema = MappingSchema(dict(tables), dialect=dialect)
    for name, sql in models(count).items():
        query = qualify(sqlglot.parse_one(sql, dialect), schema=schema, dialect=dialect)
        schema.add_table(name, dict.fromkeys(query.named_selects, "BIGINT"))  # type: ignore[attr-defined]
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=2_000)
    count = parser.parse_args().models
    for dialect in "duckdb", "postgres":
        ours(10, dialect)
        small, large, rival = (
            ours(count // 10, dialect),
            ours(count, dialect),
            theirs(count, dialect),
        )
        print(
            f"{dialect}: {large:.2f} s, {rival / large:.1f}x as fast as qualify, "
            f"{large / small:.1f}x the time of a tenth"
        )


if __name__ == "__main__":
    main()
