"""The user's text: its statements as tokens, and errors that are placed in it."""

import re
from collections.abc import Iterator
from functools import cache

import sqlglot
from sqlglot.errors import TokenError
from sqlglot.tokens import Token, Tokenizer, TokenType

from dfschema.errors import PlanError, SQLSyntaxError, UnsupportedError
from dfschema.sql.dialects.dumps import as_the_server_sees
from dfschema.sql.engines.record import Dialect
from dfschema.text import Lines, printable, quoted

_TWO_PARAMETERS = re.compile(r"\$\w+[^\w\s$][^\s$]*\$")
_TAG = re.compile(r"\bAS\s+\$\w+\$", re.IGNORECASE)
_ROUTINES = frozenset({"TRIGGER", "PROCEDURE", "FUNCTION", "EVENT"})
_DEPTHS = {"BEGIN": 1, "CASE": 1, "L_PAREN": 1, "END": -1, "R_PAREN": -1}
_LOOPS = frozenset({"IF", "LOOP", "WHILE", "REPEAT", "FOR"})


@cache
def _tokenizer_class(usual: type[Tokenizer], is_untagged: bool) -> type[Tokenizer]:
    """One that reads every statement to its end, where sqlglot's takes some for one string."""
    settings: dict[str, object] = {"COMMANDS": set()}
    if is_untagged:
        # In `$a,$b`, sqlglot would take `$a,$` for the start of a dollar-quoted string.
        settings |= {
            "HEREDOC_STRINGS": [],
            "RAW_STRINGS": [*usual.RAW_STRINGS, "$$"],
            "SINGLE_TOKENS": {**usual.SINGLE_TOKENS, "$": TokenType.PARAMETER},
        }
    return type("Whole", (usual,), settings)


def _is_routine(statement: list[Token]) -> bool:
    """Whether it may have a body of statements, between BEGIN and END."""
    words = [each.text.upper() for each in statement[:12]]
    return words[0] == "CREATE" and "TABLE" not in words[:3] and not _ROUTINES.isdisjoint(words)


def _depth_change(before: Token, token: Token) -> int:
    if before.token_type is TokenType.END and token.text.upper() in (*_LOOPS, "CASE"):
        return token.token_type is not TokenType.CASE
    return _DEPTHS.get(token.token_type.name, 0)


def token_beside(other: Token, kind: TokenType, text: str) -> Token:
    """One that the user did not write, with the place of one that they did."""
    return Token(kind, text, other.line, other.col, other.start, other.end)


class Source:
    def __init__(
        self,
        text: str,
        dialect: sqlglot.Dialect,
        rules: Dialect,
        is_checked: bool,
        follows_dialect: bool = False,
    ) -> None:
        self.text = as_the_server_sees(text, rules.name) if is_checked else text
        self._written, self.dialect = text, dialect
        self.rules = rules
        self.is_checked = is_checked
        self.is_strict = follows_dialect and not is_checked
        """Whether it is to run with the meanings in the dialect's record."""
        self.fold = (rules.fold if is_checked else None) or str
        """Gives a name without quotes the case that the dialect would store."""
        self.place = Lines(text).place

    def statements(self) -> Iterator[list[Token] | PlanError]:
        """The tokens of each statement. An error stands for a rest that cannot be read."""
        tokenizer, is_whole = self._tokenizer(), True
        try:
            tokens = tokenizer.tokenize(self.text)
        except TokenError:
            tokens, is_whole = tokenizer.tokens, False
        statement: list[Token] = []
        has_block, depth = False, 0
        for token in tokens:
            kind = token.token_type
            if kind is TokenType.BEGIN and statement and not has_block:
                has_block = self.rules.name != "tsql" and _is_routine(statement)
            elif kind is TokenType.L_PAREN and statement and not has_block:
                has_block = statement[-1].text.upper() in ("INSTEAD", "ALSO")  # A rule's actions.
            if has_block:
                depth += _depth_change(statement[-1], token)
            if kind is not TokenType.SEMICOLON or depth > 0:
                if self.is_strict and self._is_executable(token):
                    yield self.at(token.start, UnsupportedError("/*! … */ is not supported"))
                # Comments would be written out again, and sqlglot obeys some.
                token.comments = []
                if self.is_checked and (
                    kind is TokenType.IDENTIFIER or kind.name.endswith("STRING")
                ):
                    self._restore(token)
                statement.append(token)
            elif statement:
                yield statement
                statement, has_block, depth = [], False, 0
        if not is_whole:
            yield self._unreadable(tokens[-1].end + 1 if tokens else 0)
        elif statement:
            yield statement

    def _restore(self, token: Token) -> None:
        """In quotes, what a client would read is plain text, which a loaded view must keep."""
        written = self._written[token.start : token.end + 1]
        # `[$(db)]` must stay the same name as `$(db)`.
        is_variable = token.token_type is TokenType.IDENTIFIER and "$" in written
        if written != self.text[token.start : token.end + 1] and not is_variable:
            token.text = self._tokenizer().tokenize(written)[-1].text

    def _is_executable(self, token: Token) -> bool:
        return self.rules.name == "mysql" and any(
            f"/*{e}" in self.text for e in token.comments if e[:1] == "!"
        )

    def tokens_beside(self, other: Token, text: str) -> list[Token]:
        return [token_beside(other, e.token_type, e.text) for e in self.dialect.tokenize(text)]

    def at(self, offset: int, error: PlanError) -> PlanError:
        return error.at(*self.place(offset))

    def unexpected(self, token: Token, detail: str = "") -> PlanError:
        message = f"syntax error at or near {quoted(self.text[token.start : token.end + 1])}"
        return self.at(token.start, SQLSyntaxError(f"{message}: {detail}" if detail else message))

    def _tokenizer(self) -> Tokenizer:
        usual = self.dialect.tokenizer_class
        is_untagged = bool(usual.HEREDOC_STRINGS and _TWO_PARAMETERS.search(self.text))
        return _tokenizer_class(usual, is_untagged and not _TAG.search(self.text))(self.dialect)

    def _unreadable(self, start: int) -> PlanError:
        rest = self.text[start:].lstrip()
        is_unclosed = rest.startswith(("'", '"', "`", "[", "$", "/*"))
        cause = "unclosed quote or comment" if is_unclosed else "unreadable text"
        error = SQLSyntaxError(f"syntax error: {cause} at {printable(rest, 20)}")
        return self.at(len(self.text) - len(rest), error)
