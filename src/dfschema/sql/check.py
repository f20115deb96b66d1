"""Finds all that is wrong with SQL, without running it."""

from dataclasses import dataclass

from dfschema.errors import PlanError
from dfschema.sources.catalog import Catalog
from dfschema.sql.parser import Parser
from dfschema.sql.script import bind_statement
from dfschema.sql.statement import Statement
from dfschema.sql.syntax import too_deep


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One fault. `line` and `column` are 1-based."""

    code: str
    message: str
    line: int
    column: int
    suggestions: tuple[str, ...] = ()


def check(text: str, parser: Parser, catalog: Catalog) -> list[Diagnostic]:
    """The faults of `text`, in its order. Its CREATE and DROP statements change `catalog`."""
    errors: list[PlanError] = []
    try:
        parsed = [(text, parser.parse(text))]
    except PlanError:
        # A statement that does not parse must not hide the faults of the others.
        parsed = []
        for piece in parser.split(text):
            try:
                parsed.append((piece, parser.parse(piece)))
            except PlanError as error:
                errors.append(error)
    for piece, nodes in parsed:
        statement = Statement(piece, catalog, {}, errors=errors)
        for node in nodes:
            try:
                bind_statement(node, statement)
            except RecursionError:
                statement.report(too_deep(), node)
            except PlanError as error:
                statement.report(error, node)
    found = (
        Diagnostic(e.code, e.message, e.line or 1, e.column or 1, e.suggestions) for e in errors
    )
    return sorted(dict.fromkeys(found), key=lambda each: (each.line, each.column))
