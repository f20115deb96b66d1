"""Moves batches from several input partitions to several outputs, with no threads of its own."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from dfschema.execution.batch import Batch
from dfschema.execution.threads import ThreadGroup

Deal: TypeAlias = list[tuple[int, Batch]]
"""One input batch in pieces, each with the output that it is for."""


class Exchange:
    """A reader that lacks a batch pulls one from an input itself, and deals it to all readers.

    So nothing is computed before someone wants it, and a reader waits only for an input that
    another thread is working on, which rules out deadlock. Each output gets the batches of each
    input in their order, so a run does not depend on the timing of its threads.
    """

    def __init__(self, threads: ThreadGroup, inputs: Sequence[Iterator[Deal]]) -> None:
        self._threads = threads
        self._count = len(inputs)
        self._idle = dict(enumerate(inputs))
        self._finished: set[int] = set()
        self._queues: dict[tuple[int, int], deque[Batch]] = {}

    def streams(self, output: int) -> list[Iterator[Batch]]:
        """What each input gives this output."""
        return [self._stream(input, output) for input in range(self._count)]

    def _stream(self, input: int, output: int) -> Iterator[Batch]:
        threads = self._threads
        while True:
            with threads.changed:
                queue = self._queues.get((input, output))
                while not (queue or input in self._finished or self._idle):
                    threads.wait()
                    queue = self._queues.get((input, output))
                batch = queue.popleft() if queue else None
                if batch is None:
                    if input in self._finished:
                        return
                    # While another thread is on its input, it works ahead on the next.
                    pulled = input if input in self._idle else min(self._idle)
                    source = self._idle.pop(pulled)
            if batch is None:
                self._pull(pulled, source)
            else:
                yield batch

    def _pull(self, input: int, source: Iterator[Deal]) -> None:
        """If this raises, the input stays taken, so that no reader mistakes it for finished."""
        deal = next(source, None)
        with self._threads.changed:
            if deal is None:
                self._finished.add(input)
            else:
                self._idle[input] = source
                for output, batch in deal:
                    self._queues.setdefault((input, output), deque()).append(batch)
            self._threads.changed.notify_all()
