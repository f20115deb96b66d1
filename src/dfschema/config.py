"""A session's options."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING

from dfschema.errors import ExecutionError, PlanError
from dfschema.memory_limits import available_cores, default_memory_limit, parse_memory_limit

if TYPE_CHECKING:
    from distributed import Client

PARTITION_LIMIT = 10_000


def worker_threads(client: "Client") -> list[int]:
    try:
        return list(client.nthreads().values())
    except (AttributeError, OSError, RuntimeError) as error:
        raise ExecutionError("the Dask client is closed, or has lost its scheduler") from error


def _is_blocking_client(client: object) -> bool:
    # Whoever holds a client has imported its module, which is slow to import.
    distributed = sys.modules.get("distributed")
    return (
        distributed is not None
        and isinstance(client, distributed.Client)
        and not client.asynchronous
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionConfig:
    """The options of a `SessionContext`. docs/queries.md explains each."""

    target_partitions: int = field(default_factory=available_cores)
    min_partition_rows: int = 100_000
    broadcast_join_rows: int = 500_000
    prefer_sort_aggregate: bool = False
    prefer_sort_merge_join: bool = False
    push_down_local_sort: bool = True
    push_down_local_sort_through_reducers: bool = False
    partitions_per_task: int | None = None
    partial_reduce: str = "auto"
    client: "Client | None" = None
    dialect: str = "duckdb"
    allow_files: bool = False
    semantics: str = "dialect"
    memory_limit: int | str | None = None
    spill_directory: str | os.PathLike[str] | None = None
    adaptive: bool = True

    def __post_init__(self) -> None:
        for option in fields(self):
            if (
                option.type in (bool, int, str)
                and type(getattr(self, option.name)) is not option.type
            ):
                raise PlanError(f"{option.name} must be of type {option.type.__name__}")
        if not 1 <= self.target_partitions <= PARTITION_LIMIT:
            raise PlanError(f"target_partitions must be from 1 to {PARTITION_LIMIT:,}")
        if self.min_partition_rows < 1:
            raise PlanError("min_partition_rows must be at least 1")
        if self.broadcast_join_rows < 0:
            raise PlanError("broadcast_join_rows cannot be negative")
        size = self.partitions_per_task
        if size is not None and (type(size) is not int or size < 1):
            raise PlanError("partitions_per_task must be None, or an integer of at least 1")
        if self.partial_reduce not in ("auto", "on", "off"):
            raise PlanError("partial_reduce must be 'auto', 'on' or 'off'")
        if self.semantics not in ("dfschema", "dialect"):
            raise PlanError("semantics must be 'dfschema' or 'dialect'")
        if self.client is not None and not _is_blocking_client(self.client):
            raise PlanError("client must be a distributed.Client that is not asynchronous")
        if self.memory_limit is not None:
            parse_memory_limit(self.memory_limit)
        folder = self.spill_directory
        if not isinstance(folder, str | os.PathLike | None) or "\0" in str(folder):
            raise PlanError("spill_directory must be the path of a folder")

    @property
    def memory_bytes(self) -> int:
        limit = self.memory_limit
        return default_memory_limit() if limit is None else parse_memory_limit(limit)

    @property
    def has_tasks(self) -> bool:
        return self.client is not None or self.partitions_per_task is not None

    def task_size(self) -> Callable[[int], int]:
        """How many partitions a task runs, in a stage of so many. May ask the cluster its size."""
        if (size := self.partitions_per_task) is not None:
            return lambda partitions: size
        workers = 1 if self.client is None else max(1, len(worker_threads(self.client)))
        return lambda partitions: -(-max(partitions, self.target_partitions) // workers)

    def partitions_for(self, rows: float) -> int:
        """How many partitions an input of so many rows is worth."""
        if self.min_partition_rows == 1:
            return self.target_partitions
        if rows < self.min_partition_rows:
            return 1
        return int(min(self.target_partitions, rows / self.min_partition_rows))
