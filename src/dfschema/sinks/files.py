"""Writes record batches to a file in any of the formats, completely or not at all."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import BinaryIO, NamedTuple

import pyarrow as pa

from dfschema.errors import PlanError, SourceError
from dfschema.kernels._columns import Columns
from dfschema.memory_limits import available_cores
from dfschema.schema import DFSchema
from dfschema.sinks.atomic import replace_bytes, replacing
from dfschema.sinks.formulas import FormulaEscaper
from dfschema.sinks.printing import Chunk
from dfschema.sources.files import mapped_ahead, shown
from dfschema.sources.folders.listing import would_list
from dfschema.text import quoted

FORMAT_OF_EXTENSION = {
    ".parquet": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
    ".ipc": "arrow",
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}
_BINARY_FORMATS = ("parquet", "arrow")
_TEXT_FORMATS = ("csv", "tsv", "json", "jsonl", "table")
_CODECS = {".gz": ("gzip", 6), ".zst": ("zstd", 3)}


def split_compression(path: str) -> tuple[str, str]:
    """The path without an ending such as `.gz`, and that."""
    stem, ending = os.path.splitext(path)
    return (stem, ending.lower()) if ending.lower() in _CODECS else (path, "")


def file_format(path: str, requested: str | None = None, option: str = "format") -> str:
    """The format that is requested, or else that of the extension. Errors call it `option`."""
    stem, compression = split_compression(path)
    extension = os.path.splitext(stem)[1].lower()
    implied = FORMAT_OF_EXTENSION.get(extension)
    format = requested or implied
    if format is None:
        raise PlanError(
            f"cannot tell the format of {quoted(path)}: "
            f"end it with one of {', '.join(FORMAT_OF_EXTENSION)}, or give {option}"
        )
    if format not in (known := [*_BINARY_FORMATS, *_TEXT_FORMATS]):
        raise PlanError(
            f"no format named {quoted(str(format))}: the formats are {', '.join(known)}"
        )
    if compression and format in _BINARY_FORMATS:
        raise PlanError(f"{compression} is for text formats, and {format} is not one")
    if implied and format != implied and {format, implied} != {"json", "jsonl"}:
        raise PlanError(f"{option} {format} contradicts the extension {extension}")
    return format


class WriteOptions(NamedTuple):
    escaper: FormulaEscaper | None = None
    """For CSV and TSV alone."""
    buffer_bytes: int = 256 << 20
    """The most to hold before writing."""

    @staticmethod
    def of(escape_formulas: bool, memory_limit: int) -> "WriteOptions":
        size = min(max(memory_limit // 4, 1 << 20), WriteOptions().buffer_bytes)
        return WriteOptions(FormulaEscaper() if escape_formulas else None, size)


def text_chunks(
    schema: DFSchema,
    batches: Iterable[Columns],
    format: str,
    options: WriteOptions,
    revise: Callable[[bytes], object] = bool,
) -> Iterator[Chunk]:
    """None comes before the first batch, so a query that fails at once leaves no stray header."""
    from dfschema.sinks import csv_format, json_format, table_format

    if format in ("csv", "tsv"):
        delimiter = "," if format == "csv" else "\t"
        return csv_format.csv_text(schema, batches, delimiter, options.escaper, revise)
    if format == "table":
        return table_format.table_text(schema, batches)
    return (json_format.json_text if format == "json" else json_format.json_lines_text)(
        schema, batches
    )


def write_file(
    path: str,
    schema: DFSchema,
    batches: Iterable[Columns],
    format: str | None = None,
    options: WriteOptions = WriteOptions(),  # noqa: B008
) -> None:
    """Streams `batches` into a file that replaces `path` once the last is written."""
    format = file_format(path, format)
    with replacing(path) as file:
        write_rows(file, schema, batches, format, options, split_compression(path)[1])


def write_rows(
    file: BinaryIO,
    schema: DFSchema,
    batches: Iterable[Columns],
    format: str,
    options: WriteOptions,
    compression: str,
) -> None:
    if format == "parquet":
        from dfschema.sinks.parquet.writer import write_parquet

        write_parquet(file, schema, batches, options.buffer_bytes // 2)
    elif format == "arrow":
        with pa.ipc.new_file(file, arrow := schema.to_arrow()) as writer:
            for batch in batches:
                writer.write_batch(batch.to_record(arrow))
    else:
        headers: list[bytes] = []
        chunks = text_chunks(schema, batches, format, options, headers.append)
        # Each chunk is compressed by itself. Readers take such frames for one stream.
        packed = partial(_compressed, compression)
        chunks = mapped_ahead(packed, chunks, available_cores() if compression else 1)
        start = file.tell() if file.seekable() else None
        size = file.write(next(chunks, None) or packed(b""))
        file.writelines(chunks)
        if headers and start is not None:
            replace_bytes(file, start, size, bytes(packed(headers[0])))


def _compressed(compression: str, chunk: Chunk) -> Chunk:
    return pa.Codec(*_CODECS[compression]).compress(chunk) if compression else chunk


def refuse_overlap(inputs: Iterable[str], output: str, inside: str = "") -> None:
    """Refuses an output that would replace an input, or become a part of one.

    For a folder, `inside` is the path of a file such as it will have.
    """
    if os.path.exists(output) and not (inside or os.path.isfile(output)):
        return
    for each in inputs:
        if would_list(each, os.path.join(output, inside) if inside else output):
            relation = "is" if os.path.isfile(each) else "would be read as a part of"
            raise SourceError(
                f"Cannot write {shown(output)}: it {relation} the input {shown(each)}"
            )


def local_path(given: object) -> str:
    """The path that a user gave to write to."""
    if not isinstance(given, str | os.PathLike):
        raise PlanError(f"the path must be a string or a Path, not {type(given).__name__}")
    path = os.fsdecode(given)
    if not path or "\0" in path or re.match(r"\w+://", path):
        raise PlanError(f"cannot write to {quoted(path)}: give the path of a local file or folder")
    return os.path.expanduser(path)
