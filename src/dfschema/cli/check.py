"""`dfschema check`."""

import json
import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from typing import Any

from dfschema.checking.changes import ColumnChange
from dfschema.checking.diagnostics import Diagnostic, check
from dfschema.cli.arguments import UsageError
from dfschema.cli.declarations import Declarations
from dfschema.cli.diagnostics import excerpt
from dfschema.cli.inputs import protect
from dfschema.cli.output import write_text
from dfschema.cli.sql_text import SQLText, read_sql
from dfschema.errors import SourceError
from dfschema.schema import Column
from dfschema.text import listing, printable, quoted
from dfschema.types import type_name

_MOST_DOWNSTREAM = 50
_IN_MESSAGES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTIES = _IN_MESSAGES | str.maketrans({":": "%3A", ",": "%2C"})


def check_files(arguments: Namespace) -> None:
    """Outside a project, each file is checked by itself, against the schemas alone."""
    if arguments.projects and arguments.files:
        raise UsageError("give --project or files, and not both")
    if arguments.against and not arguments.projects:
        raise UsageError("--against needs --project")
    protect([*arguments.files, *arguments.against], arguments.output)
    declarations = Declarations(arguments)
    found, changes = declarations.faults, []
    if arguments.projects:
        shown, project = cache(_shown), declarations.project()
        found += [(shown(each.file), each) for each in project.diagnostics]
        changes = project.diff(declarations.project(arguments.against)) if arguments.against else []
    for given in [] if arguments.projects else arguments.files or [None]:
        is_text = given is not None and not os.path.exists(given) and len(given.split()) > 1
        sql = read_sql(given, None) if is_text else read_sql(None, given)
        if given is None and not sql.text.strip():
            raise UsageError(
                "nothing to check: give files, --project PATH, or SQL on standard input"
            )
        faults = check(sql.text, declarations.reader, declarations.catalog.copy())
        found += [(sql, each) for each in faults]

    if arguments.format == "json":
        records = [{"file": "", **asdict(each)} | {"file": _origin(sql)} for sql, each in found]
        both = {"diagnostics": records, "changes": list(map(_change_record, changes))}
        write_text(arguments.output, json.dumps(both if arguments.against else records, indent=2))
    elif found or changes or arguments.output:
        is_github = arguments.format == "github"
        lines = [line for pair in found for line in (_annotation if is_github else _lines)(*pair)]
        lines += map(_change_notice if is_github else _change_text, changes)
        write_text(arguments.output, "\n".join(lines))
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
    end = f"endLine={fault.end_line},endColumn={fault.end_column}"
    place = f"file={file},line={fault.line},col={fault.column},{end},title={fault.code}"
    yield f"::error {place}::{printable(message.translate(_IN_MESSAGES), None)}"


def _dotted(column: Column) -> str:
    return f"{column.qualifier.table}.{column.name}" if column.qualifier else column.name


def _change_record(change: ColumnChange) -> dict[str, Any]:
    return {
        "column": _dotted(change.column),
        "kind": change.kind,
        "old_type": type_name(change.old_type),
        "new_type": None if change.new_type is None else type_name(change.new_type),
        "downstream": sorted(map(_dotted, change.downstream)),
    }


def _change_text(change: ColumnChange) -> str:
    record = _change_record(change)
    types = " from {old_type} to {new_type}".format_map(record) * (change.kind == "retyped")
    reached = listing(record["downstream"], len(change.downstream), _MOST_DOWNSTREAM)
    return printable(
        f"{record['column']}: {change.kind}{types}. Downstream: {reached or 'nothing'}", None
    )


def _change_notice(change: ColumnChange) -> str:
    return f"::notice title={change.kind}::{_change_text(change).translate(_IN_MESSAGES)}"
