"""Times check and lineage beside other tools: python -m benchmarks.check_and_lineage"""

import polyglot_sql
import sqlglot
from sqlglot.lineage import lineage
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

from benchmarks import shapes
from benchmarks.report import best_seconds, milliseconds, print_table
from dfschema import SessionContext

WIDTH = 10_240


def main() -> None:
    table, texts = shapes.table("t", WIDTH), shapes.texts("ctes", WIDTH)
    ctx = SessionContext()
    ctx.register("t", table.schema)
    mapping = MappingSchema({"t": dict.fromkeys(table.schema.names, "BIGINT")}, dialect="duckdb")
    columns = [{"name": name, "type": "BIGINT"} for name in table.schema.names]
    described = {"tables": [{"name": "t", "columns": columns}]}
    sql = next(texts)
    output = ctx.sql(sql).schema.names[-1]
    assert ctx.check(sql) == []

    our_check, our_lineage = best_seconds(
        [lambda: ctx.check(sql), lambda: ctx.sql(sql).lineage().direct(output)], rounds=20
    )
    rivals = {
        "sqlglot qualify": lambda: qualify(sqlglot.parse_one(sql, "duckdb"), schema=mapping),
        "polyglot-sql validate_with_schema": lambda: polyglot_sql.validate_with_schema(
            sql, described, "duckdb", check_types=True, check_references=True
        ),
        "sqlglot lineage": lambda: lineage(output, sql, schema=mapping, dialect="duckdb"),
    }
    theirs = best_seconds(list(rivals.values()), rounds=1)
    rows = [
        [name, milliseconds(seconds), milliseconds(ours), f"{seconds / ours:,.0f}x"]
        for name, seconds, ours in zip(
            rivals, theirs, (our_check, our_check, our_lineage), strict=True
        )
    ]
    print_table([f"{WIDTH:,} columns", "rival (ms)", "dfschema (ms)", "faster by"], rows)


if __name__ == "__main__":
    main()
