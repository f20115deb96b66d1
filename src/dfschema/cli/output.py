"""Chooses where a result goes, and in which format."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import BinaryIO

import pyarrow as pa

from dfschema.cli.arguments import UsageError
from dfschema.cli.view import show
from dfschema.errors import SourceError
from dfschema.schema import DFSchema
from dfschema.sinks.atomic import replacing
from dfschema.sinks.binary_formats import write_arrow, write_parquet
from dfschema.sinks.text_formats import csv_text, json_lines_text, json_text, table_text
from dfschema.text import printable, quoted

RowWriter = Callable[[DFSchema, Iterable[pa.RecordBatch]], None]
_TextFormat = Callable[[pa.Schema, Iterable[pa.RecordBatch]], Iterator[str]]
_FileFormat = Callable[[BinaryIO, pa.Schema, Iterable[pa.RecordBatch]], None]

_TEXT_FORMATS: dict[str, _TextFormat] = {
    "table": table_text,
    "csv": csv_text,
    "json": json_text,
    "jsonl": json_lines_text,
}
_BINARY_FORMATS = {"parquet": write_parquet, "arrow": write_arrow}
_FORMAT_OF_EXTENSION = {
    ".parquet": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
    ".ipc": "arrow",
    ".csv": "csv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}
# Every control character but tab and newline, and those that reverse the direction of text.
_TERMINAL_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def row_output(
    path: str | None, format: str | None, max_rows: int, escape_formulas: bool = False
) -> RowWriter:
    """The writer that `-o` and `--format` ask for. Misuse shows here, before any work is done."""
    path = None if path == "-" else path
    format = (format or "table") if path is None else _file_format(path, format)
    if escape_formulas and format != "csv":
        raise UsageError("--escape-formulas is for CSV: give --format csv, or -o with a .csv file")
    if path is not None and format in _BINARY_FORMATS:
        return partial(_save_rows, path, _BINARY_FORMATS[format])
    text = partial(csv_text, escape_formulas=True) if escape_formulas else _TEXT_FORMATS[format]
    if path is not None:
        return partial(_save_rows, path, partial(_write_encoded, text))
    if format == "table" and sys.stdout is not None and sys.stdout.isatty():
        return partial(show, max_rows=max_rows)
    return lambda schema, batches: _print(text(schema.to_arrow(), batches))


def write_text(path: str | None, text: str) -> None:
    text = text.removesuffix("\n") + "\n"
    if path is None or path == "-":
        _print([text])
    else:
        with replacing(path) as file:
            file.write(text.encode())


def _file_format(path: str, requested: str | None) -> str:
    extension = os.path.splitext(path)[1].lower()
    implied = _FORMAT_OF_EXTENSION.get(extension)
    if requested and implied and requested != implied and {requested, implied} != {"json", "jsonl"}:
        raise UsageError(f"--format {requested} contradicts the extension {extension}")
    format = requested or implied
    if format is None:
        raise UsageError(
            f"cannot tell the format of {quoted(path)}: "
            f"end it with one of {', '.join(_FORMAT_OF_EXTENSION)}, or give --format"
        )
    return format


def _save_rows(
    path: str, write: _FileFormat, schema: DFSchema, batches: Iterable[pa.RecordBatch]
) -> None:
    try:
        with replacing(path) as file:
            write(file, schema.to_arrow(), batches)
    except pa.ArrowException as error:  # The format lacks one of the result's types.
        raise SourceError(f"Cannot write {printable(path, None)}: {error}") from error


def _write_encoded(
    text: _TextFormat, file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> None:
    file.writelines(map(str.encode, text(schema, batches)))


def _print(pieces: Iterable[str]) -> None:
    """A pipe gets exact UTF-8 whatever the locale; a terminal gets nothing that it would obey."""
    if sys.stdout is None:
        raise SourceError("Cannot write the output: standard output is closed")
    if sys.stdout.isatty():
        encode = partial(_for_terminal, encoding=sys.stdout.encoding)
        sys.stdout.buffer.writelines(map(encode, pieces))
    else:
        sys.stdout.buffer.writelines(map(str.encode, pieces))
    sys.stdout.buffer.flush()


def _for_terminal(text: str, encoding: str) -> bytes:
    # This spelling keeps JSON valid.
    harmless = _TERMINAL_CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)
    return harmless.encode(encoding, "backslashreplace")
