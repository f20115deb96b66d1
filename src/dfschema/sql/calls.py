"""Binds calls: of scalar functions, of aggregates and of window functions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

import pyarrow as pa
from sqlglot import exp

from dfschema.errors import FunctionNotFoundError, PlanError, UnsupportedError
from dfschema.expr import aggregates, build
from dfschema.expr.functions import FUNCTIONS
from dfschema.expr.nodes import NULL, Expr, Literal, Random
from dfschema.expr.types import DATE, TIMESTAMPTZ
from dfschema.schema import views
from dfschema.sources.catalog import fold_case
from dfschema.sql.syntax import allow_only, has_own_syntax, is_known_function
from dfschema.text import quoted

if TYPE_CHECKING:
    from dfschema.sql.expressions import ExpressionBinder

# The functions that sqlglot gives nodes of their own, and the keys of their arguments.
SPECIAL_CALLS: dict[type[exp.Expr], tuple[str, tuple[str, ...]]] = {
    exp.Abs: ("abs", ("this",)),
    exp.ArgMax: ("arg_max", ("this", "expression", "count")),
    exp.ArgMin: ("arg_min", ("this", "expression", "count")),
    exp.Ceil: ("ceil", ("this", "decimals")),
    exp.Floor: ("floor", ("this", "decimals")),
    exp.Max: ("max", ("this",)),
    exp.Min: ("min", ("this",)),
    exp.PercentileCont: ("quantile_cont", ("this", "expression")),
    exp.PercentileDisc: ("quantile_disc", ("this", "expression")),
    exp.Quantile: ("quantile_disc", ("this", "quantile")),
    exp.StrPosition: ("position", ("this", "substr")),
    exp.Substring: ("substring", ("this", "start", "length")),
}


@dataclass(slots=True)
class CallSyntax:
    """A call, with the modifiers that sqlglot wraps around it or around its first argument."""

    name: str = ""
    args: list[exp.Expr] = field(default_factory=list)
    distinct: bool = False
    where: exp.Expr | None = None
    ignore_nulls: bool = False

    @property
    def has_modifiers(self) -> bool:
        return self.distinct or self.ignore_nulls or self.where is not None


def read_call(node: exp.Expr) -> CallSyntax:
    call = CallSyntax()
    node = _unwrap(node, call)
    if type(node) is exp.Anonymous:
        call.name, args = fold_case(node.name), node.expressions
    elif type(node) in SPECIAL_CALLS:
        call.name, keys = SPECIAL_CALLS[type(node)]
        allow_only(node, keys)
        args = [node.args[key] for key in keys if node.args.get(key) is not None]
    else:
        raise UnsupportedError(f"{node.key.upper()} is not supported with FILTER or OVER")
    if args and type(args[0]) is exp.Distinct:
        call.distinct, args = True, [*args[0].expressions, *args[1:]]
    call.args = [_unwrap(arg, call) if type(arg) is not exp.Filter else arg for arg in args]
    if any(type(arg) is exp.Order for arg in call.args):
        raise UnsupportedError(f"ORDER BY is not supported inside {quoted(call.name)}")
    if call.name == "count" and len(args) == 1 and type(args[0]) is exp.Star:
        allow_only(args[0], ())
        call.args = []
    return call


def _unwrap(node: exp.Expr, call: CallSyntax) -> exp.Expr:
    while isinstance(node, exp.Filter | exp.IgnoreNulls | exp.RespectNulls):
        if type(node) is exp.Filter:
            call.where = node.expression.this
        call.ignore_nulls |= type(node) is exp.IgnoreNulls
        node = node.this
    return node


def bind_call(binder: "ExpressionBinder", node: exp.Expr) -> Expr:
    call = read_call(node)
    if aggregates.is_aggregate(call.name):
        return binder.grouping.bind_aggregate(call, binder)
    if call.name in aggregates.WINDOW_FUNCTIONS:
        raise PlanError(f"{call.name} needs an OVER clause")
    registered = binder.statement.catalog.functions
    if not (call.name in FUNCTIONS or call.name in FORMS or call.name in registered):
        binder.statement.report(unknown_function(call.name, registered), node)
        # Only a check comes this far, and the arguments may have faults of their own.
        for arg in call.args:
            if type(arg) is not exp.Star:
                binder.bind(arg)
        return NULL
    if call.has_modifiers:
        raise PlanError(
            f"{call.name} is no aggregate, so takes no DISTINCT, FILTER or IGNORE NULLS"
        )
    args = binder.expansion.arguments(call.args)
    if call.name in FORMS:
        return FORMS[call.name](binder, args)
    if call.name in registered:
        return build.apply(registered[call.name], args)
    return build.call(call.name, *args)


def is_built_in(name: str) -> bool:
    keywords = ("columns", "exists", "grouping", "grouping_id", "unpack")
    tables = (FUNCTIONS, FORMS, aggregates.WINDOW_FUNCTIONS, keywords)
    return (
        has_own_syntax(name)
        or aggregates.is_aggregate(name)
        or any(name in table for table in tables)
    )


def unknown_function(name: str, registered: Iterable[str] = ()) -> PlanError:
    if is_known_function(name):
        return UnsupportedError(f"function {quoted(name)} is not supported")
    known = [*registered, *FUNCTIONS, *FORMS, *aggregates.AGGREGATES, *aggregates.WINDOW_FUNCTIONS]
    return FunctionNotFoundError(
        f"no function named {quoted(name)}",
        suggestions=lambda: views.nearest(name, list(filter(str.isidentifier, known))),
    )


def _random(binder: "ExpressionBinder", args: list[Expr]) -> Expr:
    match args:
        case []:
            return Random(None, site=binder.statement.ids.take(1)[0])
        case [Literal(int(seed))]:
            return Random(seed)
    raise PlanError("random takes no argument, or a constant integer as its seed")


def _ifnull(binder: "ExpressionBinder", args: list[Expr]) -> Expr:
    if len(args) != 2:
        raise PlanError("ifnull takes two arguments")
    return build.coalesce(args)


def _unary_plus(binder: "ExpressionBinder", args: list[Expr]) -> Expr:
    build.call("negate", *args)
    return args[0]


def _clock(name: str, type: pa.DataType) -> "Form":
    def read(binder: "ExpressionBinder", args: list[Expr]) -> Expr:
        if args:
            raise PlanError(f"{name} takes no argument")
        return binder.statement.now(type, f"{name}()")

    return read


Form: TypeAlias = Callable[["ExpressionBinder", list[Expr]], Expr]

# What is written as a call, and is not one.
FORMS: dict[str, Form] = {
    **{
        name: _clock(name, TIMESTAMPTZ)
        for name in ("now", "get_current_timestamp", "transaction_timestamp")
    },
    **{name: _clock(name, DATE) for name in ("current_date", "today")},
    "coalesce": lambda _, args: build.coalesce(args),
    "ifnull": _ifnull,
    "mod": lambda _, args: build.call("%", *args),
    "random": _random,
    "unary_plus": _unary_plus,
}
