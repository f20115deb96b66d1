"""Reads the query from an argument, a file or standard input."""

import codecs
import os
import sys
from dataclasses import dataclass

from dfschema.cli.arguments import UsageError
from dfschema.errors import SourceError
from dfschema.text import printable


@dataclass(frozen=True, slots=True)
class SQLText:
    """A query, and the file that it came from, if any."""

    text: str
    path: str | None = None


def read_sql(argument: str | None, path: str | None) -> SQLText:
    if argument is not None and names_sql_file(argument):
        path = argument
    if path is not None and path != "-":
        return SQLText(_decode(_read_file(path), printable(path, None)), path)
    if argument is not None and argument != "-":
        return SQLText(_decode(os.fsencode(argument), "the query"))
    if sys.stdin is None or (argument is None and path is None and sys.stdin.isatty()):
        raise UsageError("give the query as an argument, with -f FILE or on standard input")
    return SQLText(_decode(sys.stdin.buffer.read(), "standard input"))


def names_sql_file(argument: str) -> bool:
    """True of `report.sql`, but not of `SELECT * FROM logs.sql`."""
    is_one_word = len(argument.split(maxsplit=1)) == 1
    return argument.lower().endswith(".sql") and (is_one_word or os.path.isfile(argument))


def _read_file(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise SourceError(f"Cannot read {printable(path, None)}: {error.strerror}") from error


def _decode(data: bytes, origin: str) -> str:
    # Windows editors and PowerShell save UTF-16, or UTF-8 behind a byte-order mark.
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        encoding = "UTF-16" if is_utf16 else "UTF-8"
        raise SourceError(
            f"Cannot read {origin}: it is not {encoding} text (see byte {error.start + 1:,})"
        ) from error
