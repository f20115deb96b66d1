"""`dfschema check`."""

import json
import os
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict

from dfschema.catalog.catalog import Catalog
from dfschema.catalog.table import Table
from dfschema.checking.diagnostics import Diagnostic, check
from dfschema.cli.diagnostics import excerpt
from dfschema.cli.inputs import FILES_IN_FROM, file_opener, protect, read_options
from dfschema.cli.output import write_text
from dfschema.cli.sql_text import SQLText, read_sql
from dfschema.config import SessionConfig
from dfschema.sources.folders.patterns import has_wildcard
from dfschema.sources.paths import open_path
from dfschema.sql.reading import Reader
from dfschema.text import printable, quoted

_SQL_EXTENSIONS = (".sql", ".ddl")


def check_files(arguments: Namespace) -> None:
    """Each file is checked by itself, against the schemas alone."""
    parser = Reader(arguments.dialect or SessionConfig().dialect)
    data = {given: _name_and_path(given) for given in arguments.schemas if not _is_script(given)}
    names = [FILES_IN_FROM, *arguments.tables, *(name for name, _ in data.values())]
    options = read_options(arguments, names)
    catalog = Catalog(file_opener(options[FILES_IN_FROM], arguments.output))
    paths = [data[given][1] if given in data else given for given in arguments.schemas]
    protect([*arguments.tables.values(), *paths, *arguments.files], arguments.output)
    for name, path in arguments.tables.items():
        catalog.add(Table(name, open_path(path, options[name])))
    found: list[tuple[SQLText, Diagnostic]] = []
    for given in arguments.schemas:
        if given in data:
            name, path = data[given]
            catalog.add(Table(name, open_path(path, options[name])))
        else:
            sql = read_sql(None, given)
            found += [(sql, each) for each in check(sql.text, parser, catalog)]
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


def _is_script(given: str) -> bool:
    return given.lower().endswith(_SQL_EXTENSIONS)


def _name_and_path(given: str) -> tuple[str, str]:
    """A file or a folder is the table of its own name, unless it is given as NAME=PATH.

    A glob or a partition has the name of the folder that holds it.
    """
    name, equals, path = given.partition("=")
    exists = os.path.exists(given)
    if equals and not exists and "/" not in name:
        return name, path
    *folders, last = os.path.normpath(given).split(os.sep)
    while folders and ("=" in last or (has_wildcard(last) and not exists)):
        last = folders.pop()
    return last.partition(".")[0] or given, given


def _origin(sql: SQLText) -> str:
    return sql.path or "<query>"


def _lines(sql: SQLText, fault: Diagnostic) -> Iterator[str]:
    place = f"{printable(_origin(sql), None)}:{fault.line}:{fault.column}"
    yield f"{place}: {fault.code} {printable(fault.message, None)}"
    yield excerpt(sql.text, fault.line, fault.column)
    if fault.suggestions:
        yield f"  Did you mean {', '.join(map(quoted, fault.suggestions))}?"
