"""Functions that are only another way to write calls of others."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import pyarrow as pa

from dfschema import types
from dfschema.errors import PlanError, TypeMismatchError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.build import call
from dfschema.expr.evaluate import evaluate_constant
from dfschema.expr.nodes import FALSE, NULL, Expr, Literal
from dfschema.functions.scalar.list_aggregates import LIST_AGGREGATES
from dfschema.types import TIMESTAMPTZ, VARCHAR
from dfschema.types.arguments import OfType
from dfschema.types.casts.infinity import has_infinity
from dfschema.types.coercion import common_type

Macro: TypeAlias = Callable[..., Expr]


def unless_null(tested: Expr, value: Expr) -> Expr:
    return build.case([(call("is_not_null", tested), value)])


def _one(element: Expr) -> Expr:
    return call("list_value", element)


def _aggregated(name: str, values: Expr) -> Expr:
    return call("list_aggregate", values, name)


def _to_string(values: Expr, separator: object = ",") -> Expr:
    texts = build.cast(values, pa.list_(VARCHAR))
    is_empty = call("=", call("array_length", values), 0)
    return build.case([(is_empty, build.literal(""))], _joined(texts, "string_agg", separator))


def _joined(texts: Expr, name: object, separator: object) -> Expr:
    """Here a separator that is NULL is a comma."""
    is_null = type(separator) is Literal and separator.value is None
    return call("list_aggregate", texts, name, "," if is_null else separator)


def fields(struct: Expr) -> list[Expr]:
    if not types.is_struct(struct.type):
        raise TypeMismatchError(f"expected a struct, not {types.type_name(struct.type)}")
    return [call("struct_extract_at", struct, place + 1) for place in range(len(struct.type))]


def _is_same(one: Expr, other: Expr) -> Expr:
    """Values of types that do not mix are different."""
    try:
        common_type([OfType(one.type), OfType(other.type)])
    except TypeMismatchError:
        return FALSE
    return call("is_not_distinct_from", one, other)


def _struct_position(struct: Expr, sought: Expr) -> Expr:
    if types.is_null(struct.type):
        return Literal(None, types.INTEGER)
    tests = (_is_same(each, sought) for each in fields(struct))
    found = build.case([(test, build.literal(number)) for number, test in enumerate(tests, 1)])
    return unless_null(struct, found)


def _struct_contains(struct: Expr, sought: Expr) -> Expr:
    found = call("is_not_null", _struct_position(struct, sought))
    return unless_null(struct, unless_null(sought, found))


def _struct_keys(struct: Expr) -> Expr:
    if types.is_null(struct.type):
        return Literal(None, pa.list_(VARCHAR))
    fields(struct)
    return unless_null(struct, Literal(tuple(struct.type.names), pa.list_(VARCHAR)))


def _struct_values(struct: Expr) -> Expr:
    return (
        struct if types.is_null(struct.type) else unless_null(struct, call("row", *fields(struct)))
    )


def _struct_concat(first: Expr, *others: Expr) -> Expr:
    values = [field for each in (first, *others) for field in fields(each)]
    if all(types.is_tuple(each.type) for each in (first, *others)):
        return call("row", *values)
    return build.struct([name for each in (first, *others) for name in each.type.names], values)


def _key_position(map: Expr, key: Expr) -> Expr:
    return call("list_position", call("map_keys", map), NULL if types.is_null(map.type) else key)


def _map_value(map: Expr, key: Expr) -> Expr:
    return call("list_extract", call("map_values", map), _key_position(map, key))


def _map_extract(map: Expr, key: Expr) -> Expr:
    position = build.coalesce([_key_position(map, key), build.literal(0)])
    return call("list_slice", call("map_values", map), position, position)


def _map_has_value(map: Expr, value: Expr) -> Expr:
    return call("list_contains", call("map_values", map), value)


def _map_has_entry(map: Expr, key: Expr, value: Expr) -> Expr:
    return call("list_contains", call("map_entries", map), call("row", key, value))


def _floored(dividend: Expr, divisor: Expr) -> Expr:
    return call("floor", call("/", dividend, divisor))


def _floored_remainder(dividend: Expr, divisor: Expr) -> Expr:
    """It has the sign of the divisor."""
    rest = call("%", *(build.coerce(each, types.DOUBLE) for each in (dividend, divisor)))
    is_opposite = call("<", call("*", call("sign", rest), call("sign", divisor)), 0)
    return build.case([(is_opposite, call("+", rest, divisor))], rest)


def _first_format(name: str, text: Expr, formats: Expr) -> Expr:
    *others, last = _names(formats)
    return build.coalesce(
        [*(call("try_strptime", text, e) for e in others), call(name, text, last)]
    )


def _intersection(one: Expr, other: Expr) -> Expr:
    common = call("list_intersect", one, other)
    return unless_null(one, build.coalesce([common, call("list_value")]))


def _lacking(what: str, *args: Expr) -> Expr:
    raise UnsupportedError(f"{what} is not supported")


def _round_even(value: Expr, digits: Expr) -> Expr:
    shifted = call("*", call("abs", value), call("pow", 10, call("+", digits, 1)))
    to_even = call("*", call("round", call("/", value, 2), digits), 2)
    return build.case(
        [(call("=", call("%", shifted, 10), 5), to_even)], call("round", value, digits)
    )


def _overlay(text: Expr, new: Expr, start: Expr, count: Expr | None = None) -> Expr:
    def unless_below(value: Expr, least: int, otherwise: object) -> Expr:
        return build.case([(call("<", value, least), build.as_expr(otherwise))], value)

    length = call("length", new)
    end = call("+", start, length if count is None else unless_below(count, 0, length))
    before = call("substring", text, 1, unless_below(call("-", start, 1), 0, 0))
    return call("||", call("||", before, new), call("substring", text, unless_below(end, 1, 1)))


def _clamp(value: Expr, least: Expr, greatest: Expr) -> Expr:
    """NULL and NaN stay, and a bound that is NULL is none."""
    type = common_type([value, least, greatest])
    value, least, greatest = (build.coerce(each, type) for each in (value, least, greatest))
    is_over = call(">", value, greatest)
    if types.is_float(type):
        is_over = build.conjoin([is_over, call("<=", value, Literal(math.inf, type))])
    return build.case([(call("<", value, least), least), (is_over, greatest)], value)


def _assert_true(condition: Expr, message: object = "Assertion failed") -> Expr:
    return build.case([(condition, NULL)], call("error", message))


def _make_timestamptz(*fields: Expr) -> Expr:
    if len(fields) == 7:
        return call("timezone", fields[6], call("make_timestamp", *fields[:6]))
    return build.cast(call("make_timestamp", *fields), TIMESTAMPTZ)


def _operator(symbol: str, unary: Macro | None = None) -> Macro:
    return lambda *args: unary(*args) if unary and len(args) == 1 else call(symbol, *args)


_BY_NAMES: dict[str, Macro] = {
    "list_append array_append array_push_back": lambda xs, x: call("list_concat", xs, _one(x)),
    "list_prepend array_prepend": lambda x, xs: call("list_concat", _one(x), xs),
    "array_push_front": lambda xs, x: call("list_concat", _one(x), xs),
    "array_pop_back": lambda xs: call("list_slice", xs, 1, -2),
    "array_pop_front": lambda xs: call("list_slice", xs, 2, -1),
    "list_reverse array_reverse": lambda xs: call("list_slice", xs, -1, 1, -1),
    "list_reverse_sort array_reverse_sort": lambda xs, nulls="NULLS LAST": call(
        "list_sort", xs, "DESC", nulls
    ),
    "list_unique array_unique": lambda xs: call("array_length", call("list_distinct", xs)),
    "array_to_string array_to_string_comma_default": _to_string,
    **{f"list_{name}": partial(_aggregated, name) for name in LIST_AGGREGATES},
    "struct_position struct_indexof": _struct_position,
    "struct_contains struct_has": _struct_contains,
    "list_intersect array_intersect": _intersection,
    "struct_keys": _struct_keys,
    "struct_values": _struct_values,
    "struct_concat": _struct_concat,
    "cardinality": lambda x: call(
        "array_length", x if types.is_list(x.type) else call("map_keys", x)
    ),
    "map_extract_value": _map_value,
    "map_extract element_at": _map_extract,
    "map_contains": lambda map, key: call("list_contains", call("map_keys", map), key),
    "map_contains_value": _map_has_value,
    "map_contains_entry": _map_has_entry,
    "add": _operator("+", lambda value: call("+", value, 0)),
    "subtract": _operator("-", partial(call, "negate")),
    "multiply": _operator("*"),
    "divide": _operator("//"),
    "fdiv": _floored,
    "fmod": _floored_remainder,
    "round_even roundbankers": _round_even,
    "clamp": _clamp,
    "overlay": _overlay,
    "not_like_escape": lambda *args: call("not", call("like_escape", *args)),
    "not_ilike_escape": lambda *args: call("not", call("ilike_escape", *args)),
    "days_in_month": lambda date: call("day", call("last_day", date)),
    "make_timestamptz": _make_timestamptz,
    "pg_typeof": lambda value: call("lower", call("typeof", value)),
    "cast_to_type": lambda value, other: build.cast(value, other.type),
    "assert_true": _assert_true,
}
MACROS = {name: macro for names, macro in _BY_NAMES.items() for name in names.split()}


def _names(names: Expr) -> list[str]:
    listed = None if names.columns or names.correlated else evaluate_constant(names).value
    if not listed or not all(isinstance(each, str) for each in listed):
        raise PlanError("the argument must be a constant list of strings")
    return list(listed)


def _date_parts(parts: Expr, date: Expr) -> Expr:
    names = _names(parts)
    return unless_null(date, build.struct(names, [call("date_part", each, date) for each in names]))


def _named_groups(text: Expr, pattern: Expr, groups: Expr, *options: Expr) -> Expr:
    names = _names(groups)
    found = [call("regexp_extract", text, pattern, n + 1, *options) for n in range(len(names))]
    return unless_null(text, build.struct(names, found))


def _all_named_groups(text: Expr, pattern: Expr, groups: Expr, *options: Expr) -> Expr:
    names = _names(groups)
    found = [call("regexp_extract_all", text, pattern, n + 1, *options) for n in range(len(names))]
    type = pa.list_(pa.struct(dict.fromkeys(names, VARCHAR)))
    return unless_null(found[0], build.cast(call("list_zip", *found), type))


def _concat_lists(separator: Expr, *parts: Expr) -> Expr:
    def joined(values: Expr) -> Expr:
        return call(
            "list_aggregate", build.cast(values, pa.list_(VARCHAR)), "string_agg", separator
        )

    return call("concat_ws", separator, *(joined(e) if types.is_list(e.type) else e for e in parts))


def _zoned_bucket(width: Expr, instant: Expr, zone: Expr) -> Expr:
    """Days and months are those of the zone's clocks. Shorter spans are all equally long."""
    origin = call("timezone", zone, build.cast(build.literal("2000-01-03"), types.TIMESTAMP))
    on_clocks = call("timezone", zone, call("time_bucket", width, call("timezone", zone, instant)))
    is_whole = call("=", call("date_trunc", "day", width), width)
    return build.case([(is_whole, on_clocks)], call("time_bucket", width, instant, origin))


def macro_for(name: str, args: Sequence[Expr]) -> Macro | None:
    """The macro of this name, or the one that a function becomes for these arguments."""
    match name, [each.type for each in args]:
        case "contains", [type, _] if types.is_struct(type) or types.is_map(type):
            return _struct_contains if types.is_struct(type) else MACROS["map_contains"]
        case "date_part" | "datepart", [type, _] if types.is_list(type):
            return _date_parts
        case "regexp_extract" | "regexp_extract_all", [_, _, type, *_] if types.is_list(type):
            return _named_groups if name == "regexp_extract" else _all_named_groups
        case "strptime" | "try_strptime", [_, type] if types.is_list(type):
            return partial(_first_format, name)
        case "list_aggregate" | "list_aggr", [_, _, _] if args[1] == build.literal("string_agg"):
            return _joined
        case "array_extract", [type, _] if types.is_struct(type):
            return partial(call, "struct_extract")
        case "date_add", [one, other] if not any(map(types.is_temporal, (one, other))):
            return partial(call, "+")
        case "decode", [_, _]:
            return partial(_lacking, "decode with a mode")
        case "time_bucket", [_, type, *_] if types.is_time(type):
            return partial(_lacking, "time_bucket of a TIME")
        case "concat_ws", [_, *given] if any(map(types.is_list, given)):
            return _concat_lists
        case "time_bucket", [_, type, zone] if types.is_string(zone) and getattr(type, "tz", None):
            return _zoned_bucket
        case "time_bucket", [_, _, origin] if has_infinity(origin):
            return lambda *given: build.case([(call("isfinite", given[2]), call(name, *given))])
    return MACROS.get(name)
