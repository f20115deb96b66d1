"""`dfschema check`."""

import json
import os
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict

from dfschema.cli.diagnostics import excerpt
from dfschema.cli.output import write_text
from dfschema.cli.sql_text import SQLText, read_sql
from dfschema.config import SessionConfig
from dfschema.sources.adapt import as_source
from dfschema.sources.catalog import Catalog, Table
from dfschema.sql.check import Diagnostic, check
from dfschema.sql.parser import Parser
from dfschema.text import printable, quoted

_SQL_EXTENSIONS = (".sql", ".ddl")


def check_files(arguments: Namespace) -> None:
    """Each file is checked by itself, against the schemas alone."""
    parser, catalog = Parser(arguments.dialect or SessionConfig().dialect), Catalog()
    for name, path in arguments.tables.items():
        catalog.add(Table(name, as_source(name, path)))
    found: list[tuple[SQLText, Diagnostic]] = []
    for given in arguments.schemas:
        if given.lower().endswith(_SQL_EXTENSIONS):
            sql = read_sql(None, given)
            found += [(sql, each) for each in check(sql.text, parser, catalog)]
        else:
            name, path = _name_and_path(given)
            catalog.add(Table(name, as_source(name, path)))
    for given in arguments.files or [None]:
        is_text = given is not None and not os.path.exists(given) and len(given.split()) > 1
        sql = read_sql(given, None) if is_text else read_sql(None, given)
        found += [(sql, each) for each in check(sql.text, parser, catalog.copy())]

    if arguments.format == "json":
        records = [{"file": _origin(sql), **asdict(each)} for sql, each in found]
        write_text(arguments.output, json.dumps(records, indent=2))
    elif found or arguments.output:
        write_text(arguments.output, "\n".join(line for pair in found for line in _lines(*pair)))
    if found:
        raise SystemExit(1)


def _name_and_path(given: str) -> tuple[str, str]:
    """A data file is the table of its own name, unless it is given as NAME=PATH."""
    name, equals, path = given.partition("=")
    if equals and not os.path.exists(given):
        return name, path
    return os.path.basename(os.path.normpath(given)).partition(".")[0] or given, given


def _origin(sql: SQLText) -> str:
    return sql.path or "<query>"


def _lines(sql: SQLText, fault: Diagnostic) -> Iterator[str]:
    place = f"{printable(_origin(sql), None)}:{fault.line}:{fault.column}"
    yield f"{place}: {fault.code} {printable(fault.message, None)}"
    yield excerpt(sql.text, fault.line, fault.column)
    if fault.suggestions:
        yield f"  Did you mean {', '.join(map(quoted, fault.suggestions))}?"
