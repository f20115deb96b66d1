"""Finds all that is wrong with SQL, without running it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from dfschema.catalog.catalog import Catalog, last_part
from dfschema.checking.silencing import silenced_codes
from dfschema.errors import PlanError, SQLSyntaxError
from dfschema.logical.nodes import Output
from dfschema.sql.bind.dependents import Breakage
from dfschema.sql.bind.faults import Faults
from dfschema.sql.bind.script import bind_statement
from dfschema.sql.bind.statement import Statement, Write
from dfschema.sql.engines import dialect_named
from dfschema.sql.namespace import Namespace
from dfschema.sql.reading import Reader
from dfschema.sql.syntax.script import Origin, Parsed
from dfschema.sql.syntax.statements import Create
from dfschema.text import Lines

_CREATED = re.compile(
    r"\bCREATE\s+(?:\w+\s+){0,4}?(?:TABLE|VIEW)\s+(?:IF\s+NOT\s+EXISTS\s+)?([^\s(;]+)",
    re.IGNORECASE,
)
_PART = r"""(?:[\w$#@]++|"(?:[^"]|"")*+"|`[^`]*+`|\[[^]\n]*+\])"""
_PROJECT = r"(?:\w++(?:-\w++)++\.(?=[\w`]++\.))"  # BigQuery's may have dashes.
_WORD = re.compile(rf"""{_PROJECT}?{_PART}(?:\.{_PART})*|'(?:[^']|'')*+'|\S""")


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One fault. Lines and columns count from 1, and the end is just after the word at fault."""

    code: str
    message: str
    line: int
    column: int
    suggestions: tuple[str, ...] = ()
    file: str | None = None
    """In a project, the path of the file that has it."""
    end_line: int = 0
    end_column: int = 0


def check(text: str, reader: Reader, catalog: Catalog) -> list[Diagnostic]:
    """The faults of `text`, in its order. Its CREATE and DROP statements change `catalog`."""
    errors: list[PlanError] = []
    breakages: list[Breakage] = []
    script = read_script(text, reader, catalog, errors)
    if not (script or errors):
        errors.append(SQLSyntaxError("the SQL text has no statement, so nothing was checked"))
    for parsed in script:
        analyze(parsed, catalog, errors, breakages=breakages)
    errors += (each.error for each in breakages if each.lasts_in(catalog))
    return as_diagnostics(errors, text, reader)


def read_script(
    text: str, reader: Reader, catalog: Catalog, errors: list[PlanError]
) -> list[Parsed]:
    """A table whose definition cannot be read still exists, with unknown columns."""
    count, script = len(errors), []
    try:
        script = reader.read(text, errors, registered=catalog.functions)
    except PlanError as error:
        errors.append(error)
    if len(errors) == count:
        return script
    read = {last_part(node.parts[-1]) for node, _ in script if type(node) is Create}
    names = (re.sub(r'["`\[\]]', "", name) for name in _CREATED.findall(text))
    unread = [name for name in dict.fromkeys(names) if last_part(name) not in read]
    namespace = script[-1].origin.namespace if script else Namespace(dialect_named(reader.dialect))
    return [*(unknown_table(name, namespace) for name in unread), *script]


def unknown_table(name: str, namespace: Namespace) -> Parsed:
    node = Create("TABLE", tuple(name.split(".")), (), None, if_not_exists=True)
    node.start = node.stop = 0
    return Parsed(node, Origin(lambda _: (1, 1), False, namespace))


def analyze(
    parsed: Parsed, catalog: Catalog, errors: list[PlanError], **options: Any
) -> tuple[Output | None, list[Write]]:
    """Binds a statement for a check. Gives the plan of a query, and what it writes."""
    node, origin = parsed
    options = {"parameters": {}, "keeps_views": False, **options}
    statement = Statement(
        origin, catalog, faults=Faults([] if origin.is_muted else errors), **options
    )
    statement.heeds_case = origin.rules.fold is not None
    try:
        return bind_statement(node, statement), statement.writes
    except PlanError as error:
        statement.report(error, node)
        return None, statement.writes


def as_diagnostics(
    errors: Iterable[PlanError], text: str, reader: Reader, file: str | None = None
) -> list[Diagnostic]:
    """In the order of `text`, and without those that its comments silence."""
    lines, found = Lines(text), dict[Diagnostic, None]()
    silenced = cache(partial(silenced_codes, text, reader))
    for each in errors:
        place = each.line or 1, each.column or 1
        start = lines.offset(*place)
        if not any(start in span and each.code in codes for span, codes in silenced()):
            word = _WORD.match(text, start)
            end = lines.place(word.end() if word else start)
            found[Diagnostic(each.code, each.message, *place, each.suggestions, file, *end)] = None
    return sorted(found, key=lambda each: (each.line, each.column))
