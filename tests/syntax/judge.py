"""Compares the parser's verdict on a text with that of DuckDB's."""

import json
import re

import duckdb

from dfschema import PlanError
from dfschema.sql.syntax import tree, words
from dfschema.sql.syntax._parser import parse

_CONNECTION = duckdb.connect(config={"threads": 1})

# What we read beyond DuckDB's grammar. docs/sql.md lists it.
_EXTENSIONS = re.compile(
    r"""LEFT\s+(SEMI|ANTI) | \)\s*(IGNORE|RESPECT)\s+NULLS\s+OVER | WITH\s+TIES | INTERVAL\s*-
    | \w\s*\.\s*\w+\s*\.\s*\* | INTERVAL\s*\(\s*(SELECT|FROM|DESCRIBE) | COLUMNS[^)]*,\s*\)""",
    re.IGNORECASE | re.VERBOSE,
)
_NEED_AS = {*words.INTERVAL_UNITS, "PRECISION"} | {
    *("ESCAPE", "EXCLUDE", "EXPORT_STATE", "FILTER", "IGNORE", "OVER", "RENAME", "REPLACE"),
    *("RESPECT", "VARYING", "WITHIN", "WITHOUT"),
}
# DuckDB reads any run of these as one operator, before or between operands, and finds only when
# it binds the call that there is no such one. We say so at once.
_SYMBOLS = re.compile(r"[-+*/<>=~!@%^&|`]{2,}|`")
# Nor can it bind these: a number as a collation, NULL as a length, a version of a file and so on.
_MEANINGLESS = re.compile(
    r"COLLATE\s\d | VARYING\s\(\sNULL | '\sAT\s\( | IN\sJOIN | INTERVAL\s\w+\s' | UNPACK.*,\s\)",
    re.VERBOSE,
)


def disagreement(sql):
    """None if both parsers accept the text or both refuse it, or if that cannot be compared."""
    try:
        statements, ours = parse(sql), None
    except PlanError as error:
        statements, ours = [], error
    try:
        _CONNECTION.extract_statements(sql)
    except duckdb.Error as error:
        # Its other errors are those of our binder.
        is_grammar = "syntax error" in str(error) or "Chained" in str(error)
        if ours is None and is_grammar and not _is_extension(sql, statements):
            return f"only DuckDB refuses {sql!r}: {str(error).splitlines()[0]}"
        return None
    if ours is None or ours.code != "syntax" or _MEANINGLESS.search(sql) or _calls_no_function(sql):
        return None
    return f"only we refuse {sql!r}: {ours}"


def _calls_no_function(sql):
    """Whether DuckDB took a stray operator, or a keyword with wrong arguments, for a function."""
    calls = []

    def note(node):
        if "function_name" in node:
            calls.append((node["function_name"], len(node.get("arguments", node.get("children")))))

    (serialized,) = _CONNECTION.execute("SELECT json_serialize_sql(?)", [sql]).fetchone()
    json.loads(serialized, object_hook=note)
    operators = {1: {"+", "-", *words.PREFIXES}, 2: {*words.LEVELS} - {"!"}}
    return any(
        name in ("columns", "try_cast")
        or not (name.isidentifier() or name in operators.get(count, ()))
        for name, count in calls
    )


def _is_extension(sql, statements):
    for node in (each for statement in statements for each in tree.walk(statement)):
        match node:
            case _ if type(node).__module__.endswith("statements"):
                return True
            case tree.Joined(first, ()) if type(first) is not tree.Joined or first.alias:
                return True
            case tree.Item(_, str(alias)) if alias.upper() in _NEED_AS | words.TOLERATED:
                return True
            case tree.Column(parts) if parts[0].upper() in words.TOLERATED:
                return True
    return bool(_EXTENSIONS.search(sql)) or not words.SYMBOLS.issuperset(_SYMBOLS.findall(sql))
