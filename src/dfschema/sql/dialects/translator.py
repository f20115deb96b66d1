"""Parses another dialect by way of DuckDB's syntax, one statement at a time."""

import logging
from collections.abc import Container, Iterator
from copy import copy
from functools import cached_property, partial

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokens import Token

from dfschema.errors import PlanError, SQLSyntaxError, UnsupportedError
from dfschema.sql.dialects.bounds import check_bounds, node_budget, too_slow
from dfschema.sql.dialects.ddl import (
    Header,
    declared_type,
    is_definition,
    read_definition,
)
from dfschema.sql.dialects.marks import Marks
from dfschema.sql.dialects.phrases import in_plainer_phrases
from dfschema.sql.dialects.procedures import (
    Plain,
    embedded_texts,
    make_conditional,
    plain_statements,
)
from dfschema.sql.dialects.respelling import refuse_last_commas, respell
from dfschema.sql.dialects.source import Source
from dfschema.sql.dialects.statements import write_statement
from dfschema.sql.dialects.strict import StrictWriter
from dfschema.sql.dialects.writer import Writer
from dfschema.sql.engines import dialect_named
from dfschema.sql.engines.record import SHARED_FUNCTIONS
from dfschema.sql.namespace import Namespace
from dfschema.sql.syntax.limits import too_deep
from dfschema.sql.syntax.script import Origin, Parsed, parse
from dfschema.sql.syntax.statements import Alter, Create, Drop
from dfschema.sql.syntax.tree import Query, Type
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

    def __init__(self, dialect: str, follows_dialect: bool) -> None:
        try:
            self._dialect = sqlglot.Dialect.get_or_raise(dialect)
        except ValueError:
            raise PlanError(f"unknown SQL dialect {quoted(dialect)}") from None
        self._rules, self._follows_dialect = dialect_named(dialect), follows_dialect
        if not follows_dialect:
            self._dialect.NULL_ORDERING = "nulls_are_last"
        self._dialect.SUPPORTS_ORDER_BY_ALL = False
        if follows_dialect:
            self._dialect.to_json_path = lambda path: path  # type: ignore[method-assign]
        self._fixed_in_checks = SHARED_FUNCTIONS - self._rules.own_signatures
        self._fixed = SHARED_FUNCTIONS
        if follows_dialect:
            parser = self._dialect.parser_class
            self._fixed = frozenset(map(str.lower, parser.FUNCTIONS)) - {"columns", "struct"}

    def parse(
        self, text: str, errors: list[PlanError] | None, registered: Container[str]
    ) -> list[Parsed]:
        """Calls of the `registered` functions are left as they were written."""
        source = Source(text, self._dialect, self._rules, errors is not None, self._follows_dialect)
        script: list[Parsed] = []
        # With --clean, it first drops what an earlier run of it may have left.
        is_cleaning = source.is_checked and "-- PostgreSQL database dump" in text[:200]
        for plain in plain_statements(source):
            try:
                if isinstance(plain, PlanError):
                    raise plain
                if source.is_checked:
                    script += self._embedded(plain.tokens, source, registered)
                parsed = self._statement(plain.tokens, source, registered)
                is_cleaning &= type(parsed.statement) is not Create
                if plain.is_conditional or is_cleaning:
                    make_conditional(parsed.statement)
                if plain.schema:
                    inside = Namespace(self._rules, path=(plain.schema,))
                    parsed = Parsed(parsed.statement, parsed.origin._replace(namespace=inside))
                script.append(parsed)
            except PlanError as error:
                if errors is None:
                    raise
                errors.append(error)
        return script

    def _embedded(
        self, tokens: list[Token], source: Source, registered: Container[str]
    ) -> Iterator[Parsed]:
        """The definitions inside DO and EXECUTE. They may not run, so none is a fault."""
        for text in embedded_texts(tokens):
            for node, origin in self.parse(text, [], registered):
                if isinstance(node, Create | Alter | Drop):
                    make_conditional(node)
                    place = source.place(tokens[0].start)
                    yield Parsed(node, origin._replace(is_muted=True, place=lambda _, at=place: at))  # type: ignore[misc]

    def spans(self, text: str) -> list[list[range]]:
        found = plain_statements(Source(text, self._dialect, self._rules, is_checked=True))
        return [
            [range(e.start, e.end + 1) for e in own.tokens] for own in found if type(own) is Plain
        ]

    def declared_type(self, text: str) -> Type:
        return declared_type(text, self._dialect)

    def _as_run(
        self, tokens: list[Token], checked: Source, registered: Container[str]
    ) -> Parsed | PlanError:
        source = copy(checked)
        source.is_checked, source.is_strict = False, self._follows_dialect
        try:
            return self._statement(tokens, source, registered)
        except PlanError as error:
            return error

    def _statement(self, tokens: list[Token], source: Source, registered: Container[str]) -> Parsed:
        origin = Origin(source.place, False, Namespace(self._rules), self._follows_dialect)
        origin = origin._replace(by_record=source.is_strict)
        start, create = tokens[0].start, None
        if source.is_checked and self._rules.refuses_last_commas:
            refuse_last_commas(tokens, source)
        if is_definition(tokens, source):
            definition = read_definition(tokens, source)
            if not isinstance(definition, Header):
                return Parsed(definition, origin)
            create, last, tokens = definition[0], tokens[-1], definition[1]
            if not tokens:
                raise source.unexpected(last, "expected a query")
            if source.is_checked:
                origin = origin._replace(as_run=partial(self._as_run, tokens, source, registered))
                tokens = list(map(copy, tokens))
        if self._rules.quotes_may_be_text:
            texts = (each.text for each in tokens if source.text[each.start] == '"')
            origin = origin._replace(texts=frozenset(texts))
        fixed = self._fixed_in_checks if source.is_checked else self._fixed
        check_bounds(tokens, source, registered, fixed)
        if source.is_checked:
            tokens = in_plainer_phrases(tokens, source)
        tokens = respell(tokens, source, registered, fixed)
        try:
            statement, origin = _Translation(tokens, source, start, check_expressions=False).parsed(
                origin
            )
        except UnsupportedError:
            if not source.is_checked:
                raise
            # Finding the expression that our parser lacks is slow, and seldom needed.
            statement, origin = _Translation(tokens, source, start, check_expressions=True).parsed(
                origin
            )
        if create is None:
            return Parsed(statement, origin)
        if type(statement) is not Query:
            raise source.unexpected(tokens[0], "expected a query")
        create.query, create.start = statement, 0
        return Parsed(create, origin)


class _Translation:
    """One statement in DuckDB's syntax, and the way back to what the user wrote."""

    def __init__(
        self, tokens: list[Token], source: Source, start: int, check_expressions: bool
    ) -> None:
        self._tokens, self._source, self._start = tokens, source, start
        self._checks_expressions = check_expressions
        self._text, writer = self._write(marked=False)
        self._written_calls, self._date_parts = writer.written_calls, writer.date_parts
        self._forms = writer.forms

    def parsed(self, origin: Origin) -> Parsed:
        try:
            ((statement, own),) = parse(self._text)
        except ValueError:
            raise self._at_start(UnsupportedError("this statement is not supported")) from None
        except PlanError as error:
            raise self._refusal(error) from None
        origin = origin._replace(place=self._place, may_select=own.may_select, forms=self._forms)
        texts = origin.texts | self._date_parts
        return Parsed(statement, origin._replace(known_function=self._known_function, texts=texts))

    def _write(self, *, marked: bool) -> tuple[str, Writer]:
        writer = (StrictWriter if self._source.is_strict else Writer)(
            self._source, self._tokens, marked=marked, check_expressions=self._checks_expressions
        )
        try:
            return write_statement(self._tree(), self._tokens, writer), writer
        except PlanError as error:
            raise self._at_start(error) from None
        except RecursionError:
            raise self._at_start(too_deep()) from None
        except _TRIPS as error:
            raise self._at_start(UnsupportedError("this statement is not supported")) from error

    def _tree(self) -> exp.Expression:
        parser = self._source.dialect.parser(max_nodes=node_budget(self._tokens))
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
        return self._source.at(self._start, error)

    def _known_function(self, name: str) -> bool | None:
        is_listed = name.upper() in self._source.dialect.parser_class.FUNCTIONS
        if not is_listed and name in self._written_calls and not name.endswith("(…)"):
            return None
        kind = exp.FUNCTION_BY_NAME.get(name.removesuffix("(…)").upper(), exp.Func)
        return issubclass(kind, exp.AggFunc)

    def _place(self, offset: int) -> tuple[int, int]:
        return self._source.place(self._marks.origin(offset) if offset else self._start)

    @cached_property
    def _marks(self) -> Marks:
        """Written a second time, so that no answer depends on marks and only a fault pays."""
        try:
            marked, _ = self._write(marked=True)
        except PlanError:
            marked = ""
        return Marks(marked, self._tokens[0].start)
