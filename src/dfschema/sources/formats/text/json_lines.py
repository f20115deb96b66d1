"""A file of JSON objects: one a line, or in one array.

Python's parser finds the types, since pyarrow's inference rounds large integers, takes some
strings for timestamps and fails on a key that changes type. pyarrow reads the values, wherever
it can be told their types.
"""

import json
import re
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json as arrow_json

from dfschema.sources.batches import no_columns
from dfschema.sources.files import StoredFile, in_parallel
from dfschema.sources.formats.base import FileSource, Opener
from dfschema.sources.formats.text.conversion import TEXT, Reading, converted_block
from dfschema.sources.formats.text.decoding import (
    Cursor,
    Text,
    first_characters,
)
from dfschema.sources.formats.text.evidence import Evidence
from dfschema.sources.formats.text.inference import formatted_dates
from dfschema.sources.formats.text.json_types import (
    MAX_DEPTH,
    Number,
    Path,
    Values,
    conformed,
    object_paths,
    without_empty_objects,
)
from dfschema.sources.formats.text.limits import MAX_ROW_BYTES, check_width
from dfschema.sources.formats.text.records import count_lines
from dfschema.sources.options import TextOptions
from dfschema.sources.protocol import ScanRequest
from dfschema.text import fold_case, quoted

BLOCK_BYTES = 1 << 20
BLOCK_BYTES_PER_COLUMN = 256
# Where each row has keys of its own, a few bytes make many cells.
BATCH_CELLS = 1 << 23

_GAP = re.compile(r"(?:[ \t\r\n\x1e\ufeff]++|//[^\r\n]*+)*+")
_GAP_OR_COMMA = re.compile(f"{_GAP.pattern},?{_GAP.pattern}")


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class JsonLinesSource(FileSource):
    schema: pa.Schema
    num_rows: int
    _text: Text
    _is_one_document: bool
    _irregular: frozenset[int]
    """The columns that pyarrow's reader cannot read."""
    _readings: Mapping[int, Reading]
    """For those whose type the user chose. They are read as text, and converted."""
    _hollow: Mapping[int, pa.DataType]
    """For those that have objects without keys, their types before those became text."""

    def _knowing(self, objects: Container[Path]) -> "JsonLinesSource":
        fields = list(self.schema)
        for position in self._hollow.keys() - self._readings.keys():
            path = (fold_case(fields[position].name),)
            type = without_empty_objects(self._hollow[position], path, objects)
            fields[position] = fields[position].with_type(type)
        return replace(self, schema=pa.schema(fields))

    def _read_as(self, readings: Mapping[int, Reading]) -> "JsonLinesSource":
        schema = pa.schema(
            field.with_type(readings[position].type) if position in readings else field
            for position, field in enumerate(self.schema)
        )
        irregular = self._irregular.union(readings)
        return replace(self, schema=schema, _irregular=irregular, _readings=readings)

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        left = self.num_rows + 1 if request.limit is None else request.limit
        for batch in self._batches(request.columns):
            yield batch.slice(0, left) if batch.num_rows > left else batch
            if (left := left - batch.num_rows) <= 0:
                return

    def _batches(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        schema = pa.schema([self.schema.field(position) for position in positions])
        readings = [self._readings.get(position) for position in positions]
        is_plain = not self._is_one_document and self._irregular.isdisjoint(positions)
        most_rows = min(1 << 17, BATCH_CELLS // max(len(positions), 1))
        with self._text.open() as cursor:
            if not positions:
                counts = range(self.num_rows, 0, -most_rows)
                yield from (no_columns(min(count, most_rows)) for count in counts)
                return
            for line, data in _blocks(cursor, positions, self._is_one_document):
                self._text.file.check_unchanged()
                if is_plain and (batches := _read_plain(data, schema, most_rows)) is not None:
                    yield from batches
                    continue
                objects = _objects(data, line, Number)
                while rows := list(islice(objects, most_rows)):
                    yield _batch(rows, schema, readings)


def looks_like_json_lines(file: StoredFile) -> bool:
    return re.match(r'\s*(?:\[\s*)?\{\s*["}]', first_characters(file)) is not None


def open_json_lines(file: StoredFile, options: TextOptions) -> JsonLinesSource:
    text = Text.of(file, options.encoding)
    values, num_rows = Values(), 0
    with text.open() as cursor:
        is_one_document = _is_one_document(cursor.peek_lines(1 << 12)[0].decode())
        for line, data in _blocks(cursor, values.fields, is_one_document):
            try:
                values.add(rows := list(_objects(data, line, float)))
            except RecursionError:
                raise ValueError(f"its values are nested more than {MAX_DEPTH} deep") from None
            num_rows += len(rows)
            check_width(len(values.fields))
        if not values.fields:
            raise ValueError("its objects have no keys" if num_rows else "the file is empty")
        types, are_plain = zip(*(each.type() for each in values.fields.values()), strict=True)
        schema = pa.schema(map(pa.field, values.fields, types))
    irregular = frozenset(position for position, is_plain in enumerate(are_plain) if not is_plain)
    hollow = {
        at: types[at] for at in irregular if without_empty_objects(types[at], (), ()) != types[at]
    }
    source = JsonLinesSource(schema, num_rows, text, is_one_document, irregular, {}, hollow)
    source = source._knowing(()) if hollow else source
    readings = _dates(source, options) if options.date_format else {}
    given = options.column_types()
    for position, key in enumerate(values.fields):
        if key in given:
            readings[position] = readings.get(position, TEXT)._replace(type=given[key])
    return source._read_as(readings) if readings else source


def open_json_files(files: Sequence[StoredFile], options: TextOptions) -> list[JsonLinesSource]:
    """The files of a table, in which `{}` is a struct wherever any of them has keys."""
    sources = in_parallel(lambda file: open_json_lines(file, options), files)
    if not any(each._hollow for each in sources):
        return sources
    fields = (field for each in sources for field in each.schema)
    objects = {path for each in fields for path in object_paths(each.type, (fold_case(each.name),))}
    return [each._knowing(objects) if each._hollow else each for each in sources]


def _dates(source: JsonLinesSource, options: TextOptions) -> dict[int, Reading]:
    """JSON has no dates: strings become them only where `date_format` reads a whole column."""
    strings = [position for position, type in enumerate(source.schema.types) if type == TEXT.type]
    evidence = Evidence(len(strings), options)
    for batch in source.scan(ScanRequest(strings)) if strings else ():
        if batch.num_rows:
            evidence.add(pa.concat_arrays(batch.columns), np.arange(len(strings)))
    return {strings[at]: reading for at, reading in formatted_dates(evidence, options).items()}


def _is_one_document(top: str) -> bool:
    """Whether the text cannot be cut at line ends: it is an array, or its objects are indented."""
    start = _skip(_GAP, top, 0)
    return re.compile(r"\[|\{[ \t]*[\r\n]").match(top, start) is not None


def _blocks(cursor: Cursor, columns: Sized, is_one_document: bool) -> Iterator[tuple[int, bytes]]:
    """Whole objects, with the line on which they start. Blocks grow as `columns` does."""
    if is_one_document:
        if len(data := cursor.peek(MAX_ROW_BYTES + 1)) > MAX_ROW_BYTES:
            raise ValueError(
                f"JSON that is not one object a line is read only up to {MAX_ROW_BYTES >> 20} MiB"
            )
        yield 1, data
        return
    line = 1
    while data := cursor.peek_lines(max(BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN * len(columns)))[0]:
        yield line, data
        cursor.skip(len(data))
        line += count_lines(data)


def _objects(data: bytes, line: int, fraction: type) -> Iterator[dict[str, Any]]:
    text = data.decode()
    if "\0" in text:
        raise UnicodeError
    # Among floats, which only show types, an infinity then means a number that overflowed.
    constant = (lambda _: 0.0) if fraction is float else fraction
    decoder = json.JSONDecoder(
        object_pairs_hook=_object, parse_float=fraction, parse_constant=constant
    )
    # With exactly one object on each line, a single call parses them all.
    with suppress(ValueError):
        lines = text.rstrip().split("\n")
        rows = decoder.decode("[" + "\n,".join(lines) + "]") if text.startswith("{") else []
        if len(rows) == len(lines) and set(map(type, rows)) == {dict}:
            return iter(rows)
    return _objects_one_by_one(text, line, decoder)


def _objects_one_by_one(
    text: str, line: int, decoder: json.JSONDecoder
) -> Iterator[dict[str, Any]]:
    at = _skip(_GAP, text, 0)
    is_array = line == 1 and text.startswith("[", at)
    end = len(text)
    try:
        if is_array:
            end = len(text.rstrip()) - 1
            if text[end] != "]":
                raise json.JSONDecodeError("the array is not closed", text, end)
            at = _skip(_GAP, text, at + 1)
        while at < end:
            if text[at] != "{":
                raise ValueError("each row must be a JSON object")
            row, at = decoder.raw_decode(text, at)
            yield row
            at = _skip(_GAP_OR_COMMA, text, at)
        if at > end:
            raise json.JSONDecodeError("the array is not closed", text, end)
    except ValueError as error:
        cause = str(error)
        if isinstance(error, json.JSONDecodeError):
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            at = error.pos if is_array else at
        line += count_lines(text[:at].encode())
        excerpt = quoted(text[at : at + 80].splitlines()[0] if text[at:] else "")
        raise ValueError(f"line {line:,} ({excerpt}): {cause[:1].lower()}{cause[1:]}") from None


def _skip(gap: re.Pattern[str], text: str, at: int) -> int:
    found = gap.match(text, at)
    return found.end() if found else at


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {quoted(key)} twice")
    return found


def _read_plain(data: bytes, schema: pa.Schema, most_rows: int) -> list[pa.RecordBatch] | None:
    """None if the text has too many rows, or what pyarrow refuses: a comment, a very long line."""
    if count_lines(data) <= most_rows:
        with suppress(pa.ArrowInvalid):
            # A reader's thread may be the last to drop its input. A Python object would then need
            # the GIL, and asking for that while the interpreter exits aborts the process.
            (copy := pa.BufferOutputStream()).write(data)
            table = arrow_json.read_json(
                pa.BufferReader(copy.getvalue()),
                arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                arrow_json.ParseOptions(schema, unexpected_field_behavior="ignore"),
            )
            batches: list[pa.RecordBatch] = table.to_batches()
            return batches
    return None


def _batch(
    rows: list[dict[str, Any]], schema: pa.Schema, readings: list[Reading | None]
) -> pa.RecordBatch:
    columns = []
    for field, reading in zip(schema, readings, strict=True):
        name, type = field.name, TEXT.type if reading else field.type
        column = pa.array([conformed(row.get(name), type) for row in rows], type)
        if reading:
            column = converted_block(column, reading, lambda _: name)  # noqa: B023
        columns.append(column)
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def opener(files: Sequence[StoredFile], options: TextOptions) -> Opener:
    return open_json_files(files, options).__getitem__
