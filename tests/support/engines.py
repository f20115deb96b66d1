"""Other engines, loaded with Arrow tables, that run what `to_sql` writes."""

import datetime
from contextlib import contextmanager

import pyarrow as pa

from tests.support import servers

NAMES = tuple(servers.SERVERS)


def _indexes(tables):
    """Neither SQLite nor PostgreSQL decorrelates, so TPC-H's subqueries need them."""
    for name, table in tables.items():
        for column in table.column_names:
            if column.endswith("key"):
                yield f"CREATE INDEX by_{column} ON {name} ({column})"
    yield "ANALYZE"


def typed(rows, schema):
    """Each value as Python has it for the column's type, but a number as a float."""

    def convert(value, type):
        if value is None or pa.types.is_string(type) or pa.types.is_nested(type):
            return value
        if pa.types.is_boolean(type):
            return bool(value)
        if pa.types.is_date(type) or pa.types.is_timestamp(type):
            moment = datetime.datetime.fromisoformat(str(value))
            return moment.date() if pa.types.is_date(type) else moment
        return float(value)

    return [tuple(map(convert, row, schema.types)) for row in rows]


def with_floats(table):
    """Its numbers as doubles, which is how these engines' rows are compared."""
    kinds = pa.types.is_decimal, pa.types.is_integer
    columns = [
        each.cast(pa.float64(), safe=False) if any(f(each.type) for f in kinds) else each
        for each in table.columns
    ]
    return pa.table(columns, table.column_names)


@contextmanager
def loaded(name, tables):
    """A function of a query and its result's schema."""
    with servers.started(name, tables) as engine:
        for statement in _indexes(tables) if name in ("sqlite", "postgres") else ():
            engine.rows(statement)
        yield lambda sql, schema: typed(engine.rows(sql), schema)
