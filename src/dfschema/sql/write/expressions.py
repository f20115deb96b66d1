"""Writes expressions."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

from dfschema import types
from dfschema.errors import PlanError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.defined import Body, body_of, inlined
from dfschema.expr.lambdas import ACCUMULATED, ELEMENT, POSITION, LambdaCall
from dfschema.expr.nodes import (
    And,
    Call,
    Case,
    Cast,
    Coalesce,
    ColumnRef,
    Expr,
    InList,
    Literal,
    Or,
    OuterRef,
    Random,
    Spelling,
    Try,
)
from dfschema.expr.simplify import simplify_expression
from dfschema.expr.templates import CONJUNCTION, Across, Elements, Matches, Names, Slot, written_out
from dfschema.functions.scalar.entry import SHADOWING
from dfschema.functions.scalar.intervals import OF_ANY_NUMBER
from dfschema.functions.scalar.list_aggregates import LIST_AGGREGATES
from dfschema.functions.scalar.user import is_declared, is_registered
from dfschema.sql.engines.record import Dialect
from dfschema.sql.write.collation import collated_arguments, ignores_case, is_indexable, result_form
from dfschema.sql.write.portable import (
    exact_form,
    in_plain_sql,
    portable_call,
    portable_cast,
    unguarded,
)
from dfschema.sql.write.text import (
    QUALIFIER,
    Level,
    Text,
    constant_text,
    native,
    plainly,
    struct_text,
    type_text,
)
from dfschema.text import quoted
from dfschema.tree.walk import Recursion, post_order, run

Lookup: TypeAlias = Callable[[ColumnRef | OuterRef | Slot | Across], Text | None]
"""The text of a column, of a slot, or of all the arguments of an `Across` that are one slot."""

_LEVELS = {**dict.fromkeys("+-", Level.SUM), **dict.fromkeys(("*", "/", "//", "%"), Level.PRODUCT)}
_TESTS = frozenset(
    {"=", "<>", "<", "<=", ">", ">=", "~~", "~~*", "is_distinct_from", "is_not_distinct_from"}
    | {"is_null", "is_not_null"}
)
_UNITS = {id(function): unit for unit, function in OF_ANY_NUMBER.items()}
_MOST_GROWTH = 100_000
_ACROSS = {"max": "greatest({})", "min": "least({})", "any_value": "coalesce({})"}


class NoSelector(Exception):
    """A template has to be written column by column."""


def as_written(
    args: Sequence[Expr], rebuild: Callable[[list[Any]], object], whole: object
) -> list[Expr]:
    """Without the casts and the types of constants that DuckDB would supply again by itself."""
    plain = [
        each.arg
        if type(each) is Cast and each.implicit
        else plainly(each)
        if type(each) is Literal
        else each
        for each in args
    ]
    original = [
        each.written if type(each) is Literal and type(each.written) is Literal else other
        for each, other in zip(args, plain, strict=True)
    ]
    for attempt in (
        [] if all(a is b for a, b in zip(args, plain, strict=True)) else [plain, original]
    ):
        with suppress(PlanError):
            if rebuild(attempt) == whole:
                return attempt
    return list(args)


def as_typed(expr: Expr) -> Expr:
    """Without the conversion that the user's own engine would make by itself."""
    if type(expr) is Literal:
        return expr.written if type(expr.written) is Literal else expr
    return as_typed(expr.arg) if type(expr) is Cast and expr.implicit else expr


class Expressions:
    def __init__(self, target: Dialect, lookup: Lookup, unique: Callable[[str], str]) -> None:
        self._target, self._lookup, self._unique = target, lookup, unique

    def text(self, expr: Expr) -> Text:
        return run(self._text(expr))

    def _all(self, exprs: Sequence[Expr]) -> Recursion[Any]:
        texts = []
        for each in exprs:
            texts.append((yield self._text(each)))
        return texts

    def _plain(
        self, args: Sequence[Expr], rebuild: Callable[[list[Any]], object], whole: object
    ) -> list[Expr]:
        if self._target.is_source and not self._target.is_duckdb:
            return list(map(as_typed, args))
        plain = as_written(args, rebuild, whole)
        if self._target.is_duckdb:
            return plain
        # Other engines mix numbers as DuckDB does, and no other types.
        return [
            new if types.is_null(new.type) or _family(new) == _family(old) else old
            for old, new in zip(args, plain, strict=True)
        ]

    def _text(self, expr: Expr) -> Recursion[Text]:
        target = self._target
        match expr:
            case ColumnRef() | OuterRef() | Slot():
                found = self._lookup(expr)
                if found is None:
                    raise NoSelector
                return found
            case Literal(_, _, written) if written and self._is_written_back(written):
                return (yield self._text(written))  # type: ignore[no-any-return]
            case Literal(value, type):
                return constant_text(value, type, target)
            case Spelling(text):
                return Text(text)
            case Call() if body := body_of(expr):
                return (yield from self._defined(expr, body))
            case Call():
                return (yield from self._call(expr))
            case And(args) | Or(args):
                terms = yield from self._all(args)
                word = " AND " if isinstance(expr, And) else " OR "
                return Text(word.join(each.within(Level.NOT) for each in terms), Level.LOGICAL)
            case Cast(arg, type, null_on_error):
                value = yield self._text(arg)
                is_foreign = types.is_foreign(type) or types.is_foreign(arg.type)
                if expr.implicit and (is_foreign or (target.is_source and not target.is_duckdb)):
                    return value  # type: ignore[no-any-return]
                if not target.is_duckdb:
                    return portable_cast(expr, value, target)
                return Text(
                    f"{'TRY_' * null_on_error}CAST({value.sql} AS {type_text(type, target)})"
                )
            case Case(args) if not target.is_duckdb and (rest := unguarded(args)):
                return (yield self._text(rest))  # type: ignore[no-any-return]
            case Case(args):
                plain = self._plain(args, _case, expr)
                *parts, default = (each.sql for each in (yield from self._all(plain)))
                pairs = zip(parts[::2], parts[1::2], strict=True)
                branches = " ".join(f"WHEN {when} THEN {then}" for when, then in pairs)
                return Text(f"CASE {branches}{f' ELSE {default}' * (default != 'NULL')} END")
            case Coalesce(args):
                parts = yield from self._all(self._plain(args, build.coalesce, expr))
                return parts[0] if len(parts) == 1 else Text(f"coalesce({listed(parts)})")
            case InList(arg, values):
                args = (arg, *(Literal(each, arg.type) for each in values))
                if target.is_source and types.is_numeric(arg.type) and not target.is_duckdb:
                    args = (arg, *(plainly(Literal(each, arg.type)) for each in values))
                plain = self._plain(args, lambda each: build.in_list(each[0], each[1:]), expr)
                return (yield from self._collated(expr, "=", plain, _membership))
            case Try(arg):
                target.require("TRY")
                return Text(f"TRY({(yield self._text(arg)).sql})")
            case Random(None) if target.has_function("random"):
                return Text("random()")
            case Random():
                raise target.lacks("this call of random")
            case LambdaCall():
                return (yield from self._lambda(expr))
            case Across():
                return (yield from self._across(expr))
            case Matches() | Names() | Elements():
                raise NoSelector
        raise target.lacks(f"the expression {expr.__class__.__name__}")

    def _is_written_back(self, origin: Expr) -> bool:
        """Whether a constant is better said as what it came from: the clock, or the user's call."""
        target = self._target
        if not target.is_source:
            return False
        if type(origin) is Literal and not target.is_duckdb:
            return True
        for each in (parts := post_order(origin)):
            if type(each) is Literal and each.written and self._is_written_back(each.written):
                return True
            if (body := body_of(each)) and body.dialect == target.name and body.form:
                return True
        return target.is_duckdb and any(type(each) is Spelling for each in parts)

    def _defined(self, call: Call, body: Body) -> Recursion[Text]:
        """In its own dialect it is the call, and in any other what that means."""
        target, args = self._target, list(call.args)
        if body.dialect == target.name and body.form is not None:
            if call.name != f"{SHADOWING}collated" and not ignores_case(call, body, target):
                args = collated_arguments(call.name.removeprefix(SHADOWING), args, target)
            return self._in_form(body.form, (yield from self._all(args)))
        if body.refusal:
            raise copy(body.refusal)
        if call.volatile and (inlined(call) is None):
            raise target.lacks(f"{quoted(call.name.removeprefix(SHADOWING))} of a volatile value")
        pairs = [(own.id, e) for own, e in zip(body.parameters, args, strict=True) if own.columns]  # type: ignore[attr-defined]
        texts = yield from self._all([each for _, each in pairs])
        local = {id: text for (id, _), text in zip(pairs, texts, strict=True)}
        inside = Expressions(target, lambda e: local.get(getattr(e, "id", -1)), self._unique)
        result: Text = yield inside._text(simplify_expression(body.expr))
        if len(result.sql) > _MOST_GROWTH + sum(len(each.sql) for each in texts):
            raise target.lacks("so deep a nest of another dialect's functions")
        return result

    def _in_form(self, form: str, texts: Sequence[Text]) -> Text:
        operands = [each.within(Level.ATOM) for each in texts]
        return Text(form.format(*operands)) if self._target.is_duckdb else native(form, *operands)

    def _collated(
        self, expr: Expr, name: str, args: Sequence[Expr], write: Callable[[list[Text]], Text]
    ) -> Recursion[Text]:
        target = self._target
        result = write((yield from self._all(collated_arguments(name, args, target))))
        if name == "=" and is_indexable(expr, target):
            loose = write((yield from self._all(args)))
            return Text(f"{loose.sql} AND {result.sql}", Level.LOGICAL)
        form = result_form(name, expr, target).format(exact_form(expr, target))
        return result if form == "{0}" else native(form, result.sql)

    def _call(self, call: Call) -> Recursion[Text]:
        target, function = self._target, call.function
        if is_declared(function):
            given = [
                each.arg if type(each) is Cast and each.implicit else each for each in call.args
            ]
            texts = yield from self._all(
                self._plain(given, lambda e: build.apply(function, e), call)
            )
            return self._in_form(f"{call.name.removeprefix(SHADOWING)}({_fields(texts)})", texts)
        if is_registered(function):
            raise UnsupportedError(
                f"the Python function {quoted(call.name)} cannot be written as SQL"
            )
        if plain := in_plain_sql(call):
            return (yield self._text(plain))  # type: ignore[no-any-return]
        if call.name == "random uuid":
            target.require("uuid")
            return Text("uuid()")
        args = self._plain(call.args, lambda each: build.apply(function, each), call)
        plain, form = replace(call, args=tuple(args)), None
        if not target.is_duckdb:
            plain, form = portable_call(plain, call, target)
        return (
            yield from self._collated(call, call.name, plain.args, partial(_applied, plain, form))
        )

    def _lambda(self, call: LambdaCall) -> Recursion[Text]:
        self._target.require("a lambda")
        args = yield from self._all(call.args)
        captured = args[1 + call.has_initial :]
        local = {
            id: each._replace(sql=each.sql.replace(QUALIFIER, ""))
            for id, each in zip(call.captured, captured, strict=True)
        }
        roles = [*[ACCUMULATED] * (call.name == "list_reduce"), ELEMENT, POSITION]
        given = {each.id: each.name for each in call.parameters}
        names = [self._unique(given.get(role, "x")) for role in roles[: len(given)]]
        local |= zip(roles, map(Text, names), strict=False)
        inside = Expressions(self._target, lambda e: local.get(getattr(e, "id", -1)), self._unique)
        body = yield inside._text(call.body)
        rest = f", {args[1].sql}" if call.has_initial else ""
        return Text(f"{call.name}({args[0].sql}, lambda {', '.join(names)}: {body.sql}{rest})")

    def _across(self, expr: Across) -> Recursion[Text]:
        name, settings = expr.aggregate, expr.call.args[1:]
        if not expr.is_plain:
            raise self._target.lacks(f"this form of {name.partition(' ')[0]} OVER ROW")
        is_whole = expr.written != CONJUNCTION and expr.args[0].width == sum(expr.widths)
        values = self._lookup(expr) if is_whole else None
        if values is None:
            plain = written_out(expr)
            if type(plain) is not Across:
                return (yield from self._text(plain))
            self._target.require(f"list_{name}")
            values = Text(listed((yield from self._all(plain.args))))
        if name in _ACROSS:
            result = _ACROSS[name].format(values.sql)
        elif name in LIST_AGGREGATES and not settings:
            result = f"list_{name}([{values.sql}])"
        else:
            rest = yield from self._all([build.literal(name.partition(" ")[0]), *settings])
            result = f"list_aggregate([{values.sql}], {listed(rest)})"
        return Text(f"CAST({result} AS BIGINT)" if expr.type == types.BIGINT else result)


def _applied(call: Call, form: str | None, texts: list[Text]) -> Text:
    name, notation = call.name, call.function.notation
    if form is not None:
        return native(form, *(each.within(Level.ATOM) for each in texts))
    if id(call.function) in _UNITS:
        return Text(f"INTERVAL ({texts[0].sql}) {_UNITS[id(call.function)].upper()}", Level.TEST)
    if name == "struct_pack":
        return Text(struct_text(call.type, [each.sql for each in texts]))
    if notation is None:
        return Text(f"{name if name != 'position' else 'strpos'}({listed(texts)})")
    if name == "not":
        return Text(f"NOT {texts[0].within(Level.ATOM)}", Level.NOT)
    if name in ("negate", "~"):
        level = Level.SUM if name == "negate" else Level.TEST
        return Text(f"{notation.before[0]}{texts[0].within(Level.ATOM)}", level)
    own = _LEVELS.get(name)
    loosest = own or (Level.SUM if name in _TESTS else Level.ATOM)
    rest = (each.within(loosest + (own is not None)) for each in texts[1:])
    operands = notation.between.join([texts[0].within(loosest), *rest])
    return Text(operands + notation.after, own or Level.TEST)


def _fields(args: Sequence[object]) -> str:
    return ", ".join(f"{{{place}}}" for place in range(len(args)))


def _membership(texts: list[Text]) -> Text:
    return Text(f"{texts[0].within(Level.SUM)} IN ({listed(texts[1:])})", Level.TEST)


def listed(texts: Sequence[Text]) -> str:
    return ", ".join(each.sql for each in texts)


def _case(args: list[Expr]) -> Expr:
    return build.case(list(zip(args[:-1:2], args[1::2], strict=True)), args[-1])


def _family(expr: Expr) -> object:
    """Mixed with a double, a literal or an integer becomes one in any engine."""
    if types.is_string(expr.type):
        return str
    return int if types.is_numeric(expr.type) else expr.type
