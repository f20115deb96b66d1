"""What logical and physical operators have in common: columns, a schema and a text form."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self, TypeVar

import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.display import describe, show_columns
from dfschema.expr.nodes import ColumnRef, Computed, Ordering, SortKey
from dfschema.expr.templates import Definition, Template
from dfschema.schema import DFSchema, TableReference, views
from dfschema.text import html_lines, listing
from dfschema.tree.node import Node
from dfschema.tree.walk import post_order

_Plan = TypeVar("_Plan", bound="Plan")

NO_COLUMNS = ColumnSet()
# Past this depth lines stop moving right, or the text of a deep plan would be quadratic.
INDENT_LIMIT = 100


class Fields(NamedTuple):
    """Column ids, and a field for each in the same order."""

    ids: ColumnSet
    schema: DFSchema


def ids_of(items: Iterable[Computed[Any] | SortKey]) -> ColumnSet:
    return ColumnSet([item.column.id for item in items])


def fields_of(definitions: Sequence[Definition]) -> list[Fields]:
    """The fields of the single columns, and then of each template."""
    singles = [each.column for each in definitions if not isinstance(each, Template)]
    singles.sort(key=lambda column: column.id)
    schema = views.from_columns([c.name for c in singles], [c.type for c in singles])
    templates = (each.results for each in definitions if isinstance(each, Template))
    return [
        Fields(ColumnSet([column.id for column in singles]), schema),
        *(Fields(results.columns, results.fields) for results in templates),
    ]


def fields_of_columns(columns: Iterable[ColumnRef]) -> Fields:
    return fields_of([Computed(column, column) for column in columns])[0]


class Plan(Node):
    """An operator and all that is beneath it.

    Its output is a set of column ids. Their order and their final names are presentation,
    which only the root states, so no rule ever has to restore them.
    """

    __slots__ = ("_schema", "columns")

    columns: ColumnSet
    _schema: DFSchema | None

    @property
    def schema(self) -> DFSchema:
        """The fields of `columns`, in ascending order of id. Costs the runs beneath it, once."""
        if self._schema is None:
            for plan in post_order(self, lambda each: each._schema is None):
                plan._schema = plan._derive_schema()
        assert self._schema is not None
        return self._schema

    def ref(self, id: int) -> ColumnRef:
        """A reference to the output column with this id."""
        schema, position = self.schema, self.columns.index(id)
        return ColumnRef(id, views.type_at(schema, position), views.name_at(schema, position))

    def column(self, name: str, qualifier: TableReference | str | None = None) -> ColumnRef:
        """A reference to the output column of this name, as `schema.resolve` finds it."""
        return self.ref(self.columns[self.schema.resolve(name, qualifier)])

    def types(self, ids: ColumnList) -> list[pa.DataType]:
        schema = self.schema
        return [views.type_at(schema, position) for position in self.columns.positions_of(ids)]

    def fields_at(self, ids: ColumnList) -> DFSchema:
        """The fields of these output columns, in their order."""
        return views.select_runs(self.schema, self.columns.positions_of(ids))

    def reads(self) -> ColumnSet:
        """The columns of its inputs that it looks at, beyond those that it only passes on."""
        return NO_COLUMNS

    def defines(self) -> ColumnList:
        """The ids of the columns that it computes, one for each definition."""
        return NO_COLUMNS

    def forwards(self) -> ColumnSet:
        """The columns of its inputs that it names in order to pass them on."""
        return NO_COLUMNS

    def column_faults(self) -> Iterable[str]:
        """What is wrong with its lists of columns, each as a predicate of its name."""
        return ()

    def argument_faults(self) -> Iterable[str]:
        """What is wrong with its other arguments, such as their types."""
        return ()

    def _origins(self) -> Sequence[Fields]:
        """Where the output's fields come from. The first that has an id supplies its field.

        An operator that makes columns, or puts NULL into those of its inputs, says so here.
        """
        return [Fields(child.columns, child.schema) for child in self.children]

    def _derive_schema(self) -> DFSchema:
        origins = self._origins()
        missing, offset = self.columns, 0
        found, positions = [], []
        for ids, _ in origins:
            found.append(missing & ids)
            everywhere = ColumnList(range(offset, offset := offset + len(ids)))
            positions.append(everywhere.take(ids.positions_of(found[-1])))
            missing -= ids
        order = ColumnList.concat(found).places_in_order()
        whole = views.concat([schema for _, schema in origins])
        return views.select_runs(whole, ColumnList.concat(positions).take(order))

    def details(self) -> str:
        """What its line says after its name."""
        return ""

    def nested(self) -> Sequence[Self]:
        """Plans that it runs by itself. They are shown beneath it, but no pass enters them."""
        return ()

    def headline(self) -> str:
        return f"{type(self).__name__} {self.details()}".rstrip()

    def __str__(self) -> str:
        return "\n".join(indent + plan.headline() for indent, plan in outline(self))

    def __repr__(self) -> str:
        return f"<{self.headline()}>"

    def _repr_html_(self) -> str:
        return html_lines(indent + plan.headline() for indent, plan in outline(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and self._equals(other)

    def __hash__(self) -> int:
        return hash((type(self), self.columns))


def outline(root: _Plan) -> Iterator[tuple[str, _Plan]]:
    """Each operator with its indentation, parents first. A shared input is listed once."""
    stack = [(0, root)]
    listed = set()
    while stack:
        depth, plan = stack.pop()
        if id(plan) not in listed:
            listed.add(id(plan))
            yield "  " * min(depth, INDENT_LIMIT), plan
            stack.extend((depth + 1, child) for child in reversed((*plan.children, *plan.nested())))


def show_ids(ids: ColumnList, plan: Plan) -> str:
    """As `show_columns`, for some of the columns of `plan`."""
    return show_columns(ids, plan.fields_at(ids))


def show_computed(computed: Sequence[Definition]) -> str:
    parts = (f"{describe(expr)} AS {describe(column)}" for column, expr in computed)
    return f"[{listing(parts, len(computed))}]"


def show_ordering(ordering: Ordering) -> str:
    parts = (
        describe(key.column) + " DESC" * key.descending + " NULLS FIRST" * key.nulls_first
        for key in ordering
    )
    return f"[{listing(parts, len(ordering))}]"
