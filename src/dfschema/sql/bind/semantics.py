"""The operators whose meaning in another dialect depends on the types of their operands."""

import pyarrow as pa

from dfschema import types
from dfschema.expr import build
from dfschema.expr.nodes import Call, Expr, Literal
from dfschema.sql.bind.statement import Statement


def infix_in_dialect(statement: Statement, name: str, left: Expr, right: Expr) -> Expr:
    rules, both = statement.origin.rules, (left.type, right.type)
    if name == "+" and rules.adds_strings and all(map(types.is_string, both)):
        name = "||"
    divides_integers = name == "/" and rules.divides_integers and all(map(types.is_integer, both))
    calls = {each.name for each in (left, right) if type(each) is Call}
    divides_integers &= calls.isdisjoint(rules.fractional_functions)
    if divides_integers and statement.origin.follows_dialect:
        name = "//"
    may_be_zero = types.is_numeric(right.type) and not (type(right) is Literal and right.value)
    gives_null = name in ("/", "//", "%") and rules.divides_by_zero_to_null and may_be_zero
    if gives_null and statement.origin.follows_dialect:
        right = build.call("nullif", right, 0)
    return build.call(name, left, right)


def like_in_dialect(statement: Statement) -> str:
    ignores_case = statement.origin.rules.likes_ignore_case and statement.origin.follows_dialect
    return "ILIKE" if ignores_case else "LIKE"


def before_cast_in_dialect(statement: Statement, value: Expr, type: pa.DataType) -> Expr:
    if not (statement.origin.rules.truncates_casts and types.is_integer(type)):
        return value
    has_fraction = types.is_numeric(value.type) and not types.is_integer(value.type)
    truncates = has_fraction and statement.origin.follows_dialect
    return build.call("trunc", value) if truncates else value
