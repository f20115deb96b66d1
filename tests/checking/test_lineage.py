import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dfschema import FieldNotFoundError
from dfschema.cli import main
from tests.support import oracle, tables

ctx = oracle.context(tables.standard())


@pytest.mark.parametrize(
    ("sql", "direct", "indirect"),
    [
        ("SELECT k + i FROM t WHERE k > 0 AND b ORDER BY s", "t.k t.i", "t.b t.s"),
        (
            "WITH w AS (SELECT * RENAME (y AS z) FROM v) "
            "SELECT a.z FROM w a JOIN w c ON a.k = c.vid",
            "v.y",
            "v.k v.vid",
        ),
        ("SELECT k FROM t FULL JOIN v USING (k)", "t.k v.k", ""),
        (
            "SELECT a FROM (SELECT k a, s FROM t UNION ALL SELECT i, s FROM u WHERE b)",
            "t.k u.i",
            "u.b",
        ),
        ("SELECT k FROM t EXCEPT SELECT k FROM v", "t.k", "v.k"),
        (
            "SELECT sum(i) FILTER (WHERE b) FROM t GROUP BY ROLLUP (k) HAVING max(x) > 0",
            "t.i",
            "t.b t.k t.x",
        ),
        ("SELECT lag(i) OVER (PARTITION BY k ORDER BY id + 1) FROM t", "t.i", "t.k t.id"),
        ("SELECT i FROM (SELECT i, rank() OVER (ORDER BY s) FROM t)", "t.i", ""),
        ("SELECT (SELECT max(y) + t.i FROM v WHERE v.k = t.k) FROM t", "v.y t.i", "v.k t.k"),
        (
            "SELECT i IN (SELECT k FROM v) FROM t WHERE EXISTS (SELECT * FROM u WHERE u.s = t.s)",
            "t.i v.k",
            "u.s t.s",
        ),
        ("SELECT count(*) + n FROM t, (VALUES (1)) AS z(n) GROUP BY n", "", ""),
    ],
)
def test_lineage(sql, direct, indirect):
    lineage = ctx.sql(sql).lineage()
    assert set(map(str, lineage.direct(0))) == set(direct.split())
    assert set(map(str, lineage.indirect())) == set(indirect.split())


def test_an_unknown_output_is_named():
    with pytest.raises(FieldNotFoundError, match="nope"):
        ctx.sql("FROM t").lineage().direct("nope")


def test_the_command(tmp_path, capfd):
    pq.write_table(pa.table({"a": [1], "b": [2]}), tmp_path / "t.parquet")
    command = [
        "lineage",
        'SELECT a AS "<x>" FROM t WHERE b > 0',
        "-t",
        f"t={tmp_path / 't.parquet'}",
    ]

    def printed(format):
        assert main([*command, "--format", format]) == 0
        return capfd.readouterr().out

    assert printed("text").splitlines()[0] == "<x> <- t.a"
    outputs = [{"name": "<x>", "sources": ["t.a"]}]
    assert json.loads(printed("json")) == {"outputs": outputs, "indirect": ["t.b"]}
    assert {'    o0["#60;x#62;"]', "  s0 --> o0", "  s1 -.-> result"} <= set(
        printed("mermaid").splitlines()
    )


def test_tables_fields_and_the_indirect_columns_of_one_output():
    point = pa.struct({"x": pa.int64(), "in": pa.struct({"y": pa.int64(), "z": pa.int64()})})
    ctx = oracle.context({"p": pa.schema({"s": point, "k": pa.int64()}), "q": pa.table({"k": [1]})})
    lineage = ctx.sql("""
        WITH w AS (SELECT {a: s."in", b: s.x} AS r, k FROM p)
        SELECT r.a.Y, sum(r.b) OVER (ORDER BY w.k) FROM w, q""").lineage()
    assert lineage.tables() == {"p", "q"}
    assert [[each.name for each in lineage.fields(at)] for at in (0, 1)] == [["s.in.y"], ["s.x"]]
    assert [set(map(str, lineage.indirect(at))) for at in (0, 1)] == [set(), {"p.k"}]
