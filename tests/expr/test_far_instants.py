"""Nanosecond timestamps beside instants that they cannot hold. DuckDB refuses these."""

import operator
from datetime import date, datetime

import pyarrow as pa
import pytest

from tests.support.oracle import context

NEAR = [datetime(1970, 1, 1), datetime(2262, 4, 11), datetime(1678, 1, 1), None]
ENDS = [date(9999, 12, 31), date(2262, 4, 11), date(1, 1, 1), date(2000, 1, 1)]
TESTS = {"<": operator.lt, "=": operator.eq, ">=": operator.ge, "<>": operator.ne}


def values(expression, zone=None):
    table = pa.table({"ts": pa.array(NEAR, pa.timestamp("ns", zone)), "until": ENDS})
    return context({"t": table}).sql(f"SELECT {expression} FROM t").to_arrow()[0].to_pylist()


@pytest.mark.parametrize("symbol", TESTS)
@pytest.mark.parametrize("prefix", ["", "DATE", "TIMESTAMP", "TIMESTAMPTZ"])
def test_with_a_literal(symbol, prefix):
    for far in datetime(9999, 12, 31), datetime(1, 1, 1):
        expected = [ts and TESTS[symbol](ts, far) for ts in NEAR]
        for zone in None, "UTC":
            assert values(f"ts {symbol} {prefix} '{far.date()}'", zone) == expected


@pytest.mark.parametrize("symbol", TESTS)
def test_with_a_column(symbol):
    ends = [datetime(end.year, end.month, end.day) for end in ENDS]
    expected = [ts and TESTS[symbol](ts, end) for ts, end in zip(NEAR, ends, strict=True)]
    assert values(f"ts {symbol} until") == expected


def test_in_lists_and_ranges():
    assert values("ts IN ('1970-01-01', '9999-12-31')") == [True, False, False, None]
    assert values("ts BETWEEN '1900-01-01' AND '9999-12-31'") == [True, True, False, None]
