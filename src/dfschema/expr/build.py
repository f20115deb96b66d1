"""Constructors that check their arguments' types and insert the casts that SQL implies."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from operator import is_
from typing import Any

import pyarrow as pa

from dfschema import types
from dfschema.errors import FunctionNotFoundError, PlanError, TypeMismatchError, UnsupportedError
from dfschema.expr.literals import convert, literal, number
from dfschema.expr.nodes import (
    FALSE,
    NULL,
    TRUE,
    And,
    Call,
    Case,
    Cast,
    Coalesce,
    Expr,
    InList,
    Literal,
    Or,
)
from dfschema.functions.scalar.comparison import NEAREST_NANOSECONDS, operand_type
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.intervals import OF_ANY_NUMBER, interval_value
from dfschema.functions.scalar.registry import FUNCTIONS
from dfschema.schema.views import nearest
from dfschema.text import fold_case, listing, quoted
from dfschema.types import BOOLEAN, type_name
from dfschema.types.arguments import OfType
from dfschema.types.casts import can_fail, find_conversion
from dfschema.types.coercion import common_type

__all__ = [
    "apply",
    "as_expr",
    "call",
    "case",
    "cast",
    "coalesce",
    "coerce",
    "conjoin",
    "disjoin",
    "in_list",
    "interval_literal",
    "interval_of",
    "literal",
    "number",
    "predicate",
    "struct",
]


def cast(expr: Expr, type: pa.DataType, *, null_on_error: bool = False) -> Expr:
    """CAST, or TRY_CAST. A literal that converts gives a literal."""
    if not (isinstance(expr, Literal) and expr.value is None):
        _check_cast(expr.type, type)
    if isinstance(expr, Literal):
        converted = convert(expr, type, Cast(expr.written or expr, type, null_on_error))
        if converted is not None:
            return converted
    return Cast(expr, type, null_on_error, can_fail(expr.type, type))


def coerce(expr: Expr, type: pa.DataType) -> Expr:
    """`expr` as `type`. A literal that does not convert fails only if a row reaches it."""
    if expr.type is type or expr.type == type:
        return expr
    if isinstance(expr, Literal):
        converted = convert(expr, type, expr.written or expr)
        if converted is not None:
            return converted
    _check_cast(expr.type, type)
    return Cast(expr, type, False, can_fail(expr.type, type), implicit=True)


def comparable(expr: Expr, type: pa.DataType) -> Expr:
    """`coerce`, for a comparison. An instant that nanoseconds cannot hold becomes the nearest."""
    coerced = coerce(expr, type)
    if coerced is not expr and isinstance(coerced, Cast) and _is_nanoseconds(type):
        is_column_of_text = types.is_string(expr.type) and not isinstance(expr, Literal)
        if not (_is_nanoseconds(expr.type) or is_column_of_text):
            return Call(NEAREST_NANOSECONDS, (coerce(expr, pa.timestamp("us", type.tz)),), type)
    return coerced


def _is_nanoseconds(type: pa.DataType) -> bool:
    return types.is_timestamp(type) and bool(type.unit == "ns")


def _check_cast(source: pa.DataType, target: pa.DataType) -> None:
    if find_conversion(source, target) is not None:
        return
    names = f"{type_name(source)} to {type_name(target)}"
    to_interval = types.is_interval(target) or types.is_duration(target)
    if (
        types.is_opaque(source)
        or types.is_opaque(target)
        or types.is_json(target)
        or types.is_json(source)
        or (to_interval and (types.is_string(source) or types.is_interval(source)))
    ):
        raise UnsupportedError(f"Casting {names} is not supported")
    raise TypeMismatchError(f"Cannot cast {names}")


def predicate(expr: Expr) -> Expr:
    """`expr` as a condition. A number is true unless it is zero."""
    source = expr.type
    if source is BOOLEAN or types.is_boolean(source):
        return expr
    if find_conversion(source, BOOLEAN) is None:
        raise TypeMismatchError(f"A condition must be BOOLEAN, not {type_name(source)}")
    return coerce(expr, BOOLEAN)


def call(name: str, *args: object) -> Expr:
    """A call of the built-in operator or function with this lower-case name.

    An argument that is no expression is taken as a literal.
    """
    function = FUNCTIONS.get(name)
    if function is None:
        raise FunctionNotFoundError(
            f"No function is named {quoted(name)}",
            suggestions=lambda: nearest(name, [each for each in FUNCTIONS if each.isidentifier()]),
        )
    if name != function.name:
        function = replace(function, name=name, is_keyword=False)
    return apply(function, list(map(as_expr, args)))


def as_expr(value: object) -> Expr:
    return value if isinstance(value, Expr) else literal(value)


def apply(function: ScalarFunction, args: Sequence[Expr]) -> Expr:
    if function.nested_forms and any(types.is_nested(each.type) for each in args):
        for form in map(FUNCTIONS.__getitem__, function.nested_forms):
            if form.resolve(args) is not None:
                function = replace(
                    function,
                    resolve=form.resolve,
                    kernel=form.kernel,
                    strict=form.strict,
                    repeats_constants=form.repeats_constants,
                )
                break
    signature = function.resolve(args)
    if signature is None and (texts := enums_as_text(args)):
        return apply(function, texts)
    if signature is None:
        names = listing((type_name(each.type) for each in args), len(args), limit=4)
        if takes_narrower(function.resolve, args):
            raise UnsupportedError(f"{quoted(function.name)} of ({names}) is not supported")
        raise TypeMismatchError(f"{quoted(function.name)} does not take ({names})")
    if signature.fallible and not function.fallible:
        function = replace(function, fallible=True)
    converted = comparable if function.compares else coerce
    return Call(function, tuple(map(converted, args, signature.arguments)), signature.result)


def takes_narrower(resolve: Callable[[Any], object], args: Sequence[Expr]) -> bool:
    """Whether the arguments would do if each HUGEINT were a BIGINT."""
    narrower = [OfType(types.BIGINT) if each.type == types.HUGEINT else each for each in args]
    return not all(map(is_, narrower, args)) and resolve(narrower) is not None


def enums_as_text(args: Sequence[Expr]) -> list[Expr] | None:
    """For a function that does not take an ENUM. None if there is none."""
    texts = [coerce(each, types.without_enums(each.type)) for each in args]
    return None if all(map(is_, texts, args)) else texts


def struct(names: Sequence[str], values: Sequence[Expr]) -> Expr:
    if len(set(map(fold_case, names))) < len(names):
        raise PlanError("the fields of a struct must have different names")
    type = pa.struct((name, value.type) for name, value in zip(names, values, strict=True))
    return Call(FUNCTIONS["struct_pack"], tuple(values), type)


def conjoin(exprs: Iterable[Expr]) -> Expr:
    return _connect(And, exprs, TRUE)


def disjoin(exprs: Iterable[Expr]) -> Expr:
    return _connect(Or, exprs, FALSE)


def _connect(connective: type[And] | type[Or], exprs: Iterable[Expr], identity: Expr) -> Expr:
    terms: list[Expr] = []
    for each in exprs:
        if type(each) is connective:
            terms.extend(each.children)
        else:
            terms.append(predicate(each))
    # Aliases that each use the last one twice would otherwise double the terms at every step.
    terms = list({id(term): term for term in terms}.values())
    if len(terms) > 1:
        return connective(tuple(terms))
    return terms[0] if terms else identity


def case(branches: Sequence[tuple[Expr, Expr]], default: Expr | None = None) -> Expr:
    """Searched CASE, from pairs of a condition and its result."""
    if default is None:
        default = NULL
    type = common_type([default, *(result for _, result in branches)])
    args: list[Expr] = []
    for condition, result in branches:
        args += predicate(condition), coerce(result, type)
    return Case((*args, coerce(default, type)))


def coalesce(exprs: Sequence[Expr]) -> Expr:
    if not exprs:
        raise PlanError("COALESCE needs at least one argument")
    type = common_type(exprs)
    return Coalesce(tuple(coerce(each, type) for each in exprs))


def in_list(expr: Expr, listed: Sequence[object]) -> Expr:
    """`expr IN (listed)`. All of them are compared in one type."""
    items = list(map(as_expr, listed))
    if not items:
        return FALSE
    type = operand_type([expr, *items], equality=True)
    expr = comparable(expr, type)
    items = [comparable(each, type) for each in items]
    values = [each.value for each in items if isinstance(each, Literal)]
    if len(values) < len(items):
        return disjoin([call("=", expr, each) for each in items])
    if types.is_float(type):
        # Tuples compare by identity first, so one NaN object lets equal lists be equal.
        values = [each if each == each else math.nan for each in values]
    return InList(expr, tuple(values))


def interval_of(count: Expr, unit: str) -> Expr:
    """`INTERVAL (count) unit`, for a DOUBLE. Only seconds and milliseconds keep a fraction."""
    return Call(OF_ANY_NUMBER[unit], (count,), types.INTERVAL)


def interval_literal(count: int, unit: str) -> Literal | None:
    """A whole number of units, or None if an interval cannot hold that many."""
    value = interval_value(count, unit)
    return None if value is None else Literal(value, types.INTERVAL)
