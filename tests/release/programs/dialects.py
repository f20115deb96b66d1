"""Queries in other dialects."""

import pyarrow as pa

from dfschema import FieldNotFoundError, SessionContext

TABLE = pa.table({"id": [1, 2, 3], "full name": ["Ada", None, "Grace"]})
QUERIES = [
    ("mysql", 'SELECT IFNULL(`full name`, "none") FROM t ORDER BY id LIMIT 1, 1', ["none"]),
    ("postgres", "SELECT id::text FROM t WHERE \"full name\" ILIKE 'a%'", ["1"]),
    ("postgres", "SELECT id FROM t ORDER BY id DESC FETCH FIRST 1 ROWS ONLY", [3]),
    ("postgres", "SELECT id / 2 FROM t WHERE id = 3", [1]),
    ("tsql", "SELECT TOP 1 [full name] FROM t ORDER BY id DESC", ["Grace"]),
    ("bigquery", "SELECT * EXCEPT (`full name`) FROM t WHERE id = SAFE_CAST('2' AS INT64)", [2]),
    ("snowflake", "SELECT * EXCLUDE \"full name\" FROM t WHERE id::STRING = '2'", [2]),
    ("snowflake", "SELECT id FROM t QUALIFY row_number() OVER (ORDER BY id DESC) = 1", [3]),
    ("spark", "SELECT coalesce(`full name`, 'none') FROM t WHERE id <=> 2", ["none"]),
    ("sqlite", "SELECT count([full name]) FROM t", [2]),
]

for dialect, sql, expected in QUERIES:
    ctx = SessionContext(dialect=dialect)
    ctx.register("t", TABLE)
    result = ctx.sql(sql).to_arrow()
    assert [column.to_pylist() for column in result.columns] == [expected], (dialect, sql)

ctx = SessionContext(dialect="mysql")
ctx.register("t", TABLE)
ctx.sql("CREATE VIEW `named` AS SELECT `id` FROM t WHERE `full name` IS NOT NULL")
assert ctx.sql("SELECT count(*) AS n FROM named").to_arrow().to_pydict() == {"n": [2]}
try:
    ctx.sql("SELECT `ful name` FROM t")
except FieldNotFoundError as error:
    assert error.line == 1 and "full name" in error.suggestions[0]
else:
    raise AssertionError("a wrong name was accepted")
