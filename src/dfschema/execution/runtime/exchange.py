"""Moves batches from several input partitions to several outputs, with no threads of its own."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import partial
from itertools import islice
from typing import TypeAlias

from dfschema.execution.batches.batch import Batch
from dfschema.execution.memory.spool import Kept, Store
from dfschema.execution.runtime.threads import ThreadGroup

Deal: TypeAlias = list[tuple[int, Batch]]
"""One input batch in pieces, each with the output that it is for."""

QUEUE_BYTES = 12 << 20


class ArrivalOrder(Enum):
    """The order in which an output gets its batches. None depends on the timing of threads."""

    IN_ORDER = auto()
    """One input after another."""
    IN_TURN = auto()
    """A batch of each open input, round after round, so that none has to be far ahead."""
    APART = auto()
    """A stream for each input."""


class Exchange:
    """A reader that lacks a batch pulls one from an input itself, and deals it to all readers.

    So nothing is computed before someone wants it. While the queues are full, it waits for the
    other readers. Should all threads come to wait, as they can beneath a merge or a shared CTE, it
    goes on regardless, and the queues grow within the budget and then on disk.
    """

    def __init__(
        self,
        threads: ThreadGroup,
        inputs: Sequence[Iterator[Deal]],
        arrival: ArrivalOrder,
        store: Store,
        is_streamed: bool,
    ) -> None:
        """`is_streamed` says that its readers do not keep the rows, so all should run at once."""
        self._is_streamed = is_streamed
        # Each open input holds part of its source. A task that is run again may have other threads.
        self._open_inputs = len(inputs) if store.memory.budget.shares else threads.width
        self._threads, self._arrival, self._store = threads, arrival, store
        self._count = len(inputs)
        self._idle = dict(enumerate(inputs))
        self._turns = deque(self._idle)
        """The inputs that have not ended, starting with the one whose batch comes next."""
        self._early: dict[int, deque[list[tuple[int, Kept]] | None]] = defaultdict(deque)
        """By input: the deals that came before their turn, and None for its end."""
        self._queues: dict[tuple[int | None, int], deque[Kept]] = defaultdict(deque)
        self._early_bytes = self._queued_bytes = 0
        self._capacity = min(QUEUE_BYTES, store.memory.budget.limit // 4)
        self._closed: set[int] = set()

    def streams(self, output: int) -> list[Iterator[Batch]]:
        inputs = range(self._count) if self._arrival is ArrivalOrder.APART else [None]
        return [self._stream(input, output) for input in inputs]

    def close(self, output: int) -> None:
        """For an output that will be read no further."""
        with self._threads.lock:
            self._closed.add(output)
            for input in range(self._count) if self._arrival is ArrivalOrder.APART else [None]:
                for kept in self._queues.pop((input, output), ()):
                    self._dequeued(kept)

    def _stream(self, input: int | None, output: int) -> Iterator[Batch]:
        threads = self._threads
        while True:
            with threads.lock:
                queue, pulled = self._queues[input, output], None
                while not (queue or self._has_ended(input)):
                    if (pulled := self._input_to_pull(input, queue)) is not None:
                        source = self._idle.pop(pulled)
                        break
                if pulled is None:
                    if not queue:
                        return
                    self._dequeued(kept := queue.popleft())
            if pulled is None:
                yield self._store.read(kept)
            else:
                self._pull(pulled, source)

    def _has_ended(self, input: int | None) -> bool:
        return not self._turns or (input is not None and input not in self._turns)

    def _has_room(self, input: int | None, queue: deque[Kept]) -> bool:
        return self._queued_bytes <= self._capacity or bool(queue) or self._has_ended(input)

    def _input_to_pull(self, input: int | None, queue: deque[Kept]) -> int | None:
        """None once it has waited for something to change."""
        if self._queued_bytes > self._capacity:
            self._threads.wait_for_room(
                self, partial(self._has_room, input, queue), self._is_streamed
            )
            if queue or self._has_ended(input):
                return None
        wanted = self._turns[0] if input is None else input
        if wanted in self._idle:
            return wanted
        # While another thread is on that input, it works ahead on the next.
        is_in_order = self._arrival is ArrivalOrder.IN_ORDER
        room = self._store.memory.room / 4 if is_in_order else self._capacity
        if self._early_bytes <= room and self._queued_bytes <= self._capacity:
            for each in islice(self._turns, self._open_inputs):
                if each in self._idle:
                    return each
        self._threads.wait(self)
        return None

    def _pull(self, input: int, source: Iterator[Deal]) -> None:
        """If this raises, the input stays taken, so that no reader mistakes it for finished."""
        deal = self._kept(next(source, None))
        with self._threads.lock:
            if deal is not None:
                self._idle[input] = source
                self._early_bytes += sum(kept.bytes for _, kept in deal)
            self._early[input].append(deal)
            if self._arrival is ArrivalOrder.APART:
                self._deliver(input)
            while self._turns and self._early[self._turns[0]]:
                self._deliver(self._turns[0])
            self._threads.notify(self)

    def _kept(self, deal: Deal | None) -> list[tuple[int, Kept]] | None:
        if deal is None:
            return None
        store = self._store
        wanted = (each for each in deal if each[0] not in self._closed)
        return [(output, store.keep(piece, store.layout.bytes(piece))) for output, piece in wanted]

    def _deliver(self, input: int) -> None:
        deal = self._early[input].popleft()
        if deal is None:
            self._turns.remove(input)
            return
        for output, kept in deal:
            self._early_bytes -= kept.bytes
            self._queued_bytes += kept.bytes
            if output in self._closed:
                self._dequeued(kept)
            else:
                self._queues[input if self._arrival is ArrivalOrder.APART else None, output].append(
                    kept
                )
        if self._arrival is ArrivalOrder.IN_TURN:
            self._turns.insert(self._open_inputs - 1, self._turns.popleft())

    def _dequeued(self, kept: Kept) -> None:
        was_full = self._queued_bytes > self._capacity
        self._queued_bytes -= kept.bytes
        self._store.release(kept)
        if was_full and self._queued_bytes <= self._capacity:
            self._threads.notify(self)
