"""Writes record batches to a file in any of the formats, completely or not at all."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import BinaryIO

import pyarrow as pa

from dfschema.errors import PlanError
from dfschema.sinks.atomic import replacing
from dfschema.sinks.binary_formats import write_arrow, write_parquet
from dfschema.sinks.text_formats import csv_text, json_lines_text, json_text, table_text
from dfschema.text import quoted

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
        raise PlanError(
            f"no format named {quoted(str(format))}: the formats are {', '.join(known)}"
        )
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
    with replacing(path) as file:
        write_rows(file, schema, batches, format, escape_formulas)


def write_rows(
    file: BinaryIO,
    schema: pa.Schema,
    batches: Iterable[pa.RecordBatch],
    format: str,
    escape_formulas: bool = False,
) -> None:
    if format in _BINARY_FORMATS:
        _BINARY_FORMATS[format](file, schema, batches)
    else:
        file.writelines(map(str.encode, text_format(format, escape_formulas)(schema, batches)))


def local_path(given: object) -> str:
    """The path that a user gave to write to."""
    if not isinstance(given, str | os.PathLike):
        raise PlanError(f"the path must be a string or a Path, not {type(given).__name__}")
    path = os.fsdecode(given)
    if not path or "\0" in path or re.match(r"\w+://", path):
        raise PlanError(f"cannot write to {quoted(path)}: give the path of a local file or folder")
    return os.path.expanduser(path)
