"""Reads DDL and commands from their tokens. Of a dump's statements, sqlglot parses only some."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokens import Token
from sqlglot.tokens import TokenType as T

from dfschema.errors import PlanError, UnsupportedError
from dfschema.sql.dialects import forms
from dfschema.sql.dialects.source import Source
from dfschema.sql.dialects.writer import exact_type
from dfschema.sql.syntax import tree
from dfschema.sql.syntax._parser import parse_type
from dfschema.sql.syntax.definitions import OBJECTS, Definitions
from dfschema.sql.syntax.statements import Create, Statement, Word
from dfschema.sql.syntax.words import COMMANDS
from dfschema.text import word_set

_VERBS = (COMMANDS - {"INSERT", "UPDATE", "DELETE", "MERGE"}) | word_set(
    """CACHE CLUSTER CREATE DECLARE DENY DESC DESCRIBE DO DROP EXEC FLUSH IF LISTEN LOCK MSCK NOTIFY
    OPTIMIZE PRINT REFRESH REINDEX RELEASE RENAME SAVEPOINT SECURITY SHOW UNCACHE UNLOCK
    UNSET ASSERT BACKUP BREAK BULK CLOSE CONTINUE DBCC DISABLE DISCARD ENABLE EXIT FETCH GET GOTO
    ITERATE KILL LEAVE LET LIST NULL OPEN PROMPT PUT RAISE RAISERROR REASSIGN RECONFIGURE REMOVE
    REPAIR RESTORE RETURN SAVE SIGNAL SOURCE SP_RENAME THROW UNDROP UNTIL WAITFOR CHECKSUM
    HANDLER"""
)
_STARTS_QUERY = (T.SELECT, T.WITH, T.L_PAREN, T.VALUES, T.FROM)
_AFTER_QUERY = re.compile(r"WITH (?:(?:NO )?DATA|(?:\w+ )?CHECK OPTION|NO SCHEMA BINDING)$")
_PLAIN_HEADER = re.compile(
    r"CREATE (OR REPLACE )?(TEMP\w* )?(?:VIEW|TABLE) (IF NOT EXISTS )?\S+( \. \S+)*( \(.*\))?"
)
_LONGEST_TYPE = 20_000


class Header(NamedTuple):
    """A CREATE that still lacks its query, and the tokens of that."""

    create: Create
    query: list[Token]


def is_definition(tokens: list[Token], source: Source) -> bool:
    verb = next(_words(tokens[:1], source)).key
    is_statistics = [each.text.upper() for each in tokens[:2]] == ["UPDATE", "STATISTICS"]
    return verb in _VERBS or is_statistics or (verb[:3] == "SP_" and source.rules.name == "tsql")


def read_definition(tokens: list[Token], source: Source) -> Statement | Header:
    def read_type(start: int, stop: int) -> tree.Type:
        return declared_type(source.text[start:stop], source.dialect)

    definitions, start = Definitions(read_type, source.place), _start_of_query(tokens)
    words = list(_words(tokens[:start], source))
    if start is None:
        statement = definitions.read(words)
    else:
        words = words[: -1 if words[-1].key == "AS" else None]
        statement = definitions.header(words)
    if type(statement) is Create and source.rules.name == "tsql" and "#" in statement.parts[-1][:1]:
        statement.is_temporary = True
    if start is None:
        return statement
    assert type(statement) is Create
    query = tokens[start:]
    if source.rules.has_strict_ddl and tokens[start - 1].token_type is not T.ALIAS:
        raise source.unexpected(query[0], "expected AS, or the end of the statement")
    if source.is_checked and "RECURSIVE" in (each.key for each in words[:5]):
        name = next(at for at, each in enumerate(tokens) if each.text.upper() == "VIEW") + 1
        query = _as_recursive(tokens[name:start], query, source)
    if not source.is_checked:
        if not _PLAIN_HEADER.fullmatch(" ".join(each.key for each in words)):
            kind = statement.kind.lower()
            error = UnsupportedError(f"only TEMPORARY is supported as an option of a {kind}")
            raise source.at(tokens[0].start, error)
    elif found := _AFTER_QUERY.search(" ".join(each.text.upper() for each in query[-4:])):
        query = query[: -len(found[0].split())]
    return Header(statement, query)


def _as_recursive(head: list[Token], query: list[Token], source: Source) -> list[Token]:
    """CREATE RECURSIVE VIEW is short for a view of a recursive CTE. `head` is `name (…) AS`."""
    added = partial(source.tokens_beside, head[0])
    head = head[2:] if head[1].token_type is T.DOT else head
    defined = [*added("WITH RECURSIVE"), *head, *added("("), *query]
    return [*defined, *added(") SELECT * FROM"), head[0]]


def _start_of_query(tokens: list[Token]) -> int | None:
    """In CREATE TABLE … AS, or in the definition of a view."""
    if tokens[0].token_type not in (T.CREATE, T.ALTER):
        return None
    kind = next((word for each in tokens[:20] if (word := each.text.upper()) in OBJECTS), None)
    if kind != "VIEW" and (kind != "TABLE" or tokens[0].token_type is T.ALTER):
        return None
    depth = 0
    for index, token in enumerate(tokens[:-1]):
        depth += (token.token_type is T.L_PAREN) - (token.token_type is T.R_PAREN)
        if token.text.upper() == "FUNCTION" and index < 5:
            return None
        if not depth and token.token_type is T.SELECT:
            return index
        if (
            not depth
            and token.token_type is T.ALIAS
            and tokens[index + 1].token_type in _STARTS_QUERY
        ):
            return index + 1
    return None


def _words(tokens: list[Token], source: Source) -> Iterator[Word]:
    is_bigquery, index = source.rules.name == "bigquery", 0
    while index < len(tokens):
        token = tokens[index]
        kind, text, start, stop = token.token_type, token.text, token.start, token.end + 1
        index += 1
        # The name of a project may have dashes, and one pair of quotes may hold a whole path.
        while is_bigquery and source.text[stop : stop + 1] == "-" and index + 1 < len(tokens):
            if tokens[index].start != stop or kind is T.IDENTIFIER:
                break
            stop, index = tokens[index + 1].end + 1, index + 2
            text = source.text[start:stop]
        if kind is T.IDENTIFIER:
            for number, part in enumerate(text.split(".") if is_bigquery else [text]):
                yield from [Word(".", ".", start, stop)] * bool(number)
                yield Word('"', part, start, stop)
        elif kind.name.endswith("STRING"):
            yield Word("'", text, start, stop)
        else:
            for part in text.split() or [text]:
                yield Word(part.upper(), source.fold(part), start, stop)


def declared_type(text: str, dialect: Dialect) -> tree.Type:
    return _type_in(text[:_LONGEST_TYPE], type(dialect))


@lru_cache(256)
def _type_in(text: str, dialect: type[Dialect]) -> tree.Type:
    """The nearest of ours, since no value is ever stored. SQLite takes any words for a type."""
    try:
        if text.count("<") + text.count("(") <= forms.MOST_BRACKETS_IN_A_TYPE:
            node = exp.DataType.build(text, dialect=dialect, udt=True).transform(_nearest)
            return parse_type(node.sql("duckdb", identify=True))
    except (SqlglotError, PlanError, AttributeError, RecursionError, TypeError, ValueError):
        pass
    return tree.TypeName("")


def _nearest(node: exp.Expression) -> exp.Expression:
    if type(node) is not exp.DataType:
        return node
    name = getattr(node.this, "name", "INTERVAL")
    if name == "DECIMAL" and node.expressions and int(node.expressions[0].name) > 38:
        return exact_type(exp.DataType(this=exp.DataType.Type.BIGDECIMAL))
    if name in forms.NEAREST_TYPES or name in forms.EXACT_TYPES:
        return exp.DataType(this=exp.DataType.Type[forms.NEAREST_TYPES.get(name, name)])
    return exact_type(node)
