"""Edge values of every type, and a check of an expression against DuckDB's answers."""

import math
import os
import random
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import cache
from typing import TypeVar

import duckdb
import pyarrow as pa
import pytest

from dfschema.errors import ExecutionError, PlanError
from dfschema.expr import build
from dfschema.expr.evaluate import Evaluator
from dfschema.expr.nodes import ColumnRef, Expr

T = TypeVar("T")

EXHAUSTIVE = os.environ.get("DFSCHEMA_EXHAUSTIVE") == "1"
"""Runs every combination of types, rather than a seeded sample."""

DAY = 86_400


def _integers(name: str) -> pa.Array:
    type = pa.type_for_alias(name)
    signed = pa.types.is_signed_integer(type)
    top = 2 ** (type.bit_width - signed) - 1
    negative = [-1, -7, -top - 1] if signed else []
    return pa.array([None, 0, 1, 2, 100, top // 2 + 2, top, *negative], type)


def _decimals(precision: int, scale: int) -> pa.Array:
    top, one = 10**precision - 1, 10**scale
    unscaled = [0, 1, 35, one, 5 * one // 2, -5 * one // 2, -7 * one, top // 7, top, -top]
    values = [Decimal(f"{each}e-{scale}") for each in unscaled if abs(each) <= top]
    return pa.array([None, *values], pa.decimal128(precision, scale))


def _floats(type: pa.DataType, largest: float) -> pa.Array:
    finite = [0.0, -0.0, 1.0, 0.35, 2.5, -3.5, 127.5, 2.0**63, 1e-7, largest]
    return pa.array([None, *finite, math.inf, -math.inf, math.nan], type)


def _timestamps(unit: str, zone: str | None = None) -> pa.Array:
    second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[unit]
    ticks = [0, 1, -1, second // 2, -(second // 2), 18_262 * DAY * second, DAY * second - 1]
    return pa.array([None, *ticks, -50_000 * DAY * second], pa.timestamp(unit, zone))


NUMBERS = {
    "TINYINT": _integers("int8"),
    "SMALLINT": _integers("int16"),
    "INTEGER": _integers("int32"),
    "BIGINT": _integers("int64"),
    "UTINYINT": _integers("uint8"),
    "USMALLINT": _integers("uint16"),
    "UINTEGER": _integers("uint32"),
    "UBIGINT": _integers("uint64"),
    "FLOAT": _floats(pa.float32(), 3.4e38),
    "DOUBLE": _floats(pa.float64(), 1.7e308),
    **{
        f"DECIMAL({precision},{scale})": _decimals(precision, scale)
        for precision, scale in [(2, 2), (4, 1), (15, 2), (18, 3), (30, 10), (38, 1), (38, 30)]
    },
}
OTHERS = {
    "BOOLEAN": pa.array([None, True, False]),
    "VARCHAR": pa.array([None, "", "1", "true", "2.5", "a", "B", "é", "2020-01-01", "00:00:01"]),
    "BLOB": pa.array([None, b"", b"1", b"a", b"a\x00", b"\xff'\\"]),
    "DATE": pa.array([None, 0, -1, 18_262, 11_016, -719_163, 3_000_000], pa.date32()),
    "TIME": pa.array([None, 0, 1, 10**6, 120_000, DAY * 10**6 - 1], pa.time64("us")),
    "TIMESTAMP_S": _timestamps("s"),
    "TIMESTAMP_MS": _timestamps("ms"),
    "TIMESTAMP": _timestamps("us"),
    "TIMESTAMP_NS": _timestamps("ns"),
    "TIMESTAMPTZ": _timestamps("us", "UTC"),
}
COLUMNS = NUMBERS | OTHERS


def sample(cases: Iterable[T], count: int, seed: str) -> list[T]:
    cases = list(cases)
    return cases if EXHAUSTIVE else random.Random(seed).sample(cases, min(count, len(cases)))


def awkward(array: pa.Array) -> pa.Array:
    """The same values at an offset, with every bit set or nearly so under each NULL."""
    padded = pa.concat_arrays([pa.nulls(3, array.type), array])
    if pa.types.is_primitive(array.type) or pa.types.is_decimal(array.type):
        width = array.type.bit_width // 8
        if width:
            bitmap, data = padded.buffers()
            data = bytearray(data)
            for row, null in enumerate(padded.is_null().to_pylist()):
                if null:
                    data[row * width : (row + 1) * width] = b"\xff" * (width - 1) + b"\x7f"
            padded = pa.Array.from_buffers(array.type, len(padded), [bitmap, pa.py_buffer(data)])
    return padded[3:]


def pairs(left: pa.Array, right: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Every value of one beside every value of the other."""
    rows = range(len(left) * len(right))
    return (
        left.take([row // len(right) for row in rows]),
        right.take([row % len(right) for row in rows]),
    )


def comparable(array: pa.Array) -> list[object]:
    """Python values that tell the zeros apart, make NaN equal itself and hold any date."""
    if pa.types.is_temporal(array.type) and not pa.types.is_interval(array.type):
        array = array.view(pa.int32() if array.type.bit_width == 32 else pa.int64())
    return [repr(each) if isinstance(each, float) else each for each in array.to_pylist()]


@cache
def connection() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    # The optimizer rewrites some overflows away.
    database.execute("SET TimeZone = 'UTC'; PRAGMA disable_optimizer")
    return database


def ask(sql: str, *arrays: pa.Array) -> pa.Table:
    """DuckDB's result for a select list over the columns `a`, `b` and `c`."""
    database = connection()
    database.register("t", pa.table(list(arrays), names=list("abc"[: len(arrays)])))
    return database.sql(f"SELECT {sql} FROM t").to_arrow_table()


def references(arrays: Sequence[pa.Array]) -> list[ColumnRef]:
    return [ColumnRef(id, array.type, "abc"[id]) for id, array in enumerate(arrays)]


def evaluate(expr: Expr, *arrays: pa.Array) -> pa.Array:
    length = len(arrays[0]) if arrays else 1
    result = Evaluator().evaluate(expr, dict(enumerate(map(awkward, arrays))), length)
    result.validate(full=not pa.types.is_time(result.type))  # Arrow rejects SQL's 24:00:00.
    assert isinstance(result, pa.Array)
    assert (result.type, len(result)) == (expr.type, length)
    return result


def check(sql: str, make: Callable[..., Expr], *arrays: pa.Array) -> None:
    """`make(*columns)` has the type and the values of `sql`, and fails on the same rows."""
    context = f"{sql} over {[str(each.type) for each in arrays]}"
    try:
        answer = ask(f"TRY({sql}), TRY(({sql}) IS NULL) IS NULL", *arrays)
    except (duckdb.BinderException, duckdb.OutOfRangeException):
        with pytest.raises(PlanError):
            make(*references(arrays))
        return
    expected, fails = (each.combine_chunks() for each in answer.columns)
    good = [row for row, failed in enumerate(fails.to_pylist()) if not failed]
    bad = [row for row, failed in enumerate(fails.to_pylist()) if failed]
    try:
        expr = make(*references(arrays))
    except PlanError:
        # DuckDB finds that a cast does not exist only when a value reaches it.
        assert bad, context
        assert all(any(not each[row].is_valid for each in arrays) for row in good), context
        return

    assert expr.type == expected.type, f"{context}: {expr.type} for {expected.type}"
    rows = pa.array(good, pa.int64())
    inputs = [each.take(rows) for each in arrays]
    ours, theirs = comparable(evaluate(expr, *inputs)), comparable(expected.take(rows))
    rows_compared = zip(ours, theirs, *map(comparable, inputs), strict=True)
    differing = [each for each in rows_compared if each[0] != each[1]]
    assert not differing, f"{context}: (ours, theirs, inputs) {differing[:8]}"
    for row in sample(bad, 3, context):
        inputs = [each[row : row + 1] for each in arrays]
        try:
            result = evaluate(expr, *inputs)
        except ExecutionError:
            continue
        pytest.fail(f"{context}: {[comparable(each) for each in (*inputs, result)]} must fail")

    # A constant takes other paths than a column, on either side.
    for row in sample(good, 2, context)[:6]:
        for side in range(len(arrays)):
            args: list[Expr] = list(references(arrays))
            args[side] = build.literal(arrays[side][row])
            result = evaluate(make(*args), *(each.take([row, row]) for each in arrays))
            assert comparable(result) == comparable(expected.take([row, row])), (context, args)
