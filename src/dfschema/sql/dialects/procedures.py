"""Finds the plain statements among those of a script that has blocks, branches and loops."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlglot.tokens import Token
from sqlglot.tokens import TokenType as T

from dfschema.errors import PlanError
from dfschema.sql.dialects.batches import bare_word, split_batch, with_whole_names
from dfschema.sql.dialects.source import Source, token_beside
from dfschema.sql.syntax.statements import Alter, Block, Create, Drop, Mention, Statement
from dfschema.text import word_set

# Each word that opens a branch or a loop, and those that may end its condition.
_CONDITIONS = {
    **dict.fromkeys(("IF", "ELSEIF", "ELSIF", "WHEN", "CASE", "EXCEPTION"), word_set("THEN")),
    **dict.fromkeys(("WHILE", "FOR"), word_set("DO LOOP")),
}
_TRANSACTIONS = word_set("TRAN TRANSACTION WORK DISTRIBUTED DEFERRED IMMEDIATE EXCLUSIVE ISOLATION")
_RUNS_TEXT = word_set("DO EXEC EXECUTE SET PREPARE")
_DEFINITION = r"(?:CREATE|ALTER|DROP)\b"
_BEFORE_DEFINITION = re.compile(
    rf"\b(?:BEGIN|THEN|ELSE|LOOP)\b(?=(?:\s|--.*+)*+(?:{_DEFINITION}|EXECUTE\b))", re.IGNORECASE
)
_CREATES_OWNER = re.compile(
    r"CREATE (?:OR REPLACE )?(?:TRANSIENT )?(SCHEMA|DATABASE) (?!ROLE )(?:IF NOT EXISTS )?"
)
_HAS_DEFINITION = re.compile(rf"\b{_DEFINITION}\s+(?:\w+\s+){{0,4}}(?:TABLE|VIEW)\b", re.IGNORECASE)


class Plain(NamedTuple):
    tokens: list[Token]
    is_conditional: bool = False
    """Whether it stands in a branch, and so may not run."""
    schema: str | None = None
    """The CREATE SCHEMA that it is a part of."""


def plain_statements(source: Source) -> Iterator[Plain | PlanError]:
    """Only a check reads more than plain statements."""
    is_tsql, blocks = source.rules.name == "tsql", _Blocks(source.text)
    for tokens in source.statements():
        if isinstance(tokens, PlanError):
            yield tokens
        elif not source.is_checked:
            yield Plain(tokens)
        elif is_tsql:
            yield from blocks.of_batch(
                split_batch(with_whole_names(tokens, source.text), source.text)
            )
        elif source.rules.uses_what_it_creates and (use := _implied_use(tokens, source)):
            yield from (Plain(tokens), Plain(use))
        elif [bare_word(each, source.text) for each in tokens[:2]] == ["CREATE", "SCHEMA"]:
            yield from _schema_elements(tokens, source)
        else:
            yield from blocks.after_keywords(tokens)


class _Blocks:
    """The blocks that are open, each with whether it is conditional."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._open: list[bool] = []
        self._is_guarded = False

    def of_batch(self, statements: Iterable[list[Token]]) -> Iterator[Plain]:
        for tokens in statements:
            first, second = [*(bare_word(each, self._text) for each in tokens[:2]), ""][:2]
            is_guarded, self._is_guarded = self._is_guarded, first in ("IF", "ELSE", "WHILE")
            if first == "BEGIN" and second not in _TRANSACTIONS:
                self._open.append(is_guarded or second in ("TRY", "CATCH"))
            elif first == "END":
                del self._open[-1:]
            elif not (self._is_guarded or second == ":"):
                yield Plain(tokens, is_guarded or any(self._open))

    def after_keywords(self, tokens: list[Token]) -> Iterator[Plain]:
        """No semicolon parts `IF a THEN` or BEGIN from the statement that follows."""
        while tokens:
            first, second = [*(bare_word(each, self._text) for each in tokens[:2]), ";"][:2]
            if first == "END" and (self._open or second != ";"):
                del self._open[-1:]
                return
            if first in _CONDITIONS and (size := self._condition(tokens, _CONDITIONS[first])):
                self._open += [True] * (first in ("IF", "CASE", "WHILE", "FOR"))
                if first == "FOR":
                    yield Plain([token_beside(tokens[0], T.VAR, "DECLARE"), tokens[1]])
            elif first in ("LOOP", "REPEAT") or (
                first == "BEGIN" and second not in (*_TRANSACTIONS, ";", "READ")
            ):
                size = 1
                self._open.append(first != "BEGIN")
            elif not (size := 2 * (second == ":" and first.isidentifier()) or first == "ELSE"):
                yield Plain(tokens, any(self._open))
                return
            tokens = tokens[size:]

    def _condition(self, tokens: list[Token], ends: frozenset[str]) -> int:
        depth = 0
        for at, token in enumerate(tokens[1:], 2):
            key = bare_word(token, self._text)
            depth += (key in ("(", "CASE")) - (key in (")", "END"))
            if key in ends and not depth:
                return at
        return 0


def _implied_use(tokens: list[Token], source: Source) -> list[Token]:
    words = [bare_word(each, source.text) for each in tokens[:8]]
    found = _CREATES_OWNER.match(" ".join(words) + " ")
    if found is None:
        return []
    name = tokens[found[0].count(" ") :]
    name = name[: 3 if [each.text for each in name[1:2]] == ["."] else 1]
    return name and [*(token_beside(tokens[0], T.VAR, each) for each in ("USE", found[1])), *name]


def _schema_elements(tokens: list[Token], source: Source) -> Iterator[Plain]:
    starts = [at for at, each in enumerate(tokens) if each.token_type is T.CREATE]
    for start, stop in zip(starts, [*starts[1:], len(tokens)], strict=True):
        name = start and tokens[2 + (tokens[2].text.upper() == "AUTHORIZATION")]
        folded = name and (name.text if name.token_type is T.IDENTIFIER else source.fold(name.text))
        yield Plain(tokens[start:stop], schema=folded or None)


def embedded_texts(tokens: list[Token]) -> Iterator[str]:
    """The strings with definitions in them, of a statement that runs its strings as SQL."""
    for each in tokens[1:] if tokens[0].text.upper() in _RUNS_TEXT else ():
        if each.token_type.name.endswith("STRING") and _HAS_DEFINITION.search(each.text):
            yield _BEFORE_DEFINITION.sub(";", each.text)


def make_conditional(node: Statement) -> None:
    """A definition in a branch is taken to be guarded by a test of what exists."""
    if type(node) is Create:
        node.if_not_exists = not node.or_replace
    elif type(node) is Drop:
        node.if_exists = True
    elif type(node) is Alter:
        node.if_exists = True
        for change in node.changes:
            change.is_optional = True
    elif type(node) is Mention:
        node.is_conditional = True
    elif type(node) is Block:
        for each in node.statements:
            make_conditional(each)
