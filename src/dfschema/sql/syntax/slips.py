"""Finds the common slips in DDL, which a reader that passes over unknown clauses would miss."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from dfschema.sql.syntax.statements import Word
from dfschema.text import word_set

_NEXT_STATEMENT = re.compile(
    r"(?<= )(?:(?:ALTER|DROP) (?:TABLE|VIEW)|CREATE \w+|INSERT INTO|DELETE FROM|SELECT"
    r"|(?<!ON )UPDATE \S+(?: \. \S+)* SET) "
)
_HOLDS_NO_STATEMENT = re.compile(
    r" (?:(?:CREATE|ALTER|DROP) (?:\w+ ){0,3}?(?:TABLE|INDEX|SEQUENCE|TYPE) (?!FUNCTION |BODY )"
    r"|CREATE EXTENSION |DROP VIEW |TRUNCATE |COMMENT ON |(?:GRANT|REVOKE) .*? (?:TO|FROM) )"
)
_TAKES_NO_TABLE = re.compile(r" (?:PRINT|RAISERROR|THROW|SET \w+ (?:ON|OFF)) ")
_COMMON_TYPES = word_set(
    """INT INTEGER BIGINT SMALLINT TINYINT INT64 NUMBER NUMERIC DECIMAL FLOAT FLOAT64 REAL DOUBLE
    BOOL BOOLEAN TEXT VARCHAR NVARCHAR VARCHAR2 STRING DATE DATETIME TIMESTAMP TIMESTAMPTZ UUID JSON
    JSONB"""
)
_BEFORE_TYPE_WORD = word_set(
    """AFTER ALIAS BIG BY COLLATE CONSTRAINT CURRENT DEFAULT FORMAT KEY LONG MATERIALIZED MEDIUM
    NATIONAL NATIVE POLICY REFERENCES SET SIGNED SMALL TINY TTL UNIQUE UNSIGNED VARYING"""
)
_AFTER_NOT = word_set("NULL DEFERRABLE DISTINCT ENFORCED VALID FOR SECONDARY TRUE FALSE (")
_VERBS_OF_COLUMNS = word_set(
    "ADD ALTER CHANGE CLEAR COMMENT DELETE DROP MATERIALIZE MODIFY RENAME REPLACE SET UPDATE"
)


class Slip(NamedTuple):
    word: Word
    expected: str


def in_statement(words: Sequence[Word]) -> Iterator[Slip]:
    """A missing semicolon, after which the next statement would be passed over."""
    text = f" {' '.join(each.key for each in words)} "
    if words[0].key == "ALTER" and " EXTENSION " in text[:20]:
        return
    if head := _HOLDS_NO_STATEMENT.match(text):
        found = _NEXT_STATEMENT.search(text, head.end())
    else:
        found = re.search(r"(?<= )(?:TABLE|FROM) ", text) if _TAKES_NO_TABLE.match(text) else None
    if found:
        yield Slip(words[text.count(" ", 0, found.start()) - 1], "the end of the statement")


def in_column(item: Sequence[Word]) -> Iterator[Slip]:
    """A missing comma before the next column, or a misspelt NULL."""
    for before, word in pairwise(item[1:]):
        if "AS" in (before.key, word.key) or before.key == "USING":
            return
        is_name = before.key == '"' or before.key.isidentifier()
        if word.key in _COMMON_TYPES and is_name and before.key not in _BEFORE_TYPE_WORD:
            yield Slip(before, "a comma")
        if before.key == "NOT" and word.key not in _AFTER_NOT:
            yield Slip(word, "NULL")


def in_action(action: Sequence[Word]) -> Iterator[Slip]:
    """A misspelt verb of ALTER TABLE, or words after the column that it drops."""
    verb, kind, *rest = [*(each.key for each in action), ""]
    if kind == "COLUMN" and verb not in _VERBS_OF_COLUMNS:
        yield Slip(action[0], "ADD, ALTER, DROP or RENAME")
    is_name = len(rest) == 3 and rest[1].isidentifier()
    if (verb, kind) == ("DROP", "COLUMN") and is_name and rest[1] not in ("CASCADE", "RESTRICT"):
        yield Slip(action[-1], "a comma")
