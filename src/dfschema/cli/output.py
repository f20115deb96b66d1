"""Chooses where a result goes, and in which format."""

import re
import sys
from collections.abc import Callable, Iterable
from functools import partial

from dfschema.cli.arguments import UsageError
from dfschema.errors import PlanError, SourceError
from dfschema.kernels._columns import Columns
from dfschema.schema import DFSchema
from dfschema.sinks.atomic import replacing
from dfschema.sinks.files import WriteOptions, file_format, text_chunks, write_file
from dfschema.sinks.printing import Chunk

RowWriter = Callable[[DFSchema, Iterable[Columns]], None]

# Every control character but tab and newline, and those that reverse the direction of text.
_TERMINAL_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def row_output(
    path: str | None, format: str | None, max_rows: int, options: WriteOptions
) -> RowWriter:
    """The writer that `-o` and `--format` ask for. Misuse shows here, before any work is done."""
    path = None if path == "-" else path
    try:
        chosen = (format or "table") if path is None else file_format(path, format, "--format")
    except PlanError as error:
        raise UsageError(error.message) from None

    def write(schema: DFSchema, batches: Iterable[Columns]) -> None:
        if path is not None:
            write_file(path, schema, batches, chosen, options)
        elif chosen == "table" and sys.stdout is not None and sys.stdout.isatty():
            from dfschema.display.table import show  # Loads rich.

            show(schema, batches, max_rows, hint="a pipe, --format or -o gives everything")
        else:
            _print(text_chunks(schema, batches, chosen, options))
        if options.escaper:
            options.escaper.warn("--no-escape-formulas")

    return write


def write_text(path: str | None, text: str) -> None:
    text = text.removesuffix("\n") + "\n"
    if path is None or path == "-":
        _print([text.encode()])
    else:
        with replacing(path) as file:
            file.write(text.encode())


def _print(pieces: Iterable[Chunk]) -> None:
    """A pipe gets exact UTF-8 whatever the locale; a terminal gets nothing that it would obey."""
    if sys.stdout is None:
        raise SourceError("Cannot write the output: standard output is closed")
    if sys.stdout.isatty():
        encode = partial(_for_terminal, encoding=sys.stdout.encoding)
        sys.stdout.buffer.writelines(map(encode, pieces))
    else:
        sys.stdout.buffer.writelines(pieces)
    sys.stdout.buffer.flush()


def _for_terminal(chunk: Chunk, encoding: str) -> bytes:
    # This spelling keeps JSON valid.
    harmless = _TERMINAL_CONTROLS.sub(
        lambda control: f"\\u{ord(control[0]):04x}", str(chunk, "utf-8")
    )
    return harmless.encode(encoding, "backslashreplace")
