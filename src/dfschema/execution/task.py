"""Runs one task. Both schedulers call this, so the same rows cross the same boundaries."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from dfschema.execution.batch import Batch
from dfschema.execution.metrics import Cost, Meter
from dfschema.execution.operators import EXECUTORS
from dfschema.execution.partition import Run, Stream
from dfschema.execution.run import result_batches, result_schema
from dfschema.execution.streams import enlarged, limited
from dfschema.execution.threads import ThreadGroup
from dfschema.physical.nodes import PhysicalPlan
from dfschema.schema import views
from dfschema.stages.tasks import Piece, Task


class Report(NamedTuple):
    """What a task measured."""

    costs: list[Cost]
    rows_sent: int
    bytes_sent: int


class Outcome(NamedTuple):
    tables: dict[int, pa.Table]
    """By partition. Those without rows are left out."""
    report: Report


@dataclass(frozen=True, slots=True)
class Job:
    """All that a task's runner must know."""

    fragment: PhysicalPlan
    partitions: range
    fetch: int | None
    gives_result: bool
    seed: int

    @staticmethod
    def of(task: Task, seed: int) -> "Job":
        stage = task.stage
        return Job(stage.fragment, task.partitions, stage.fetch, stage.boundary is None, seed)

    def run(self, received: Mapping[Piece, pa.Table], threads: ThreadGroup) -> Outcome:
        meter = Meter(self.fragment)
        run = Run(self.fragment, EXECUTORS, threads, self.seed, meter.observe, received)
        streams = [map(self._collect, [run.open(self.fragment, n)]) for n in self.partitions]
        collected = zip(
            self.partitions, run.until_done(threads.gather(streams, len(streams))), strict=True
        )
        tables = {number: table for number, table in collected if table is not None}
        rows = sum(table.num_rows for table in tables.values())
        return Outcome(tables, Report(meter.costs, rows, sum(t.nbytes for t in tables.values())))

    def _collect(self, stream: Stream) -> pa.Table | None:
        if self.gives_result:
            return detached(result_batches(self.fragment, stream, result_schema(self.fragment)))
        return detached(map(self._numbered, enlarged(limited(stream, self.fetch))))

    def _numbered(self, batch: Batch) -> pa.RecordBatch:
        """A table of no columns would lose its length on the way, so one of NULLs stands in."""
        if not self.fragment.columns:
            return pa.RecordBatch.from_arrays([pa.nulls(batch.length)], names=[""])
        return batch.to_arrow(
            self.fragment.columns, views.as_nullable(self.fragment.schema).to_arrow()
        )


def detached(batches: Iterable[pa.RecordBatch]) -> pa.Table | None:
    """The rows in buffers of their own, since Dask counts a slice as all that it was cut from."""
    # The system's allocator gives memory back as soon as Dask spills it. Arrow's own would keep it.
    sink, writer = pa.BufferOutputStream(pa.system_memory_pool()), None
    for batch in batches:
        writer = writer or pa.ipc.new_stream(sink, batch.schema)
        writer.write_batch(batch)
    if writer is None:
        return None
    writer.close()
    return pa.ipc.open_stream(sink.getvalue()).read_all()
