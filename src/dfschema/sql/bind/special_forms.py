"""Parsed like function calls, bound by their own rules."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import pyarrow as pa

from dfschema.errors import PlanError
from dfschema.expr import build
from dfschema.expr.nodes import Expr, Literal, Random, Try
from dfschema.sql.bind.context import Clause
from dfschema.sql.bind.results import require_single
from dfschema.types import DATE, TIMESTAMPTZ

SpecialForm: TypeAlias = Callable[[Clause, list[Expr]], Expr]


def _random(clause: Clause, args: list[Expr]) -> Expr:
    match args:
        case []:
            return Random(None, site=clause.statement.ids.take(1)[0])
        case [Literal(int(seed))]:
            return Random(seed)
    raise PlanError("random takes no argument, or a constant integer as its seed")


def _if(clause: Clause, args: list[Expr]) -> Expr:
    if len(args) not in (2, 3):
        raise PlanError("if takes a condition and one or two results")
    return build.case([(args[0], args[1])], *args[2:])


def _ifnull(clause: Clause, args: list[Expr]) -> Expr:
    if len(args) != 2:
        raise PlanError("ifnull takes two arguments")
    return build.coalesce(args)


def _try(clause: Clause, args: list[Expr]) -> Expr:
    if len(args) != 1 or args[0].volatile:
        raise PlanError("try takes one argument, which is not volatile")
    return Try(args[0])


def _uuid(clause: Clause, args: list[Expr]) -> Expr:
    if args:
        raise PlanError("uuid takes no argument")
    drawn = build.call("random uuid", *(_random(clause, []) for _ in range(4)))
    return clause.block.spelled(drawn, "uuid()")


def _date(clause: Clause, args: list[Expr]) -> Expr:
    if len(args) != 1:
        raise PlanError("date takes one argument")
    return build.cast(args[0], DATE)


def _grouping(clause: Clause, args: list[Expr]) -> Expr:
    require_single(args)
    return clause.block.grouping.add_indicator(args)


def _clock(name: str, type: pa.DataType, clause: Clause, args: list[Expr]) -> Expr:
    if args:
        raise PlanError(f"{name} takes no argument")
    return clause.statement.now(type, f"{name}()")


SPECIAL_FORMS: dict[str, SpecialForm] = {
    **{
        name: partial(_clock, name, TIMESTAMPTZ)
        for name in ("now", "current_timestamp", "get_current_timestamp", "transaction_timestamp")
    },
    **{name: partial(_clock, name, DATE) for name in ("current_date", "today")},
    "coalesce": lambda _, args: build.coalesce(args),
    "date": _date,
    "grouping": _grouping,
    "grouping_id": _grouping,
    "if": _if,
    "ifnull": _ifnull,
    "mod": lambda _, args: build.call("%", *args),
    "random": _random,
    "try": _try,
    **dict.fromkeys(("uuid", "uuidv4", "gen_random_uuid"), _uuid),
}
