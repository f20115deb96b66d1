"""Builds logical plans without SQL, by column name."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias, TypeVar

import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.catalog.table import Table
from dfschema.errors import PlanError, TypeMismatchError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import AggregateCall, WindowCall
from dfschema.expr.nodes import TRUE, ColumnRef, Computed, Expr, Ordering, SortKey
from dfschema.expr.templates import Definition, defined_ids
from dfschema.logical import nodes
from dfschema.logical.ids import BY_HAND
from dfschema.logical.nodes import LogicalPlan
from dfschema.logical.selectors import Selector, selected
from dfschema.logical.validate import validate_operator
from dfschema.plan.base import ids_of
from dfschema.plan.shapes import SIDES, JoinKind, Side, WindowKeys
from dfschema.schema import Column, DFSchema, views
from dfschema.text import printable, quoted
from dfschema.types import HUGEINT, is_ordered, type_name

Name: TypeAlias = str | Column | ColumnRef
Item: TypeAlias = Name | Selector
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

    def columns(
        self,
        pattern: str | None = None,
        *,
        type: str | pa.DataType | None = None,
        exclude: Iterable[Name] = (),
    ) -> Selector:
        """The columns whose names match `pattern`, and that have `type` or its family."""
        excluded = map(self._position, _listed(exclude))
        positions = selected(self.schema, pattern, type, excluded)
        return Selector(self._ids.take(positions), views.select_runs(self.schema, positions))

    def with_columns(self, /, *selectors: Selector, **computed: Expr) -> "PlanBuilder":
        """All the columns, and then the new ones."""
        return self.select(self._everything, *selectors, **computed)

    def select(self, /, *items: Item, **computed: Expr) -> "PlanBuilder":
        return self._defining(partial(nodes.Project, self._plan), items, computed)

    def aggregate(self, /, *items: Item, **aggregates: AggregateCall) -> "PlanBuilder":
        """A row for each value of the keys, which are the items that compute nothing."""

        def grouping(keys: ColumnSet, calls: tuple[Definition, ...]) -> LogicalPlan:
            _require_ordered(self._plan.fields_at(keys))
            return nodes.Aggregate(self._plan, keys, calls)

        return self._defining(grouping, items, aggregates)

    def distinct(self) -> "PlanBuilder":
        return self.aggregate(self._everything)

    def window(
        self,
        /,
        *selectors: Selector,
        partition_by: Iterable[Name] = (),
        order_by: Iterable[Name | SortKey] = (),
        **calls: WindowCall,
    ) -> "PlanBuilder":
        """All the columns, and then the results of the calls over one window."""
        columns = tuple(key.column for key in self._ordering(partition_by))
        keys = WindowKeys(columns, self._ordering(order_by))

        def windowing(_: ColumnSet, calls: tuple[Definition, ...]) -> LogicalPlan:
            return nodes.Window(self._plan, keys, calls)

        return self._defining(windowing, (self._everything, *selectors), calls)

    def join(self, other: "PlanBuilder", on: Expr = TRUE, kind: str = "inner") -> "PlanBuilder":
        """`kind` is inner, left, right, full, semi or anti. Each side must be a scan of its own."""
        if kind not in ("inner", "left", "right", "full", "semi", "anti"):
            raise PlanError(f"no kind of join is named {quoted(str(kind))}")
        how = JoinKind(kind)
        plan = nodes.Join(self._plan, other._plan, how, build.predicate(_expr(on)))
        if not how.shows(Side.RIGHT):
            return self._over(plan)
        sides = zip(SIDES, (self.schema, other.schema), strict=True)
        schemas = [schema.with_nullable() if how.pads(side) else schema for side, schema in sides]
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
        return self._over(nodes.Sort(self._plan, self._ordering(keys)))

    def _ordering(self, keys: Iterable[Name | SortKey]) -> Ordering:
        ordering = tuple(
            key._replace(column=self[key.column])
            if isinstance(key, SortKey)
            else SortKey(self[key])
            for key in _listed(keys)
        )
        _require_ordered(self._plan.fields_at(ids_of(ordering)))
        return ordering

    def limit(self, count: int | None, offset: int = 0) -> "PlanBuilder":
        if not (isinstance(count, int | None) and isinstance(offset, int)):
            raise PlanError("a limit's count and offset must be integers")
        return self._over(nodes.Limit(self._plan, count, offset))

    def build(self) -> LogicalPlan:
        """The plan, for `SessionContext.query`."""
        return nodes.Output(self._plan, self._ids, self.schema)

    @property
    def _everything(self) -> Selector:
        return Selector(self._ids, self.schema)

    def _defining(
        self,
        operator: Callable[[ColumnSet, tuple[Definition, ...]], LogicalPlan],
        items: Iterable[Item],
        named: Mapping[str, Expr],
    ) -> "PlanBuilder":
        """`operator` takes the columns that are passed on, and the definitions of the others."""
        definitions: list[Definition] = []
        ids, fields = [], []
        for item in items:
            if not isinstance(item, Selector):
                at = self._position(item)
                item = Selector(self._ids[at : at + 1], self.schema[at : at + 1])
            templates, own_ids, own_fields = item.definitions()
            definitions += templates
            ids.append(own_ids)
            fields.append(own_fields)
        columns = [BY_HAND.column(_expr(expr).type, name) for name, expr in named.items()]
        definitions += map(Computed, columns, named.values())
        ids.append(ColumnList([column.id for column in columns]))
        fields.append(views.from_columns(list(named), [column.type for column in columns]))
        shown = ColumnList.concat(ids)
        kept = ColumnSet(shown) - ColumnSet(defined_ids(definitions))
        plan = validate_operator(operator(kept, tuple(definitions)))
        return PlanBuilder(plan, shown, views.concat(fields))


def scan(table: Table) -> PlanBuilder:
    ids = BY_HAND.of_table(table)
    return PlanBuilder(nodes.Scan(table, ids, ids), ids, table.schema)


def rooted(plan: LogicalPlan) -> nodes.Output:
    """`plan` under a root. A filter, sort or limit of a whole query keeps its names."""
    beneath = plan
    while isinstance(beneath, nodes.Filter | nodes.Sort | nodes.Limit):
        beneath = beneath.input
    if type(beneath) is not nodes.Output:
        return nodes.Output(plan, plan.columns, plan.schema)
    return beneath if beneath is plan else nodes.Output(plan, beneath.ids, beneath.names)


def _listed(given: Any) -> Iterable[Any]:
    if isinstance(given, Selector):
        raise PlanError("expected columns or their names, not a selector")
    return [given] if isinstance(given, str | ColumnRef | SortKey) else given


def _expr(given: _Expr) -> _Expr:
    if not isinstance(given, Expr):
        raise PlanError(f"expected an expression, not {type(given).__name__}: try literal()")
    return given


def _require_ordered(keys: DFSchema) -> None:
    for type, _ in views.positions_by_type(keys, HUGEINT):
        if not is_ordered(type):
            raise UnsupportedError(f"a key of type {type_name(type)} is not supported")
