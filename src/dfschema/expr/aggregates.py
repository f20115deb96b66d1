"""The type rules of aggregate and window functions. `execution.kernels` computes them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import pyarrow as pa

from dfschema import types
from dfschema.errors import FunctionNotFoundError, PlanError, TypeMismatchError, UnsupportedError
from dfschema.expr.build import coerce
from dfschema.expr.evaluate import Evaluator
from dfschema.expr.nodes import AggregateCall, Expr, Frame, Literal, WindowCall
from dfschema.functions.signature import Signature
from dfschema.text import listing, quoted
from dfschema.types import BIGINT, BOOLEAN, DOUBLE, MAX_PRECISION, type_name
from dfschema.types.constants import value_of

TypeRule: TypeAlias = Callable[[Sequence[pa.DataType]], Signature | None]

MOMENTS = pa.binary(48)
"""Six doubles: the count, the two means, and the sums of squares and products about them."""


class AggregateFunction(NamedTuple):
    resolve: TypeRule
    state: Callable[[Sequence[pa.DataType]], pa.DataType]
    """The type of what it knows of a group so far, given the types of its arguments."""


def exact_total(type: pa.DataType) -> pa.DataType:
    """What the running sum of an integer or a decimal is kept in."""
    if types.is_decimal(type) and not types.is_whole(type):
        return pa.decimal128(MAX_PRECISION, type.scale)
    return types.HUGEINT


def _total(given: Sequence[pa.DataType]) -> pa.DataType:
    return DOUBLE if types.is_float(given[0]) else exact_total(given[0])


def _count(given: Sequence[pa.DataType]) -> Signature | None:
    return Signature(given, BIGINT) if len(given) <= 1 else None


def _sum(given: Sequence[pa.DataType]) -> Signature | None:
    match given:
        case [type] if types.is_float(type):
            return Signature([DOUBLE], DOUBLE)
        case [type] if types.is_decimal(type):
            return Signature(given, exact_total(type))
        case [type] if types.is_integer(type):
            return Signature(given, BIGINT)
        case [type] if types.is_boolean(type) or types.is_null(type):
            return Signature([BIGINT], BIGINT)
    return None


def _avg(given: Sequence[pa.DataType]) -> Signature | None:
    if len(given) == 1 and (type := _averaged_time(given[0])) is not None:
        return Signature([type], type)
    summed = _sum(given)
    return None if summed is None or types.is_boolean(given[0]) else summed._replace(result=DOUBLE)


def _averaged_time(type: pa.DataType) -> pa.DataType | None:
    if types.is_interval(type) or types.is_duration(type):
        return types.INTERVAL
    if types.is_timestamp(type) or types.is_date(type):
        return pa.timestamp("us", getattr(type, "tz", None))
    return _interpolated(type) if types.is_time(type) else None


def _totals_and_count(given: Sequence[pa.DataType]) -> pa.DataType:
    """A mean of times or of intervals has three totals."""
    totals = 1 if types.is_numeric(given[0]) else 3
    return pa.struct({str(i): type for i, type in enumerate([_total(given)] * totals + [BIGINT])})


def _extreme(given: Sequence[pa.DataType]) -> Signature | None:
    return Signature(given, given[0]) if len(given) == 1 and types.is_ordered(given[0]) else None


def _logical(given: Sequence[pa.DataType]) -> Signature | None:
    takes = len(given) == 1 and (types.is_boolean(given[0]) or types.is_null(given[0]))
    return Signature([BOOLEAN], BOOLEAN) if takes else None


def _statistic(arity: int) -> AggregateFunction:
    def resolve(given: Sequence[pa.DataType]) -> Signature | None:
        takes = len(given) == arity and all(types.is_numeric(t) or types.is_null(t) for t in given)
        return Signature([DOUBLE] * arity, DOUBLE) if takes else None

    return AggregateFunction(resolve, lambda _: MOMENTS)


def _count_if(given: Sequence[pa.DataType]) -> Signature | None:
    return Signature([BOOLEAN], BIGINT) if _logical(given) else None


def _any_value(given: Sequence[pa.DataType]) -> Signature | None:
    return Signature(given, given[0]) if len(given) == 1 else None


def _at_extreme(given: Sequence[pa.DataType]) -> Signature | None:
    return Signature(given, given[0]) if len(given) == 2 and types.is_ordered(given[1]) else None


def _value_and_key(given: Sequence[pa.DataType]) -> pa.DataType:
    return pa.struct({"value": given[0], "key": given[1]})


def _interpolated(type: pa.DataType) -> pa.DataType | None:
    """The type of a point between two values of `type`, if there are such points."""
    if types.is_integer(type) or types.is_null(type):
        return DOUBLE
    if types.is_date(type):
        return types.TIMESTAMP
    if types.is_time(type) and type.unit != "ns":
        return types.TIME
    if types.is_duration(type) and type.unit != "ns":
        return pa.duration("us")
    if types.is_timestamp(type) and type.tz is not None:
        return pa.timestamp("us", type.tz)
    has_points = types.is_numeric(type) or types.is_temporal(type) or types.is_interval(type)
    return type if has_points else None


def _median(given: Sequence[pa.DataType]) -> Signature | None:
    return Signature(given, _interpolated(given[0]) or given[0]) if _extreme(given) else None


def _quantile_disc(given: Sequence[pa.DataType]) -> Signature | None:
    return Signature(given, given[0]) if len(given) == 2 and types.is_ordered(given[0]) else None


def _quantile_cont(given: Sequence[pa.DataType]) -> Signature | None:
    result = _interpolated(given[0]) if len(given) == 2 else None
    if result is None:
        return None
    is_naive = types.is_timestamp(result) and result.tz is None
    return Signature(given, types.TIMESTAMP if is_naive else result)


def _collected(given: Sequence[pa.DataType]) -> pa.DataType:
    return pa.large_list(pa.struct({str(i): type for i, type in enumerate(given)}))


QUANTILES: dict[str, AggregateFunction] = {
    "median": AggregateFunction(_median, _collected),
    "quantile_cont": AggregateFunction(_quantile_cont, lambda given: _collected(given[:1])),
    "quantile_disc": AggregateFunction(_quantile_disc, lambda given: _collected(given[:1])),
}
AGGREGATES: dict[str, AggregateFunction] = {
    "count": AggregateFunction(_count, lambda _: BIGINT),
    "sum": AggregateFunction(_sum, _total),
    "avg": AggregateFunction(_avg, _totals_and_count),
    "min": AggregateFunction(_extreme, lambda given: given[0]),
    "max": AggregateFunction(_extreme, lambda given: given[0]),
    "bool_and": AggregateFunction(_logical, lambda _: BOOLEAN),
    "bool_or": AggregateFunction(_logical, lambda _: BOOLEAN),
    "stddev_pop": _statistic(1),
    "stddev_samp": _statistic(1),
    "var_pop": _statistic(1),
    "var_samp": _statistic(1),
    "covar_pop": _statistic(2),
    "covar_samp": _statistic(2),
    "corr": _statistic(2),
    "count_if": AggregateFunction(_count_if, lambda _: exact_total(BIGINT)),
    "any_value": AggregateFunction(_any_value, lambda given: given[0]),
    "arg_min": AggregateFunction(_at_extreme, _value_and_key),
    "arg_max": AggregateFunction(_at_extreme, _value_and_key),
    **QUANTILES,
}
AGGREGATE_ALIASES = {
    "mean": "avg",
    "stddev": "stddev_samp",
    "variance": "var_samp",
    "quantile": "quantile_disc",
    "countif": "count_if",
    **dict.fromkeys(("argmin", "min_by"), "arg_min"),
    **dict.fromkeys(("argmax", "max_by"), "arg_max"),
}
_BLIND_TO_REPEATS = (_extreme, _logical, _any_value, _at_extreme)


def is_aggregate(name: str) -> bool:
    return name in AGGREGATES or name in AGGREGATE_ALIASES


def state_type(call: AggregateCall) -> pa.DataType:
    """With DISTINCT, the state is the set of the arguments seen."""
    given = [each.type for each in call.args]
    return _collected(given) if call.distinct else AGGREGATES[call.name].state(given)


def quantile_fraction(call: AggregateCall) -> float:
    """A negative one counts from the greatest value."""
    if call.name == "median":
        return 0.5
    fraction = call.args[1]
    assert type(fraction) is Literal
    return float(fraction.value)


def interpolates(call: AggregateCall) -> bool:
    """Whether a quantile may lie between two values. The median of strings is one of them."""
    return call.name != "quantile_disc" and _interpolated(call.args[0].type) is not None


def _ranking(result: pa.DataType) -> TypeRule:
    return lambda given: None if given else Signature([], result)


def _is_count(type: pa.DataType) -> bool:
    return types.is_integer(type) or types.is_null(type)


def _ntile(given: Sequence[pa.DataType]) -> Signature | None:
    return Signature([BIGINT], BIGINT) if len(given) == 1 and _is_count(given[0]) else None


def _shift(given: Sequence[pa.DataType]) -> Signature | None:
    if not 1 <= len(given) <= 3 or not all(map(_is_count, given[1:2])):
        return None
    return Signature([given[0], BIGINT, given[0]][: len(given)], given[0])


def _nth_value(given: Sequence[pa.DataType]) -> Signature | None:
    takes = len(given) == 2 and _is_count(given[1])
    return Signature([given[0], BIGINT], given[0]) if takes else None


RANKS = ("row_number", "rank", "dense_rank")
NAVIGATION: dict[str, TypeRule] = {
    "lag": _shift,
    "lead": _shift,
    "first_value": _any_value,
    "last_value": _any_value,
    "nth_value": _nth_value,
}
WINDOW_FUNCTIONS: dict[str, TypeRule] = {
    **dict.fromkeys(RANKS, _ranking(BIGINT)),
    "percent_rank": _ranking(DOUBLE),
    "cume_dist": _ranking(DOUBLE),
    "ntile": _ntile,
    **NAVIGATION,
}


def aggregate_call(
    name: str, args: Sequence[Expr], *, distinct: bool = False, where: Expr | None = None
) -> AggregateCall:
    name = AGGREGATE_ALIASES.get(name, name)
    if name not in AGGREGATES:
        raise FunctionNotFoundError(f"no aggregate named {quoted(name)}")
    if name in ("quantile_cont", "quantile_disc") and len(args) == 2:
        args = [args[0], _fraction(name, args[1])]
    operands, type = _typed(name, AGGREGATES[name].resolve, args)
    # The least of the distinct values is the least of all.
    distinct = distinct and AGGREGATES[name].resolve not in _BLIND_TO_REPEATS
    if distinct and not (args and all(types.is_ordered(each.type) for each in args)):
        raise UnsupportedError(f"{name}(DISTINCT {_names(args) or '*'}) is not supported")
    if where is not None:
        operands += (where,)
    return AggregateCall(name, operands, type, distinct, filtered=where is not None)


def _fraction(name: str, given: Expr) -> Literal:
    if given.type.num_fields:
        raise UnsupportedError(f"{name} with a list of fractions is not supported")
    if given.columns or given.volatile or not types.is_numeric(given.type):
        raise PlanError(f"the fraction of {name} must be a constant number")
    if type(given) is not Literal:
        given = Literal(value_of(Evaluator().evaluate(given, {}, 1)), given.type, written=given)
    if given.value is None or not -1 <= given.value <= 1:
        raise PlanError(f"the fraction of {name} must be between -1 and 1")
    return given


def window_call(
    name: str,
    args: Sequence[Expr],
    frame: Frame,
    *,
    distinct: bool = False,
    where: Expr | None = None,
    ignore_nulls: bool = False,
) -> WindowCall:
    if ignore_nulls and name not in NAVIGATION:
        raise PlanError(f"{name} does not take IGNORE NULLS")
    if is_aggregate(name):
        call = aggregate_call(name, args, distinct=distinct, where=where)
        return WindowCall(call.name, call.operands, call.type, call.distinct, call.filtered, frame)
    if distinct or where is not None:
        raise PlanError(f"{name} takes neither DISTINCT nor FILTER")
    operands, type = _typed(name, WINDOW_FUNCTIONS[name], args)
    return WindowCall(name, operands, type, frame=frame, ignore_nulls=ignore_nulls)


def _typed(name: str, rule: TypeRule, args: Sequence[Expr]) -> tuple[tuple[Expr, ...], pa.DataType]:
    signature = rule([each.type for each in args])
    if signature is not None:
        return tuple(map(coerce, args, signature.arguments)), signature.result
    if name in ("arg_min", "arg_max") and len(args) in (2, 3):
        raise UnsupportedError(f"{name}({_names(args)}) is not supported")
    if name in ("avg", "min", "max", "sum", "median") and len(args) == 1:
        type = args[0].type
        if not types.is_ordered(type) or types.is_interval(type):
            raise UnsupportedError(f"{name}({type_name(type)}) is not supported")
    raise TypeMismatchError(f"{quoted(name)} does not take ({_names(args)})")


def _names(args: Sequence[Expr]) -> str:
    return listing((type_name(each.type) for each in args), len(args), limit=4)
