"""Sorting: whole, top-k and partial."""

from collections.abc import Iterable

from dfschema.execution.batch import Batch
from dfschema.execution.partition import Executor, Partition, Stream
from dfschema.execution.streams import limited, row_count, sort_columns, whole_runs
from dfschema.expr.nodes import Ordering
from dfschema.kernels.sorting import first_rows, sort_rows
from dfschema.physical.nodes import SortExec


def sort(plan: SortExec, partition: Partition) -> Stream:
    batches = partition.read(plan.input)
    if plan.fetch is not None and not plan.presorted:
        return _top(batches, plan.ordering, plan.fetch)
    runs = whole_runs(batches, [key.column.id for key in plan.ordering[: plan.presorted]])
    return limited(_sort_each(runs, plan.ordering), plan.fetch)


def _sort_each(batches: Iterable[Batch], ordering: Ordering) -> Stream:
    for batch in batches:
        order = sort_rows(sort_columns(batch, ordering), batch.length)
        yield from batch.take(order).split()


def _top(batches: Iterable[Batch], ordering: Ordering, count: int) -> Stream:
    """The first `count` rows, holding only a few times that many."""

    def best(batch: Batch) -> Batch:
        return batch.take(first_rows(sort_columns(batch, ordering), batch.length, count))

    held: list[Batch] = []
    for batch in batches if count else ():
        held.append(best(batch) if batch.length > count else batch)
        if row_count(held) > 2 * count:
            held = [best(Batch.concat(held))]
    if held:
        yield from best(Batch.concat(held)).split()


EXECUTORS: dict[type, Executor] = {SortExec: sort}
