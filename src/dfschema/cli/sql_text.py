"""Reads the query from an argument, a file or standard input."""

import os
import sys
from dataclasses import dataclass

from dfschema.checking.project_files import decode, read_bytes
from dfschema.cli.arguments import UsageError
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
        return SQLText(decode(read_bytes(path), printable(path, None)), path)
    if argument is not None and argument != "-":
        return SQLText(decode(os.fsencode(argument), "the query"))
    if sys.stdin is None or (argument is None and path is None and sys.stdin.isatty()):
        raise UsageError("give the query as an argument, with -f FILE or on standard input")
    return SQLText(decode(sys.stdin.buffer.read(), "standard input"))


def names_sql_file(argument: str) -> bool:
    """True of `report.sql`, but not of `SELECT * FROM logs.sql`."""
    is_one_word = len(argument.split(maxsplit=1)) == 1
    return argument.lower().endswith(".sql") and (is_one_word or os.path.isfile(argument))
