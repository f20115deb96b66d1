"""DuckDB."""

from dfschema.sql.engines.record import Dialect
from dfschema.text import word_set

DIALECT = Dialect(
    "duckdb",
    has_strict_ddl=True,
    default_schema="main",
    loose_types=frozenset(),
    pseudo_columns=word_set("rowid user"),
    using_order="",
    is_writable=True,
    fence="OFFSET 0",
)
