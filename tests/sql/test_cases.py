"""Each query in cases/ gives DuckDB's rows, in its order too if the query ends in ORDER BY."""

from pathlib import Path

import pytest

from dfschema.logical.validate import validate
from dfschema.optimizer.pipeline import passes
from tests.support import oracle, settings, tables
from tests.support.claims import verified_rows
from tests.support.sql_files import ends_in_order_by, statements


@pytest.fixture(scope="module")
def duckdb():
    return oracle.connect(tables.standard())


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(settings.VARIED[:2], id="usual"),
        pytest.param(settings.VARIED[2:], id="unusual", marks=pytest.mark.thorough),
    ],
)
def contexts(request):
    return [oracle.context(tables.standard(), **options) for options in request.param]


@pytest.mark.parametrize("sql", statements(Path(__file__).parent / "cases"))
def test_rows_equal_duckdb(sql, duckdb, contexts):
    expected = duckdb.sql(sql).to_arrow_table()
    ordered = ends_in_order_by(sql)
    for ctx in contexts:
        query = ctx.sql(sql)
        for _, plan in passes(query.logical_plan()):
            validate(plan)
        found = verified_rows(query.physical_plan())
        if ctx.config.has_tasks:
            oracle.assert_same_rows(query.to_arrow(), expected, ordered=ordered)
        found.validate(full=True)
        assert found.schema == query.schema.to_arrow()
        oracle.assert_same_rows(found, expected, ordered=ordered)
        if "-- names" in sql:
            assert found.column_names == expected.column_names
