"""Plants typos in SQL, and tells whether `check` points at them."""

import re

import sqlglot
from sqlglot.tokens import TokenType

from dfschema import SessionContext

_MISSING = re.compile(r'no (?:column|table|function) named (?:"[^"]*"\.)*"([^"]*)"')


def misspelt(sql, dialect, random):
    """With one of its names changed. A quoted path changes in its last part."""
    kinds = TokenType.VAR, TokenType.IDENTIFIER
    names = [each for each in sqlglot.tokenize(sql, dialect) if each.token_type in kinds]
    if not names:
        return sql
    token = random.choice(names)
    end = token.end + (token.token_type is TokenType.VAR)
    return f"{sql[:end]}_typo{sql[end:]}"


def places(script, dialect):
    """For each name that is reported missing: the fault, and whether it spans just that name."""
    lines = script.split("\n")
    for fault in SessionContext(dialect=dialect).check(script):
        if named := _MISSING.match(fault.message):
            line = lines[fault.line - 1]
            before, spanned = (
                line[: fault.column - 1],
                line[fault.column - 1 : fault.end_column - 1],
            )
            name = named[1].rpartition(".")[2].lower()
            # BigQuery's `SAFE.` is no part of a function's name.
            is_whole = not re.search(r"(?i)(\w|(?<!safe)\.)$", before)
            yield fault, is_whole and name in re.split(r'[."`\[\]]', spanned.lower())
