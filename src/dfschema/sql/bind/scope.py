"""What a name can mean at one place in a query."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from typing import NamedTuple

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import PlanError, TableNotFoundError, TypeMismatchError
from dfschema.expr.aggregate_nodes import AggregateCall
from dfschema.expr.nodes import ColumnRef, Expr
from dfschema.expr.templates import Slot
from dfschema.logical.nodes import LogicalPlan, OneRow
from dfschema.plan.base import NO_COLUMNS
from dfschema.schema import DFSchema, TableReference, views
from dfschema.sql.bind.faults import FollowOnError
from dfschema.sql.syntax import tree
from dfschema.text import quoted
from dfschema.types import HUGEINT


@dataclass(slots=True)
class Scope:
    """A schema and the column ids beside it. The schema is the only resolver of names."""

    schema: DFSchema
    ids: ColumnList
    hidden: ColumnSet = NO_COLUMNS
    """The ids that only a qualified name reaches: the keys that USING merged."""
    unknown: frozenset[str] = frozenset()
    """In a check: the tables, in lower case, whose columns an error has left unknown."""
    order: ColumnList | None = None
    """The positions as `*` lists them, if USING has moved some to the front."""

    @staticmethod
    def of(columns: Sequence[ColumnRef]) -> "Scope":
        schema = views.from_columns([c.name for c in columns], [c.type for c in columns])
        return Scope(schema, ColumnList([column.id for column in columns]))

    @staticmethod
    def concat(scopes: Sequence["Scope"]) -> "Scope":
        """Their columns, none of them hidden."""
        if len(scopes) == 1:
            return scopes[0]
        schema = views.concat([scope.schema for scope in scopes])
        return Scope(schema, ColumnList.concat([scope.ids for scope in scopes]))

    def beside(self, other: "Scope") -> "Scope":
        schema = views.concat([self.schema, other.schema])
        is_moved = self.order is not None or other.order is not None
        order = self.in_order() + other.in_order(len(self.ids)) if is_moved else None
        hidden, unknown = self.hidden | other.hidden, self.unknown | other.unknown
        return Scope(schema, self.ids + other.ids, hidden, unknown, order)

    def in_order(self, first: int = 0) -> ColumnList:
        positions = ColumnList(range(first, first + len(self.ids)))
        return positions if self.order is None else positions.take(self.order)

    def reordered(self) -> "Scope":
        return self if self.order is None else replace(self.select(self.order), hidden=self.hidden)

    def padded(self) -> "Scope":
        """As the side of an outer join that may be all NULLs."""
        return replace(self, schema=views.as_nullable(self.schema))

    def matches(self, name: str, qualifier: TableReference | None = None) -> list[int]:
        positions = views.identifier_matches(self.schema, name, qualifier)
        if qualifier is None and self.hidden:
            return [position for position in positions if self.ids[position] not in self.hidden]
        return positions

    def is_merged(self, name: str) -> bool:
        """Whether USING has made one column of several with this name."""
        return len(self.matches(name)) < len(views.identifier_matches(self.schema, name, None))

    def find(self, name: str, qualifier: TableReference | None = None) -> int | None:
        """The position that the name means, or None. Raises if it could mean several."""
        positions = self.matches(name, qualifier)
        if len(positions) > 1:
            raise views.ambiguous(self.schema, name, positions)
        return positions[0] if positions else None

    def find_all(self, names: Iterable[str], qualifier: TableReference | None) -> ColumnList | None:
        """The position of each name, or None unless each means just one column."""
        # `resolve_many` would let a column without a qualifier win where SQL sees an ambiguity.
        matches = self.matches if self.hidden else partial(views.identifier_matches, self.schema)
        try:
            return ColumnList([only for (only,) in map(matches, names, repeat(qualifier))])
        except ValueError:
            return None

    def resolve(self, name: str, qualifier: TableReference | None = None) -> int:
        position = self.find(name, qualifier)
        if position is None:
            raise self.not_found(name, qualifier)
        return position

    def not_found(self, name: str, qualifier: TableReference | None) -> PlanError:
        if self.may_have(qualifier):
            return FollowOnError()
        return views.field_not_found(self.schema, name, qualifier)

    def may_have(self, qualifier: TableReference | None) -> bool:
        """Whether a name that it lacks may belong to a table whose columns are unknown."""
        return bool(self.unknown) and (qualifier is None or qualifier.table.lower() in self.unknown)

    def may_start(self, path: Sequence[str]) -> bool:
        """Whether `a.b.c` may be a field of a column of a table whose columns are unknown."""
        is_known = self.unknown and views.qualifier_runs(self.schema, TableReference(path[0]))
        return bool(self.unknown) and (not is_known or path[0].lower() in self.unknown)

    def ref(self, position: int) -> ColumnRef:
        schema = self.schema
        return ColumnRef(
            self.ids[position], views.type_at(schema, position), views.name_at(schema, position)
        )

    def slot(self, positions: ColumnList, name: str = "COLUMNS") -> Slot | ColumnRef:
        """For columns of one type."""
        if len(positions) == 1:
            return self.ref(positions[0])
        fields = views.select_runs(self.schema, positions)
        return Slot(self.ids.take(positions), views.type_at(fields, 0), fields, name)

    def by_type(self) -> list[ColumnSet]:
        """The positions of each type, in the order in which the types first appear."""
        return [positions for _, positions in views.positions_by_type(self.schema, HUGEINT)]

    def star(self, qualifier: TableReference | None = None) -> ColumnSet:
        """The positions that `*` or `qualifier.*` stands for."""
        if qualifier is None:
            every = ColumnSet(range(len(self.ids)))
            return every - self.ids.positions_in(self.hidden) if self.hidden else every
        runs = views.qualifier_runs(self.schema, qualifier)
        if not runs and self.matches(qualifier.table):
            raise TypeMismatchError(f"{qualifier}.* needs a table or a struct, not another column")
        if not runs and not self.may_have(qualifier):
            raise TableNotFoundError(f"no table named {quoted(str(qualifier))} in FROM")
        return ColumnSet.from_runs(runs)

    def select(self, positions: ColumnList) -> "Scope":
        schema = views.select_runs(self.schema, positions)
        return Scope(schema, self.ids.take(positions), unknown=self.unknown)

    def aliased(self, table: str, columns: Sequence[str]) -> "Scope":
        """This scope as `AS table(columns)` shows it. The list may name only the first few."""
        if self.unknown and columns:
            return unknown_scope(table)
        scope = self.reordered()
        scope = scope.select(scope.star()) if scope.hidden else scope
        schema, width = scope.schema, len(scope.ids)
        if columns:
            if len(columns) > width:
                raise PlanError(
                    f"{quoted(table)} has {width} columns, but {len(columns)} names are given"
                )
            types = [views.type_at(schema, position) for position in range(len(columns))]
            rest = views.select_runs(schema, [(len(columns), width)])
            schema = views.concat([views.from_columns(list(columns), types), rest])
        unknown = frozenset({table.lower()}) if self.unknown else self.unknown
        return Scope(schema.replace_qualifier(TableReference(table)), scope.ids, unknown=unknown)


EMPTY_SCOPE = Scope(DFSchema.empty(), ColumnList())


def qualifier_of(parts: Sequence[str]) -> TableReference | None:
    """The `t` of `t.x` or `t.*`, with any schema and catalog before it."""
    if len(parts) > 3:
        raise TableNotFoundError(f"no table named {quoted('.'.join(parts))} in FROM")
    return TableReference(*reversed(parts)) if parts else None


def unknown_scope(table: str = "") -> Scope:
    return Scope(DFSchema.empty(), ColumnList(), unknown=frozenset({table.lower()}))


class OuterScope(NamedTuple):
    """A scope around the query that is being bound."""

    scope: Scope
    find_alias: Callable[[str], Expr | None] = lambda name: None
    add_aggregate: Callable[[AggregateCall], Expr] | None = None
    """For an aggregate of only its columns, which belongs to its query."""
    read: list[int] | None = None
    """For an earlier item of the same FROM clause: takes the ids that are read."""


@dataclass(slots=True)
class Relation:
    """A plan, and the names of those of its columns that can be seen."""

    plan: LogicalPlan
    scope: Scope
    spelled: Callable[[tree.Expression], int | None] | None = None
    """Finds the output that a select list wrote so, for ORDER BY after a set operation."""

    @staticmethod
    def unknown(table: str = "") -> "Relation":
        """In a check, what stands for a table or a query that is wrong."""
        return Relation(OneRow(), unknown_scope(table))
