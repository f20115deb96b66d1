"""Builds logical plans without SQL, by column name."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from dfschema._runs import ColumnList, ColumnSet
from dfschema.catalog.table import Table
from dfschema.errors import PlanError, TypeMismatchError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import AggregateCall
from dfschema.expr.nodes import TRUE, ColumnRef, Computed, Expr, SortKey
from dfschema.logical import nodes
from dfschema.logical.ids import BY_HAND
from dfschema.logical.nodes import LogicalPlan
from dfschema.logical.validate import validate_operator
from dfschema.plan.shapes import SIDES, JoinKind, Side
from dfschema.schema import Column, DFSchema, views
from dfschema.text import printable, quoted
from dfschema.types import is_ordered, type_name

Name: TypeAlias = str | Column | ColumnRef
_Expr = TypeVar("_Expr", bound=Expr)


@dataclass(frozen=True, slots=True, eq=False)
class PlanBuilder:
    """A plan, and the names of its columns. Each method gives a new builder.

    A name matches exactly, as `DFSchema.resolve` has it.
    """

    _plan: LogicalPlan
    _ids: ColumnList
    schema: DFSchema

    def __getitem__(self, name: Name) -> ColumnRef:
        position = self._position(name)
        type, name = views.type_at(self.schema, position), views.name_at(self.schema, position)
        return ColumnRef(self._ids[position], type, name)

    def _position(self, name: Name) -> int:
        if isinstance(name, Column):
            return self.schema.index_of_column(name)
        if isinstance(name, ColumnRef) and name.id in self._ids:
            return self._ids.index(name.id)
        if not isinstance(name, str):
            raise PlanError(f"expected one of the plan's columns, not {printable(repr(name))}")
        return self.schema.resolve(name)

    def _over(self, plan: LogicalPlan) -> "PlanBuilder":
        return PlanBuilder(validate_operator(plan), self._ids, self.schema)

    def alias(self, table: str) -> "PlanBuilder":
        return PlanBuilder(self._plan, self._ids, self.schema.replace_qualifier(table))

    def filter(self, predicate: Expr) -> "PlanBuilder":
        return self._over(nodes.Filter(self._plan, build.predicate(_expr(predicate))))

    def with_columns(self, /, **computed: Expr) -> "PlanBuilder":
        """All the columns, and then `computed`."""
        added = _defined(computed)
        return self._adding(nodes.Project(self._plan, self._plan.columns, added), added)

    def select(self, /, *kept: Name, **computed: Expr) -> "PlanBuilder":
        added = _defined(computed)
        chosen = self._only(kept)
        return chosen._adding(nodes.Project(self._plan, ColumnSet(chosen._ids), added), added)

    def aggregate(self, /, *keys: Name, **aggregates: AggregateCall) -> "PlanBuilder":
        """A row for each value of `keys`, or without any, one row."""
        added = _defined(aggregates)
        _require_ordered(map(self.__getitem__, keys))
        chosen = self._only(keys)
        return chosen._adding(nodes.Aggregate(self._plan, ColumnSet(chosen._ids), added), added)

    def join(self, other: "PlanBuilder", on: Expr = TRUE, kind: str = "inner") -> "PlanBuilder":
        """`kind` is inner, left, right, full, semi or anti. Each side must be a scan of its own."""
        if kind not in ("inner", "left", "right", "full", "semi", "anti"):
            raise PlanError(f"no kind of join is named {quoted(str(kind))}")
        how = JoinKind(kind)
        plan = nodes.Join(self._plan, other._plan, how, build.predicate(_expr(on)))
        if not how.shows(Side.RIGHT):
            return self._over(plan)
        sides = zip(SIDES, (self.schema, other.schema), strict=True)
        schemas = [
            views.as_nullable(schema) if how.pads(side) else schema for side, schema in sides
        ]
        return PlanBuilder(validate_operator(plan), self._ids + other._ids, views.concat(schemas))

    def union_all(self, *others: "PlanBuilder") -> "PlanBuilder":
        """By position. All must have the same types."""
        branches = (self, *others)
        for other in others:
            if len(other.schema) != len(self.schema) or not views.same_types(
                self.schema, other.schema
            ):
                raise TypeMismatchError("the inputs of union_all must have the same types")
        ids, schema = BY_HAND.take(len(self._ids)), views.as_nullable(self.schema)
        plans, sources = tuple(b._plan for b in branches), tuple(b._ids for b in branches)
        return PlanBuilder(validate_operator(nodes.Union(plans, sources, ids, schema)), ids, schema)

    def sort(self, *keys: Name | SortKey) -> "PlanBuilder":
        ordering = tuple(
            key._replace(column=self[key.column])
            if isinstance(key, SortKey)
            else SortKey(self[key])
            for key in keys
        )
        _require_ordered(key.column for key in ordering)
        return self._over(nodes.Sort(self._plan, ordering))

    def limit(self, count: int | None, offset: int = 0) -> "PlanBuilder":
        if not (isinstance(count, int | None) and isinstance(offset, int)):
            raise PlanError("a limit's count and offset must be integers")
        return self._over(nodes.Limit(self._plan, count, offset))

    def build(self) -> LogicalPlan:
        """The plan, for `SessionContext.query`."""
        return nodes.Output(self._plan, self._ids, self.schema)

    def _only(self, names: Iterable[Name]) -> "PlanBuilder":
        positions = ColumnList([self._position(name) for name in names])
        schema = views.select_runs(self.schema, positions.runs())
        return PlanBuilder(self._plan, self._ids.take(positions), schema)

    def _adding(self, plan: LogicalPlan, added: Iterable[Computed[Expr]]) -> "PlanBuilder":
        columns = [column for column, _ in added]
        fields = views.from_columns([c.name for c in columns], [c.type for c in columns])
        ids = self._ids + ColumnList([column.id for column in columns])
        return PlanBuilder(validate_operator(plan), ids, views.concat([self.schema, fields]))


def scan(table: Table) -> PlanBuilder:
    ids = BY_HAND.take(len(table.schema))
    return PlanBuilder(nodes.Scan(table, ids, ids), ids, table.schema)


def rooted(plan: LogicalPlan) -> nodes.Output:
    """`plan` under a root. A filter, sort or limit of a whole query keeps its names."""
    beneath = plan
    while isinstance(beneath, nodes.Filter | nodes.Sort | nodes.Limit):
        beneath = beneath.input
    if type(beneath) is not nodes.Output:
        return nodes.Output(plan, plan.columns, plan.schema)
    return beneath if beneath is plan else nodes.Output(plan, beneath.ids, beneath.names)


def _expr(given: _Expr) -> _Expr:
    if not isinstance(given, Expr):
        raise PlanError(f"expected an expression, not {type(given).__name__}: try literal()")
    return given


def _defined(exprs: dict[str, _Expr]) -> tuple[Computed[_Expr], ...]:
    return tuple(Computed(BY_HAND.column(_expr(e).type, name), e) for name, e in exprs.items())


def _require_ordered(keys: Iterable[ColumnRef]) -> None:
    for key in keys:
        if not is_ordered(key.type):
            raise UnsupportedError(f"a key of type {type_name(key.type)} is not supported")
