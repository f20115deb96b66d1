"""Parses another dialect by way of DuckDB's syntax, one statement at a time."""

import logging
from collections.abc import Container
from functools import cached_property

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokens import Token

from dfschema.errors import PlanError, SQLSyntaxError, UnsupportedError
from dfschema.sql.dialects.bounds import check_bounds, node_budget, too_slow
from dfschema.sql.dialects.marks import Marks
from dfschema.sql.dialects.respelling import respell
from dfschema.sql.dialects.source import Source
from dfschema.sql.dialects.statements import write_statement
from dfschema.sql.dialects.writer import Writer
from dfschema.sql.syntax.limits import too_deep
from dfschema.sql.syntax.script import Origin, Parsed, parse
from dfschema.text import printable, quoted

# On some malformed input sqlglot trips before it can report.
_TRIPS = (
    SqlglotError,
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
)

# sqlglot logs a warning for each statement that it cannot parse. We raise for those.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


class Translator:
    """Holds no state of a text, so any number of threads may share one."""

    def __init__(self, dialect: str) -> None:
        try:
            self._dialect = Dialect.get_or_raise(dialect)
        except ValueError:
            raise PlanError(f"unknown SQL dialect {quoted(dialect)}") from None
        # The dialect chooses the syntax alone. Left as it is, it would also place NULLs.
        self._dialect.NULL_ORDERING = "nulls_are_last"
        self._dialect.SUPPORTS_ORDER_BY_ALL = False

    def parse(
        self, text: str, errors: list[PlanError] | None, registered: Container[str]
    ) -> list[Parsed]:
        """Calls of the `registered` functions are left as they were written."""
        source, script = Source(text, self._dialect), []
        for tokens in source.statements():
            try:
                if isinstance(tokens, PlanError):
                    raise tokens
                check_bounds(tokens, source, registered)
                translation = _Translation(respell(tokens, source, registered), source)
                if errors is not None:
                    errors += translation.refusals
                elif translation.refusals:
                    raise translation.refusals[0]
                script.append(translation.parsed())
            except PlanError as error:
                if errors is None:
                    raise
                errors.append(error)
        return script


class _Translation:
    """One statement in DuckDB's syntax, and the way back to what the user wrote."""

    def __init__(self, tokens: list[Token], source: Source) -> None:
        self._tokens, self._source = tokens, source
        self._text, writer = self._write(marked=False)
        self._written_calls, self.refusals = writer.written_calls, writer.refusals

    def parsed(self) -> Parsed:
        try:
            ((statement, origin),) = parse(self._text)
        except ValueError:
            raise self._at_start(UnsupportedError("this statement is not supported")) from None
        except PlanError as error:
            raise self._refusal(error) from None
        return Parsed(statement, Origin(self._place, origin.may_select, self._knows_function))

    def _write(self, *, marked: bool) -> tuple[str, Writer]:
        writer = Writer(self._source, self._tokens, marked=marked)
        try:
            return write_statement(self._tree(), self._tokens, writer), writer
        except PlanError as error:
            raise self._at_start(error) from None
        except RecursionError:
            raise self._at_start(too_deep()) from None
        except _TRIPS as error:
            raise self._at_start(UnsupportedError("this statement is not supported")) from error

    def _tree(self) -> exp.Expression:
        dialect = self._source.dialect
        try:
            parser = dialect.parser(max_nodes=node_budget(self._tokens))
        except TypeError:
            # Before version 30 it counts no nodes.
            parser = dialect.parser()
        try:
            (tree,) = parser.parse(self._tokens, self._source.text)
        except ParseError as error:
            raise self._syntax_error(error) from None
        except _TRIPS as error:
            raise SQLSyntaxError("syntax error") from error
        if not isinstance(tree, exp.Expression):
            raise self._source.unexpected(self._tokens[0])
        return tree

    def _syntax_error(self, error: ParseError) -> PlanError:
        found = error.errors[0] if error.errors else {}
        place, description = (found.get("line"), found.get("col")), found.get("description") or ""
        if description.startswith("Maximum number of AST nodes"):
            return too_slow()
        token = next((t for t in self._tokens if (t.line, t.col) == place), self._tokens[0])
        is_readable = description.startswith("Expect") and "<" not in description
        return self._source.unexpected(
            token, printable(f"e{description[1:]}", 80) if is_readable else ""
        )

    def _refusal(self, error: PlanError) -> PlanError:
        """What our parser says of the translation, said of the user's text."""
        before = self._text.split("\n")[: (error.line or 1) - 1]
        line, column = self._place(sum(map(len, before)) + len(before) + (error.column or 1) - 1)
        if isinstance(error, SQLSyntaxError):
            error = UnsupportedError("this syntax is not supported")
        error.line, error.column = line, column
        return error

    def _at_start(self, error: PlanError) -> PlanError:
        return self._source.at(self._tokens[0].start, error)

    def _knows_function(self, name: str) -> bool:
        is_listed = name.upper() in self._source.dialect.parser_class.FUNCTIONS
        return is_listed or name not in self._written_calls

    def _place(self, offset: int) -> tuple[int, int]:
        return self._source.place(self._marks.origin(offset) if offset else self._tokens[0].start)

    @cached_property
    def _marks(self) -> Marks:
        """Written a second time, so that no answer depends on marks and only a fault pays."""
        try:
            marked, _ = self._write(marked=True)
        except PlanError:
            marked = ""
        return Marks(marked, self._tokens[0].start)
