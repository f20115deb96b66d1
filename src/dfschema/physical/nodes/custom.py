"""Operators that users write."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.nodes import ColumnRef, SortKey
from dfschema.physical.nodes.base import PhysicalPlan
from dfschema.physical.properties import NO_KEYS, Properties, Requirement
from dfschema.plan.base import Fields, fields_of_columns, ids_of
from dfschema.schema import views
from dfschema.text import printable
from dfschema.tree.node import node


class Operator:
    """The base of a user's operator. Set the attributes that apply, and write `execute`."""

    partitioned_by: Sequence[ColumnRef] = ()
    """It needs the rows that are equal in these columns in one partition."""
    single_partition: bool = False
    """It needs all the rows in one partition."""
    sorted_by: Sequence[SortKey] = ()
    """It needs each partition sorted so."""
    adds: Sequence[ColumnRef] = ()
    """The columns that it gives after those of its input."""
    keeps_partitioning: bool = False
    """It changes no value by which its input may be partitioned, and invents none."""
    output_order: Sequence[SortKey] = ()
    """It gives each partition sorted so."""

    def execute(self, batches: Iterator[pa.RecordBatch]) -> Iterable[pa.RecordBatch]:
        """The output for one partition. It is called for several at once, on different threads."""
        raise NotImplementedError(f"{type(self).__name__} has no execute method")


@node("input")
class CustomExec(PhysicalPlan):
    """Runs a user's `Operator`. The rules serve what it needs, and assume only what it states."""

    input: PhysicalPlan
    operator: Operator

    def __post_init__(self) -> None:
        given, operator = self.input.properties, self.operator
        hash_keys = given.hash_keys if operator.keeps_partitioning else NO_KEYS
        properties = Properties(
            given.partitions, given.rows, hash_keys, tuple(operator.output_order)
        )
        self._derive(self.input.columns | self._added().ids, properties, self.input)

    def defines(self) -> ColumnList:
        return ColumnList([column.id for column in self.operator.adds])

    def _added(self) -> Fields:
        return fields_of_columns(self.operator.adds)

    def _origins(self) -> Sequence[Fields]:
        # It may put NULL anywhere.
        return [self._added(), Fields(self.input.columns, views.as_nullable(self.input.schema))]

    def requirements(self) -> Sequence[Requirement]:
        operator = self.operator
        keys = ColumnList([column.id for column in operator.partitioned_by])
        return [Requirement(operator.single_partition, keys, tuple(operator.sorted_by))]

    def reads(self) -> ColumnSet:
        (need,) = self.requirements()
        return ColumnSet(need.keys) | ids_of(need.ordering)

    def details(self) -> str:
        return printable(type(self.operator).__name__)
