"""Binds UNPIVOT, as a statement and after a table."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain, count
from typing import NamedTuple

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import PlanError, TypeMismatchError
from dfschema.expr import build
from dfschema.expr.display import output_name
from dfschema.expr.nodes import ColumnRef, Computed, Expr
from dfschema.logical.nodes import Filter, LogicalPlan, Project, Unpivot
from dfschema.sql.bind.context import Clause, Context
from dfschema.sql.bind.expansion import expand_item, output_names
from dfschema.sql.bind.scope import Relation, Scope
from dfschema.sql.bind.statement import Consequence
from dfschema.sql.syntax import tree
from dfschema.text import quoted
from dfschema.types import VARCHAR, type_name
from dfschema.types.coercion import common_type


class _Entry(NamedTuple):
    """What one output row has for each input row."""

    label: str
    values: Sequence[Expr]


def bind_unpivot(context: Context, node: tree.Unpivot, source: Relation) -> Relation:
    statement, scope = context.statement, source.scope
    clause, faults = context.clause(scope), statement.faults
    names = [node.name, *node.values]
    entries = [entry for item in node.entries for entry in _entries(clause, item)]
    if scope.unknown or statement.faults > faults:
        raise Consequence
    if not entries or any(len(entry.values) != len(names) - 1 for entry in entries):
        raise PlanError(f"UNPIVOT needs entries that each have {len(names) - 1} column(s)")

    used = ColumnSet.concat(value.columns for entry in entries for value in entry.values)
    rest = scope.select(scope.star() - scope.ids.positions_in(used))
    names = [_unused_name(each, rest) for each in names]
    computed: list[Computed] = []
    name, values, sources = statement.ids.column(VARCHAR, names[0]), [], []
    for place, value_name in enumerate(names[1:]):
        ids = []
        for expr in _in_one_type(entries, place):
            if type(expr) is not ColumnRef:
                computed.append(Computed(statement.ids.column(expr.type, value_name), expr))
                expr = computed[-1].column
            ids.append(expr.id)
        sources.append(ColumnList(ids))
        values.append(statement.ids.column(expr.type, value_name))

    plan: LogicalPlan = source.plan
    if computed:
        plan = Project(plan, plan.columns, tuple(computed))
    labels = tuple(entry.label for entry in entries)
    plan = Unpivot(plan, ColumnSet(rest.ids), name, labels, tuple(values), tuple(sources))
    if not node.keeps_nulls:
        plan = Filter(plan, build.conjoin(build.call("is_not_null", each) for each in values))
    return Relation(plan, rest.beside(Scope.of([name, *values])))


def _unused_name(wanted: str, scope: Scope) -> str:
    """Tables often have a `name` or a `value` of their own."""
    candidates = chain([wanted], (f"{wanted}_{number}" for number in count(1)))
    return next(each for each in candidates if not scope.matches(each))


def _entries(clause: Clause, item: tree.Item) -> Iterator[_Entry]:
    alias = item.alias
    members = item.value.items if type(item.value) is tree.Row else [item.value]
    expanded = [expand_item(clause, _as_column(each)) for each in members]
    values = [_checked(clause, expr) for each in expanded for expr in each.each()]
    selection = expanded[0].selection if expanded else None
    if len(members) == 1 and selection is not None:
        labels = output_names(clause.scope, selection, alias)
        yield from (_Entry(label, [value]) for label, value in zip(labels, values, strict=False))
    elif alias is not None:
        yield _Entry(alias, values)
    else:
        scope = clause.scope
        read = (scope.ref(scope.ids.index(each.columns[0])) for each in values if each.columns)
        yield _Entry("_".join(column.name for column in read), values)


def _as_column(node: tree.Expression) -> tree.Expression:
    """Here a string names a column."""
    return tree.Column((node.value,)).at(node) if type(node) is tree.String else node


def _checked(clause: Clause, value: Expr) -> Expr:
    if type(value) is ColumnRef and value.id in clause.scope.ids:
        return value
    clause.block.require_plain(value, "UNPIVOT")
    is_of_one_column = len(value.columns) == 1 and not clause.block.applies.reads_any(value)
    if not is_of_one_column and not clause.statement.faults:
        raise PlanError(f"{quoted(output_name(value))} in UNPIVOT must read exactly one column")
    return value


def _in_one_type(entries: list[_Entry], place: int) -> list[Expr]:
    def meet(widest: Expr, entry: _Entry) -> Expr:
        value = entry.values[place]
        if value.type == widest.type:
            return widest
        try:
            return build.coerce(widest, common_type([widest, value]))
        except TypeMismatchError:
            raise TypeMismatchError(
                f"UNPIVOT cannot put {quoted(entry.label)} of type {type_name(value.type)} "
                f"in one column with {type_name(widest.type)} without a CAST"
            ) from None

    common = reduce(meet, entries, entries[0].values[place]).type
    return [build.coerce(entry.values[place], common) for entry in entries]
