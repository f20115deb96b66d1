"""Binds a subquery in an expression: scalar, EXISTS, IN, ANY or ALL."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from dfschema.errors import PlanError
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import AggregateCall, OrderKey
from dfschema.expr.aggregates import aggregate_call
from dfschema.expr.lambdas import ELEMENT, LambdaCall
from dfschema.expr.nodes import FALSE, NULL, TRUE, Call, ColumnRef, Computed, Expr
from dfschema.expr.templates import written_out
from dfschema.functions.scalar.registry import FUNCTIONS
from dfschema.logical.correlation import as_outer
from dfschema.logical.nodes import Aggregate, Filter, LogicalPlan, Sort
from dfschema.plan.base import NO_COLUMNS
from dfschema.sql.bind.context import Binders, Clause, Shared
from dfschema.sql.bind.dialect.collation import compared_keys
from dfschema.sql.bind.dialect.expressions import alike
from dfschema.sql.bind.faults import FollowOnError
from dfschema.sql.bind.nested import as_list
from dfschema.sql.bind.results import require_single
from dfschema.sql.bind.scope import Relation
from dfschema.sql.syntax import tree
from dfschema.tree.walk import post_order
from dfschema.types import element_type, is_string


def _once(
    bind: Callable[[Clause, Any], Expr], clause: Clause, node: tree.Subquery | tree.Exists
) -> Expr:
    """However many columns a `COLUMNS(…)` beside it has."""
    bound = {} if clause.selected is None else clause.selected.subqueries
    if id(node) not in bound:
        bound[id(node)] = _after_its_aggregates(bind, clause, node.query)
    return bound[id(node)]


def _after_its_aggregates(
    bind: Callable[[Clause, Any], Expr], clause: Clause, node: object
) -> Expr:
    """A subquery that has an aggregate of this block is computed only after the grouping."""
    grouping, applies = clause.block.grouping, clause.block.applies
    before = grouping.uses
    result = bind(clause, node)
    if grouping.uses > before:
        for each in post_order(result):
            if type(each) is ColumnRef and applies.reads_any(each):
                grouping.results.add(each)
    return result


def _exists(clause: Clause, query: tree.Query) -> Expr:
    return clause.block.applies.add_mark(clause.subquery(query).plan, "EXISTS", None)


def _scalar(clause: Clause, query: tree.Query) -> Expr:
    relation = _with_columns(clause, query, 1)
    return clause.block.applies.add_values(relation.plan, [relation.scope.ref(0)])[0]


def _array(clause: Clause, query: tree.Query) -> Expr:
    relation = _with_columns(clause, query, 1)
    plan, order_by = relation.plan, []
    if type(sort := plan) is Sort:
        plan, order_by = sort.input, [OrderKey(*key) for key in sort.ordering]
    call = aggregate_call("list", [relation.scope.ref(0)], order_by=order_by)
    (values,) = _aggregated(clause, plan, [call])
    return clause.block.spelled(build.coalesce([values, build.call("list_value")]), "array")


def _aggregated(clause: Clause, plan: LogicalPlan, calls: list[AggregateCall]) -> list[ColumnRef]:
    computed = tuple(Computed(clause.statement.ids.column(c.type, c.name), c) for c in calls)
    summary = Aggregate(plan, NO_COLUMNS, computed)
    return clause.block.applies.add_values(summary, [column for column, _ in computed])


def _quantified(clause: Clause, node: tree.Quantified) -> Expr:
    """`x < ALL q` is `NOT x >= ANY q`."""
    operator = FUNCTIONS[node.operator].negation if node.is_all else node.operator
    assert operator is not None
    probe = clause.bind(node.operand)
    if type(node.values) is tree.Subquery:
        require_single([probe])
        passes = _any_row(clause, operator, written_out(probe), node.values.query)
    else:
        passes = _any_element(clause, operator, probe, clause.bind(node.values))
    return build.call("not", passes) if node.is_all else passes


def _any_element(clause: Clause, operator: str, probe: Expr, values: Expr) -> Expr:
    if is_string(values.type):
        values = build.cast(values, pa.list_(probe.type))
    values = as_list(values, "ANY")
    if operator == "=":
        found = build.call("list_contains", values, probe)
    else:
        element = clause.statement.ids.column(element_type(values.type), "element")
        left, right = build.call(operator, probe, element).children
        type = pa.list_(right.type)
        compared = LambdaCall.closing("list_transform", [values], right, {element: ELEMENT}, type)
        # If any element passes, the least or the greatest does.
        ends = {"<": ["max"], ">": ["min"]}.get(operator.rstrip("="), ["min", "max"])
        extremes = (build.call("list_aggregate", compared, each) for each in ends)
        found = build.disjoin(build.call(operator, left, each) for each in extremes)
    has_null = build.call("is_not_null", build.call("list_position", values, NULL))
    has_any = build.call(">", build.call("array_length", values), 0)
    is_unknown = build.disjoin([has_null, build.conjoin([build.call("is_null", probe), has_any])])
    return build.case([(found, TRUE), (is_unknown, NULL)], FALSE)


def _any_row(clause: Clause, operator: str, probe: Expr, query: tree.Query) -> Expr:
    """A row value is compared with several columns one by one for equality, else as a whole."""
    is_row = type(probe) is Call and probe.name == "row"
    relation = _with_columns(clause, query, 1, *[len(probe.children)] * is_row)
    probes = list(probe.children) if len(relation.scope.ids) > 1 else [probe]
    values: list[Expr] = list(map(relation.scope.ref, range(len(probes))))
    if clause.statement.origin.by_record:
        mixed = [
            alike(clause, list(e), "a comparison", may_wait=True)
            for e in zip(probes, values, strict=True)
        ]
        if clause.statement.origin.rules.folds_constants and len(mixed) == 1:
            mixed = [compared_keys(clause, mixed[0], query)]
        probes, values = [each for each, _ in mixed], [each for _, each in mixed]
        probe = probes[0] if len(probes) == 1 else probe
    if operator == "=" and len(probes) > 1:
        return _any_equal_row(clause, probes, relation)
    if operator == "=":
        return _marked(clause, relation.plan, build.call("=", probe, *values))
    if operator != "<>" and len(probes) > 1:
        probes, values = [probe], [build.call("row", *values)]
    tests = [build.call(operator, *pair).children for pair in zip(probes, values, strict=True)]
    return _any_by_extremes(clause, operator, relation.plan, tests)


def _marked(clause: Clause, plan: LogicalPlan, test: Expr) -> ColumnRef:
    mark = clause.block.applies.add_mark(plan, "IN", test)
    clause.block.derive(mark, test.children[0])
    return mark


def _any_equal_row(clause: Clause, probes: list[Expr], relation: Relation) -> Expr:
    """Without a match, it is unknown if some row differs only where either has a NULL."""
    shared, outer = Shared(relation), list(map(as_outer, probes))

    def has_null(row: Sequence[Expr]) -> Expr:
        return build.disjoin(build.call("is_null", each) for each in row)

    def read() -> tuple[LogicalPlan, list[Expr]]:
        rows = shared.read(clause.statement.ids)
        return rows.plan, list(map(rows.scope.ref, range(len(probes))))

    plan, values = read()
    pairs = (build.call("=", *pair).children for pair in zip(probes, values, strict=True))
    test = build.call("=", *(build.call("row", *side) for side in zip(*pairs, strict=True)))
    found = _marked(clause, Filter(plan, build.call("not", has_null(values))), test)
    may_match = []
    # Few rows have a NULL. The second test is a key, so that only those on the left probe.
    for is_on_the_left in False, True:
        plan, values = read()
        tried = has_null(values)
        if is_on_the_left:
            tried = build.call("=", has_null(outer), build.call("not", tried))
        equal = build.conjoin(map(partial(build.call, "="), outer, values))
        plan = Filter(plan, build.conjoin([tried, build.call("is_null", equal)]))
        may_match.append(clause.block.applies.add_mark(plan, "IN", None))
        clause.block.derive(may_match[-1], found)
    return build.case([(found, TRUE), (build.disjoin(may_match), NULL)], FALSE)


def _any_by_extremes(
    clause: Clause, operator: str, plan: LogicalPlan, tests: Sequence[Sequence[Expr]]
) -> Expr:
    """If some value passes, the least or the greatest does. Else a NULL leaves it unknown."""
    calls = [aggregate_call(name, [v]) for _, v in tests for name in ("min", "max", "count")]
    *results, rows = _aggregated(clause, plan, [*calls, aggregate_call("count", [])])
    passes = []
    for number, (probe, _) in enumerate(tests):
        least, greatest, known = results[3 * number : 3 * number + 3]
        extremes = {"<": [greatest], ">": [least]}.get(operator.rstrip("="), [least, greatest])
        passes += [build.call(operator, probe, extreme) for extreme in extremes]
        passes.append(build.case([(build.call("<", known, rows), NULL)], FALSE))
    is_empty = build.call("=", rows, build.number("0"))
    return build.case([(is_empty, FALSE)], build.disjoin(passes))


def _with_columns(clause: Clause, query: tree.Query, *counts: int) -> Relation:
    relation = clause.subquery(query)
    if relation.scope.unknown:
        raise FollowOnError
    if len(relation.scope.ids) not in counts:
        expected = "one" if counts[-1] == 1 else counts[-1]
        raise PlanError(f"the subquery gives {len(relation.scope.ids)} columns, and not {expected}")
    return relation


BINDERS: Binders = {
    tree.ArrayQuery: partial(_once, _array),
    tree.Exists: partial(_once, _exists),
    tree.Quantified: partial(_after_its_aggregates, _quantified),
    tree.Subquery: partial(_once, _scalar),
}
