"""Writes record batches to a file in any of the formats, completely or not at all."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import pyarrow as pa

from dfschema.errors import PlanError, SourceError
from dfschema.sinks.atomic import replacing
from dfschema.sinks.binary_formats import write_arrow, write_parquet
from dfschema.sinks.text_formats import csv_text, json_lines_text, json_text, table_text
from dfschema.text import printable, quoted

TextFormat = Callable[[pa.Schema, Iterable[pa.RecordBatch]], Iterator[str]]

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
_BINARY_FORMATS = {"parquet": write_parquet, "arrow": write_arrow}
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
        raise PlanError(f"no format named {quoted(format)}: the formats are {', '.join(known)}")
    if implied and format != implied and {format, implied} != {"json", "jsonl"}:
        raise PlanError(f"{option} {format} contradicts the extension {extension}")
    return format


def text_format(format: str, escape_formulas: bool = False) -> TextFormat:
    """`escape_formulas` applies to CSV alone."""
    if format == "csv":
        return partial(csv_text, escape_formulas=escape_formulas)
    return _TEXT_FORMATS[format]


def write_file(
    path: str,
    schema: pa.Schema,
    batches: Iterable[pa.RecordBatch],
    format: str | None = None,
    *,
    escape_formulas: bool = False,
) -> None:
    """Streams `batches` into a file that replaces `path` once the last is written."""
    format = file_format(path, format)
    try:
        with replacing(path) as file:
            if format in _BINARY_FORMATS:
                _BINARY_FORMATS[format](file, schema, batches)
            else:
                pieces = text_format(format, escape_formulas)(schema, batches)
                file.writelines(map(str.encode, pieces))
    except pa.ArrowException as error:  # The format lacks one of the result's types.
        raise SourceError(f"Cannot write {printable(path, None)}: {error}") from error
