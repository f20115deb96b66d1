"""`dfschema check`."""

import json
import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import cache

from dfschema.checking.diagnostics import Diagnostic, check
from dfschema.cli.arguments import UsageError
from dfschema.cli.declarations import Declarations
from dfschema.cli.diagnostics import excerpt
from dfschema.cli.inputs import protect
from dfschema.cli.output import write_text
from dfschema.cli.sql_text import SQLText, read_sql
from dfschema.errors import SourceError
from dfschema.text import printable, quoted

_IN_MESSAGES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTIES = _IN_MESSAGES | str.maketrans({":": "%3A", ",": "%2C"})


def check_files(arguments: Namespace) -> None:
    """Outside a project, each file is checked by itself, against the schemas alone."""
    if arguments.projects and arguments.files:
        raise UsageError("give --project or files, and not both")
    protect(arguments.files, arguments.output)
    declarations = Declarations(arguments)
    found = declarations.faults
    if arguments.projects:
        shown = cache(_shown)
        found += [(shown(each.file), each) for each in declarations.project().diagnostics]
    for given in [] if arguments.projects else arguments.files or [None]:
        is_text = given is not None and not os.path.exists(given) and len(given.split()) > 1
        sql = read_sql(given, None) if is_text else read_sql(None, given)
        faults = check(sql.text, declarations.reader, declarations.catalog.copy())
        found += [(sql, each) for each in faults]

    if arguments.format == "json":
        records = [{"file": "", **asdict(each)} | {"file": _origin(sql)} for sql, each in found]
        write_text(arguments.output, json.dumps(records, indent=2))
    elif found or arguments.output:
        lines = _annotation if arguments.format == "github" else _lines
        write_text(arguments.output, "\n".join(line for pair in found for line in lines(*pair)))
    if found:
        raise SystemExit(1)


def _shown(path: str) -> SQLText:
    """A file that cannot be read has a diagnostic that says so, and no excerpt."""
    with suppress(SourceError):
        return read_sql(None, path)
    return SQLText("", path)


def _origin(sql: SQLText) -> str:
    return sql.path or "<query>"


def _hint(fault: Diagnostic) -> str:
    return f"Did you mean {', '.join(map(quoted, fault.suggestions))}?"


def _lines(sql: SQLText, fault: Diagnostic) -> Iterator[str]:
    place = f"{printable(_origin(sql), None)}:{fault.line}:{fault.column}"
    yield f"{place}: {fault.code} {printable(fault.message, None)}"
    if sql.text:
        yield excerpt(sql.text, fault.line, fault.column)
    if fault.suggestions:
        yield f"  {_hint(fault)}"


def _annotation(sql: SQLText, fault: Diagnostic) -> Iterator[str]:
    """A workflow command of GitHub Actions."""
    file = printable(_origin(sql).translate(_IN_PROPERTIES), None)
    message = f"{fault.message}. {_hint(fault)}" if fault.suggestions else fault.message
    place = f"file={file},line={fault.line},col={fault.column},title={fault.code}"
    yield f"::error {place}::{printable(message.translate(_IN_MESSAGES), None)}"
