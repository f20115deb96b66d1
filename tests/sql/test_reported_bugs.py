"""Small cases, each after a public bug report in another engine, with DuckDB's rows."""

import json
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

from dfschema import PlanError, UnsupportedError
from tests.support import oracle

LINES = Path(__file__).with_name("reported_bugs.jsonl").read_text(encoding="utf-8").splitlines()
CASES = [json.loads(line) for line in LINES]
JOINS = {"broadcast": 1_000_000, "shuffled": 0}


def tables_of(case):
    def table(name, columns):
        types = case.get("types", {}).get(name, {})
        return pa.table({key: pa.array(values, types.get(key)) for key, values in columns.items()})

    return {name: table(name, columns) for name, columns in case["tables"].items()}


def as_in_json(value):
    if not isinstance(value, Decimal):
        return value
    return int(value) if value == int(value) else float(value)


@pytest.mark.parametrize("joins", JOINS)
@pytest.mark.parametrize("partitions", [1, 3, 8])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_reported_bug(case, partitions, joins):
    ctx = oracle.context(
        tables_of(case),
        target_partitions=partitions,
        min_partition_rows=1,
        broadcast_join_rows=JOINS[joins],
    )
    if case.get("error"):
        with pytest.raises(PlanError) as raised:
            ctx.sql(case["sql"])
        assert not isinstance(raised.value, UnsupportedError)
    else:
        expected = [tuple(row) for row in case["rows"]]
        # JSON has no decimals.
        found = [
            tuple(map(as_in_json, row)) for row in oracle.rows_of(ctx.sql(case["sql"]).to_arrow())
        ]
        oracle.assert_same_rows(found, expected, ordered=case["ordered"])
