"""Opens many files, and makes one table of them."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa

from dfschema.schema import DFSchema
from dfschema.sources import formats
from dfschema.sources.files import in_parallel
from dfschema.sources.folders import key_types, partitions
from dfschema.sources.folders.drift import Drift, Variant
from dfschema.sources.folders.listing import Listed
from dfschema.sources.folders.source import FolderSource, Member
from dfschema.sources.formats import Format
from dfschema.sources.options import TextOptions
from dfschema.types import is_null, sql_type

SAMPLE_FILES = 4
KEPT_FOOTER_BYTES = 64 << 20
"""For one table, beside those of its sample. Each takes two or three times its size in memory."""


class FileSet(NamedTuple):
    files: list[Listed]
    format: Format
    options: TextOptions


def open_folder(
    found: FileSet, known_types: Mapping[str, pa.DataType] | None = None
) -> FolderSource:
    """`known_types` are those of partition keys."""
    opened = _open_all(found)
    drift = _drift_of_opened(found, opened)
    stored, layouts = drift.unified()
    layout_of = dict(zip((id(each.schema) for each in drift.variants), layouts, strict=True))
    members = [Member(each.listed.file, each.source, layout_of[id(each.block)]) for each in opened]
    described = {each.key_types for each in opened if each.key_types}
    if found.format.is_text and found.files[0].partitions:
        described = key_types.beside(found.files)
    chosen = key_types.agreed(described, found.files[0].file.label) | dict(known_types or {})
    schema, keys = _with_keys(stored, found.files, chosen | found.options.column_types())
    return FolderSource(schema, members, keys, [members[n] for n in _sample(len(members))])


def drift_of(found: FileSet) -> Drift:
    if found.format is not formats.CSV:
        return _drift_of_opened(found, _open_all(found))
    from dfschema.sources.formats.text.pooling import CsvPool

    pool = CsvPool([each.file for each in found.files], found.options)
    return _drift(found, list(map(_Blocks().of, pool.own_schemas())), pool.types())


class _Opened(NamedTuple):
    listed: Listed
    source: Any
    block: DFSchema
    key_types: bytes | None


class _Blocks:
    """Gives equal schemas one DFSchema, and so one Arrow schema and one index."""

    def __init__(self) -> None:
        self._known: dict[object, DFSchema] = {}

    def of_parquet(self, source: Any) -> DFSchema:
        """Makes the Arrow schema only of a file whose footer is unlike the earlier ones."""
        key = source.schema_key()
        if key not in self._known:
            self._known.setdefault(key, self.of(source.schema))
        return self._known[key]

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
    files = [each.file for each in found.files]
    texts = formats.open_texts(files, found.format, found.options) if found.format.is_text else []

    def open_one(number: int) -> _Opened:
        listed = found.files[number]
        source: Any = (
            texts[number] if texts else formats.open_file(listed.file, found.format, found.options)
        )
        if found.format is not formats.PARQUET:
            block = blocks.of(source.schema)
            described = (source.schema.metadata or {}).get(key_types.METADATA_KEY)
            return _Opened(listed, replace(source, schema=block.to_arrow()), block, described)
        block, described = blocks.of_parquet(source), source.metadata.get(key_types.METADATA_KEY)
        if number not in sample and source.footer_bytes * count > KEPT_FOOTER_BYTES:
            source = source.without_footer()
        return _Opened(listed, source, block, described)

    return in_parallel(open_one, range(count))


def _drift_of_opened(found: FileSet, opened: list[_Opened]) -> Drift:
    def exceeds_nanoseconds(number: int, position: int) -> bool:
        source = opened[number].source
        return found.format is formats.PARQUET and source.exceeds_nanoseconds(position)

    return _drift(found, [each.block for each in opened], (), exceeds_nanoseconds)


def _drift(
    found: FileSet,
    blocks: list[DFSchema],
    settled: Sequence[pa.DataType | None] = (),
    exceeds_nanoseconds: Callable[[int, int], bool] | None = None,
) -> Drift:
    variants: dict[int, Variant] = {}
    for number, block in enumerate(blocks):
        variants.setdefault(id(block), Variant(block, [])).files.append(number)
    labels = [each.file.label for each in found.files]
    return Drift(list(variants.values()), labels, settled, exceeds_nanoseconds)


def _sample(count: int) -> list[int]:
    """With the first file and the last, which in a series hold the ends of many ranges."""
    return sorted({(count - 1) * n // (SAMPLE_FILES - 1) for n in range(SAMPLE_FILES)})


def _with_keys(
    stored: pa.Schema, files: list[Listed], chosen: dict[str, pa.DataType]
) -> tuple[pa.Schema, dict[int, pa.Array]]:
    """The schema with a column for each partition key, and the values of those by position."""
    texts = partitions.partition_texts(files)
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
            partitions.inferred(name, values)
            if is_null(type)
            else partitions.parsed(name, values, type, files)
        )
        fields[position] = fields[position].with_type(keys[position].type).with_nullable(True)
    return pa.schema(fields), keys
