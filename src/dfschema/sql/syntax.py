"""Reading sqlglot's trees: positions, and refusing what the binder would otherwise pass over."""

import re
from collections.abc import Container

from sqlglot import exp

from dfschema.errors import PlanError, SQLSyntaxError, UnsupportedError
from dfschema.schema import TableReference

NESTING_LIMIT = 200
JOIN_MARK = "dfschema.join"
"""A comment on each JOIN keyword. sqlglot gives `a JOIN b` and `a, b` the same tree."""

_CLAUSE_NAMES = {
    "group": "GROUP BY",
    "joins": "JOIN",
    "laterals": "LATERAL",
    "locks": "FOR UPDATE",
    "order": "ORDER BY",
    "pivots": "PIVOT",
    "sample": "SAMPLE",
    "windows": "WINDOW",
}


def too_deep() -> PlanError:
    return PlanError(f"the query nests too deeply: the limit is {NESTING_LIMIT} levels")


def line_and_column(text: str, offset: int) -> tuple[int, int]:
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def locate(error: PlanError, node: exp.Expr, text: str) -> PlanError:
    """Places `error` at the start of `node`, unless it has a place already."""
    if error.line is None:
        # Only names and constants know where they stand.
        starts = [each.meta["start"] for each in node.walk() if each.meta.get("start") is not None]
        if starts:
            error.at(*line_and_column(text, min(starts)))
    return error


def unsupported(node: exp.Expr) -> UnsupportedError:
    """The error for a construct that the binder has no case for."""
    if isinstance(node, exp.Command):
        name = node.name
    elif isinstance(node, exp.Func):
        name = node.sql_name()
    else:
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(node).__name__)
    return UnsupportedError(f"{name.upper()[:40]} is not supported")


def allow_only(node: exp.Expr, handled: Container[str]) -> None:
    """Raises if `node` has any clause or flag besides those that its caller handles."""
    for key, value in node.args.items():
        if value and key not in handled:
            clause = _CLAUSE_NAMES.get(key) or key.strip("_").replace("_", " ").upper()
            raise UnsupportedError(f"{clause} is not supported in {node.key.upper()}")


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
