"""Writes the operators that have one input. Each adds a clause to its input's SELECT if it can."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from dfschema import types
from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import Frame
from dfschema.expr.aggregates import window_call
from dfschema.expr.lambdas import LambdaCall
from dfschema.expr.nodes import ColumnRef, Computed, Expr
from dfschema.expr.rewrite import conjuncts
from dfschema.expr.rewrite import replace as replace_parts
from dfschema.expr.templates import CONJUNCTION, Across, Definition, Template, define, each_column
from dfschema.logical import nodes
from dfschema.sql.write.calls import Calls, direction
from dfschema.sql.write.collation import group_key, order_key
from dfschema.sql.write.expressions import Expressions, NoSelector
from dfschema.sql.write.select import OrderTerm, Select, Source, Span
from dfschema.sql.write.text import EACH, LINE, QUALIFIER, Level, Text
from dfschema.sql.write.writer import Writer
from dfschema.tree.walk import post_order

Render = Callable[[Expressions, Any], Text]


def add_definitions(
    writer: Writer,
    select: Select,
    definitions: Sequence[Definition],
    render: Render = Expressions.text,
) -> None:
    """All are written before any is defined, since a mask may define an id again."""
    values: list[tuple[ColumnRef, Text]] = []
    spans: list[tuple[Span, Template[Any]]] = []
    for each in definitions:
        span = _span(writer, select, each, render) if isinstance(each, Template) else None
        if span is not None:
            spans.append((span, each))  # type: ignore[arg-type]
        else:
            plain = each_column([each]) if isinstance(each, Template) else [each]
            values += ((column, render(writer.expressions(select), expr)) for column, expr in plain)
        select.is_volatile |= each.expr.volatile
    for column, value in values:
        select.define(column.id, value, column.name)
    for span, template in spans:
        select.spans.append(span)
        select.span_labels[span.ids] = template.results.fields
    select.branches = [] if definitions else select.branches


def _span(writer: Writer, select: Select, template: Template[Any], render: Render) -> Span | None:
    slots: list[tuple[Source, ColumnList]] = []
    try:
        pattern = render(writer.expressions(select, slots), template.expr)
    except NoSelector:
        return None
    if len(set(slots)) != 1 or "COLUMNS(" in pattern.sql or EACH not in pattern.sql:
        return None
    return Span(template.results.columns, *slots[0], pattern)


def ready_for(writer: Writer, select: Select, exprs: Iterable[Expr], is_allowed: bool) -> Select:
    """`select`, or a query around it if these cannot be written over its columns."""
    exprs = list(exprs)
    read = ColumnSet.concat([each.columns for each in exprs])
    if not read.isdisjoint(select.computed):
        parts = [type(part) for each in exprs for part in post_order(each)]
        # A subquery written twice would double at each level, and a lambda can hold none.
        repeats = sum(_mentions(each, select) for each in exprs) > 1
        is_allowed &= not (select.is_volatile or Across in parts or LambdaCall in parts or repeats)
    return writer.ready(select, read, is_allowed)


def _mentions(expr: Expr, select: Select) -> int:
    """The most times that it reads one subquery."""
    if not select.has_subquery:
        return 0
    uses = [e for part in post_order(expr) for e in (part.children or (part,) * (part is expr))]
    ids = [
        e.id for e in uses if type(e) is ColumnRef and LINE in select.values.get(e.id, Text("")).sql
    ]
    return 2 * (len(ids) > len(set(ids)))


def write_filter(writer: Writer, plan: nodes.Filter, select: Select) -> Select:
    return filtered(writer, select, plan.predicate)


def filtered(writer: Writer, select: Select, predicate: Expr) -> Select:
    # Without GROUP BY, HAVING needs an aggregate to be left in the select list.
    is_allowed = not (select.picks_rows or select.is_volatile or select.group_by == [])
    is_allowed &= not (predicate.volatile and select.group_by)
    if select.group_by and writer.target.name == "mysql":
        # Its HAVING may not find a key that is not selected.
        is_allowed &= predicate.columns.issubset(select.computed)
    select = ready_for(writer, select, [predicate], is_allowed)
    for term in conjuncts(predicate):
        each = None
        is_conjunction = type(term) is Across and term.written == CONJUNCTION
        if is_conjunction and len(term.children) == 1 and select.group_by is None:
            each = writer.selector(select, term.children[0])
        (select.having if select.group_by else select.where).append(
            each or writer.text(select, term)
        )
    # Joined to another table, it would be drawn for each pair.
    select.is_volatile |= predicate.volatile
    return select


def write_projection(writer: Writer, plan: nodes.Project, select: Select) -> Select:
    definitions = list(plan.computed)
    parts = (
        part for each in definitions if isinstance(each, Template) for part in post_order(each.expr)
    )
    if shared := {
        part: writer.ids.column(part.type, "row_value") for part in parts if type(part) is Across
    }:
        # It is the same for each of the template's columns.
        computed = tuple(Computed(column, part) for part, column in shared.items())
        select = _projected(writer, select, computed)
        select.columns |= ColumnSet([each.id for each in shared.values()])
        select = writer.wrapped(select)
        definitions = [define(column, replace_parts(expr, shared)) for column, expr in definitions]  # type: ignore[arg-type]
    return _projected(writer, select, definitions)


def _projected(writer: Writer, select: Select, definitions: Sequence[Definition]) -> Select:
    if not definitions:
        return select
    is_volatile = any(expr.volatile for _, expr in definitions)
    is_allowed = not (select.is_distinct or (select.limit and is_volatile))
    if select.group_by == []:
        is_allowed &= all(expr.columns for _, expr in definitions)
    select = ready_for(writer, select, (expr for _, expr in definitions), is_allowed)
    add_definitions(writer, select, definitions)
    return select


def with_keys(writer: Writer, select: Select, keys: ColumnSet) -> Select:
    """A constant would be taken for a position, and some expressions are not known again."""
    values = (value for id, value in select.values.items() if id in keys)
    is_odd = any(
        QUALIFIER not in v.sql or LINE in v.sql or v.level is Level.LOGICAL for v in values
    )
    return writer.wrapped(select) if is_odd else select


def key_texts(select: Select, keys: ColumnSet) -> list[str]:
    return [value.sql for value in map(select.find, keys) if value]


def input_order(select: Select) -> list[str]:
    return [each.value.sql + each.direction for each in select.order]


def write_aggregate(writer: Writer, plan: nodes.Aggregate, select: Select) -> Select:
    definitions = plan.aggregates
    exact = exact_keys(writer, plan.input, plan.keys)
    if not (definitions or exact) and plan.keys:
        is_allowed = not (select.limit or select.is_distinct)
        # MySQL would lose rows.
        is_allowed &= not (select.has_window and writer.target.name == "mysql")
        select = writer.ready(select, plan.keys, is_allowed)
        select.is_distinct, select.order, select.columns = True, [], plan.keys
        return select
    select = before_grouping(writer, select, plan)
    if not (definitions or plan.keys):
        return Select()
    keys = key_texts(select, plan.keys) + [writer.text(select, each).sql for each in exact]
    group(writer, select, definitions, keys)
    return select


def exact_keys(writer: Writer, input: nodes.LogicalPlan, keys: ColumnSet) -> list[Expr]:
    """What else to group by, where the engine would take different texts for equal."""
    if writer.target.collation is None or not writer.target.collation.changes_equality:
        return []
    columns = (each for each in map(input.ref, keys) if types.is_string(each.type))
    return [group_key(each, writer.target) for each in columns]


def before_grouping(writer: Writer, select: Select, plan: nodes.Aggregate) -> Select:
    select = ready_for(writer, select, plan.evaluated(), select.is_rows)
    is_allowed = writer.target.groups_by_expressions or plan.keys.isdisjoint(select.computed)
    # An aggregate of only outer columns would belong to the outer query.
    return with_keys(writer, writer.ready(select, plan.keys, is_allowed), plan.reads())


def group(
    writer: Writer, select: Select, definitions: Sequence[Definition], keys: list[str]
) -> None:
    order = input_order(select)
    add_definitions(
        writer, select, definitions, lambda e, call: Calls(writer.target, e, order).aggregate(call)
    )
    select.group_by, select.order, select.branches = keys, [], []


def write_window(writer: Writer, plan: nodes.Window, select: Select) -> Select:
    definitions, keys, limit = list(plan.calls), plan.window, plan.limit
    if limit is not None:
        rank = writer.ids.column(types.BIGINT, limit.function)
        definitions.append(Computed(rank, window_call(limit.function, [], Frame())))
    is_allowed = not (
        select.limit or select.is_distinct or select.is_volatile or select.group_by == []
    )
    if select.group_by is not None and not writer.target.is_duckdb:
        # PostgreSQL allows no aggregate in a FILTER.
        is_allowed &= all(call.filter is None for _, call in definitions)
    if select.has_window:
        read = plan.reads() | ColumnSet([each.id for each in select.order])
        is_allowed &= not any(
            " OVER (" in value.sql for value in map(select.find, read & select.computed) if value
        )
    select = with_keys(
        writer, ready_for(writer, select, plan.evaluated(), is_allowed), keys.columns
    )
    order = input_order(select)
    add_definitions(
        writer,
        select,
        definitions,
        lambda e, call: Calls(writer.target, e, order).window(call, keys),
    )
    select.has_window = True
    if limit is None:
        return select
    select.columns |= ColumnSet(plan.defines()) | rank.columns
    return filtered(writer, select, build.call("<=", rank, limit.most))


def write_sort(writer: Writer, plan: nodes.Sort, select: Select) -> Select:
    is_computed = not plan.reads().isdisjoint(select.computed)
    is_allowed = not (select.limit or select.group_by == [] or (select.is_volatile and is_computed))
    keys = [order_key(each.column, writer.target) for each in plan.ordering]
    if select.is_distinct and not writer.target.is_duckdb:
        is_allowed &= not (is_computed or any(each.children for each in keys))
    select = with_keys(writer, writer.ready(select, ColumnSet(), is_allowed), plan.reads())
    select.order = [
        OrderTerm(writer.text(select, key), direction(*rest), column.id)
        for key, (column, *rest) in zip(keys, plan.ordering, strict=True)
    ]
    return select


def write_limit(writer: Writer, plan: nodes.Limit, select: Select) -> Select:
    select = writer.wrapped(select) if select.limit else select
    count = writer.target.no_limit if plan.count is None and plan.offset else plan.count
    limit = "" if count in (None, "") else f"LIMIT {count}"
    select.limit = (limit + f" OFFSET {plan.offset}" * bool(plan.offset)).strip()
    return select


def fenced(writer: Writer, select: Select) -> Select:
    """A subquery that the engine neither merges into its reader nor pushes a condition into."""
    if not (select.limit or writer.target.fence):
        raise writer.target.lacks("what may fail on a row that a rule hides")
    select.limit = select.limit or writer.target.fence
    return writer.wrapped(select)
