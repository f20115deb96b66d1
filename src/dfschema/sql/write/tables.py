"""Writes the items of FROM that no operator computes."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import pyarrow as pa

from dfschema._runs import ColumnList
from dfschema.catalog.table import Table
from dfschema.logical import nodes
from dfschema.schema import DFSchema
from dfschema.sources.protocol import ScanRequest, read_records
from dfschema.sources.series import SeriesSource
from dfschema.sql.write.select import Select, Source
from dfschema.sql.write.text import LINE, Level, Text, constant_text, indented, name, string
from dfschema.sql.write.writer import Writer, distinct_names, with_distinct_names
from dfschema.types.constants import value_of

_NAMES: WeakKeyDictionary[Table, DFSchema] = WeakKeyDictionary()


def write_scan(writer: Writer, plan: nodes.Scan) -> Select:
    table = plan.table
    if not table.is_registered and isinstance(table.source, SeriesSource):
        return _series(writer, table.source, plan.ids)
    if not table.is_registered:
        rows = pa.Table.from_batches(
            read_records(table.source, ScanRequest(tuple(range(len(plan.ids))))),
            table.source.schema,
        )
        columns = [
            [value_of(each.combine_chunks()[at : at + 1]) for at in range(len(each))]
            for each in rows.columns
        ]
        return constants(writer, plan.ids, rows.schema, list(zip(*columns, strict=True)))
    if table.path:
        writer.target.require("a file in FROM")
    last = "file" if table.path else table.name.rpartition(".")[2]
    written = string(table.path) if table.path else ".".join(map(name, table.name.split(".")))
    alias, names = writer.unique(last, is_its_table=True), _names(table)
    if names is not table.schema:
        writer.target.require("VALUES")
        written += f" AS {alias}({', '.join(map(name, names.names))})"
    elif alias != name(last) or table.path:
        written += f" AS {alias}"
    return writer.reading(written, Source(alias, names), plan.ids)


def _names(table: Table) -> DFSchema:
    """Its own, unless some differ only by case. Costs its width, once."""
    if table not in _NAMES:
        _NAMES[table] = with_distinct_names(table.schema)
    return _NAMES[table]


def constants(
    writer: Writer, ids: ColumnList, schema: pa.Schema, rows: Sequence[Sequence[object]]
) -> Select:
    target, alias, names = writer.target, writer.unique("v"), distinct_names([], schema.names)
    labels = list(map(name, names.names))
    texts = [
        [constant_text(v, field.type, target).sql for v, field in zip(row, schema, strict=True)]
        for row in rows or [[None] * len(schema)]
    ]
    if target.has("VALUES"):
        listed = f",{LINE}".join(f"({', '.join(row)})" for row in texts)
        table = f"{indented(f'VALUES {listed}')} AS {alias}({', '.join(labels)})"
    else:
        items = (", ".join(map("{} AS {}".format, row, labels)) for row in texts)
        table = (
            f"{indented(f'{LINE}UNION ALL '.join(f'SELECT {each}' for each in items))} AS {alias}"
        )
    select = writer.reading(table, Source(alias, names), ids)
    select.where += [Text("1 = 0", Level.TEST)] * (not rows)
    return select


def _series(writer: Writer, source: SeriesSource, ids: ColumnList) -> Select:
    values, target, alias = source.columns[0], writer.target, writer.unique("series")
    bounds = map(str, (values[0], values[-1], values.step) if values else (1, 0, 1))
    if not target.has_function("series"):
        raise target.lacks("a series in FROM")
    names = distinct_names([], source.names)
    typed = [f"CAST({each} AS BIGINT)" if not target.is_duckdb else each for each in bounds]
    call = f"generate_series({', '.join(typed)}){' WITH ORDINALITY' * (len(ids) > 1)}"
    return writer.reading(
        f"{call} AS {alias}({', '.join(map(name, names.names))})", Source(alias, names), ids
    )
