"""Binds UNPIVOT, as a statement and after a table."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain, count
from typing import NamedTuple

import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import PlanError, TypeMismatchError
from dfschema.expr import build
from dfschema.expr.display import output_name
from dfschema.expr.nodes import ColumnRef, Expr
from dfschema.expr.templates import member, source_fields
from dfschema.logical.nodes import Filter, LogicalPlan, Unpivot
from dfschema.schema import views
from dfschema.sql.bind.context import Clause, Context
from dfschema.sql.bind.expansion import Part, expand_item, in_order, output_names
from dfschema.sql.bind.faults import FollowOnError
from dfschema.sql.bind.new_columns import NewColumns
from dfschema.sql.bind.scope import Relation, Scope
from dfschema.sql.syntax import tree
from dfschema.text import quoted
from dfschema.types import VARCHAR, type_name
from dfschema.types.coercion import common_type


class Entries(NamedTuple):
    """The entries of one item. An entry is what one output row has for each input row."""

    labels: Sequence[str]
    values: Sequence[Sequence[Part]]
    """For each column of values, its templates. Their places are among the labels."""


def bind_unpivot(context: Context, node: tree.Unpivot, source: Relation) -> Relation:
    statement, scope = context.statement, source.scope
    clause, faults = context.clause(scope), statement.faults.count
    items = [_entries(clause, item) for item in node.entries]
    if scope.unknown or statement.faults.count > faults:
        raise FollowOnError
    items = [item for item in items if item.labels]
    if not items or any(len(item.values) != len(node.values) for item in items):
        raise PlanError(f"UNPIVOT needs entries that each have {len(node.values)} column(s)")

    used = ColumnSet.concat(
        p.expr.columns for item in items for parts in item.values for p in parts
    )
    rest = scope.select(scope.star() - scope.ids.positions_in(used))
    name, values, sources = statement.ids.column(VARCHAR, unused_name(node.name, rest)), [], []
    computed = NewColumns(statement.ids)
    for place, wanted in enumerate(node.values):
        value = statement.ids.column(
            widest_type(items, place, "UNPIVOT"), unused_name(wanted, rest)
        )
        values.append(value)
        sources.append(
            ColumnList.concat(ids_as(item.values[place], value.type, computed) for item in items)
        )

    labels = tuple(chain.from_iterable(item.labels for item in items))
    plan: LogicalPlan = computed.add_to(source.plan)
    plan = Unpivot(plan, ColumnSet(rest.ids), name, labels, tuple(values), tuple(sources))
    if not node.keeps_nulls:
        plan = Filter(plan, build.conjoin(build.call("is_not_null", each) for each in values))
    return Relation(plan, rest.beside(Scope.of([name, *values])))


def ids_as(parts: Sequence[Part], type: pa.DataType, computed: NewColumns) -> ColumnList:
    """The columns that hold `parts` in this type."""
    single = views.from_columns(["value"], [type])
    ids = [
        computed.ids_of(build.coerce(e, type), source_fields(e) if e.width > 1 else single)
        for _, e in parts
    ]
    return in_order([part.places for part in parts], ids)


def unused_name(wanted: str, scope: Scope) -> str:
    """Tables often have a `name` or a `value` of their own."""
    candidates = chain([wanted], (f"{wanted}_{number}" for number in count(1)))
    return next(each for each in candidates if not scope.matches(each))


def _entries(clause: Clause, item: tree.Item) -> Entries:
    scope, alias = clause.scope, item.alias
    members = item.value.items if type(item.value) is tree.Row else [item.value]
    expanded = [expand_item(clause, _as_column(each)) for each in members]
    if len(members) == 1 and (selection := expanded[0].selection) is not None:
        for part in expanded[0].parts:
            _checked(clause, member(part.expr, 0))
        return Entries(output_names(scope, selection, alias), [expanded[0].parts])
    values = [_checked(clause, expr) for each in expanded for expr in each.each()]
    if alias is None:
        read = (scope.ref(scope.ids.index(each.columns[0])) for each in values if each.columns)
        alias = "_".join(column.name for column in read)
    return Entries([alias], [[Part(ColumnSet([0]), value)] for value in values])


def _as_column(node: tree.Expression) -> tree.Expression:
    """Here a string names a column."""
    return tree.Column((node.value,)).at(node) if type(node) is tree.String else node


def _checked(clause: Clause, value: Expr) -> Expr:
    if type(value) is ColumnRef and value.id in clause.scope.ids:
        return value
    clause.block.require_plain(value, "UNPIVOT")
    is_of_one_column = len(value.columns) == 1 and not clause.block.applies.reads_any(value)
    if not is_of_one_column and not clause.statement.faults.count:
        raise PlanError(f"{quoted(output_name(value))} in UNPIVOT must read exactly one column")
    return value


def widest_type(items: Sequence[Entries], place: int, statement: str) -> pa.DataType:
    """The type in which the values of one column meet."""

    def meet(widest: Expr, labelled: tuple[str, Expr]) -> Expr:
        label, value = labelled
        if value.type == widest.type:
            return widest
        try:
            return build.coerce(widest, common_type([widest, value]))
        except TypeMismatchError:
            raise TypeMismatchError(
                f"{statement} cannot put {quoted(label)} of type {type_name(value.type)} "
                f"in one column with {type_name(widest.type)} without a CAST"
            ) from None

    firsts: Iterator[tuple[str, Expr]] = (
        (item.labels[places[0]], expr) for item in items for places, expr in item.values[place]
    )
    return reduce(meet, firsts, items[0].values[place][0].expr).type
