"""Each query in cases/ gives DuckDB's rows, in its order too if the query ends in ORDER BY."""

from pathlib import Path

import pytest
import sqlglot

from tests.support import oracle, tables
from tests.support.sql_files import statements

SETTINGS = [{}]


@pytest.fixture(scope="module")
def duckdb():
    return oracle.connect(tables.standard())


@pytest.fixture(scope="module")
def contexts():
    return [oracle.context(tables.standard(), **options) for options in SETTINGS]


@pytest.mark.parametrize("sql", statements(Path(__file__).parent / "cases"))
def test_rows_equal_duckdb(sql, duckdb, contexts):
    expected = duckdb.sql(sql).to_arrow_table()
    ordered = bool(sqlglot.parse(sql, "duckdb")[-1].args.get("order"))
    for ctx in contexts:
        query = ctx.sql(sql)
        found = query.to_arrow()
        found.validate(full=True)
        assert found.schema == query.schema.to_arrow()
        oracle.assert_same_rows(found, expected, ordered=ordered)
        if "-- names" in sql:
            assert found.column_names == expected.column_names
