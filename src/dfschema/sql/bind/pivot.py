"""Binds PIVOT as a template for each aggregate, whose FILTER picks the rows of each column."""

from collections.abc import Iterator, Sequence
from itertools import chain, count

import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import GroupingError, PlanError
from dfschema.expr import build
from dfschema.expr.nodes import Expr
from dfschema.expr.rewrite import substitute
from dfschema.expr.templates import Matches, defined_ids, each_column
from dfschema.logical.nodes import Aggregate
from dfschema.schema import views
from dfschema.sql.bind.context import Clause, Context
from dfschema.sql.bind.expansion import expand
from dfschema.sql.bind.faults import FollowOnError
from dfschema.sql.bind.new_columns import NewColumns
from dfschema.sql.bind.pivot_values import Entries, check_width, pivot_entries
from dfschema.sql.bind.scope import Relation, Scope
from dfschema.sql.bind.set_operations import require_keys
from dfschema.sql.syntax import tree
from dfschema.text import quoted


def bind_pivot(context: Context, node: tree.Pivot, source: Relation) -> Relation:
    statement, scope, faults = context.statement, source.scope, context.statement.faults.count
    clause = context.clause(scope)
    counting = (
        [tree.Item(tree.Call("count", (), is_implied=True).at(node)).at(node)] if node.keys else []
    )
    measures = [each for item in node.aggregates or counting for each in _measures(clause, item)]
    listed = _listed_groups(clause, node.group_by)
    entries = pivot_entries(clause, node.keys, source.plan) if node.keys else None
    if scope.unknown or statement.faults.count > faults:
        raise FollowOnError

    calls = list(each_column(clause.block.grouping.definitions()))
    read = [*(call for _, call in calls), *(entries.keys if entries else ())]
    used = ColumnSet.concat(each.columns for each in read)
    others = scope.star() - scope.ids.positions_in(used) if entries else ColumnSet()
    groups = scope.select(listed or others)
    require_keys(groups, statement.ids, "PIVOT")
    names = _names(entries, measures, is_suffixed=len(node.aggregates) > 1)
    check_width(len(names))
    if not names and not groups.ids:
        raise PlanError("PIVOT found no value to make a column of, and has no group")
    names = _without_repeats(groups.schema.names, names)

    aggregates, computed, step = NewColumns(statement.ids), NewColumns(statement.ids), len(measures)
    outputs, types = [], [expr.type for expr, _, _ in measures]
    if names:
        fields = views.from_columns(names[::step], [types[0]] * (len(names) // step))
        matches = [] if entries is None else [_matches(entries)]
        results: dict[int, Expr] = {}
        for column, call in calls:
            terms = [*matches, *([] if call.filter is None else [call.filter])]
            call = call.with_filter(build.conjoin(terms)) if terms else call
            results[column.id] = aggregates.add(call, fields)
        for expr, _, _ in measures:
            ids = computed.ids_of(expr := substitute(expr, results), fields)
            is_taken = ids in outputs
            outputs.append(computed.add(expr, fields).columns if is_taken else ids)
    rows = clause.block.applies.apply_to(source.plan, read)
    grouped = Aggregate(rows, ColumnSet(groups.ids), tuple(aggregates.definitions))
    ids = outputs[0] if len(outputs) == 1 else ColumnList(chain(*zip(*outputs, strict=True)))
    schema = views.from_columns(names, types * (len(names) // max(step, 1)))
    return Relation(computed.add_to(grouped), groups.beside(Scope(schema, ids)))


def _measures(clause: Clause, item: tree.Item) -> Iterator[tuple[Expr, str, bool]]:
    """Each expression of aggregates, its name, and whether that is an alias."""
    block, faults = clause.block, clause.statement.faults.count
    for expr in expand(clause, item.value).each():
        name = block.name_of(expr)
        results = ColumnSet(defined_ids(block.grouping.definitions()))
        is_aggregated = expr.columns and expr.columns.issubset(results)
        if not is_aggregated and clause.statement.faults.count == faults:
            problem = f"{quoted(name)} in PIVOT must be computed from aggregates alone"
            clause.statement.report(GroupingError(problem), item)
        yield expr, item.alias or name, item.alias is not None


def _listed_groups(clause: Clause, columns: Sequence[tree.Column]) -> ColumnList:
    positions = []
    for column in columns:
        try:
            positions.append(clause.scope.resolve(column.parts[-1]))
        except PlanError as error:
            clause.statement.report(error, column)
    return ColumnList(dict.fromkeys(positions))


def _matches(entries: Entries) -> Expr:
    texts = pa.RecordBatch.from_arrays(list(entries.texts), [""] * len(entries.texts))
    matches = Matches(entries.keys, texts)
    return matches.ref(0) if texts.num_rows == 1 else matches


def _names(
    entries: Entries | None, measures: list[tuple[Expr, str, bool]], is_suffixed: bool
) -> list[str]:
    if entries is None:
        return [name for _, name, _ in measures]
    suffixes = [f"_{name}" if is_suffixed or is_alias else "" for _, name, is_alias in measures]
    return [label + suffix for label in entries.labels.to_pylist() for suffix in suffixes]


def _without_repeats(earlier: list[str], names: list[str]) -> list[str]:
    """A name that is taken, in any case, gets a number."""
    taken = set(map(str.lower, earlier))
    numbers: dict[str, Iterator[int]] = {}
    unique = []
    for wanted in names:
        name = wanted
        while name.lower() in taken:
            name = f"{wanted}_{next(numbers.setdefault(wanted.lower(), count(1)))}"
        taken.add(name.lower())
        unique.append(name)
    return unique
