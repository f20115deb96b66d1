"""Opens the files at a path as one table."""

import hashlib
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from dfschema.errors import PlanError
from dfschema.expr.types import is_null, sql_type
from dfschema.schema import DFSchema, views
from dfschema.sources import formats, hive
from dfschema.sources.drift import Drift, Variant
from dfschema.sources.files import in_parallel, shown
from dfschema.sources.folder import FolderSource, Member
from dfschema.sources.formats import Format
from dfschema.sources.listing import Listed, list_files
from dfschema.sources.options import TextOptions
from dfschema.sources.protocol import TableSource
from dfschema.text import listing, quoted

OPTIONS = ("filesystem", "format", *formats.TEXT_OPTIONS)
SAMPLE_FILES = 4
KEPT_FOOTER_BYTES = 16 << 20
"""For one table, beside those of its sample. Each takes about ten times its size in memory."""

Path: TypeAlias = str | os.PathLike[str]


def open_path(path: Path | Sequence[Path], options: Mapping[str, Any]) -> TableSource:
    found = _Found.at(path, options)
    if len(found.files) == 1 and not found.files[0].partitions:
        return formats.open_file(found.files[0].file, found.format, found.options)
    opened = _open_all(found)
    drift = _drift(opened)
    if found.format is formats.CSV and len(drift.variants) > 1:
        opened = _with_conflicts_as_text(opened, drift)
        drift = _drift(opened)
    stored, layouts = drift.unified()
    layout_of = dict(zip((id(each.schema) for each in drift.variants), layouts, strict=True))
    members = [Member(each.listed.file, each.source, layout_of[id(each.block)]) for each in opened]
    schema, keys = _with_keys(stored, found.files)
    return FolderSource(schema, members, keys, [members[n] for n in _sample(len(members))])


def drift_at(path: Path, options: Mapping[str, Any]) -> Drift:
    """How the schemas of the files differ, whether or not they can be one table."""
    return _drift(_open_all(_Found.at(path, options)))


def check_option_names(options: Mapping[str, Any]) -> None:
    for name in options:
        if name not in OPTIONS:
            meant = _OTHERS_NAMES.get(name)
            raise PlanError(
                f"no option named {quoted(name)}",
                suggestions=[meant] if meant else views.nearest(name, [*OPTIONS, "sorted_by"]),
            )


# What pandas, Polars and DuckDB call them.
_OTHERS_NAMES = {
    **dict.fromkeys(("sep", "delim", "separator"), "delimiter"),
    **dict.fromkeys(("dtype", "dtypes", "schema", "column_types"), "types"),
    **dict.fromkeys(("na_values", "nullstr"), "null_values"),
    "has_header": "header",
    "skip": "skip_rows",
}


class _Found(NamedTuple):
    files: list[Listed]
    format: Format
    options: TextOptions

    @classmethod
    def at(cls, path: Path | Sequence[Path], options: Mapping[str, Any]) -> "_Found":
        check_option_names(options)
        text_options = dict(options)
        filesystem, name = text_options.pop("filesystem", None), text_options.pop("format", None)
        named = None if name is None else formats.format_named(name)
        given = (
            os.fsdecode(path) if isinstance(path, str | os.PathLike) else [*map(os.fsdecode, path)]
        )
        files, passed_over = list_files(given, filesystem)
        format = named or formats.common_format([each.file for each in files])
        if doubtful := [each for each in passed_over if formats.format_of_name(each) is format]:
            names = listing(map(shown, doubtful), len(doubtful), limit=3)
            advice = "A glob such as _* reads names that start with an underscore"
            warnings.warn(f"skipped {names}. {advice}", stacklevel=5)
        if format.is_text:
            # Spark and Hive leave an empty file for a task that had no rows.
            files = [each for each in files if each.file.version.size] or files[:1]
        return cls(files, format, formats.checked_options(format, text_options))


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


def _open_all(found: _Found) -> list[_Opened]:
    blocks, count = _Blocks(), len(found.files)
    sample = _sample(count)

    def open_one(number: int) -> _Opened:
        listed = found.files[number]
        source: Any = formats.open_file(listed.file, found.format, found.options)
        block = blocks.of(source.schema)
        if found.format is formats.ARROW:
            source = replace(source, schema=block.to_arrow())
        elif found.format is formats.PARQUET and number not in sample:
            is_kept = source.footer_bytes * count <= KEPT_FOOTER_BYTES
            source = source if is_kept else source.without_footer()
        return _Opened(listed, source, block)

    return in_parallel(open_one, range(count))


def _drift(opened: list[_Opened]) -> Drift:
    variants: dict[int, Variant] = {}
    for listed, _, block in opened:
        variants.setdefault(id(block), Variant(block, [])).labels.append(listed.file.label)
    return Drift(list(variants.values()))


def _sample(count: int) -> list[int]:
    """With the first file and the last, which in a series hold the ends of many ranges."""
    return sorted({(count - 1) * n // (SAMPLE_FILES - 1) for n in range(SAMPLE_FILES)})


def _with_conflicts_as_text(opened: list[_Opened], drift: Drift) -> list[_Opened]:
    """In CSV a type is only a guess. Where guesses conflict, one file of all the rows has text."""
    conflicts = {n for n in range(len(drift.names)) if drift.type_of(n) is None}
    positions = {
        id(variant.schema): [n for n, place in enumerate(places) if place in conflicts]
        for variant, places in zip(drift.variants, drift.positions, strict=True)
    }
    blocks = _Blocks()

    def as_text(each: _Opened) -> _Opened:
        source = each.source.as_text(positions[id(each.block)])
        return _Opened(each.listed, source, blocks.of(source.schema))

    return in_parallel(as_text, opened) if conflicts else opened


def _with_keys(stored: pa.Schema, files: list[Listed]) -> tuple[pa.Schema, dict[int, pa.Array]]:
    """The schema with a column for each partition key, and the values of those by position."""
    texts = hive.partition_texts(files)
    if not texts:
        return stored, {}
    fields, columns, keys = list(stored), DFSchema.from_arrow(stored), {}
    for name, values in texts.items():
        position = columns.index_of_column_by_name(None, name, case_sensitive=False)
        if position is None:
            position = len(fields)
            fields.append(pa.field(name, pa.null()))
        type = sql_type(fields[position].type)
        keys[position] = (
            hive.inferred(name, values) if is_null(type) else hive.parsed(name, values, type, files)
        )
        fields[position] = fields[position].with_type(keys[position].type).with_nullable(True)
    return pa.schema(fields), keys
