"""Prints errors, with the offending line of SQL and a caret where they have a position."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from dfschema.errors import DFSchemaError, PlanError
from dfschema.text import printable, without_secrets

if TYPE_CHECKING:
    from dfschema.cli.sql_text import SQLText

MESSAGE_LIMIT = 1000
# Characters kept on each side of the caret: generated SQL can be one line of megabytes.
CONTEXT = 45


def report(error: DFSchemaError) -> None:
    """Prints `error` and its notes to standard error."""
    message = printable(str(error), MESSAGE_LIMIT)
    print(f"error: {message}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)


def report_warning(message: Warning | str, *_: object, **__: object) -> None:
    """In place of `warnings.showwarning`, which points into our own code."""
    print(f"warning: {printable(str(message), MESSAGE_LIMIT)}", file=sys.stderr)


@contextmanager
def pointing_into(sql: "SQLText") -> Iterator[None]:
    """Notes the offending line of `sql` on a PlanError that passes through."""
    try:
        yield
    except PlanError as error:
        if error.line is not None and error.column is not None:
            if sql.path is not None:
                error.add_note(f"  {printable(sql.path, None)}:{error.line}:{error.column}")
            error.add_note(excerpt(sql.text, error.line, error.column))
        raise


def excerpt(text: str, line: int, column: int) -> str:
    """The part of `text` around a 1-based position, above a caret that points at it."""
    from rich.cells import cell_len

    lines = text.split("\n")
    source = lines[min(line, len(lines)) - 1].rstrip("\r").replace("\t", " ")
    at = min(max(column - 1, 0), len(source))
    source, at = without_secrets(source), len(without_secrets(source[:at]))
    before = ("…" if at > CONTEXT else "") + printable(source[max(at - CONTEXT, 0) : at], None)
    after = printable(source[at:], CONTEXT)
    gutter = str(line)
    return f"  {gutter} | {before}{after}\n  {' ' * len(gutter)} | {' ' * cell_len(before)}^"
