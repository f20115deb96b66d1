"""Finds all that is wrong with SQL, without running it."""

from dataclasses import dataclass

from dfschema.catalog.catalog import Catalog
from dfschema.errors import PlanError
from dfschema.sql.bind.script import bind_statement
from dfschema.sql.bind.statement import Statement
from dfschema.sql.reading import Reader


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One fault. `line` and `column` are 1-based."""

    code: str
    message: str
    line: int
    column: int
    suggestions: tuple[str, ...] = ()


def check(text: str, reader: Reader, catalog: Catalog) -> list[Diagnostic]:
    """The faults of `text`, in its order. Its CREATE and DROP statements change `catalog`."""
    errors: list[PlanError] = []
    try:
        script = reader.read(text, errors, registered=catalog.functions)
    except PlanError as error:
        script, errors = [], [error]
    for node, origin in script:
        statement = Statement(origin, catalog, {}, errors=errors)
        try:
            bind_statement(node, statement)
        except PlanError as error:
            statement.report(error, node)
    found = (
        Diagnostic(e.code, e.message, e.line or 1, e.column or 1, e.suggestions) for e in errors
    )
    return sorted(dict.fromkeys(found), key=lambda each: (each.line, each.column))
