"""Parses another dialect by way of DuckDB's."""

import sqlglot
from sqlglot.errors import SqlglotError

from dfschema.errors import PlanError, SQLSyntaxError
from dfschema.sql.syntax.script import Parsed, parse
from dfschema.text import quoted


class Translator:
    def __init__(self, dialect: str) -> None:
        try:
            self._dialect = sqlglot.Dialect.get_or_raise(dialect)
        except ValueError:
            raise PlanError(f"unknown SQL dialect {quoted(dialect)}") from None
        self._dialect.NULL_ORDERING = "nulls_are_last"

    def parse(self, text: str, errors: list[PlanError] | None = None) -> list[Parsed]:
        try:
            return parse(";".join(sqlglot.transpile(text, self._dialect, "duckdb")), errors)
        except SqlglotError as error:
            raise SQLSyntaxError("syntax error").at(1, 1) from error
