"""Sorting."""

from collections.abc import Iterable, Iterator

from dfschema.execution.batch import Batch
from dfschema.execution.kernels.sorting import SortColumn, first_rows, sort_rows
from dfschema.expr.nodes import Ordering
from dfschema.physical.nodes import SortExec


def sort_columns(batch: Batch, ordering: Ordering) -> list[SortColumn]:
    return [SortColumn(batch[key.column.id], key.descending, key.nulls_first) for key in ordering]


def sort(plan: SortExec, batches: Iterable[Batch]) -> Iterator[Batch]:
    if plan.fetch is not None:
        yield from _top(batches, plan.ordering, plan.fetch)
    elif held := list(batches):
        whole = Batch.concat(held)
        del held
        yield from whole.take(sort_rows(sort_columns(whole, plan.ordering), whole.length)).split()


def _top(batches: Iterable[Batch], ordering: Ordering, count: int) -> Iterator[Batch]:
    """The first `count` rows, holding only a few times that many."""

    def best(batch: Batch) -> Batch:
        return batch.take(first_rows(sort_columns(batch, ordering), batch.length, count))

    held: list[Batch] = []
    for batch in batches:
        held.append(best(batch) if batch.length > count else batch)
        if sum(each.length for each in held) > 2 * count:
            held = [best(Batch.concat(held))]
    if held:
        yield from best(Batch.concat(held)).split()
