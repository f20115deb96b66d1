"""DuckDB as the source of right answers."""

import math
from decimal import Decimal

import duckdb
import pyarrow as pa

from dfschema import SessionContext


def context(tables, **options):
    ctx = SessionContext(**options)
    for name, table in tables.items():
        ctx.register(name, table)
    return ctx


def connect(tables):
    """Copies the tables in: DuckDB pushes filters into Arrow, where NaN compares differently."""
    connection = duckdb.connect(config={"threads": 1})
    connection.execute("SET TimeZone = 'UTC'")
    for name, table in tables.items():
        connection.register("incoming", table)
        connection.execute(f'CREATE TABLE "{name}" AS SELECT * FROM incoming')
    connection.execute("DROP VIEW IF EXISTS incoming")
    return connection


def rows_of(table: pa.Table):
    """By position, since `to_pylist` drops a column whose name repeats."""
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def assert_same_rows(found, expected, *, ordered):
    """Equal, but for the last digits of floats and, unless `ordered`, the order of the rows."""
    found, expected = (rows_of(t) if isinstance(t, pa.Table) else t for t in (found, expected))
    if not ordered:
        found, expected = sorted(found, key=_sort_key), sorted(expected, key=_sort_key)
    assert len(found) == len(expected), f"{len(found)} rows, not {len(expected)}"
    for number, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        same = len(ours) == len(theirs) and all(map(_same_value, ours, theirs))
        assert same, f"row {number} is {ours}, not {theirs}"


def _same_value(ours, theirs):
    if isinstance(ours, float) and isinstance(theirs, float):
        both_nan = math.isnan(ours) and math.isnan(theirs)
        return both_nan or math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-9)
    if isinstance(ours, dict) and isinstance(theirs, dict):
        ours, theirs = list(ours.items()), list(theirs.items())
    if isinstance(ours, list | tuple) and isinstance(theirs, list | tuple):
        return len(ours) == len(theirs) and all(map(_same_value, ours, theirs))
    return ours == theirs and _kind(ours) is _kind(theirs)


def _kind(value):
    """DuckDB's integer sums arrive as decimals."""
    return int if isinstance(value, Decimal) else type(value)


def _sort_key(row):
    """Exact values first, so that rounding in the floats cannot reorder the rows."""
    exact, floats = [], []
    for value in row:
        if isinstance(value, float):
            floats.append((1, 0.0) if math.isnan(value) else (0, float(f"{value:.7g}")))
            exact.append((1, 0))
        elif isinstance(value, list | dict):
            exact.append((1, repr(value)))
        else:
            exact.append((0, 0) if value is None else (1, value))
    return exact, floats
