"""Reading sqlglot's trees: positions, and refusing what the binder would otherwise pass over."""

import re
from collections.abc import Container

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB

from dfschema.errors import PlanError, SQLSyntaxError, UnsupportedError
from dfschema.schema import TableReference
from dfschema.text import printable

NESTING_LIMIT = 200
SOURCE_TEXT = "dfschema.text"
"""The key under which the root of a tree keeps the text that it was parsed from."""

UNPIVOT_ON, UNPIVOT_INTO = "UNPIVOT ON", "UNPIVOT INTO"
"""Names that nobody can write without quotes, which mark the parts of a respelled UNPIVOT."""

_LIST_ITEMS_SEARCHED = 4
_KEYWORD_REACH = 40

_CLAUSE_NAMES = {
    "by_name": "BY NAME",
    "db": "a qualified name",
    "except_": "EXCLUDE",
    "field": "a list",
    "group": "GROUP BY",
    "joins": "JOIN",
    "laterals": "LATERAL",
    "locks": "FOR UPDATE",
    "order": "ORDER BY",
    "percent": "PERCENT",
    "pivots": "PIVOT",
    "query": "a subquery",
    "sample": "SAMPLE",
    "when": "AT",
    "windows": "WINDOW",
}
_CONSTRUCT_NAMES: dict[type[exp.Expr], str] = {
    exp.Alias: "an alias inside an expression",
    exp.Array: "a list",
    exp.BitwiseAnd: "the & operator",
    exp.BitwiseLeftShift: "the << operator",
    exp.BitwiseNot: "the ~ operator",
    exp.BitwiseOr: "the | operator",
    exp.BitwiseRightShift: "the >> operator",
    exp.Bracket: "a subscript",
    exp.Dot: "field access",
    exp.JSONExtract: "the -> operator",
    exp.JSONExtractScalar: "the ->> operator",
    exp.Kwarg: "a named argument",
    exp.Lambda: "a lambda",
    exp.LimitOptions: "LIMIT",
    exp.Order: "ORDER BY",
    exp.Ordered: "ORDER BY",
    exp.Pow: "the ^ operator",
    exp.PropertyEQ: "a named argument",
    exp.RegexpLike: "the ~ operator",
    exp.Star: "*",
    exp.Struct: "a struct",
    exp.Subquery: "a subquery",
    exp.Table: "FROM",
    exp.GroupConcat: "STRING_AGG",
    exp.Tuple: "a row value",
    exp.Window: "OVER",
}


def too_deep() -> PlanError:
    return PlanError(f"the query nests too deeply: the limit is {NESTING_LIMIT} levels")


def line_and_column(text: str, offset: int) -> tuple[int, int]:
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def locate(error: PlanError, node: exp.Expr, text: str) -> PlanError:
    """Places `error` at the start of `node`, unless it has a place already."""
    if error.line is None and (start := _start_of(node)) is not None:
        error.at(*line_and_column(text, start))
    return error


def _start_of(tree: object) -> int | None:
    """The offset of the first name or constant: no other node knows where it stands."""
    starts = []
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node[:_LIST_ITEMS_SEARCHED]
        elif isinstance(node, exp.Expr):
            if type(start := node.meta_get("start")) is int:
                starts.append(start)
            else:
                pending += node.args.values()
    return min(starts, default=None)


def unsupported(node: exp.Expr) -> UnsupportedError:
    """The error for a construct that the binder has no case for."""
    name = _construct_name(node, _text_of(node)) or "this syntax"
    return UnsupportedError(f"{name} is not supported")


def allow_only(node: exp.Expr, handled: Container[str]) -> None:
    """Raises if `node` has any clause or flag besides those that its caller handles."""
    for key, value in node.args.items():
        if value and key not in handled:
            raise _unsupported_clause(node, key)


def _unsupported_clause(node: exp.Expr, key: str) -> UnsupportedError:
    text = _text_of(node)
    clause = _CLAUSE_NAMES.get(key) or _if_written(key.strip("_").replace("_", " "), text)
    owner = _construct_name(node, text)
    error = UnsupportedError(
        f"{clause or 'this syntax'} is not supported" + (f" in {owner}" if owner else "")
    )
    start = _start_of(node.args[key])
    if text and start is not None:
        before = text[max(0, start - _KEYWORD_REACH) : start]
        if clause and (keywords := list(_words(clause).finditer(before))):
            start -= len(before) - keywords[-1].start()
        error.at(*line_and_column(text, start))
    return error


def _construct_name(node: exp.Expr, text: str) -> str | None:
    if isinstance(node, exp.Command | exp.Anonymous):
        return printable(node.name.upper(), 40)
    if type(node) in _CONSTRUCT_NAMES:
        return _CONSTRUCT_NAMES[type(node)]
    spellings = node.sql_names() if isinstance(node, exp.Func) else []
    for name in *spellings, re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", type(node).__name__):
        if written := _if_written(name, text):
            return written
    return None


def _if_written(name: str, text: str) -> str | None:
    """One of sqlglot's names, provided that it is SQL, which it is if the user wrote it."""
    return name.upper() if _words(name).search(text) else None


def _words(phrase: str) -> re.Pattern[str]:
    return re.compile(r"\b" + r"\s+".join(map(re.escape, phrase.split())) + r"\b", re.IGNORECASE)


def _text_of(node: exp.Expr) -> str:
    text: str = node.root().meta_get(SOURCE_TEXT, "")
    return text


def has_own_syntax(name: str) -> bool:
    """Whether sqlglot reads a call of this name into a node of its own."""
    parser = DuckDB.parser_class
    return name.upper() in (*parser.FUNCTION_PARSERS, *parser.NO_PAREN_FUNCTION_PARSERS)


def is_known_function(name: str) -> bool:
    """Whether sqlglot's DuckDB dialect knows it, and so whether it is unsupported or unknown."""
    parser = DuckDB.parser_class
    return name.upper() in parser.FUNCTIONS or name.upper() in parser.FUNCTION_PARSERS


def identifier(node: object) -> str:
    if type(node) is not exp.Identifier:
        raise SQLSyntaxError("syntax error: expected a name")
    name: str = node.args["this"]
    return name


def qualifier_of(column: exp.Expr) -> TableReference | None:
    """The `t` of `t.x` or `t.*`."""
    args = column.args
    if not args.get("table"):
        return None
    parts = [identifier(args[part]) for part in ("table", "db", "catalog") if args.get(part)]
    return TableReference(*parts)


def without_parentheses(node: exp.Expr) -> exp.Expr:
    while type(node) is exp.Paren:
        node = node.this
    return node
