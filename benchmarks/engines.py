"""How each engine registers a table, and turns SQL text into a plan without running it.

Each imports its library when constructed, so that a process loads only the one that it times.
"""

from typing import Protocol

import pyarrow as pa


class Engine(Protocol):
    def register(self, name: str, table: pa.Table) -> None: ...

    def plan(self, sql: str) -> object: ...


class DFSchema:
    def __init__(self) -> None:
        from dfschema import SessionContext

        self.context = SessionContext()

    def register(self, name: str, table: pa.Table) -> None:
        self.context.register(name, table)

    def plan(self, sql: str) -> object:
        return self.context.sql(sql).physical_plan()


class Polars:
    def __init__(self) -> None:
        import polars

        self.from_arrow = polars.from_arrow
        self.context = polars.SQLContext()

    def register(self, name: str, table: pa.Table) -> None:
        self.context.register(name, self.from_arrow(table).lazy())

    def plan(self, sql: str) -> object:
        # Optimizes the plan, and unlike explain() does not spend time printing it.
        return self.context.execute(sql)._ldf.visit()


class DuckDB:
    def __init__(self) -> None:
        import duckdb

        self.connection = duckdb.connect()

    def register(self, name: str, table: pa.Table) -> None:
        # A table of its own: a view of Arrow data would convert the schema again for each query.
        self.connection.from_arrow(table).create(name)

    def plan(self, sql: str) -> object:
        return self.connection.execute(f"PREPARE planned AS {sql}")


class DataFusion:
    def __init__(self) -> None:
        import datafusion

        self.context = datafusion.SessionContext()

    def register(self, name: str, table: pa.Table) -> None:
        self.context.register_record_batches(name, [table.to_batches()])

    def plan(self, sql: str) -> object:
        return self.context.sql(sql).execution_plan()


class SQLGlot:
    def __init__(self) -> None:
        from sqlglot.optimizer import optimize
        from sqlglot.schema import MappingSchema

        self.optimize = optimize
        self.schema = MappingSchema(dialect="duckdb")

    def register(self, name: str, table: pa.Table) -> None:
        self.schema.add_table(name, dict.fromkeys(table.schema.names, "BIGINT"))

    def plan(self, sql: str) -> object:
        return self.optimize(sql, schema=self.schema, dialect="duckdb")


# By the name of the distribution.
ENGINES: dict[str, type[Engine]] = {
    "dfschema": DFSchema,
    "polars": Polars,
    "duckdb": DuckDB,
    "datafusion": DataFusion,
    "sqlglot": SQLGlot,
}
