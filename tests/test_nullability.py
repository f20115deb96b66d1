"""A field of a result is NOT NULL only if it cannot hold NULL."""

import io
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dfschema import SessionContext
from dfschema.expr import call
from dfschema.logical import Join, JoinKind
from dfschema.physical import CustomExec, DataSourceExec, Operator
from dfschema.tree import transform


def required(**columns):
    schema = pa.table(columns).schema
    return pa.table(columns, pa.schema(field.with_nullable(False) for field in schema))


@pytest.fixture
def ctx():
    ctx = SessionContext()
    ctx.register("t", required(k=[1, 2], a=[3, 4]))
    ctx.register("u", required(k=[2, 3], b=[5, 6]))
    return ctx


def nullable(query):
    result = query.to_arrow()
    pq.write_table(result, io.BytesIO())
    assert result.schema == query.schema.to_arrow() == pa.table(query).schema
    return [field.nullable for field in result.schema]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT k, a FROM t GROUP BY k, a", [False, False]),
        ("SELECT k, a FROM t GROUP BY ROLLUP (k, a)", [True, True]),
        ("SELECT a, k FROM t GROUP BY k, CUBE (a)", [True, False]),
        ("SELECT * FROM t GROUP BY GROUPING SETS ((k), (a)) ORDER BY 1 LIMIT 9", [True, True]),
        ("SELECT DISTINCT COLUMNS('k') FROM t GROUP BY ROLLUP (1)", [True]),
        ("WITH c AS (SELECT k FROM t GROUP BY CUBE (k)) FROM c, c d", [True, True]),
        ("CREATE VIEW v AS SELECT k FROM t GROUP BY ROLLUP (k); FROM v", [True]),
        ("SELECT k FROM t GROUP BY ROLLUP (k) EXCEPT SELECT k FROM u", [True]),
        ("SELECT k FROM t UNION ALL SELECT NULL", [True]),
        ("FROM t UNION ALL BY NAME FROM u", [True, True, True]),
        ("FROM t LEFT JOIN u USING (k)", [False, False, True]),
        ("SELECT t.*, u.* FROM t RIGHT JOIN u USING (k)", [True, True, False, False]),
        ("FROM t NATURAL FULL JOIN u", [True, True, True]),
        ("SELECT k, (SELECT b FROM u WHERE u.k = t.k) FROM t", [False, True]),
        ("UNPIVOT (FROM t LEFT JOIN u USING (k)) ON a", [False, True, True, True]),
    ],
)
def test_sql(ctx, sql, expected):
    assert nullable(ctx.sql(sql)) == expected


def test_a_builders_outer_join(ctx):
    t, u = ctx.scan("t"), ctx.scan("u")
    joined = t.join(u, call("=", t["k"], u["k"]), "left").select("a", "b")
    assert nullable(ctx.query(joined.build())) == [False, True]


def to_left_join(plan):
    return replace(plan, kind=JoinKind.LEFT) if isinstance(plan, Join) else plan


def test_a_join_that_a_user_makes_outer(ctx):
    sql = "SELECT b, a, a + 1 AS c, u.k FROM t JOIN u ON t.k = u.k"
    by_hand = transform(ctx.sql(sql).logical_plan(), to_left_join)
    assert nullable(ctx.query(by_hand)) == [True, False, True, True]
    ctx.add_rule(to_left_join)
    assert nullable(ctx.sql(sql)) == [True, False, True, True]


class Blank(Operator):
    def execute(self, batches):
        for batch in batches:
            yield pa.record_batch({name: pa.nulls(1, pa.int64()) for name in batch.schema.names})


def blank(plan):
    return CustomExec(plan, Blank()) if isinstance(plan, DataSourceExec) else plan


def test_an_operator_that_gives_nulls(ctx):
    by_hand = transform(ctx.sql("FROM t").physical_plan(), blank)
    assert all(field.nullable for field in ctx.execute(by_hand).schema)
    ctx.add_rule(blank, physical=True, once=True)
    assert nullable(ctx.sql("FROM t")) == [True, True]
