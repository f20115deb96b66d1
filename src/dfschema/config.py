"""A session's options."""

import os
from dataclasses import dataclass, field, fields

from dfschema.errors import PlanError

PARTITION_LIMIT = 10_000


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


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
    dialect: str = "duckdb"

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

    def partitions_for(self, rows: float) -> int:
        """How many partitions an input of so many rows is worth."""
        if self.min_partition_rows == 1:
            return self.target_partitions
        return max(1, int(min(self.target_partitions, rows / self.min_partition_rows)))
