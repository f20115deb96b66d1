"""Opens many files, and makes one table of them."""

import hashlib
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa

from dfschema.expr.types import is_null, is_string, sql_type
from dfschema.schema import DFSchema
from dfschema.sources import formats, hive
from dfschema.sources.drift import Drift, Variant
from dfschema.sources.files import in_parallel
from dfschema.sources.folder import FolderSource, Member
from dfschema.sources.formats import Format
from dfschema.sources.listing import Listed
from dfschema.sources.options import TextOptions

SAMPLE_FILES = 4
KEPT_FOOTER_BYTES = 16 << 20
"""For one table, beside those of its sample. Each takes about ten times its size in memory."""


class FileSet(NamedTuple):
    files: list[Listed]
    format: Format
    options: TextOptions


def open_folder(found: FileSet) -> FolderSource:
    opened = _open_all(found)
    drift = _drift(opened, found.format)
    if drift.has_guessed_types and len(drift.variants) > 1:
        opened = _typed_together(opened)
        drift = _drift(opened, found.format)
    stored, layouts = drift.unified()
    layout_of = dict(zip((id(each.schema) for each in drift.variants), layouts, strict=True))
    members = [Member(each.listed.file, each.source, layout_of[id(each.block)]) for each in opened]
    schema, keys = _with_keys(stored, found.files, found.options.column_types())
    return FolderSource(schema, members, keys, [members[n] for n in _sample(len(members))])


def drift_of(found: FileSet) -> Drift:
    return _drift(_open_all(found), found.format)


class _Opened(NamedTuple):
    listed: Listed
    source: Any
    block: DFSchema


class _Blocks:
    """Gives equal schemas one DFSchema, and so one Arrow schema and one index."""

    def __init__(self) -> None:
        self._known: dict[bytes, DFSchema] = {}

    def of(self, schema: pa.Schema) -> DFSchema:
        schema = schema.remove_metadata()
        key = hashlib.blake2b(schema.serialize()).digest()
        if key not in self._known:
            # Of two threads that get here, both must leave with the same block.
            self._known.setdefault(key, DFSchema.from_arrow(schema))
        return self._known[key]


def _open_all(found: FileSet) -> list[_Opened]:
    blocks, count = _Blocks(), len(found.files)
    sample = _sample(count)

    def open_one(number: int) -> _Opened:
        listed = found.files[number]
        source: Any = formats.open_file(listed.file, found.format, found.options)
        block = blocks.of(source.schema)
        if found.format is not formats.PARQUET:
            source = replace(source, schema=block.to_arrow())
        elif number not in sample and source.footer_bytes * count > KEPT_FOOTER_BYTES:
            source = source.without_footer()
        return _Opened(listed, source, block)

    return in_parallel(open_one, range(count))


def _drift(opened: list[_Opened], format: Format) -> Drift:
    variants: dict[int, Variant] = {}
    for number, each in enumerate(opened):
        variants.setdefault(id(each.block), Variant(each.block, [])).files.append(number)
    labels = [each.listed.file.label for each in opened]
    return Drift(list(variants.values()), labels, has_guessed_types=format is formats.CSV)


def _sample(count: int) -> list[int]:
    """With the first file and the last, which in a series hold the ends of many ranges."""
    return sorted({(count - 1) * n // (SAMPLE_FILES - 1) for n in range(SAMPLE_FILES)})


def _typed_together(opened: list[_Opened]) -> list[_Opened]:
    """In CSV a type is only a guess. These are the guesses that one file of all the rows gives."""
    blocks = _Blocks()

    def read_as(each: _Opened, source: Any) -> _Opened:
        block = blocks.of(source.schema)
        return _Opened(each.listed, replace(source, schema=block.to_arrow()), block)

    opened = [read_as(each, each.source.with_markers_as_null()) for each in opened]
    drift = _drift(opened, formats.CSV)
    types = map(drift.type_of, range(len(drift.names)))
    is_text = [type is None or is_null(type) or is_string(type) for type in types]
    positions = {
        id(variant.schema): [n for n, place in enumerate(places) if is_text[place]]
        for variant, places in zip(drift.variants, drift.positions, strict=True)
    }
    return [read_as(each, each.source.as_text(positions[id(each.block)])) for each in opened]


def _with_keys(
    stored: pa.Schema, files: list[Listed], chosen: dict[str, pa.DataType]
) -> tuple[pa.Schema, dict[int, pa.Array]]:
    """The schema with a column for each partition key, and the values of those by position."""
    texts = hive.partition_texts(files)
    if not texts:
        return stored, {}
    fields, columns, keys = list(stored), DFSchema.from_arrow(stored), {}
    for name, values in texts.items():
        position = columns.index_of_column_by_name(None, name, case_sensitive=False)
        if position is None:
            position = len(fields)
            fields.append(pa.field(name, chosen.get(name, pa.null())))
        type = sql_type(fields[position].type)
        keys[position] = (
            hive.inferred(name, values) if is_null(type) else hive.parsed(name, values, type, files)
        )
        fields[position] = fields[position].with_type(keys[position].type).with_nullable(True)
    return pa.schema(fields), keys
