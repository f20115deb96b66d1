"""DuckDB."""

from dfschema.sql.engines.record import Dialect, words

DIALECT = Dialect(
    "duckdb",
    has_strict_ddl=True,
    default_schema="main",
    loose_types=frozenset(),
    pseudo_columns=words("rowid user"),
    using_order="",
    is_writable=True,
    fence="OFFSET 0",
)
