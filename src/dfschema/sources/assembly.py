"""Opens many files, and makes one table of them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa

from dfschema.schema import DFSchema
from dfschema.sources import formats
from dfschema.sources.files import in_parallel
from dfschema.sources.folders import key_types, partitions
from dfschema.sources.folders.drift import Drift, Variant
from dfschema.sources.folders.listing import Listed
from dfschema.sources.folders.source import FolderSource, Member
from dfschema.sources.formats import Format
from dfschema.sources.formats.base import FileSource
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
    members = [Member(each.listed.file, each.source, layout_of[id(each.fields)]) for each in opened]
    chosen = key_types.recorded(found.files) | dict(known_types or {})
    schema, keys = _with_keys(stored, found.files, chosen | found.options.column_types())
    return FolderSource(schema, members, keys, [members[n] for n in _sample(len(members))])


def open_declared(
    found: FileSet, schema: pa.Schema, keys: Mapping[str, pa.Array]
) -> FolderSource | None:
    """A table of this schema, or None if a file's types do not widen to it.

    `keys` has columns that the files lack, with a value for each file.
    """
    opened, width = _open_all(found), len(schema)
    variants = _drift_of_opened(found, opened).variants
    declared = Variant(DFSchema.from_arrow(schema), [0])
    drift = Drift([declared, *variants], [each.file.label for each in found.files])
    wanted = [*map(sql_type, schema.types), *[None] * (len(drift.names) - width)]
    for position, type in enumerate(wanted):
        if (own := drift.type_of(position)) is None or type not in (own, None):
            return None
    unified, (_, *layouts) = drift.unified()
    layout_of = dict(zip((id(each.schema) for each in variants), layouts, strict=True))
    members = [Member(each.listed.file, each.source, layout_of[id(each.fields)]) for each in opened]
    values = {
        at: keys[name].cast(wanted[at]) for at, name in enumerate(schema.names) if name in keys
    }
    kept = pa.schema(map(unified.field, range(width)))
    return FolderSource(kept, members, values, [members[n] for n in _sample(len(members))])


def drift_of(found: FileSet) -> Drift:
    if found.format is not formats.CSV:
        return _drift_of_opened(found, _open_all(found))
    from dfschema.sources.formats.text.pooling import CsvPool

    pool = CsvPool.of([each.file for each in found.files], found.options)
    return _drift(found, _shared(pool.own_schemas()), pool.types())


class _Opened(NamedTuple):
    listed: Listed
    source: FileSource
    fields: DFSchema
    """One object for all the files that have these, and so one Arrow schema and one index."""


def _shared(schemas: Iterable[pa.Schema]) -> list[DFSchema]:
    known: dict[bytes, DFSchema] = {}
    return [known.setdefault(bytes(e.serialize()), DFSchema.from_arrow(e)) for e in schemas]


def _open_all(found: FileSet) -> list[_Opened]:
    count, known = len(found.files), dict[object, DFSchema]()
    open_file = found.format.opener([each.file for each in found.files], found.options)

    def open_one(number: int) -> _Opened:
        source = open_file(number)
        if (key := source.schema_key()) not in known:
            # Of two threads that get here, both must leave with the same object.
            known.setdefault(key, DFSchema.from_arrow(source.schema.remove_metadata()))
        spare = math.inf if number in _sample(count) else KEPT_FOOTER_BYTES / count
        member = source.as_member(known[key].to_arrow(), spare)
        return _Opened(found.files[number], member, known[key])

    return in_parallel(open_one, range(count))


def _drift_of_opened(found: FileSet, opened: list[_Opened]) -> Drift:
    def exceeds_nanoseconds(number: int, position: int) -> bool:
        return opened[number].source.exceeds_nanoseconds(position)

    return _drift(found, [each.fields for each in opened], (), exceeds_nanoseconds)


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
