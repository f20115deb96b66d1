"""Writes calls of aggregates and of window functions."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from dfschema import types
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import AggregateCall, Bound, Frame, WindowCall
from dfschema.expr.aggregates import aggregate_call, is_aggregate
from dfschema.expr.defined import body_of
from dfschema.expr.nodes import Call, Expr, Literal
from dfschema.functions.scalar.entry import SHADOWING
from dfschema.plan.shapes import WindowKeys
from dfschema.sql.engines.record import Dialect
from dfschema.sql.syntax.words import ARGUMENTS
from dfschema.sql.write.collation import collated_arguments, group_key, order_key, result_form
from dfschema.sql.write.expressions import Expressions, as_typed, as_written, listed
from dfschema.sql.write.portable import exact_form, is_count, same_form
from dfschema.sql.write.text import Level, Text, native, plainly
from dfschema.text import quoted

_COUNTS_ROWS = ("row_number", "lag", "lead", "ntile")
_PICKS_A_ROW = ("first_value", "last_value", "nth_value")
_TAKES_A_COUNT = ("lag", "lead", "nth_value", "ntile", "quantile_cont")
_ORDERED_SETS = ("percentile_cont", "percentile_disc", "mode")
_RANKS = ("rank", "dense_rank", "percent_rank", "cume_dist")
_ANY_ORDER = {"spark": "1", "snowflake": "1", "tsql": "(SELECT NULL)"}
"""For the engines that want an order for every function of a row's place."""
_WIDER_IN_DUCKDB = ("sum", "count_if")


def direction(descending: bool, nulls_first: bool) -> str:
    return " DESC" * descending + " NULLS FIRST" * nulls_first


class Calls:
    """`input_order` is that of the rows, which a call that sees it has to be told."""

    def __init__(
        self, target: Dialect, expressions: Expressions, input_order: Sequence[str]
    ) -> None:
        self._target, self._text, self._input_order = target, expressions.text, input_order

    def aggregate(self, call: AggregateCall) -> Text:
        order = self._own_order(call)
        if call.sees_input_order and not call.distinct:
            order = list(self._input_order)
        return self._typed(call, self._call(call, order))

    def window(self, call: WindowCall, keys: WindowKeys) -> Text:
        own = self._own_order(call)
        order = [self._key(column) + direction(*rest) for column, *rest in keys.order_by]
        if not order and not is_aggregate(call.name) and own and call.frame == Frame():
            order, own = own, []
            if call.name in _PICKS_A_ROW:
                call = replace(call, frame=Frame("rows", Bound(), Bound()))
        elif not (order or own) and self._input_order and call.name not in _RANKS:
            if call.frame.unit == "rows" or call.name in _COUNTS_ROWS:
                order = list(self._input_order)
            elif (call.name in _PICKS_A_ROW or call.sees_input_order) and not call.exclude:
                order = list(self._input_order)
                call = replace(call, frame=Frame("rows", Bound(), Bound()))
        if not (order or is_aggregate(call.name)) and self._target.name in _ANY_ORDER:
            order = [_ANY_ORDER[self._target.name]]
        clauses = []
        if keys.partition_by:
            columns = [self._text(group_key(each, self._target)) for each in keys.partition_by]
            clauses.append(f"PARTITION BY {listed(columns)}")
        if order:
            clauses.append(f"ORDER BY {', '.join(order)}")
        has_frame = call.frame != Frame() or bool(call.exclude)
        has_frame |= bool(order) and call.name in self._target.whole_frames
        if has_frame and (own or call.name not in (*_COUNTS_ROWS, *_RANKS)):
            clauses.append(self._frame(call, keys))
        return self._typed(call, f"{self._call(call, own)} OVER ({' '.join(clauses)})")

    def _typed(self, call: AggregateCall, sql: str) -> Text:
        is_narrower = call.name in _WIDER_IN_DUCKDB and call.type == types.BIGINT
        target = self._target
        if is_narrower and (
            target.is_duckdb or (target.name == "postgres" and not target.is_source)
        ):
            return Text(f"CAST({sql} AS BIGINT)")
        form = result_form(call.name, call, self._target).format(exact_form(call, self._target))
        return Text(sql) if form == "{0}" else native(form, sql)

    def _key(self, value: Expr) -> str:
        return self._text(order_key(value, self._target)).sql

    def _own_order(self, call: AggregateCall) -> list[str]:
        return [
            self._key(key.value) + direction(key.descending, key.nulls_first)
            for key in call.order_by
            if key.value.columns or key.value.correlated or key.value.volatile
        ]

    def _call(self, call: AggregateCall, order: list[str]) -> str:
        target, name = self._target, call.name.partition(" ")[0]
        if own := self._own_call(call):
            return self._in_own_syntax(call, *own, order)
        if not target.has_function(call.name):
            raise target.lacks(f"the function {quoted(name)}")
        if (
            name in _TAKES_A_COUNT
            and not target.is_source
            and not all(map(is_count, call.args[name != "ntile" :][:1]))
        ):
            target.require(f"{name} by what is not a constant, or is negative,")
        if call.distinct and type(call) is WindowCall:
            target.require("DISTINCT in a window")
        args, where = self._arguments(call), call.filter
        if where is not None and not target.has("FILTER"):
            args, where = [build.case([(where, (*args, build.literal(1))[0])]), *args[1:]], None
        if name in ("sum", "avg", "min", "max") and not (target.is_duckdb or target.is_source):
            taken = call.args[0].type
            if not (types.is_numeric(taken) or (name[0] == "m" and not types.is_boolean(taken))):
                raise target.lacks(f"{name} of {types.type_name(taken)}")
            if name == "avg" and target.name in ("tsql", "mysql", "trino", "spark"):
                args, order = [build.cast(args[0], types.DOUBLE)], []
        if name == "string_agg" and len(args) == 1 and not target.is_duckdb:
            args.append(build.literal(","))
        if call.distinct and name == "count":
            args = [group_key(each, target) for each in args]
        elif call.distinct and order:
            # The key must be written as the argument is.
            args[0] = order_key(args[0], target)
        texts = list(map(self._text, collated_arguments(name, args, target)))
        if name in target.native:
            if call.distinct or order or where is not None or type(call) is WindowCall:
                raise target.lacks(f"this form of {name}")
            return native(target.native[name], *(each.sql for each in texts)).sql
        inside = "DISTINCT " * call.distinct + (listed(texts) or "*" * (name == "count"))
        if order:
            target.require("ORDER BY in an aggregate")
            inside += f" ORDER BY {', '.join(order)}"
        if getattr(call, "ignore_nulls", False):
            target.require("IGNORE NULLS")
            inside += " IGNORE NULLS"
        filter = "" if where is None else f" FILTER (WHERE {self._text(where).sql})"
        return f"{name}({inside.strip()}){filter}"

    def _own_call(self, call: AggregateCall) -> tuple[str, Sequence[Expr]] | None:
        """The name and the arguments that it has in the target, if sqlglot is not to write it."""
        target, args = self._target, list(map(as_typed, call.args))
        if call.name == "foreign aggregate":
            body = body_of(opaque := call.args[0])
            assert body is not None and body.refusal is not None and type(opaque) is Call
            if body.dialect != target.name:
                raise copy(body.refusal)
            return opaque.name.removeprefix(SHADOWING), opaque.args
        if target.is_source and call.name in target.own_aggregates:
            # SQLite takes DISTINCT only without a separator.
            args = args[:1] if args[1:] == [build.literal(",")] else args
            return target.own_aggregates[call.name], args
        is_listed = target.has_function(call.name) and call.name not in target.native
        return (call.name, args) if not is_listed and same_form(call.name, args, target) else None

    def _in_own_syntax(
        self, call: AggregateCall, name: str, args: Sequence[Expr], order: list[str]
    ) -> str:
        target, texts = self._target, [self._text(each).sql for each in args]
        if call.distinct and order:
            texts[0] = self._key(args[0])
        if not name:
            # A bare column, as SQLite allows.
            return self._text(args[0]).within(Level.ATOM)
        if name in _ORDERED_SETS:
            is_descending = any(each.descending for each in call.order_by)
            if call.name != "foreign aggregate":
                # A negative fraction counts from the top.
                is_descending, texts[1] = texts[1].startswith("-"), texts[1].removeprefix("-")
            within = f"WITHIN GROUP (ORDER BY {{0}}{' DESC' * is_descending})"
            sql = native(
                f"{name.upper()}({'{1}' * (len(args) > 1)}) {within}",
                self._key(args[0]),
                *texts[1:],
            ).sql
        else:
            if order and target.name == "sqlite":
                target.require("ORDER BY in an aggregate")
            rest, texts = (texts[1:], texts[:1]) if name in target.meanings.forms else ([], texts)
            fields = [f"{{{place}}}" for place in range(len(args) + 1)]
            listed = native(", ".join(fields[: len(texts)]), *texts).sql
            ordered = f" ORDER BY {', '.join(order)}" * bool(order)
            inside = f'"{ARGUMENTS}"({"DISTINCT " * call.distinct}{listed}{ordered})'
            own = target.meanings.written(name, fields[: len(rest) + 1]) or f"{name}({{0}})"
            sql = native(own, inside, *rest).sql
        if call.filter is None:
            return sql
        target.require("FILTER")
        return f"{sql} FILTER (WHERE {self._text(call.filter).sql})"

    def _arguments(self, call: AggregateCall) -> list[Expr]:
        def rebuilt(args: list[Any]) -> object:
            return aggregate_call(call.name.partition(" ")[0], args).args

        if self._target.is_source and not self._target.is_duckdb:
            return list(map(as_typed, call.args))
        if not is_aggregate(call.name):
            counts = [plainly(e) if type(e) is Literal else e for e in call.args[:2]]
            return [
                *(counts if call.name == "ntile" else [*call.args[:1], *counts[1:]]),
                *call.args[2:],
            ]
        plain = as_written(call.args, rebuilt, call.args)
        keeps_kind = all(types.is_numeric(e.type) for e in (*plain, *call.args))
        return plain if self._target.is_duckdb or keeps_kind else list(call.args)

    def _frame(self, call: WindowCall, keys: WindowKeys) -> str:
        unit, start, end = call.frame
        if unit == "groups":
            self._target.require("GROUPS")
        is_descending = bool(keys.order_by) and keys.order_by[0].descending
        first = self._bound(start, call.offsets.get(False), unit, is_descending)
        last = self._bound(end, call.offsets.get(True), unit, is_descending)
        ends = f"{first or 'UNBOUNDED PRECEDING'} AND {last or 'UNBOUNDED FOLLOWING'}"
        frame = f"{unit.upper()} BETWEEN {ends}"
        if call.exclude:
            self._target.require("EXCLUDE in a frame")
            frame += f" EXCLUDE {call.exclude}"
        return frame

    def _bound(self, bound: Bound, offset: Expr | None, unit: str, is_descending: bool) -> str:
        """Empty for the end of the partition."""
        value = offset or bound.value
        if value is None:
            if not bound.rows:
                return "" if bound.rows is None else "CURRENT ROW"
            return f"{abs(bound.rows)} {'FOLLOWING' if bound.rows > 0 else 'PRECEDING'}"
        if offset is not None:
            self._target.require("an offset that varies")
        match value:
            case _ if unit != "range":
                is_after = (bound.rows or 0) > 0
                amount = value if is_after else build.call("negate", value)
            case Call("+" | "-" as sign, (key, amount)) if key.columns:
                self._target.require("RANGE")
                is_after = (sign == "+") != is_descending
                amount = (
                    plainly(amount)
                    if type(amount) is Literal and types.is_integer(amount.type)
                    else amount
                )
            case _:
                raise self._target.lacks("this RANGE frame")
        return f"{self._text(amount).within(Level.ATOM)} {'FOLLOWING' if is_after else 'PRECEDING'}"
