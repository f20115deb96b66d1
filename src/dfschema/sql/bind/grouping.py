"""Collects the keys and the aggregates of one query block, and makes their operator."""

from collections.abc import Mapping
from dataclasses import replace as replace_fields
from functools import reduce
from itertools import chain
from operator import and_

from dfschema._runs import ColumnSet
from dfschema.errors import GroupingError, PlanError
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import AggregateCall, OrderKey
from dfschema.expr.aggregates import aggregate_call
from dfschema.expr.display import output_name
from dfschema.expr.lambdas import LambdaCall
from dfschema.expr.nodes import ColumnRef, Computed, Expr, Literal
from dfschema.expr.rewrite import replace, substitute
from dfschema.expr.templates import Definition, Slot, define, expand_overlapping
from dfschema.logical.correlation import as_outer
from dfschema.logical.keys import KnownKeys
from dfschema.logical.nodes import Aggregate, Expand, LogicalPlan, Project
from dfschema.plan.base import NO_COLUMNS
from dfschema.plan.shapes import read_by
from dfschema.sql.bind.keys import KeyColumns
from dfschema.sql.bind.results import Results
from dfschema.sql.bind.scope import Scope
from dfschema.sql.bind.statement import Statement
from dfschema.sql.syntax import tree
from dfschema.text import fold_case, quoted
from dfschema.tree.walk import transform
from dfschema.types import BIGINT, BOOLEAN

_UNGROUPED_REPORTED = 10


class Grouping:
    """Equal aggregates share a column."""

    def __init__(self, statement: Statement) -> None:
        self._statement = statement
        self._aggregates: dict[AggregateCall, ColumnRef | Slot] = {}
        self.results = Results()
        self._keys = KeyColumns(statement.ids, "GROUP BY")
        self._indicators: list[tuple[ColumnRef, list[Expr]]] = []
        self._key_exprs: list[Expr] = []
        self._bare: dict[Expr, Expr] = {}
        self.keys = NO_COLUMNS
        self.sets: list[ColumnSet] = []
        self.uses = 0
        """How many calls of aggregates have been bound."""

    @property
    def has_aggregates(self) -> bool:
        return bool(self.results)

    def add_aggregate(self, call: AggregateCall, name: str | None = None) -> Expr:
        self.uses += 1
        if call not in self._aggregates:
            self._aggregates[call] = self.results.new(
                self._statement.ids, call, name or output_name(call)
            )
        return self._aggregates[call]

    def add_indicator(self, args: list[Expr]) -> ColumnRef:
        """`grouping(a, b)`: a bit for each key that a row's grouping set lacks."""
        if not 0 < len(args) < 64:
            raise PlanError("grouping takes from 1 to 63 keys")
        name = f"GROUPING({', '.join(map(output_name, args[:8]))})"
        column = self._statement.ids.column(BIGINT, name)
        self._indicators.append((column, args))
        self.results.add(column)
        return column

    def is_aggregated(self, expr: Expr) -> bool:
        return self.results.are_read_by(expr)

    def add_key(self, expr: Expr) -> ColumnSet:
        key = ColumnSet([self._keys.column(expr).id])
        self.keys |= key
        self._key_exprs.append(expr)
        return key

    def add_determined(self, columns: ColumnSet, input: LogicalPlan) -> None:
        """Groups also by those of `columns` that the keys determine, which splits no group."""
        in_every_set = reduce(and_, self.sets, self.keys)
        if in_every_set:
            determined = KnownKeys().of(input).determined(in_every_set, columns)
            self.keys |= determined
            self.sets = [each | determined for each in self.sets]

    def add_bare(self, column: ColumnRef) -> Expr:
        """As SQLite has it: from the row of the only `min` or `max`, or else from any one row."""
        extremes = [e for e in self._aggregates if e.name in ("min", "max") and e.width <= 1]
        order_by = [OrderKey(e.args[0], e.name == "max", False) for e in extremes[:1]]
        call = aggregate_call("first", [column], order_by=order_by)
        self._bare[column] = self.add_aggregate(call, column.name)
        return self._bare[column]

    def expressions(self) -> list[Expr]:
        """All that is computed from the rows, before they are grouped."""
        return [*self._key_exprs, *self._aggregates]

    def definitions(self) -> tuple[Definition, ...]:
        return tuple(map(define, self._aggregates.values(), self._aggregates))

    def plan(self, input: LogicalPlan) -> LogicalPlan:
        plan, aggregates = self._keys.add_to(input), self.definitions()
        number = None
        if len(self.sets) > 1:
            number = self._statement.ids.column(BIGINT, "grouping_set")
            plan = self._by_sets(plan, aggregates, number)
        else:
            plan = Aggregate(plan, self.keys, aggregates)
        indicators = [Computed(c, self._indicator(args, number)) for c, args in self._indicators]
        return Project(plan, plan.columns, tuple(indicators)) if indicators else plan

    def padded(self, outputs: Scope) -> Scope:
        """`outputs`, in which a key that some grouping set lacks is nullable."""
        if len(self.sets) < 2:
            return outputs
        absent = ColumnSet.concat(self.keys - each for each in self.sets)
        schema = outputs.schema.with_nullable(outputs.ids.positions_in(absent))
        return replace_fields(outputs, schema=schema)

    def _by_sets(
        self, plan: LogicalPlan, aggregates: tuple[Definition, ...], number: ColumnRef
    ) -> LogicalPlan:
        """The keys keep their ids through the NULLs, so aggregates read copies of them."""
        ids = self._statement.ids
        shared = [plan.ref(id) for id in read_by(aggregates) & self.keys]
        copies = {key.id: ids.column(key.type, key.name) for key in shared}
        if copies:
            plan = Project(plan, plan.columns, tuple(map(Computed, copies.values(), shared)))
        is_row = None if all(self.sets) else ids.column(BOOLEAN, "is_row")
        rewritten = []
        for column, call in expand_overlapping(aggregates, self.keys):
            call = call.with_children([substitute(each, copies) for each in call.operands])
            if is_row is not None:
                call = call.with_filter(
                    build.conjoin([is_row, call.filter] if call.filter else [is_row])
                )
            rewritten.append(define(column, call))
        expanded = Expand(plan, tuple(self.sets), number, is_row)
        return Aggregate(expanded, self.keys | ColumnSet([number.id]), tuple(rewritten))

    def _indicator(self, args: list[Expr], number: ColumnRef | None) -> Expr:
        keys = [
            key.id for key in map(self.lift, args) if type(key) is ColumnRef and key.id in self.keys
        ]
        if len(keys) < len(args):
            raise GroupingError("the arguments of grouping must be in GROUP BY")
        if number is None:
            return Literal(0, BIGINT)
        branches = []
        for position, present in enumerate(self.sets):
            bits = sum((id not in present) << bit for bit, id in enumerate(reversed(keys)))
            branches.append(
                (build.call("=", number, Literal(position, BIGINT)), Literal(bits, BIGINT))
            )
        return build.case(branches)

    @property
    def _lifted(self) -> Mapping[Expr, Expr]:
        return {**self._bare, **self._keys.computed} if self._bare else self._keys.computed

    @property
    def read_by_keys(self) -> ColumnSet:
        """The columns that its computed keys read."""
        return ColumnSet.concat(key.columns for key in self._lifted)

    def lift(self, expr: Expr) -> Expr:
        """`expr` over the groups: each part that is a computed key becomes that key's column."""
        keys = self._lifted
        if expr in keys:
            return keys[expr]
        if keys:
            expr = transform(expr, lambda e: e.capturing(keys) if type(e) is LambdaCall else e)
        return replace(expr, {key: keys[key] for key in keys if type(key) is not Literal})

    def lift_subquery(self, subquery: LogicalPlan) -> LogicalPlan:
        """As `lift`, for the keys that a subquery computes from the columns of this block."""
        keys = self._lifted
        outer = {as_outer(key): as_outer(keys[key]) for key in keys if key.columns}
        if not outer:
            return subquery
        return transform(subquery, lambda plan: plan.map_expressions(lambda e: replace(e, outer)))

    def require_grouped(self, columns: ColumnSet, input: LogicalPlan, node: tree.Node) -> None:
        """Raises if any of `columns` belongs to the rows of `input`, and is no key."""
        for id in ((columns & input.columns) - self.keys)[:_UNGROUPED_REPORTED]:
            name = input.ref(id).name
            error = GroupingError(f"column {quoted(name)} must be in GROUP BY or in an aggregate")
            self._statement.report(error, _mention(node, name))


def _mention(node: tree.Node, name: str) -> tree.Node:
    """The first use of the column `name` in `node` that is outside any call, or else any use."""
    passed_over = (node.where, *node.tables) if type(node) is tree.Select else ()
    outside = tree.walk(node, lambda e: type(e) is not tree.Call and e not in passed_over)
    for each in chain(outside, tree.walk(node)):
        if type(each) is tree.Column and fold_case(each.parts[-1]) == fold_case(name):
            return each
    return node
