"""Finds the statements of T-SQL, which need no semicolons."""

from collections.abc import Iterator
from itertools import pairwise

from sqlglot.tokens import Token
from sqlglot.tokens import TokenType as T

from dfschema.text import word_set

_WRITES = word_set("INSERT UPDATE DELETE MERGE")
_STARTS = _WRITES | word_set(
    """SELECT WITH CREATE ALTER DROP DECLARE SET EXEC EXECUTE PRINT IF ELSE WHILE BEGIN END RETURN
    USE GRANT DENY REVOKE TRUNCATE RAISERROR THROW COMMIT ROLLBACK SAVE OPEN CLOSE FETCH DEALLOCATE
    BULK DBCC WAITFOR GOTO BREAK CONTINUE BACKUP RESTORE CHECKPOINT RECONFIGURE KILL"""
)
_DROPPED = word_set(
    "TABLE VIEW INDEX PROC PROCEDURE FUNCTION TRIGGER TYPE SCHEMA DATABASE SEQUENCE"
)
_ROUTINES = word_set("PROC PROCEDURE FUNCTION TRIGGER")
_BEFORE_TABLE = word_set("FROM JOIN INTO UPDATE INSERT DELETE MERGE USING APPLY")
_DEPTHS = {"(": 1, "CASE": 1, ")": -1}


def with_whole_names(tokens: list[Token], text: str) -> list[Token]:
    """`#t`, and `@t` where it is a table, become single names."""
    keys = [bare_word(each, text) for each in tokens] + [""] * 3
    tables = {
        keys[at + 1]
        for at, key in enumerate(keys[:-3])
        if key == "@" and ("TABLE" in keys[at + 2 : at + 3 + (keys[at + 2] == "AS")])
    }
    joined: list[Token] = []
    for at, token in enumerate(tokens):
        last = joined[-1] if joined else token
        sign = text[last.start : last.end + 1]
        is_table = sign == "@" and (keys[at] in tables or keys[at - 2] in _BEFORE_TABLE)
        is_table &= "FETCH" not in keys[max(at - 5, 0) : max(at - 3, 0)]
        if last.end + 1 == token.start and (is_table or sign in ("#", "##")):
            last.token_type, last.end = T.IDENTIFIER, token.end
            last.text = text[last.start : last.end + 1]
        else:
            joined.append(token)
    return joined


def bare_word(token: Token, text: str) -> str:
    """A keyword or a symbol in upper case. Nothing for a string, or a name in quotes."""
    is_quoted = token.token_type is T.IDENTIFIER or token.token_type.name.endswith("STRING")
    return "" if is_quoted else token.text.upper()


def split_batch(tokens: list[Token], text: str) -> Iterator[list[Token]]:
    """The statements between two semicolons. `IF condition`, BEGIN and END are each one."""
    keys = [bare_word(each, text) for each in tokens]
    for at, (before, key) in enumerate(pairwise(["", *keys])):
        keys[at] = "" if before in ("@", ".") and key != "@" else key
    cuts, seen, depth = [0], set[str](), 0
    for at, key in enumerate(keys):
        is_label = keys[at + 1 : at + 2] == [":"] and key.isidentifier()
        is_start = (key in _STARTS or is_label) and not depth and at > cuts[-1]
        if (is_start and not _goes_on(keys, cuts[-1], at, seen)) or (
            at and keys[at - 1] == ":" and not depth and at - cuts[-1] == 2
        ):
            cuts.append(at)
            seen = set()
        if not depth:
            seen.add(key)
        depth = max(depth + (-1 if key == "END" else _DEPTHS.get(key, 0)), 0)
    return (tokens[start:stop] for start, stop in pairwise([*cuts, len(tokens)]))


def _goes_on(keys: list[str], start: int, at: int, seen: set[str]) -> bool:
    """Whether a word that may start a statement is part of the one that started earlier."""
    verb, before, key = keys[start], keys[at - 1], keys[at]
    after, next_but_one = [*keys[at + 1 : at + 3], "", ""][:2]
    if verb in ("CREATE", "ALTER") and not _ROUTINES.isdisjoint(keys[start + 1 : start + 4]):
        return True
    if verb in ("GRANT", "DENY", "REVOKE") and (
        seen.isdisjoint(("TO", "FROM")) or before == "WITH"
    ):
        return True
    needs_body = verb == "WITH" and seen.isdisjoint(_WRITES | {"SELECT"})
    needs_rows = "INSERT" in seen and seen.isdisjoint(("SELECT", "VALUES", "EXEC", "EXECUTE"))
    match key:
        case "SELECT":
            is_operand = before in ("UNION", "ALL", "EXCEPT", "INTERSECT", "AS", "FOR")
            return (
                is_operand
                or (verb == "CREATE" and "SELECT" not in seen and "VIEW" in seen)
                or needs_body
                or (needs_rows and verb != "BULK")
            )
        case "INSERT" | "UPDATE" | "DELETE" | "MERGE":
            is_action = before == "ON" and verb != "SET"
            return needs_body or is_action or before in ("THEN", "FOR", "BULK") or after == "JOIN"
        case "SET":
            is_first = "SET" not in seen and (
                ("UPDATE" in seen and verb in ("UPDATE", "WITH"))
                or ("DATABASE" in seen and verb == "ALTER")
            )
            return is_first or before in ("UPDATE", "DELETE") or after == "("
        case "WITH":
            return before == "AS" or not _starts_cte(keys, at)
        case "ALTER":
            return before == "OR" or after == "COLUMN"
        case "DROP":
            return verb == "ALTER" and after not in _DROPPED
        case "IF":
            return after == "EXISTS" and next_but_one != "(" and verb in ("DROP", "ALTER")
        case "EXEC" | "EXECUTE":
            return needs_rows or before == "WITH"
        case "FETCH":
            return before in ("ROW", "ROWS")
    return before == "WITH"


def _starts_cte(keys: list[str], at: int) -> bool:
    at += 2
    if keys[at : at + 1] == ["("] and ")" in keys[at:]:
        at = keys.index(")", at) + 1
    return keys[at : at + 2] == ["AS", "("]
