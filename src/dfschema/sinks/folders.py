"""Writes record batches as a folder of `key=value` partitions, completely or not at all."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from urllib.parse import quote

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema._runs import ColumnSet
from dfschema.errors import ExecutionError, PlanError
from dfschema.kernels._columns import Columns
from dfschema.kernels.keys import KeyTable
from dfschema.schema import DFSchema, views
from dfschema.sinks.atomic import new_folder
from dfschema.sinks.files import (
    FORMAT_OF_EXTENSION,
    WriteOptions,
    file_format,
    refuse_overlap,
    split_compression,
    write_rows,
)
from dfschema.sinks.values import as_text, spell_columns
from dfschema.sources.folders import key_types
from dfschema.sources.folders.partitions import NULL_VALUE, inferred, key_of
from dfschema.text import fold_case, quoted


def write_folder(
    path: str,
    columns: DFSchema,
    batches: Iterable[Columns],
    format: str | None,
    partition_by: Sequence[str],
    inputs: Iterable[str],
    options: WriteOptions,
) -> None:
    """The keys are in the folders' names, and the other columns in the files.

    Rows are held up to the size of the buffer, and then make a file in each of their partitions.
    """
    stem, compression = split_compression(path)
    has_extension = os.path.splitext(stem)[1].lower() in FORMAT_OF_EXTENSION
    format = file_format(path, format or (None if has_extension else "parquet"))
    if format == "table":
        raise PlanError("partition_by needs a format that can be read back, and table is not one")
    ending = f".{format}{compression}"
    keys = _key_positions(columns, partition_by)
    others = ColumnSet(range(len(columns))) - ColumnSet(keys)
    if not others:
        raise PlanError("partition_by must leave at least one column for the files")
    fields, stored = columns.select(keys).to_arrow(), columns.select(others)
    example = [_folder_name(name, "0") for name in fields.names]
    refuse_overlap(inputs, path, os.path.join(*example, f"part-00000{ending}"))
    numbers: dict[str, Iterator[int]] = defaultdict(count)

    def write(folder: str, schema: DFSchema, rows: list[Columns]) -> None:
        # Padded, since most readers sort the names as text.
        file = staged.add(os.path.join(folder, f"part-{next(numbers[folder]):05}{ending}"))
        write_rows(file, schema, rows, format, options, compression)

    with new_folder(path) as staged:
        for held in _buffered(batches, options.buffer_bytes):
            rows = Columns.end_to_end(held) if len(held) > 1 else held[0]
            held.clear()
            for route, own in _partitions(
                columns.select(keys), rows.select((e, e + 1) for e in keys)
            ):
                write(os.path.join(*route), stored, [rows.select(others).take(pa.array(own))])
        if not staged.files:
            # No reader takes an empty folder for a table.
            write("", columns, [])
        elif not _are_inferred(fields, numbers):
            typed = key_types.in_name(fields.types) + ending
            staged.files = [(name.removesuffix(ending) + typed, at) for name, at in staged.files]


def _are_inferred(fields: pa.Schema, folders: Iterable[str]) -> bool:
    """Whether the names of the folders tell the keys' types by themselves."""
    by_key = zip(*(folder.split(os.sep) for folder in folders), strict=True)
    return all(
        inferred(field.name, [key_of(each)[1] for each in names]).type == field.type
        for field, names in zip(fields, by_key, strict=True)
    )


def _key_positions(columns: DFSchema, names: Sequence[str]) -> list[int]:
    folded = list(map(fold_case, columns.names))
    positions: list[int] = []
    for name in names:
        found = [place for place, each in enumerate(folded) if each == fold_case(name)]
        if not found:
            raise views.field_not_found(columns, name, None)
        if len(found) > 1:
            raise views.ambiguous(columns, name, found)
        if found[0] in positions:
            raise PlanError(f"partition_by names {quoted(name)} twice")
        type = views.type_at(columns, found[0])
        is_span = types.is_interval(type) or types.is_duration(type)
        is_binary = pa.types.is_nested(type) or types.is_binary(type) or types.is_opaque(type)
        if not name or is_span or is_binary:
            raise PlanError(
                f"cannot partition by {quoted(name)} of type {types.type_name(type)}: "
                "a key needs a name, and values that can be read back from text"
            )
        positions += found
    return positions


def _buffered(batches: Iterable[Columns], most: int) -> Iterator[list[Columns]]:
    held: list[Columns] = []
    size = 0
    for batch in batches:
        held.append(batch)
        size += 8 * len(batch) * batch.length + int(batch.text_bytes().sum())
        size += sum(each.nbytes for each in batch.nested_blocks())
        if size >= most:
            yield held
            held, size = [], 0
    if held:
        yield held


def _partitions(
    fields: DFSchema, keys: Columns
) -> Iterator[tuple[list[str], np.ndarray[tuple[int, ...], np.dtype[np.intp]]]]:
    """For each distinct key, its folders and its rows in their order."""
    numbers, first_rows = KeyTable().insert(list(map(keys.column, range(len(keys)))))
    names, texts = fields.names, spell_columns(as_text, fields, keys.take(pa.array(first_rows)))
    rows = np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
    for values, own in zip(zip(*texts, strict=True), rows, strict=True):
        yield list(map(_folder_name, names, values)), own


def _folder_name(name: str, value: str | None) -> str:
    """Percent-encoded, so that no text is a separator, a wildcard or a hidden name."""
    if value == NULL_VALUE:
        raise ExecutionError(f"key {quoted(name)} holds {NULL_VALUE}, which is read back as NULL")
    text = NULL_VALUE if value is None else quote(value, safe="")
    # DuckDB reads a plain `k=null` as NULL, and pyarrow skips names that start with . or _.
    if text.upper() == "NULL":
        text = _with_first_encoded(text)
    # DuckDB does not decode a key's name, so as little of it is encoded as can be.
    key = "".join(c if c.isalnum() or c == " " else quote(c, safe="") for c in name)
    return f"{_with_first_encoded(key) if key[0] in '._' else key}={text}"


def _with_first_encoded(text: str) -> str:
    return f"%{ord(text[0]):02X}{text[1:]}"
