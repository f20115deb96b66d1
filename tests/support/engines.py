"""Other engines, loaded with Arrow tables, that run what `to_sql` writes."""

import datetime
import io
import sqlite3
from contextlib import closing, contextmanager
from decimal import Decimal

import pyarrow as pa
from pyarrow import csv

from tests.support import oracle, postgres

_TYPES = {"string": "TEXT", "bool": "BOOLEAN"}
_TYPES |= {"double": "DOUBLE PRECISION", "date32[day]": "DATE", "timestamp[us]": "TIMESTAMP"}


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _create(name, table, decimal):
    def type_of(type):
        if pa.types.is_decimal(type):
            return decimal.format(type.precision, type.scale)
        return "BIGINT" if pa.types.is_integer(type) else _TYPES[str(type)]

    columns = ", ".join(f"{_quoted(each.name)} {type_of(each.type)}" for each in table.schema)
    return f"CREATE TABLE {_quoted(name)} ({columns})"


def _indexes(tables):
    """Neither engine decorrelates, so TPC-H's subqueries need them."""
    for name, table in tables.items():
        for column in table.column_names:
            if column.endswith("key"):
                yield f"CREATE INDEX by_{column} ON {name} ({column})"
    yield "ANALYZE"


def _typed(rows, schema):
    """Each value as Python has it for the column's type, but a number as a float."""

    def convert(value, type):
        if value is None or pa.types.is_string(type):
            return value
        if pa.types.is_boolean(type):
            return value in (1, "t")
        if pa.types.is_temporal(type):
            moment = datetime.datetime.fromisoformat(value)
            return moment.date() if pa.types.is_date(type) else moment
        return float(value)

    return [tuple(map(convert, row, schema.types)) for row in rows]


def with_floats(table):
    """Its numbers as doubles, which is how these engines' rows are compared."""
    kinds = pa.types.is_decimal, pa.types.is_integer
    types = [pa.float64() if any(f(e) for f in kinds) else e for e in table.schema.types]
    return pa.table(list(map(pa.ChunkedArray.cast, table.columns, types)), table.column_names)


@contextmanager
def sqlite(tables):
    def stored(value):
        if isinstance(value, Decimal):
            return float(value)
        return str(value) if isinstance(value, datetime.date) else value

    with closing(sqlite3.connect(":memory:")) as connection:
        for name, table in tables.items():
            connection.execute(_create(name, table, "REAL"))
            marks = ", ".join("?" * table.num_columns)
            rows = (tuple(map(stored, row)) for row in oracle.rows_of(table))
            connection.executemany(f"INSERT INTO {_quoted(name)} VALUES ({marks})", rows)
        for statement in _indexes(tables):
            connection.execute(statement)
        yield lambda sql, schema: _typed(connection.execute(sql), schema)


@contextmanager
def postgresql(tables):
    with postgres.started() as server:
        for name, table in tables.items():
            csv.write_csv(table, text := io.BytesIO(), csv.WriteOptions(include_header=False))
            server.rows(
                f"{_create(name, table, 'NUMERIC({}, {})')};\n"
                f"COPY {_quoted(name)} FROM STDIN (FORMAT csv);\n{text.getvalue().decode()}\\.\n"
            )
        server.rows(";".join(_indexes(tables)))
        yield lambda sql, schema: _typed(server.rows(sql), schema)


ENGINES = {"sqlite": sqlite, "postgres": postgresql}
