"""What an operator sees of the run that it is part of."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from dfschema._runs import ColumnSet
from dfschema.errors import PlanError
from dfschema.execution.batches import sizes
from dfschema.execution.batches.batch import Batch
from dfschema.execution.memory.budget import Budget, Reservation, Usage
from dfschema.execution.memory.spool import Layout, Spool, Store
from dfschema.execution.memory.tiles import by_rows, strips_of, tiles
from dfschema.execution.runtime.threads import ThreadGroup
from dfschema.expr.evaluate import Evaluator
from dfschema.physical.nodes import OutputExec, PhysicalPlan
from dfschema.tree.walk import post_order

_Shared = TypeVar("_Shared")

Stream: TypeAlias = Iterator[Batch]
Executor: TypeAlias = Callable[[Any, "Partition"], Stream]
"""Computes one partition of a physical operator."""
Observer: TypeAlias = Callable[[PhysicalPlan, "Partition", Stream], Stream]
"""Sees the batches of each partition of each operator, and passes them on."""

# Nested generators use the stack of the thread that reads them. A deep plan gets a fresh one.
_OPERATORS_A_THREAD = 50
_PENDING = object()
_MOST_BATCH_BYTES = 256 << 20


class Run:
    """One execution of a plan."""

    def __init__(
        self,
        root: PhysicalPlan,
        executors: Mapping[type, Executor],
        threads: ThreadGroup,
        budget: Budget,
        seed: int,
        observer: Observer | None = None,
        received: Mapping[Any, Iterable[Batch]] | None = None,
    ) -> None:
        self.threads = threads
        self.budget = budget
        self.usage: dict[int, Usage] = {}
        """By the `id` of an operator."""
        self._layouts: dict[tuple[int, ColumnSet], Layout] = {}
        self._readers: dict[int, PhysicalPlan] = {}
        self.seed = seed
        self.received = received or {}
        """For a task: its share of earlier stages, by their numbers and partitions."""
        self.loop_inputs: list[list[Batch]] = []
        """For the step of a recursive CTE: the rows that came last, and then its fixed inputs."""
        self.lasting: set[Hashable] = set()
        """The keys of what its operators share that outlasts a `restart`."""
        self._executors = executors
        self._observer = observer
        self.is_observed = observer is not None
        self._shared: dict[Hashable, Any] = {}
        self._read_twice: set[int] = set()
        self._on_own_thread: set[int] = set()
        heights: dict[int, int] = {}
        operators = post_order(root)
        self.in_flight = budget.in_flight(min(threads.width, max(e.partitions for e in operators)))
        self.batch_bytes = min(self.in_flight, _MOST_BATCH_BYTES)
        for plan in operators:
            height = heights[id(plan)] = 1 + max([0, *(heights[id(c)] for c in plan.children)])
            for child in plan.children:
                if id(child) in self._readers:
                    self._read_twice.add(id(child))
                self._readers.setdefault(id(child), plan)
                if child.children and (
                    heights[id(child)] // _OPERATORS_A_THREAD < height // _OPERATORS_A_THREAD
                ):
                    self._on_own_thread.add(id(child))

    def nested(self, root: PhysicalPlan) -> "Run":
        """For a plan that an operator runs by itself."""
        return Run(root, self._executors, self.threads, self.budget, self.seed)

    def reader(self, plan: PhysicalPlan) -> PhysicalPlan | None:
        """The first operator that has `plan` as an input."""
        return self._readers.get(id(plan))

    def needs_order_of(self, plan: PhysicalPlan) -> bool:
        """Whether anything may count on the order that `plan` claims."""
        while plan.properties.ordering and type(plan) is not OutputExec:
            reader = self.reader(plan)
            if reader is None or self.is_shared(plan):
                return True
            if any(need.ordering for need in reader.requirements()):
                return True
            plan = reader
        return False

    def is_shared(self, plan: PhysicalPlan) -> bool:
        return id(plan) in self._read_twice

    def reserve(self, holder: PhysicalPlan) -> Reservation:
        usage = self.usage.setdefault(id(holder), Usage())
        return Reservation(self.budget, usage, type(holder).__name__)

    def layout(self, plan: PhysicalPlan, ids: ColumnSet | None = None) -> Layout:
        key = id(plan), plan.columns if ids is None else ids
        if key not in self._layouts:
            self._layouts[key] = Layout(plan, key[1], self.batch_bytes)
        return self._layouts[key]

    def store(
        self, holder: PhysicalPlan, source: PhysicalPlan | None = None, ids: ColumnSet | None = None
    ) -> Store:
        """For `holder` to keep the batches of `source`, or its own: all their columns, or `ids`."""
        return Store(self.reserve(holder), self.layout(source or holder, ids))

    def restart(self) -> None:
        """Lets the plan run again, with other random numbers."""
        self._shared = {key: self._shared[key] for key in self.lasting & self._shared.keys()}
        self.seed += 1

    def open(
        self, plan: PhysicalPlan, number: int, touched: ColumnSet | None = None, added: int = 0
    ) -> Stream:
        """One partition's batches, none of them empty. Nothing runs until one is asked for.

        They are `cut` for a reader that touches these columns, or all.
        """
        stream = self._compute(plan, Partition(self, number))
        if id(plan) in self._on_own_thread:
            stream = self.threads.gather([stream], ahead=1)
        if id(plan) in self._read_twice:
            stream = self._replay(plan, number, self.cut(plan, stream))
        return self.cut(plan, stream, touched, added)

    def cut(
        self,
        plan: PhysicalPlan,
        batches: Iterable[Batch],
        touched: ColumnSet | None = None,
        added: int = 0,
    ) -> Stream:
        """The batches of `plan`, cut so that the `touched` columns fit with `added` bytes a row.

        The other columns only ride along as row numbers, and cost nothing yet.
        """
        if not (added or (plan.columns if touched is None else touched)):
            yield from batches
            return
        layout = self.layout(plan, touched)
        rows = layout.batch_rows(added)
        weighs = bool(layout.long) and self.batch_bytes < sizes.BATCH_BYTES
        for batch in batches:
            if batch.length <= rows and not weighs:
                yield batch
            elif batch.length > rows and batch.large_unread:
                yield from self._read_in_pieces(plan, batch, rows)
            else:
                yield from batch.split(rows, most=self.batch_bytes)

    def _read_in_pieces(self, plan: PhysicalPlan, batch: Batch, rows: int) -> Stream:
        """A file has columns one after another, so reading a few rows at a time would be slow."""
        unread, memory = batch.large_unread, self.reserve(plan)
        rows = min(rows, self.layout(plan).batch_rows())
        rest, size = batch.select(batch.ids - unread), self.layout(plan, unread).bytes(batch)

        def read(ids: ColumnSet) -> Batch:
            return Batch.of_record(ids, batch.columns(ids), is_short=True)

        if memory.try_grow(3 * size):
            memory.resize(size)
            yield from rest.beside(read(unread)).split(rows, most=self.batch_bytes)
            return
        pieces, strips = list(rest.split(rows, most=self.batch_bytes)), []
        for places in strips_of(len(unread), size, 2 * self.in_flight):
            self.threads.check()
            store = self.store(plan, ids=(ids := ColumnSet(unread[places])))
            strips.append(tiles(read(ids), (each.length for each in pieces), store))
        yield from map(Batch.beside, pieces, by_rows(strips))

    def _compute(self, plan: PhysicalPlan, partition: "Partition") -> Stream:
        self.threads.check()
        if type(plan) not in self._executors:
            raise PlanError(f"operator {type(plan).__name__} has no executor")
        stream = self._executors[type(plan)](plan, partition)
        if self._observer is not None:
            stream = self._observer(plan, partition, stream)
        for batch in stream:
            self.threads.check()
            if batch.length:
                yield batch

    def _replay(self, plan: PhysicalPlan, number: int, stream: Stream) -> Stream:
        store = self.store(self._readers[id(plan)], plan)
        yield from self.once((id(plan), number), lambda: Spool(store, stream))

    def until_done(self, items: Iterator[_Shared]) -> Iterator[_Shared]:
        """`items`. Then frees what operators shared, which refers back to us and would linger."""
        try:
            yield from items
        finally:
            self._shared = {}

    def once(self, key: Hashable, make: Callable[[], _Shared]) -> _Shared:
        """What `make` gives. The first thread to ask runs it, and the others wait."""
        threads = self.threads
        with threads.lock:
            while self._shared.get(key) is _PENDING:
                threads.wait(key)
            if key in self._shared:
                return self._shared[key]  # type: ignore[no-any-return]
            self._shared[key] = _PENDING
        value = make()
        with threads.lock:
            self._shared[key] = value
            threads.notify(key)
        return value


@dataclass(slots=True)
class Partition:
    run: Run
    number: int

    def read(self, child: PhysicalPlan, touched: ColumnSet | None = None, added: int = 0) -> Stream:
        """The child's partition of the same number."""
        return self.run.open(child, self.number, touched, added)

    def read_all(self, child: PhysicalPlan, touched: ColumnSet | None = None) -> list[Stream]:
        return [self.run.open(child, number, touched) for number in range(child.partitions)]

    def evaluator(self) -> Evaluator:
        return Evaluator(self.run.seed, self.number, self.run.threads.check)
