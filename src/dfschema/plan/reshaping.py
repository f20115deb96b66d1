"""What the logical and physical operators that turn a row into several share."""

from collections.abc import Iterator, Sequence

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.display import describe
from dfschema.expr.nodes import ColumnRef, Computed
from dfschema.plan.base import Fields, Plan, fields_of_columns, show_computed, show_ids
from dfschema.plan.shapes import read_by
from dfschema.text import listing
from dfschema.types import element_type, is_list


class UnpivotBase(Plan):
    __slots__ = ()

    kept: ColumnSet
    name: ColumnRef
    labels: tuple[str, ...]
    """What `name` holds in each copy of a row."""
    values: tuple[ColumnRef, ...]
    sources: tuple[ColumnList, ...]
    """For each of `values`, the input's column that it holds in each copy."""
    keeps_order: bool
    """Whether the copies of a row stay together, and in its place. That costs a transposition."""
    gives_name: bool
    """False once `name` has been pruned."""

    def _new_columns(self) -> tuple[ColumnRef, ...]:
        return (self.name, *self.values) if self.gives_name else self.values

    def defines(self) -> ColumnList:
        return ColumnList([column.id for column in self._new_columns()])

    def _added(self) -> Fields:
        return fields_of_columns(self._new_columns())

    def _origins(self) -> Sequence[Fields]:
        return [self._added(), *Plan._origins(self)]

    def reads(self) -> ColumnSet:
        return ColumnSet.concat(self.sources)

    def details(self) -> str:
        values = (
            f"{show_ids(ids, self.children[0])} AS {describe(value)}"
            for value, ids in zip(self.values, self.sources, strict=True)
        )
        name = f"name={describe(self.name)} " if self.gives_name else ""
        return (
            f"keep={show_ids(self.kept, self)} {name}"
            f"values=[{listing(values, len(self.values))}]"
            f"{'' if self.keeps_order else ' unordered'}"
        )

    def forwards(self) -> ColumnSet:
        return self.kept

    def column_faults(self) -> Iterator[str]:
        if not self.labels or list(map(len, self.sources)) != [len(self.labels)] * len(self.values):
            yield "lacks a source for some label and value"


class UnnestBase(Plan):
    __slots__ = ()

    kept: ColumnSet
    lists: tuple[Computed, ...]
    """Each column gets the elements of its list. Those of a shorter list are padded with NULLs."""
    position: ColumnRef | None
    """Counts the elements of each row from 1."""

    def _made(self) -> list[ColumnRef]:
        return [*(column for column, _ in self.lists), *filter(None, [self.position])]

    def defines(self) -> ColumnList:
        return ColumnList([column.id for column in self._made()])

    def _origins(self) -> Sequence[Fields]:
        return [fields_of_columns(self._made()), *Plan._origins(self)]

    def reads(self) -> ColumnSet:
        return read_by(self.lists)

    def forwards(self) -> ColumnSet:
        return self.kept

    def details(self) -> str:
        position = "" if self.position is None else f" position={describe(self.position)}"
        return f"keep={show_ids(self.kept, self)} lists={show_computed(self.lists)}{position}"

    def argument_faults(self) -> Iterator[str]:
        for column, expr in self.lists:
            if not is_list(expr.type) or element_type(expr.type) != column.type:
                yield f"does not get {column!r} from a list of its type"
