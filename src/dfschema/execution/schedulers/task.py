"""Runs one task. Both schedulers call this, so the same rows cross the same boundaries."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias, TypeVar

import pyarrow as pa

from dfschema.execution.batches.batch import Batch
from dfschema.execution.memory.budget import Budget
from dfschema.execution.memory.spool import Store
from dfschema.execution.operators import EXECUTORS
from dfschema.execution.operators.streams import enlarged, limited
from dfschema.execution.runtime.metrics import Cost, Meter
from dfschema.execution.runtime.partition import Run, Stream
from dfschema.execution.runtime.threads import ThreadGroup
from dfschema.execution.schedulers.run import RECORDS, result_batches
from dfschema.physical.nodes import PhysicalPlan
from dfschema.schema import views
from dfschema.stages.tasks import Piece, Task

_Output = TypeVar("_Output")


class Report(NamedTuple):
    """What a task measured."""

    costs: list[Cost]
    rows_sent: list[int]
    """By each of its partitions."""
    bytes_sent: int


OnReport: TypeAlias = Callable[[Task, Report], None]


class Scheduler(Protocol):
    def run(
        self, tasks: list[Task], kept: Container[int], on_report: OnReport | None
    ) -> Iterator[pa.RecordBatch]:
        """Runs `tasks` to their end, and gives the rows of the last stage if that is among them.

        Afterwards it holds the output of the stages in `kept` alone.
        """

    def close(self) -> None: ...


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

    def run(
        self,
        received: Mapping[Piece, Iterable[Batch]],
        threads: ThreadGroup,
        budget: Budget,
        collect: Callable[[Stream, Store], _Output],
    ) -> tuple[dict[int, _Output], Report]:
        """What `collect` makes of each partition that has rows."""
        plan, meter = self.fragment, Meter(self.fragment)
        run = Run(plan, EXECUTORS, threads, budget, self.seed, meter.observe, received)
        rows, sizes = dict.fromkeys(self.partitions, 0), dict.fromkeys(self.partitions, 0)

        def sent(number: int) -> Stream:
            stream = run.open(plan, number)
            if not self.gives_result:
                stream = enlarged(limited(stream, self.fetch), run.layout(plan))
            for batch in stream:
                batch = batch.compact()
                rows[number] += batch.length
                sizes[number] += run.layout(plan).bytes(batch)
                yield batch

        streams = [map(collect, [sent(n)], [run.store(plan)]) for n in self.partitions]
        outputs = list(run.until_done(threads.gather(streams, len(streams))))
        meter.note_usage(run, plan)
        found = {n: output for n, output in zip(self.partitions, outputs, strict=True) if rows[n]}
        return found, Report(meter.costs, list(rows.values()), sum(sizes.values()))

    def to_table(self, stream: Stream) -> pa.Table | None:
        if self.gives_result:
            return detached(result_batches(self.fragment, stream, RECORDS))
        return detached(map(self._numbered, stream))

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
