"""Refuses a statement on which sqlglot's parser would overflow the stack, or never finish.

It recurses, on the C stack if it is compiled, and reads or copies some forms twice at each level.
"""

from collections.abc import Container
from dataclasses import dataclass

from sqlglot.tokens import Token

from dfschema.errors import PlanError
from dfschema.sql.dialects.source import Source
from dfschema.sql.syntax.limits import NESTING_LIMIT, too_deep

# Sets of tokens hold the names of their types, since not every version has every type.
_CLOSERS = {"L_PAREN": "R_PAREN", "L_BRACKET": "R_BRACKET", "L_BRACE": "R_BRACE", "CASE": "END"}
_OPERANDS = frozenset({"VAR", "IDENTIFIER", "NUMBER", "STRING", "R_PAREN", "R_BRACKET", "END"})
_CHAINED = frozenset({"PLUS", "DASH", "STAR", "SLASH", "MOD", "DPIPE", "AMP", "PIPE", "DOT"})
_SEPARATORS = frozenset({"COMMA", "AND", "OR", "WHEN", "ON", "UNION", "INTERSECT", "EXCEPT"})
_READ_TWICE = frozenset({"LIMIT", "OFFSET", "FETCH"})
_ONLY_RENAMED = frozenset({"iff", "iif", "isnull", "nvl"})
_NEED_NO_CONDITION = frozenset({"CROSS", "NATURAL"})

_UNFINISHED_LIMIT = 5 * NESTING_LIMIT
_SPARE_READS = 20_000
_READS_PER_TOKEN = 16


def node_budget(tokens: list[Token]) -> int:
    return _SPARE_READS + _READS_PER_TOKEN * len(tokens)


def too_slow() -> PlanError:
    return PlanError("the query nests too deeply to be parsed in reasonable time")


@dataclass(slots=True)
class _Level:
    """What is known inside one bracket or CASE."""

    closer: str
    reads: int
    """How often each token may be read."""
    unfinished_outside: int
    unfinished: int = 0
    """The keywords and operators of the current item, each of which may be a recursion."""
    open_joins: int = 0
    """Joins with no condition yet. What follows is first tried as a join inside each."""


def check_bounds(
    tokens: list[Token], source: Source, registered: Container[str], fixed: Container[str]
) -> None:
    parser = source.dialect.parser_class

    def doubles(before: Token) -> bool:
        """Whether the inside of a bracket after it may be read twice, or be copied."""
        if before.token_type in parser.TYPE_TOKENS or before.token_type.name in _READ_TWICE:
            return True
        name = before.text.lower()
        is_plain = name in fixed or name in registered or name in _ONLY_RENAMED
        return not is_plain and name.upper() in parser.FUNCTIONS

    levels, budget = [_Level("", 1, 0)], node_budget(tokens)
    previous, awaits_condition = "", True
    for index, token in enumerate(tokens):
        kind, level = token.token_type.name, levels[-1]
        budget -= level.reads << level.open_joins
        if kind in _CLOSERS and previous not in ("DOT", "ALIAS" if kind == "CASE" else ""):
            reads = level.reads << (index > 0 and doubles(tokens[index - 1]))
            levels.append(
                _Level(_CLOSERS[kind], reads, level.unfinished_outside + level.unfinished)
            )
        elif kind == level.closer:
            levels.pop()
        elif kind == "JOIN":
            level.open_joins += awaits_condition
            level.unfinished, awaits_condition = 0, True
        elif kind in _NEED_NO_CONDITION:
            awaits_condition = False
        elif kind in ("ON", "USING"):
            level.unfinished, level.open_joins = 0, max(0, level.open_joins - 1)
        elif kind in ("WHERE", "SELECT") and level.open_joins:
            level.open_joins = 0
        elif kind in _SEPARATORS:
            level.unfinished = 0
        elif not _is_looped_over(previous, kind):
            level.unfinished += 1
        if previous == "IF" and kind != "L_PAREN":
            # IF a THEN b END, whose condition may hold any separator.
            level.unfinished_outside += 1
        unfinished = level.unfinished_outside + level.unfinished
        if len(levels) > NESTING_LIMIT + 1 or unfinished > _UNFINISHED_LIMIT:
            raise source.at(token.start, too_deep())
        if budget < 0:
            raise source.at(token.start, too_slow())
        previous = "IF" if kind == "VAR" and token.text.upper() == "IF" else kind


def _is_looped_over(previous: str, kind: str) -> bool:
    """Whether it is part of a chain such as `a + b - c`. Of two names, one may be a keyword."""
    if kind in _OPERANDS:
        return not kind == previous == "VAR"
    return kind in _CHAINED and previous in _OPERANDS
