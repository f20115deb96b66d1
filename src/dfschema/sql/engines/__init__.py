"""A record for each dialect. Beside each is the list of its functions, aggregates first."""

from dataclasses import replace
from functools import cache
from importlib import import_module

from dfschema.errors import UnsupportedError
from dfschema.sql.engines.record import CORE_TYPES, DATE_FUNCTIONS, EVERY_TYPE, Dialect
from dfschema.text import quoted, word_set

NAMES = ("duckdb", "postgres", "sqlite", "mysql", "bigquery", "snowflake", "tsql", "spark", "trino")
_ALIASES = {"databricks": "spark", "presto": "trino", "athena": "trino"}
_OF_ORACLE = word_set(
    """rownum rowid level nextval currval ora_rowscn connect_by_isleaf connect_by_iscycle
    column_value uid systimestamp"""
)


@cache
def dialect_named(dialect: str) -> Dialect:
    """A name may have sqlglot's settings after a comma."""
    name = dialect.partition(",")[0].strip().lower()
    if name == "redshift":
        like = dialect_named("postgres")
        return replace(
            like,
            fold=None,
            has_dotted_fields=True,
            loose_types=EVERY_TYPE,
            own_signatures=DATE_FUNCTIONS,
            meanings_file="core",
            types=CORE_TYPES,
            is_confirmed=False,
        )
    if name == "clickhouse":
        return Dialect(name, using_order="")
    if name == "oracle":
        return Dialect(
            name, pseudo_columns=_OF_ORACLE, has_methods=True, has_implicit_recursion=True
        )
    name = _ALIASES.get(name, name)
    return import_module(f"{__name__}.{name}").DIALECT if name in NAMES else Dialect(name)


def target_named(dialect: object) -> Dialect:
    """One that `to_sql` can write."""
    if isinstance(dialect, str) and (found := dialect_named(dialect)).is_writable:
        return found
    known = ", ".join(NAMES)
    raise UnsupportedError(f"SQL cannot be written in {quoted(str(dialect))}, only in {known}")
