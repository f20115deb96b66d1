"""Writes the operators that turn a row into several."""

from dataclasses import replace

import pyarrow as pa

from dfschema import types
from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import AggregateCall
from dfschema.expr.defined import body_of
from dfschema.expr.nodes import ColumnRef, Expr
from dfschema.expr.rewrite import conjuncts
from dfschema.expr.templates import define
from dfschema.logical import nodes
from dfschema.schema import views
from dfschema.sql.write.rows import before_grouping, exact_keys, group, key_texts, ready_for
from dfschema.sql.write.select import OrderTerm, Select, Source
from dfschema.sql.write.tables import constants
from dfschema.sql.write.text import Level, Text, indented, name, native
from dfschema.sql.write.writer import Writer, distinct_names

_MOST_GROUPING_KEYS = 31


def has_grouping_sets(writer: Writer, plan: nodes.Aggregate, expand: nodes.Expand) -> bool:
    is_whole = plan.keys == expand.keys | expand.set_number.columns
    are_known = (
        len(set(expand.sets)) == len(expand.sets) and len(expand.keys) <= _MOST_GROUPING_KEYS
    )
    reads_only_rows = all(
        expand.is_row in conjuncts(call.filter)
        if expand.is_row and call.filter
        else not expand.is_row
        for _, call in plan.aggregates
    )
    reads_keys = any(not call.columns.isdisjoint(plan.keys) for _, call in plan.aggregates)
    return (
        writer.target.has("GROUPING SETS")
        # Spark gives no grand total of no rows.
        and (writer.target.name != "spark" or writer.target.is_source or all(expand.sets))
        and is_whole
        and are_known
        and reads_only_rows
        and not reads_keys
        and not exact_keys(writer, expand.input, expand.keys)
    )


def write_grouping_sets(
    writer: Writer, plan: nodes.Aggregate, expand: nodes.Expand, select: Select
) -> Select:
    """An aggregate of an `Expand`, whose input is `select`."""
    definitions = [
        define(column, _of_every_row(call, expand.is_row)) for column, call in plan.aggregates
    ]
    select = writer.ready(select, expand.keys, expand.keys.isdisjoint(select.computed))
    select = before_grouping(
        writer, select, nodes.Aggregate(expand.input, expand.keys, tuple(definitions))
    )
    sets = (f"({', '.join(key_texts(select, each))})" for each in expand.sets)
    group(writer, select, definitions, [f"GROUPING SETS ({', '.join(sets)})"])
    keys = dict(zip(expand.keys, key_texts(select, expand.keys), strict=True))
    tests = (
        " AND ".join(f"GROUPING({text}) = {int(id not in each)}" for id, text in keys.items())
        for each in expand.sets
    )
    branches = " ".join(f"WHEN {test} THEN {number}" for number, test in enumerate(tests))
    select.define(
        expand.set_number.id, Text(f"CAST(CASE {branches} END AS BIGINT)"), "grouping_set"
    )
    return select


def _of_every_row(call: AggregateCall, is_row: Expr | None) -> AggregateCall:
    if is_row is None or call.filter is None:
        return call
    terms = [each for each in conjuncts(call.filter) if each != is_row]
    if terms:
        return call.with_filter(build.conjoin(terms))
    return replace(call, operands=call.operands[:-1], filtered=False)


def write_expand(writer: Writer, plan: nodes.Expand, select: Select) -> Select:
    """A join to the numbers of the sets. An empty set keeps its number even without a row."""
    number, is_row = plan.set_number, plan.is_row
    schema, numbers = pa.schema({"grouping_set": types.BIGINT}), range(len(plan.sets))
    result = constants(writer, number.columns, schema, [[each] for each in numbers])
    if is_row is not None:
        select = writer.ready(
            select, ColumnSet(), not (select.is_distinct or select.group_by == [])
        )
        select.define(is_row.id, Text("1"), "is_row")
        select.columns |= is_row.columns
    select = writer.wrapped(select)
    order = select.order
    result.absorb(select)
    result.order = order
    result.joins.append(
        ("LEFT JOIN", f"{select.first} ON 1 = 1") if is_row else ("CROSS JOIN", select.first)
    )

    def in_sets(wanted: list[int]) -> str:
        return f"{writer.text(result, number).sql} IN ({', '.join(map(str, wanted))})"

    if is_row is not None:
        present = f"{writer.text(result, is_row).sql} IS NOT NULL"
        empty = in_sets([each for each in numbers if not plan.sets[each]])
        result.where.append(Text(f"{present} OR {empty}", Level.LOGICAL))
        result.define(is_row.id, Text(present, Level.TEST), "is_row")
    for id in plan.keys - plan.untouched:
        key, kept = plan.input.ref(id), in_sets([each for each in numbers if id in plan.sets[each]])
        result.define(
            id, Text(f"CASE WHEN {kept} THEN {writer.text(result, key).sql} END"), key.name
        )
    return result


def write_unpivot(writer: Writer, plan: nodes.Unpivot, select: Select) -> Select:
    is_ordered = plan.keeps_order and bool(select.order or select.group_by == [])
    select = writer.wrapped(select) if select.values or not select.is_rows else select
    if writer.target.is_duckdb and not is_ordered and _is_by_name(plan, select):
        return _native_unpivot(writer, plan, select)
    select = select if select.first else writer.wrapped(select)
    number, order = writer.ids.column(types.INTEGER, "place"), select.order
    schema = pa.schema({"place": types.INTEGER, "label": types.VARCHAR})
    labels = constants(
        writer, ColumnList([number.id, plan.name.id]), schema, list(enumerate(plan.labels))
    )
    select.absorb(labels)
    select.joins.append(("CROSS JOIN", labels.first))
    place = writer.text(select, number)
    select.order = [*order, OrderTerm(place, "", number.id)] if is_ordered else []
    for column, sources in zip(plan.values, plan.sources, strict=True):
        values = (writer.text(select, ColumnRef(id, column.type, "")).sql for id in sources)
        branches = " ".join(f"WHEN {at} THEN {each}" for at, each in enumerate(values))
        select.define(column.id, Text(f"CASE {place.sql} {branches} END"), column.name)
    return select


def _is_by_name(plan: nodes.Unpivot, select: Select) -> bool:
    if len(plan.values) != 1 or len(ids := plan.sources[0]) != len(ColumnSet(ids) - plan.kept):
        return False
    span = select.whole_span(ids)
    if span is None or not ColumnSet(ids).isdisjoint(select.computed):
        return False
    names = views.select_runs(span.source.names, span.positions_of(ids))
    return tuple(names.names) == plan.labels and not types.is_nested(plan.values[0].type)


def _native_unpivot(writer: Writer, plan: nodes.Unpivot, select: Select) -> Select:
    select.columns, select.order = plan.kept | ColumnSet(plan.sources[0]), []
    ids, names = writer.exported(select)
    places = ids.positions_in(plan.kept)
    kept = views.select_runs(names, places)
    label, value = distinct_names([names], [plan.name.name, plan.values[0].name])[-2:].names
    excluded = f" EXCLUDE ({', '.join(map(name, kept.names))})" * bool(places)
    entries = f"{name(value)} FOR {name(label)} IN (COLUMNS(*{excluded}))"
    rows, alias = writer.finish(select, ids, names, is_ordered=False), writer.unique("q")
    table = f"(FROM {indented(rows)} UNPIVOT INCLUDE NULLS ({entries})) AS {alias}"
    source = Source(alias, distinct_names([kept], [label, value]))
    return writer.reading(table, source, ids.take(places) + plan.defines())


def write_unnest(writer: Writer, plan: nodes.Unnest, select: Select) -> Select:
    writer.target.require("unnest")
    select = ready_for(writer, select, plan.evaluated(), select.is_rows)
    lists = [writer.text(select, each).sql for each in plan.evaluated()]
    is_duckdb = writer.target.is_duckdb
    for (column, expr), values in zip(plan.lists, lists, strict=True):
        text = Text(f"unnest({values})") if is_duckdb else _elements(writer, select, expr, values)
        select.define(column.id, text, column.name)
    position = plan.position or (writer.ids.column(types.BIGINT, "place") if select.order else None)
    if position is not None:
        lengths = (
            f"len({e})" if is_duckdb else native("ARRAY_LENGTH({0}, 1)", e).sql for e in lists
        )
        longest = f"greatest({', '.join(lengths)})"
        numbers = Text(f"unnest(generate_series(1, {longest}))")
        select.define(
            position.id,
            numbers if is_duckdb else native("GENERATE_SERIES(1, {0})", longest),
            position.name,
        )
        select.order += [OrderTerm(select.values[position.id], "", position.id)] * bool(
            select.order
        )
    select.columns, select.branches = plan.columns, []
    return writer.wrapped(select)


def _elements(writer: Writer, select: Select, values: Expr, text: str) -> Text:
    """In PostgreSQL, a function that gives rows need not make an array first."""
    body = body_of(values)
    if body and body.form and body.form.startswith("ARRAY(SELECT ") and body.dialect == "postgres":
        args = (writer.text(select, each).within(Level.ATOM) for each in values.children)
        return native(body.form.removeprefix("ARRAY(SELECT ")[:-1], *args)
    if types.is_list(types.element_type(values.type)):
        raise writer.target.lacks("unnest of a list of lists")
    return native("UNNEST({0})", text)
