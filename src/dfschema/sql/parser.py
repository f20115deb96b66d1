"""Text to syntax trees, through sqlglot."""

import logging
import re
import threading
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.errors import ParseError, SqlglotError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from dfschema.errors import PlanError, SQLSyntaxError
from dfschema.sql.plain_items import parse_around_runs
from dfschema.sql.stack import call_with_stack
from dfschema.sql.syntax import SOURCE_TEXT, line_and_column, too_deep
from dfschema.sql.tokens import prepare, restore_unary_plus
from dfschema.text import printable, quoted

LENGTH_LIMIT = 16 * 2**20

_TWO_PARAMETERS = re.compile(r"\$\w+[^\w\s$][^\s$]*\$")

# sqlglot backtracks, at exponential cost on a few forms, and counts every node that it builds.
_SPARE_NODES = 20_000
_NODES_PER_TOKEN = 16

# On some malformed input sqlglot trips before it can report.
_TRIPS = (SqlglotError, AssertionError, AttributeError, LookupError, TypeError, ValueError)

# sqlglot logs a warning for each statement that it cannot parse. We raise for those.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


class Parser(threading.local):
    """Parses one dialect. sqlglot's tokenizers hold state, so each thread has its own."""

    def __init__(self, dialect_name: str) -> None:
        try:
            dialect = Dialect.get_or_raise(dialect_name)
        except ValueError:
            raise PlanError(f"unknown SQL dialect {quoted(dialect_name)}") from None
        # The dialect chooses the syntax alone. Left as it is, it would also place NULLs.
        dialect.NULL_ORDERING = "nulls_are_last"
        # sqlglot would take a column named "all" for the keyword too. The binder tells them apart.
        dialect.SUPPORTS_ORDER_BY_ALL = False
        self._tokenizer = self._usual_tokenizer = dialect.tokenizer()
        self._dialect = dialect

    def parse(self, text: str) -> list[exp.Expr]:
        """The statements of `text`."""
        _check_text(text)
        is_duckdb = type(self._dialect) is DuckDB
        statements = parse_around_runs(text, self._parse) if is_duckdb else self._parse(text)
        for statement in statements:
            statement.meta[SOURCE_TEXT] = text
        return statements

    def _parse(self, text: str) -> list[exp.Expr]:
        try:
            prepared = prepare(self._tokenize(text), text, self._dialect)
            budget = _SPARE_NODES + _NODES_PER_TOKEN * len(prepared.tokens)
            parse = partial(self._dialect.parser(max_nodes=budget).parse, prepared.tokens, text)
            trees = call_with_stack(parse, prepared.depth_bound)
        except TokenError as error:
            raise self._token_error(error, text) from None
        except ParseError as error:
            raise _parse_error(error) from None
        except RecursionError:
            raise too_deep().at(1, 1) from None
        except _TRIPS as error:
            raise SQLSyntaxError("syntax error").at(1, 1) from error
        statements = [each for each in trees if each and type(each) is not exp.Semicolon]
        for statement in statements if prepared.has_unary_plus else ():
            restore_unary_plus(statement)
        return statements

    def _tokenize(self, text: str) -> list[Token]:
        """In `$a,$b`, sqlglot would take `$a,$` for the start of a dollar-quoted string."""
        self._tokenizer = usual = self._usual_tokenizer
        if usual.HEREDOC_STRINGS and "$" in text and _TWO_PARAMETERS.search(text):
            quotes = {"HEREDOC_STRINGS": [], "RAW_STRINGS": [*usual.RAW_STRINGS, "$$"]}
            self._tokenizer = type("Untagged", (type(usual),), quotes)(self._dialect)
        return self._tokenizer.tokenize(text)

    def split(self, text: str) -> Iterator[str]:
        """Each statement, behind as much blank space as keeps its lines and columns."""
        try:
            tokens = self._tokenize(text) if len(text) <= LENGTH_LIMIT else []
        except (TokenError, UnicodeError):
            tokens = self._tokenizer.tokens
        ends = [token.end + 1 for token in tokens if token.token_type is TokenType.SEMICOLON]
        for start, stop in pairwise([0, *ends, len(text)]):
            line, column = line_and_column(text, start)
            yield "\n" * (line - 1) + " " * (column - 1) + text[start:stop]

    def _token_error(self, error: TokenError, text: str) -> PlanError:
        tokens = self._tokenizer.tokens
        rest = text[tokens[-1].end + 1 if tokens else 0 :].lstrip()
        unclosed = rest.startswith(("'", '"', "`", "$", "/*"))
        cause = "unclosed quote or comment" if unclosed else "unreadable text"
        return SQLSyntaxError(f"syntax error: {cause} at {printable(rest, 20)}").at(
            *line_and_column(text, len(text) - len(rest))
        )


def _check_text(text: str) -> None:
    if len(text) > LENGTH_LIMIT:
        raise PlanError(f"the SQL text is longer than {LENGTH_LIMIT:,} characters")
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            place = line_and_column(text, error.start)
            raise PlanError("the SQL text is not valid Unicode").at(*place) from None


def _parse_error(error: ParseError) -> PlanError:
    if not error.errors:
        return SQLSyntaxError(f"syntax error: {printable(str(error), 100)}").at(1, 1)
    found = error.errors[0]
    near, description = found["highlight"] or "", found["description"] or ""
    # sqlglot gives the column of the token's last character.
    place = found["line"] or 1, max(1, (found["col"] or 1) - len(near) + 1)
    if description.startswith("Maximum number of AST nodes"):
        return PlanError("the query nests too deeply to be parsed in reasonable time").at(*place)
    message = f"syntax error at or near {quoted(near)}"
    if description.startswith("Expect") and "<" not in description:
        message += f": {printable(description[0].lower() + description[1:], 80)}"
    return SQLSyntaxError(message).at(*place)
