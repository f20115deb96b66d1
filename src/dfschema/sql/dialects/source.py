"""The user's text: its statements as tokens, and errors that are placed in it."""

import re
from collections.abc import Iterator

from sqlglot import Dialect
from sqlglot.errors import TokenError
from sqlglot.tokens import Token, Tokenizer, TokenType

from dfschema.errors import PlanError, SQLSyntaxError
from dfschema.text import Lines, printable, quoted

_TWO_PARAMETERS = re.compile(r"\$\w+[^\w\s$][^\s$]*\$")


def token_beside(other: Token, kind: TokenType, text: str) -> Token:
    """One that the user did not write, with the place of one that they did."""
    return Token(kind, text, other.line, other.col, other.start, other.end)


class Source:
    def __init__(self, text: str, dialect: Dialect) -> None:
        self.text = text
        self.dialect = dialect
        self.place = Lines(text).place

    def statements(self) -> Iterator[list[Token] | PlanError]:
        """Those that are not empty. An error stands for the rest, if that cannot be read."""
        tokenizer, is_whole = self._tokenizer(), True
        try:
            tokens = tokenizer.tokenize(self.text)
        except TokenError:
            tokens, is_whole = tokenizer.tokens, False
        statement: list[Token] = []
        for token in tokens:
            if token.token_type is not TokenType.SEMICOLON:
                # Comments would be written out again, and sqlglot obeys some.
                token.comments = []
                statement.append(token)
            elif statement:
                yield statement
                statement = []
        if not is_whole:
            yield self._unreadable(tokens[-1].end + 1 if tokens else 0)
        elif statement:
            yield statement

    def at(self, offset: int, error: PlanError) -> PlanError:
        return error.at(*self.place(offset))

    def unexpected(self, token: Token, detail: str = "") -> PlanError:
        message = f"syntax error at or near {quoted(self.text[token.start : token.end + 1])}"
        return self.at(token.start, SQLSyntaxError(f"{message}: {detail}" if detail else message))

    def _tokenizer(self) -> Tokenizer:
        """In `$a,$b`, sqlglot would take `$a,$` for the start of a dollar-quoted string."""
        usual = self.dialect.tokenizer_class
        if usual.HEREDOC_STRINGS and _TWO_PARAMETERS.search(self.text):
            quotes = {
                "HEREDOC_STRINGS": [],
                "RAW_STRINGS": [*usual.RAW_STRINGS, "$$"],
                "SINGLE_TOKENS": {**usual.SINGLE_TOKENS, "$": TokenType.PARAMETER},
            }
            untagged: type[Tokenizer] = type("Untagged", (usual,), quotes)
            return untagged(self.dialect)
        return self.dialect.tokenizer()

    def _unreadable(self, start: int) -> PlanError:
        rest = self.text[start:].lstrip()
        is_unclosed = rest.startswith(("'", '"', "`", "[", "$", "/*"))
        cause = "unclosed quote or comment" if is_unclosed else "unreadable text"
        error = SQLSyntaxError(f"syntax error: {cause} at {printable(rest, 20)}")
        return self.at(len(self.text) - len(rest), error)
