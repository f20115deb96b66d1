"""Sorts and exchanges: what EnsureRequirements inserts."""

from collections.abc import Sequence

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.nodes import Ordering
from dfschema.physical.nodes.base import Enforcer, PhysicalPlan, at_most, show_fetch
from dfschema.physical.properties import NO_KEYS, Requirement
from dfschema.plan.base import ids_of, show_ids, show_ordering
from dfschema.tree.node import node


@node("input")
class SortExec(Enforcer):
    """Sorts all the rows, which must be in one partition, or if `local` each partition by itself.

    When the input is sorted by the first `presorted` keys, it sorts only within their runs, and
    so streams.
    """

    input: PhysicalPlan
    ordering: Ordering
    fetch: int | None = None
    local: bool = False
    presorted: int = 0
    inserted: bool = False

    def __post_init__(self) -> None:
        properties = self.input.properties._replace(ordering=self.ordering)
        self._derive(self.input.columns, at_most(properties, self.fetch), self.input)
        self.sorts += 1

    def requirements(self) -> Sequence[Requirement]:
        return [Requirement(single=not self.local, ordering=self.ordering[: self.presorted])]

    def reads(self) -> ColumnSet:
        return ids_of(self.ordering)

    def details(self) -> str:
        text = show_ordering(self.ordering)
        if self.presorted:
            text += f" presorted={show_ordering(self.ordering[: self.presorted])}"
        return text + show_fetch(self.fetch) + ("" if self.local else " global")


@node("input")
class SortPreservingMergeExec(Enforcer):
    """Merges sorted partitions into one."""

    input: PhysicalPlan
    ordering: Ordering
    fetch: int | None = None
    inserted: bool = False

    def __post_init__(self) -> None:
        properties = self.input.properties._replace(
            partitions=1, hash_keys=NO_KEYS, ordering=self.ordering
        )
        self._derive(self.input.columns, at_most(properties, self.fetch), self.input)

    def requirements(self) -> Sequence[Requirement]:
        return [Requirement(ordering=self.ordering)]

    def reads(self) -> ColumnSet:
        return ids_of(self.ordering)

    def details(self) -> str:
        return show_ordering(self.ordering) + show_fetch(self.fetch)


@node("input")
class CoalescePartitionsExec(Enforcer):
    """Gathers the partitions into one, in the order of their numbers."""

    input: PhysicalPlan
    fetch: int | None = None
    inserted: bool = False

    def __post_init__(self) -> None:
        properties = self.input.properties
        if properties.partitions > 1:
            properties = properties._replace(partitions=1, hash_keys=NO_KEYS, ordering=())
        self._derive(self.input.columns, at_most(properties, self.fetch), self.input)

    def details(self) -> str:
        return show_fetch(self.fetch).lstrip()


@node("input")
class RepartitionExec(Enforcer):
    """Deals the rows into `count` partitions: by the hash of `keys`, or without any, in turn.

    With an `ordering`, which its input must have, each output merges what it gets to keep it.
    With a `task_size`, each task deals out only so many inputs, into `count` outputs of its own.
    """

    input: PhysicalPlan
    count: int
    keys: ColumnList = NO_KEYS
    ordering: Ordering = ()
    inserted: bool = False
    task_size: int | None = None

    def __post_init__(self) -> None:
        given = self.input.properties
        tasks = -(-given.partitions // (self.task_size or given.partitions))
        properties = given._replace(
            partitions=tasks * self.count,
            hash_keys=self.keys if tasks == 1 else NO_KEYS,
            ordering=given.ordering if given.partitions == 1 else self.ordering,
        )
        self._derive(self.input.columns, properties, self.input)

    def sources(self, partition: int) -> range:
        """The partitions of its input that one of its own takes rows from."""
        size = self.task_size or self.input.partitions
        first = partition // self.count * size
        return range(self.input.partitions)[first : first + size]

    def requirements(self) -> Sequence[Requirement]:
        return [Requirement(ordering=self.ordering)]

    def reads(self) -> ColumnSet:
        return ColumnSet(self.keys) | ids_of(self.ordering)

    def details(self) -> str:
        scope = "" if self.task_size is None else " per task"
        return show_exchange(self, self.keys, f"{self.count}{scope}", self.ordering)


def show_exchange(plan: PhysicalPlan, keys: ColumnList, partitions: str, ordering: Ordering) -> str:
    scheme = f"hash={show_ids(keys, plan)}" if keys else "round-robin"
    order = f" preserve_order={show_ordering(ordering)}" if ordering else ""
    return f"{scheme} partitions={partitions}{order}"
