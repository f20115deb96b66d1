"""Text to syntax trees, through sqlglot."""

import logging
import threading

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError, SqlglotError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from dfschema.errors import PlanError, SQLSyntaxError
from dfschema.sql.syntax import JOIN_MARK, NESTING_LIMIT, line_and_column, too_deep
from dfschema.text import printable, quoted

LENGTH_LIMIT = 16 * 2**20

_OPENERS = {TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE, TokenType.CASE}
_CLOSERS = {TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE, TokenType.END}
_PREFIXES = {TokenType.NOT, TokenType.DASH, TokenType.PLUS, TokenType.TILDE, TokenType.PARAMETER}
_NOTABLE = _OPENERS | _CLOSERS | _PREFIXES | {TokenType.JOIN, TokenType.PLACEHOLDER}

# sqlglot logs a warning for each statement that it cannot parse. We raise for those.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


class Parser(threading.local):
    """Parses one dialect. sqlglot's parsers hold state, so each thread has its own."""

    def __init__(self, dialect_name: str) -> None:
        try:
            dialect = Dialect.get_or_raise(dialect_name)
        except ValueError:
            raise PlanError(f"unknown SQL dialect {quoted(dialect_name)}") from None
        # The dialect chooses the syntax alone. Left as it is, it would also place NULLs.
        dialect.NULL_ORDERING = "nulls_are_last"
        self._tokenizer = dialect.tokenizer()
        self._parser = dialect.parser()

    def parse(self, text: str) -> list[exp.Expr]:
        """The statements of `text`."""
        if len(text) > LENGTH_LIMIT:
            raise PlanError(f"the SQL text is longer than {LENGTH_LIMIT:,} characters")
        try:
            statements = self._parser.parse(_prepare(self._tokenizer.tokenize(text), text), text)
        except TokenError as error:
            raise self._token_error(error, text) from None
        except ParseError as error:
            raise _parse_error(error) from None
        except RecursionError:
            raise too_deep() from None
        except (SqlglotError, AttributeError, IndexError, TypeError, ValueError) as error:
            # On some malformed input sqlglot trips before it can report.
            raise SQLSyntaxError("syntax error").at(1, 1) from error
        return [each for each in statements if each and type(each) is not exp.Semicolon]

    def _token_error(self, error: TokenError, text: str) -> PlanError:
        tokens = self._tokenizer.tokens
        rest = text[tokens[-1].end + 1 if tokens else 0 :].lstrip()
        unclosed = rest.startswith(("'", '"', "`", "$", "/*"))
        cause = "unclosed quote or comment" if unclosed else "unreadable text"
        return SQLSyntaxError(f"syntax error: {cause} at {printable(rest, 20)}").at(
            *line_and_column(text, len(text) - len(rest))
        )


def _prepare(tokens: list[Token], text: str) -> list[Token]:
    """Bounds the nesting, and notes in the tokens what sqlglot's tree would forget.

    The compiled parser recurses on the C stack, where too deep a query would end the process.
    """
    opened: list[int] = []
    placeholders: list[int] = []
    prefixes, last_prefix = 0, -1
    for index, token in enumerate(tokens):
        kind = token.token_type
        if kind not in _NOTABLE:
            continue
        if kind in _CLOSERS:
            del opened[-1:]
            continue
        if kind in _OPENERS:
            opened.append(index)
        elif kind in _PREFIXES:
            prefixes = prefixes + 1 if last_prefix == index - 1 else 1
            last_prefix = index
        elif kind is TokenType.JOIN:
            token.comments.append(JOIN_MARK)
        else:
            placeholders.append(index)
        if len(opened) > NESTING_LIMIT or prefixes > NESTING_LIMIT:
            raise too_deep().at(*line_and_column(text, token.start))
    return _number_placeholders(tokens, placeholders) if placeholders else tokens


def _number_placeholders(tokens: list[Token], placeholders: list[int]) -> list[Token]:
    """Rewrites each `?` as `$1`, `$2` and so on: the tree does not keep the order of the text."""
    numbered: list[Token] = []
    done = 0
    for number, index in enumerate(placeholders, 1):
        mark = tokens[index]
        place = (mark.line, mark.col, mark.start, mark.end)
        numbered += tokens[done:index]
        numbered.append(Token(TokenType.PARAMETER, "$", *place))
        numbered.append(Token(TokenType.NUMBER, str(number), *place))
        done = index + 1
    return numbered + tokens[done:]


def _parse_error(error: ParseError) -> PlanError:
    if not error.errors:
        return SQLSyntaxError(f"syntax error: {printable(str(error), 100)}").at(1, 1)
    found = error.errors[0]
    near, description = found["highlight"] or "", found["description"] or ""
    message = f"syntax error at or near {quoted(near)}"
    if description.startswith("Expect") and "<" not in description:
        message += f": {printable(description[0].lower() + description[1:], 80)}"
    # sqlglot gives the column of the token's last character.
    return SQLSyntaxError(message).at(found["line"] or 1, max(1, found["col"] - len(near) + 1))
