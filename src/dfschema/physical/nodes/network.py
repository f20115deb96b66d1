"""The boundaries between stages. What is beneath one runs as tasks of its own."""

from collections.abc import Sequence

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.nodes import Ordering
from dfschema.physical.nodes.base import Enforcer, PhysicalPlan, at_most, show_fetch
from dfschema.physical.nodes.enforcers import show_exchange
from dfschema.physical.properties import NO_KEYS, SINGLE, Properties, Requirement
from dfschema.plan.base import Fields, ids_of
from dfschema.schema import DFSchema
from dfschema.tree.node import node


class Boundary(Enforcer):
    __slots__ = ()

    inserted = True
    stage: int
    """The number of the stage beneath it."""
    task_size: int
    """How many of the input's partitions each task of that stage gives."""

    @property
    def tasks(self) -> int:
        return -(-self.input.partitions // self.task_size)

    def details(self) -> str:
        return f"stage={self.stage} tasks={self.tasks}"


@node("input")
class NetworkShuffleExec(Boundary):
    """Completes a repartition that each task did by itself: partition `p` is every task's `p`."""

    input: PhysicalPlan
    stage: int
    task_size: int
    keys: ColumnList
    ordering: Ordering = ()
    cuts: tuple[tuple[int, ...], ...] = ()
    """Once the sizes are known: the partitions of its input that make up each of its own."""
    is_split: bool = False
    """Whether `cuts` parts or repeats the rows of a key."""

    def __post_init__(self) -> None:
        given = self.input.properties
        properties = given._replace(
            partitions=len(self.cuts) or self.task_size,
            hash_keys=NO_KEYS if self.is_split else self.keys,
            ordering=given.ordering if self.tasks == 1 and not self.cuts else self.ordering,
        )
        self._derive(self.input.columns, properties, self.input)

    def sources(self, partition: int) -> Sequence[int]:
        """The partitions of its input that make up one of its own."""
        if self.cuts:
            return self.cuts[partition]
        return range(partition, self.input.partitions, self.task_size)

    def requirements(self) -> Sequence[Requirement]:
        return [Requirement(ordering=self.ordering)]

    def reads(self) -> ColumnSet:
        return ColumnSet(self.keys) | ids_of(self.ordering)

    def details(self) -> str:
        exchange = show_exchange(self, self.keys, str(self.partitions), self.ordering)
        return f"{Boundary.details(self)} {exchange}"


@node("input")
class NetworkCoalesceExec(Boundary):
    """Brings the partitions of all tasks to its reader. Their producers cut each to `fetch`."""

    input: PhysicalPlan
    stage: int
    task_size: int
    fetch: int | None = None

    def __post_init__(self) -> None:
        self._derive(self.input.columns, at_most(self.input.properties, self.fetch), self.input)

    def details(self) -> str:
        return Boundary.details(self) + show_fetch(self.fetch)


@node("input")
class NetworkBroadcastExec(Boundary):
    """Sends one partition to every task that reads it, so a limit beneath it is applied once."""

    input: PhysicalPlan
    stage: int
    task_size: int = 1

    def __post_init__(self) -> None:
        self._derive(self.input.columns, self.input.properties, self.input)

    def requirements(self) -> Sequence[Requirement]:
        return [SINGLE]


@node()
class StageInputExec(PhysicalPlan):
    """Within a task, what it has received of an earlier stage."""

    stage: int
    columns: ColumnSet
    fields: DFSchema
    properties: Properties

    def __post_init__(self) -> None:
        self._derive(self.columns, self.properties)

    def _origins(self) -> Sequence[Fields]:
        return [Fields(self.columns, self.fields)]


@node()
class FinishedStageExec(PhysicalPlan):
    """A boundary whose stage has run. It is a leaf, so that no rule changes what is beneath it."""

    boundary: Boundary
    sizes: tuple[int, ...]
    """The rows in each partition of that stage."""

    def __post_init__(self) -> None:
        self._derive(self.boundary.columns, self.boundary.properties._replace(rows=sum(self.sizes)))

    def _origins(self) -> Sequence[Fields]:
        return [Fields(self.columns, self.boundary.schema)]
