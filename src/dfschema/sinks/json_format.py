"""Writes JSON: one object a line, or one array of such lines."""

from collections.abc import Iterable, Iterator
from json.encoder import encode_basestring

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.kernels._columns import Columns
from dfschema.kernels.runs import numbers_of
from dfschema.memory_limits import available_cores
from dfschema.schema import DFSchema, views
from dfschema.sinks._rows import AS_JSON, NEVER, RowFormat
from dfschema.sinks.printing import Chunk, pieces_of, printed
from dfschema.sinks.values import as_json, distinct_names, is_json_string, text_of
from dfschema.sources.files import mapped_ahead


def json_lines_text(schema: DFSchema, batches: Iterable[Columns]) -> Iterator[Chunk]:
    return _objects(schema, batches, "{", "}\n")


def json_text(schema: DFSchema, batches: Iterable[Columns]) -> Iterator[Chunk]:
    has_started = False
    for text in _objects(schema, batches, ",\n{", "}"):
        yield text if has_started else b"[" + text[1:].to_pybytes()
        has_started = True
    yield b"\n]\n" if has_started else b"[]\n"


def _objects(
    schema: DFSchema, batches: Iterable[Columns], opening: str, ending: str
) -> Iterator[pa.Buffer]:
    keys = enumerate(map(encode_basestring, distinct_names(schema.names)))
    prefixes = [f"{',' if at else opening}{key}:".encode() for at, key in keys]
    format, quotings = RowFormat(prefixes, ending.encode(), True), np.empty(len(schema), np.uint8)
    for type, own in views.positions_by_type(schema, types.HUGEINT):
        quotings[numbers_of(own)] = AS_JSON if is_json_string(type) else NEVER

    def rows(piece: Columns) -> pa.Buffer:
        return printed(format, schema, piece, quotings, _spell)[0]

    return mapped_ahead(rows, pieces_of(batches), available_cores())


def _spell(columns: Columns) -> pa.Array | None:
    if columns.type == types.VARCHAR:
        return None
    if is_json_string(columns.type) or types.is_decimal(columns.type):
        return text_of(columns.stack())
    return pa.array(as_json(columns.stack()), types.VARCHAR)
