"""In a check, valid SQL that we cannot run is *opaque*: it reads its operands, and has no type.

The unknown type is that of NULL, which goes with any other. It spreads to whatever is computed from
it, and no fault of types is blamed on it.
"""

from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa

from dfschema import types
from dfschema.errors import PlanError, TypeMismatchError, UnsupportedError
from dfschema.expr.nodes import NULL, Call, Expr, Literal
from dfschema.functions.aggregate.registry import AGGREGATES
from dfschema.functions.scalar.entry import Notation, ScalarFunction
from dfschema.sql.bind.statement import UNKNOWN, Statement
from dfschema.sql.engines.record import Dialect
from dfschema.sql.syntax import tree
from dfschema.types.buffers import Value

_SAME_EVERYWHERE = frozenset({"abs", "avg", "coalesce", "lower", "nullif", "sum", "upper"})
_FAMILIES: dict[str, Callable[[pa.DataType], bool]] = {
    "number": types.is_numeric,
    "string": types.is_string,
    "boolean": types.is_boolean,
    "time": lambda type: types.is_date(type) or types.is_timestamp(type),
}
_TYPES_OF_DUCKDB = frozenset(
    {"bignum", "bit", "bitstring", "enum", "geometry", "timetz", "uhugeint", "union", "variant"}
)


@tree.syntax
class Bound(tree.Expression):
    """An expression that has been bound already."""

    __match_args__ = ()

    expr: Expr


def _refuse(args: Sequence[Value], type: pa.DataType) -> Value:
    raise UnsupportedError("this expression is not supported")


def opaque(args: Sequence[Expr], name: str = "") -> Expr:
    notation = None if name else Notation()
    function = ScalarFunction(name, lambda _: None, _refuse, strict=False, notation=notation)
    return Call(function, tuple(args), NULL.type)


def is_unknown(expr: Expr) -> bool:
    return expr is UNKNOWN or (types.is_null(expr.type) and type(expr) is not Literal)


def reads_unknown(statement: Statement, node: tree.Node) -> bool:
    """Whether an operand of `node` has been bound to a value of unknown type."""
    bound = statement.bound
    inside = tree.walk(node, lambda e: e is node or not (e in bound or isinstance(e, tree.Query)))
    values = (e.expr if type(e) is Bound else bound.get(e) for e in inside if e is not node)
    return any(each is not None and is_unknown(each) for each in values)


def known_function(statement: Statement, name: str) -> bool | None:
    """Whether a function of the script or its dialect is an aggregate. None if it has none such."""
    declared, origin = statement.catalog.declared, statement.origin
    if declared.get(name) in ("FUNCTION", "AGGREGATE"):
        return declared[name] == "AGGREGATE"
    listed = origin.rules.vocabulary.get(name, origin.known_function(name))
    if listed is None and name.startswith("system$"):
        return False
    # Nothing tells which functions an extension has.
    return False if listed is None and "EXTENSION" in declared.values() else listed


def is_aggregate(statement: Statement, node: tree.Call) -> bool:
    has_its_syntax = node.distinct or node.filter or node.within_group or node.order_by
    is_built_in = node.name in AGGREGATES and not node.qualifier
    return bool(has_its_syntax or is_built_in or known_function(statement, node.name))


def operands(node: tree.Node) -> Iterator[tree.Expression]:
    """The operands of an expression, but for any that only it can give a meaning."""
    match node:
        case tree.Call():
            ordered = (term.key for term in node.within_group if term.key)
            parts: list[tree.Node] = [*node.args, *ordered]
        case tree.Quantified(_, part, tree.Subquery()) | tree.Comprehension(_, _, part):
            parts = [part]
        case tree.Columns() | tree.Lambda() | tree.Star() | tree.Unpack():
            parts = []
        case _:
            parts = list(tree.children(node))
    for each in parts:
        each = each.value if type(each) is tree.Named else each
        if isinstance(each, tree.Expression) and not isinstance(each, tree.Star | tree.Unpack):
            yield each


def may_be_valid(
    error: PlanError, node: tree.Node, args: Sequence[Expr], statement: Statement
) -> bool:
    """Whether the user's dialect may accept what the binder has refused."""
    rules = statement.origin.rules
    if isinstance(error, UnsupportedError):
        if type(node) is tree.Cast and type(node.type) is tree.TypeName and rules.is_duckdb:
            name = node.type.name
            return name in _TYPES_OF_DUCKDB or name in statement.catalog.declared
        return not isinstance(node, tree.Default | tree.GroupingSets | tree.Lambda | tree.Named)
    if rules.is_duckdb or type(error) not in (PlanError, TypeMismatchError):
        return False
    if type(node) is tree.Cast or (type(node) is tree.Call and node.name not in _SAME_EVERYWHERE):
        return True
    return type(error) is TypeMismatchError and _may_mix(rules, node, args)


def family_of(type: pa.DataType) -> str | None:
    return next((name for name, has in _FAMILIES.items() if has(type)), None)


def _may_mix(rules: Dialect, node: tree.Node, args: Sequence[Expr]) -> bool:
    families = {family_of(each.type) for each in args}
    moves_a_date = type(node) is tree.Binary and node.operator in "+-" and "time" in families
    return None in families or moves_a_date or not families.isdisjoint(rules.loose_types)
