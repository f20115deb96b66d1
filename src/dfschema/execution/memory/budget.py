"""The memory that a query may hold, and who holds it."""

import os
import threading
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakValueDictionary

import pyarrow as pa

from dfschema.config import SessionConfig
from dfschema.errors import ExecutionError
from dfschema.execution.memory.spill_file import SpillFile
from dfschema.memory_limits import default_memory_limit, parse_memory_limit
from dfschema.text import byte_size

SMALL_BYTES = 1 << 20
"""No more than a batch in flight, so it is never refused or split again."""
_WORKING_COPIES = 3
_RESERVABLE = 0.7
"""The share of the limit. The rest is for batches in flight, and for what allocators keep."""
_SHARE = 0.75
"""An operator's share of what the others leave, so that the next always gets some."""


@dataclass(slots=True)
class Usage:
    """The memory use of one operator, over all its partitions."""

    held: int = 0
    peak: int = 0
    spilled: int = 0


class MemoryOptions(NamedTuple):
    """A session's options for memory, in a form that can be sent to a worker."""

    limit: int | None
    directory: str | None

    @staticmethod
    def of(config: SessionConfig) -> "MemoryOptions":
        limit, directory = config.memory_limit, config.spill_directory
        return MemoryOptions(
            None if limit is None else parse_memory_limit(limit),
            None if directory is None else os.path.expanduser(directory),
        )

    def budget(self) -> "Budget":
        return Budget(self.limit or default_memory_limit(), self.directory)


class Budget:
    """With `shares`, each holder has a fixed part, so what spills never depends on timing."""

    def __init__(self, limit: int, directory: str | None = None, shares: int | None = None) -> None:
        self.limit = limit
        self.held = 0
        # Reentrant, since a collection can end a reservation at any moment.
        self.lock = threading.RLock()
        self._directory = directory
        self.shares = shares
        self._files: WeakValueDictionary[int, SpillFile] = WeakValueDictionary()

    def in_flight(self, streams: int) -> int:
        """What a batch may take unreserved, if so many streams run at once. Each holds several."""
        return max(self.limit // (16 * (1 if self.shares else streams)), SMALL_BYTES)

    def room_for(self, held: int) -> float:
        """The most that may be held by one that has `held` now."""
        if self.shares:
            return self.limit / self.shares
        left = self.limit * _RESERVABLE - (self.held - held)
        return max(left * _SHARE, min(self.limit / 16, SMALL_BYTES))

    def file_of(self, usage: Usage) -> SpillFile:
        """One for each operator, which lasts as long as any of its rows are wanted."""
        with self.lock:
            file = self._files.get(id(usage))
            if file is None:
                file = self._files[id(usage)] = SpillFile(self._directory)
            return file

    def close(self) -> None:
        for file in list(self._files.values()):
            file.close()


class Reservation:
    """The bytes that one partition of an operator holds. They are given back when it is dropped."""

    __slots__ = ("budget", "held", "operator", "usage")

    def __init__(self, budget: Budget, usage: Usage, operator: str) -> None:
        self.budget, self.usage, self.operator = budget, usage, operator
        self.held = 0

    def __del__(self) -> None:
        if self.held:
            self.resize(0)

    @property
    def room(self) -> float:
        return self.budget.room_for(self.held)

    def resize(self, size: int) -> None:
        """Whether there is room or not."""
        with self.budget.lock:
            added, self.held = size - self.held, size
            self.budget.held += added
            self.usage.held += added
            self.usage.peak = max(self.usage.peak, self.usage.held)

    def try_resize(self, size: int) -> bool:
        with self.budget.lock:
            if size > self.held and size > self.room:
                return False
            self.resize(size)
            return True

    def try_grow(self, added: int) -> bool:
        with self.budget.lock:
            return self.try_resize(self.held + added)

    def clear(self) -> None:
        """After a spill. Arrow's allocator would keep what the other allocators then need."""
        if self.held > max(SMALL_BYTES, self.room / 2):
            pa.default_memory_pool().release_unused()
        self.resize(0)

    def require(self, size: int, what: str) -> None:
        """For `what` cannot be divided. It may take from others, but not pass the whole limit."""
        if size > SMALL_BYTES and size * _WORKING_COPIES > self.budget.limit:
            raise ExecutionError(
                f"{self.operator} cannot fit {what} in {byte_size(self.budget.limit)}: "
                "raise memory_limit"
            )
        self.resize(size * _WORKING_COPIES)
