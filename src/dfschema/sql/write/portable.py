"""Calls and casts for other dialects, where a name may mean the same for only some arguments."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

import pyarrow as pa

from dfschema import types
from dfschema.errors import UnsupportedError
from dfschema.expr import build
from dfschema.expr.nodes import Call, Cast, Expr, Literal
from dfschema.functions.scalar.comparison import NEAREST_NANOSECONDS
from dfschema.functions.scalar.registry import FUNCTIONS
from dfschema.sql.bind.dialect.foreign import COMPARISONS
from dfschema.sql.bind.dialect.kinds import is_same_call
from dfschema.sql.engines.record import Dialect
from dfschema.sql.write.text import Level, Text, native, type_text
from dfschema.text import quoted
from dfschema.types.casts import can_fail
from dfschema.types.casts.units import PARTS

_GLOBS = {"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"}
_INEXACT = ("+", "-", "*", "sum")
_UNITS = ("year", "quarter", "month", "day", "hour", "minute")


def is_count(expr: Expr) -> bool:
    """Whether it is a constant that is not negative. Engines differ on the others."""
    if type(expr) is not Literal or expr.value is None:
        return False
    return types.is_numeric(expr.type) and bool(expr.value >= 0)


def in_plain_sql(call: Call) -> Expr | None:
    """What stands for a function that SQL cannot name."""
    first = call.args[0] if call.args else call
    match call.name:
        case _ if call.function is NEAREST_NANOSECONDS or call.name == "significant digits":
            return first
        case "log1p" | "expm1" if call.function is FUNCTIONS[call.name]:
            return _near_zero(call.name, first)
        case "unsupported value":
            return build.call("error", build.call("||", first, " is not supported"))
        case "invalid argument":
            return build.call("error", first)
        case "unscaled decimal":
            return build.cast(build.call("*", first, 10**first.type.scale), call.type)
        case "rescaled decimal":
            unit = build.literal(Decimal(1).scaleb(-call.type.scale))
            return build.call("*", build.cast(first, pa.decimal128(38, 0)), unit)
    return None


def _near_zero(name: str, x: Expr) -> Expr:
    """Three terms of the series keep the digits that `1 + x` would lose."""
    call = build.call
    far = call("ln", call("+", x, 1)) if name == "log1p" else call("-", call("exp", x), 1)
    second, third = (-0.5, 1 / 3) if name == "log1p" else (0.5, 1 / 6)
    near = call("*", x, call("+", 1, call("*", x, call("+", second, call("*", x, third)))))
    return build.case([(call("<", call("abs", x), 1e-4), near)], far)


def unguarded(case: Sequence[Expr]) -> Expr | None:
    """Without a dialect's check of an argument, since what is an error is up to each engine."""
    result = case[1].arg if type(case[1]) is Cast else case[1]
    is_guard = len(case) == 3 and type(result) is Call and result.name == "invalid argument"
    return case[2] if is_guard else None


def portable_call(call: Call, typed: Call, target: Dialect) -> tuple[Call, str | None]:
    """A call that means in `target` what `typed` does, and its form if sqlglot is not to write it.

    `call` is `typed` without implicit casts.
    """
    form = same_form(call.name, call.args, target)
    if form and target.is_source:
        return call, form
    try:
        found = _listed_call(call, typed, target)
    except UnsupportedError:
        if form is None:
            raise
        return call, form
    last = found.args[-1] if found.args else found
    is_whole = not found.name.startswith(("pow", "**")) or types.is_integer(last.type)
    if found.name in target.guarded and not (is_count(last) and last.value and is_whole):  # type: ignore[attr-defined]
        if call.volatile:
            raise target.lacks(f"{quoted(call.name)} of a volatile value")
        return found, target.guarded[found.name]
    return found, target.native.get(found.name)


def exact_form(result: Expr, target: Dialect) -> str:
    """Where a DECIMAL is a float, rounding takes away the error of an operation."""
    is_inexact = target.fractions_are_floats and target.has_dynamic_types and not target.is_source
    if is_inexact and getattr(result, "name", "") in _INEXACT and types.is_decimal(result.type):
        return f"ROUND({{0}}, {result.type.scale})"
    return "{0}"


def same_form(name: str, args: Sequence[Expr], target: Dialect) -> str | None:
    """The dialect's own call, if its record says that it means what ours does."""
    is_foreign = (
        target.is_source and name in COMPARISONS and any(types.is_foreign(e.type) for e in args)
    )
    if not (is_foreign or (args and is_same_call(name, args, target))):
        return None
    return target.meanings.written(name, [f"{{{each}}}" for each in range(len(args))])


def _listed_call(call: Call, typed: Call, target: Dialect) -> Call:
    name, args = FUNCTIONS.get(call.name, call.function).name, call.args

    def named(name: str, *args: Expr) -> Call:
        if not target.has_function(name):
            raise target.lacks(f"the function {quoted(name)}")
        notation = call.function.notation if name == call.name else None
        return Call(replace(call.function, name=name, notation=notation), args, call.type)

    for each in (call, *typed.args) if not target.is_source else ():
        if not types.is_boolean(each.type):
            type_text(each.type, target)
    given = ", ".join(types.type_name(each.type) for each in typed.args)
    refusal = target.lacks(f"{quoted(name)} of ({given})")
    match name, args:
        case "date_part", (Literal(str(part)), value) if PARTS.get(part.lower()) in _UNITS:
            return _listed_call(each := named(PARTS[part.lower()], value), each, target)
        case "date_trunc", (Literal(str(part)), _) if part.lower() in _UNITS:
            return named(name, args[0], build.cast(args[1], types.TIMESTAMP))
        case "~~" | "~~*", (value, Literal(str(pattern))):
            if "glob" in target.native and name == "~~":
                return named(
                    "glob", value, build.literal("".join(_GLOBS.get(c, c) for c in pattern))
                )
            if target.name == "tsql":
                pattern = pattern.replace("[", "[[]")
            elif target.has("a backslash in LIKE"):
                pattern = re.sub(r"\\", r"\\\\", pattern)
            return named(name, value, build.literal(pattern))
        case "substring", (_, *bounds) if all(
            type(e) is Literal and (e.value or 0) > 0 for e in bounds
        ):
            return named(name, *args)
        case "round", (value, *digits) if types.is_decimal(value.type) and all(
            map(is_count, digits)
        ):
            return named(name, value, *(digits or [build.literal(0)]))
        case "date_trunc" | "~~" | "~~*" | "substring" | "round", _:
            raise refusal
        case "trim" | "ltrim" | "rtrim", (_, _) if target.name == "mysql":
            raise refusal
        case "//" | "%", _ if not all(types.is_integer(each.type) for each in typed.args):
            raise refusal
        case "+" | "-" | "*" | "/", _ if not all(types.is_numeric(e.type) for e in typed.args):
            if not target.has("INTERVAL") or name in "*/":
                raise refusal
        case "list_value", (_, *_):
            raise refusal
        case "upper", (value,):
            return named(name, build.call("replace", value, "ß", "ẞ"))
        case "||" | "concat" | "concat_ws", _:
            args = typed.args
    has_zone = any(getattr(each.type, "tz", None) or types.is_interval(each.type) for each in args)
    if name in _UNITS and has_zone:
        raise refusal
    return named(name, *args)


def portable_cast(cast: Cast, value: Text, target: Dialect) -> Text:
    source, type = cast.arg.type, cast.type
    kind = type_text(type, target)
    if {source, type} == {types.TIMESTAMP, types.TIMESTAMPTZ} and target.name == "postgres":
        return native("({0} AT TIME ZONE 'UTC')", value.within(Level.ATOM))
    if types.is_numeric(source) and types.is_numeric(type):
        drops_digits = not types.is_float(type) and (
            types.is_float(source) or getattr(source, "scale", 0) > getattr(type, "scale", 0)
        )
        is_exact = not drops_digits or target.has("rounding casts")
    elif types.is_string(type):
        is_exact = types.is_string(source) or types.is_integer(source) or types.is_date(source)
    elif types.is_string(source):
        is_exact = target.has("casts from text")
    else:
        pair = {source, type}
        is_exact = types.is_null(source) or source == type or pair == {types.DATE, types.TIMESTAMP}
    if not is_exact or (cast.null_on_error and can_fail(source, type)):
        raise target.lacks(f"a cast from {types.type_name(source)} to {types.type_name(type)}")
    if kind in target.native:
        return native(target.native[kind], value.sql)
    return Text(f"CAST({value.sql} AS {kind})")
