"""An aggregate of many columns gives what it gives for each column alone, and what DuckDB does."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from dfschema import ExecutionError
from dfschema.execution.operators import strips
from tests.support import oracle
from tests.support.settings import VARIED

WIDTH, ROWS = 34, 41


def _table():
    random = np.random.default_rng(5)
    columns = {
        "id": random.permutation(ROWS),
        "g": pa.array(random.integers(0, 4, ROWS), mask=random.random(ROWS) < 0.1),
        "w": random.random(ROWS),
    }
    for i in range(WIDTH):
        values = random.integers(-6, 7, ROWS)
        missing = random.random(ROWS) < (0, 0.2, 1, 0.6)[i % 4]
        columns[f"f{i}"] = pa.array(values / 4, mask=missing)
        columns[f"n{i}"] = pa.array(values, mask=missing)
        columns[f"s{i}"] = pa.array([f"text number {v}" for v in values], mask=missing)
        decimals = [
            None if m else Decimal(int(v)) / 4 for v, m in zip(values, missing, strict=True)
        ]
        columns[f"d{i}"] = pa.array(decimals, pa.decimal128(9, 2))
    return pa.table(columns)


TABLES = {"t": _table()}
CALLS = [
    ("f", "count(*) - count(@)"),
    ("f", "avg(@)"),
    ("f", "sum(@ * w)"),
    ("f", "max(@) - min(@)"),
    ("f", "stddev(@)"),
    ("f", "covar_pop(w, @)"),
    ("f", "count(DISTINCT @)"),
    ("f", "median(@)"),
    ("f", "quantile_cont(@, 0.3) FILTER (WHERE id > 9)"),
    ("f", "avg(@) FILTER (WHERE w > 2)"),
    ("f", "arg_max(@, id)"),
    ("n", "sum(@) FILTER (WHERE w > 0.5)"),
    ("n", "sum(CAST(@ + 6 AS UBIGINT))"),
    ("n", "avg(DISTINCT @)"),
    ("n", "quantile_disc(@, -0.25)"),
    ("n", "first(@ ORDER BY id)"),
    ("n", "bool_or(@ > 4)"),
    ("d", "avg(@)"),
    ("s", "min(@)"),
    ("s", "count(DISTINCT @)"),
    ("s", "string_agg(@, '|' ORDER BY id DESC)"),
]
SHAPES = ["SELECT {} FROM t", "SELECT g, {} FROM t GROUP BY g", "SELECT {} FROM t WHERE w < g - 9"]


@pytest.fixture(scope="module")
def duck():
    return oracle.connect(TABLES)


@pytest.fixture(scope="module")
def contexts():
    return [oracle.context(TABLES, **options) for options in VARIED]


@pytest.fixture(autouse=True)
def _narrow_strips(monkeypatch):
    monkeypatch.setattr(strips, "STRIP_CELLS", 11 * 64)


def _queries(prefix, call, shape):
    each = ", ".join(call.replace("@", f"{prefix}{i}") for i in range(WIDTH))
    return shape.format(call.replace("@", f"COLUMNS('^{prefix}\\d')")), shape.format(each)


@pytest.mark.parametrize(("prefix", "call"), CALLS)
def test_blocks_agree_with_duckdb(prefix, call, duck, contexts):
    for shape in SHAPES:
        template, written_out = _queries(prefix, call, shape)
        expected = duck.sql(written_out).to_arrow_table()
        for ctx in contexts if "GROUP" in shape else contexts[:2]:
            oracle.assert_same_rows(ctx.sql(template).to_arrow(), expected, ordered=False)


@pytest.mark.parametrize("call", ["sum(@ * w)", "var_pop(@ / 3)", "covar_samp(@, w)"])
def test_blocks_round_as_single_columns_do(call, contexts):
    template, written_out = _queries("f", call, SHAPES[1])
    rows = [oracle.rows_of(contexts[0].sql(each).to_arrow()) for each in (template, written_out)]
    assert rows[0] == rows[1]


@pytest.mark.parametrize("call", ["sum(COLUMNS(*))", "max(COLUMNS(*) * 2)"])
def test_an_overflow_names_its_column(call):
    table = pa.table({f"c{i}": [2**62 if i == 20 else i] * 2 for i in range(WIDTH)})
    with pytest.raises(ExecutionError, match=r"(?i)overflow.*c20"):
        oracle.context({"t": table}).sql(f"SELECT {call} FROM t").to_arrow()
