"""Writes record batches to a file in any of the formats, completely or not at all."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import BinaryIO, NamedTuple

from dfschema.errors import PlanError, SourceError
from dfschema.kernels._columns import Columns
from dfschema.schema import DFSchema
from dfschema.sinks.atomic import replacing
from dfschema.sinks.binary_formats import write_arrow, write_parquet
from dfschema.sinks.formulas import FormulaEscaper
from dfschema.sinks.text_formats import csv_text, json_lines_text, json_text, table_text
from dfschema.sources.files import shown
from dfschema.sources.folders.listing import would_list
from dfschema.text import quoted

TextFormat = Callable[[DFSchema, Iterable[Columns]], Iterator[str]]

FORMAT_OF_EXTENSION = {
    ".parquet": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
    ".ipc": "arrow",
    ".csv": "csv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}
_BINARY_FORMATS = ("parquet", "arrow")
_TEXT_FORMATS: dict[str, TextFormat] = {
    "csv": csv_text,
    "json": json_text,
    "jsonl": json_lines_text,
    "table": table_text,
}


def file_format(path: str, requested: str | None = None, option: str = "format") -> str:
    """The format that is requested, or else that of the extension. Errors call it `option`."""
    extension = os.path.splitext(path)[1].lower()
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
    if implied and format != implied and {format, implied} != {"json", "jsonl"}:
        raise PlanError(f"{option} {format} contradicts the extension {extension}")
    return format


class WriteOptions(NamedTuple):
    escaper: FormulaEscaper | None = None
    """For CSV alone."""
    buffer_bytes: int = 256 << 20
    """The most to hold before writing."""

    @staticmethod
    def of(escape_formulas: bool, memory_limit: int) -> "WriteOptions":
        size = min(max(memory_limit // 4, 1 << 20), WriteOptions().buffer_bytes)
        return WriteOptions(FormulaEscaper() if escape_formulas else None, size)


def text_format(format: str, options: WriteOptions) -> TextFormat:
    return partial(csv_text, escaper=options.escaper) if format == "csv" else _TEXT_FORMATS[format]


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
        write_rows(file, schema, batches, format, options)


def write_rows(
    file: BinaryIO,
    schema: DFSchema,
    batches: Iterable[Columns],
    format: str,
    options: WriteOptions,
) -> None:
    if format == "parquet":
        write_parquet(file, schema, batches, options.buffer_bytes // 2)
    elif format == "arrow":
        write_arrow(file, schema, batches)
    else:
        file.writelines(map(str.encode, text_format(format, options)(schema, batches)))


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
