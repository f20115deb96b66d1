"""Ways to cut and combine streams of batches, which several operators share."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, takewhile

import numpy as np

from dfschema.execution.batches import sizes
from dfschema.execution.batches.batch import BATCH_ROWS, Batch
from dfschema.execution.memory.spool import Layout, drained
from dfschema.execution.runtime.threads import ThreadGroup
from dfschema.expr.nodes import Expr, Ordering
from dfschema.kernels._hashing import rows_by_number
from dfschema.kernels.keys import partition_numbers
from dfschema.kernels.sorting import SortColumn, sort_rows
from dfschema.plan.base import ids_of


def sort_columns(batch: Batch, ordering: Ordering) -> list[SortColumn]:
    return [
        SortColumn(batch.whole(key.column.id), key.descending, key.nulls_first) for key in ordering
    ]


def limited(batches: Iterable[Batch], count: int | None, offset: int = 0) -> Iterator[Batch]:
    """Asks for no batch beyond the last that it needs."""
    if count == 0:
        return
    for batch in batches:
        wanted = batch.slice(offset, None if count is None else offset + count)
        offset = max(0, offset - batch.length)
        yield wanted
        if count is not None:
            count -= wanted.length
            if not count:
                return


def enlarged(
    batches: Iterable[Batch], layout: Layout, rows: int = BATCH_ROWS // 8
) -> Iterator[Batch]:
    """Joins small batches, since an operator pays a fixed cost for each."""
    rows, most = min(rows, layout.batch_rows() // 2), min(layout.batch_bytes, sizes.BATCH_BYTES)
    held: list[Batch] = []
    total = weight = 0
    for batch in batches:
        if held and batch.length >= rows:
            yield Batch.concat(list(drained(held)))
        held.append(batch)
        total += batch.length
        if total >= rows or (weight := weight + batch.weight(most)) >= most:
            yield Batch.concat(list(drained(held)))
            total = weight = 0
    if held:
        yield Batch.concat(held)


def with_room_for(exprs: Iterable[Expr], batches: Iterable[Batch], most: int) -> Iterator[Batch]:
    """Cuts the batches in which the long constants of `exprs` would take over `most` bytes."""
    added = sizes.constant_bytes(exprs)
    for batch in batches:
        if added * batch.length > min(most, sizes.BATCH_BYTES):
            yield from batch.split(added=added, most=most)
        else:
            yield batch


def by_hash(
    batch: Batch, keys: Iterable[int], count: int, salt: int = 0
) -> list[tuple[int, Batch]]:
    """The rows of each of `count` partitions that has any, with its number."""
    numbers = partition_numbers([batch[id] for id in keys], count, salt)
    rows, starts = rows_by_number(numbers, count)
    grouped = batch.take(rows).compact()
    bounds = enumerate(pairwise(starts.tolist()))
    return [
        (number, grouped.slice(start, stop)) for number, (start, stop) in bounds if start < stop
    ]


def merged(
    streams: Sequence[Iterator[Batch]],
    ordering: Ordering,
    threads: ThreadGroup | None = None,
    rows: int = 1,
) -> Iterator[Batch]:
    """Merges sorted streams, none of whose batches is empty. With `threads`, reads in parallel.

    Each round tops every stream up to `rows`, and sorts the rows at hand. Those up to the first
    that ends some stream's batch are final, as no stream can still give an earlier one.
    """
    if len(streams) == 1:
        yield from streams[0]
        return
    held: list[list[Batch]] = [[] for _ in streams]
    running = set(range(len(streams)))

    def refill(number: int) -> Iterator[tuple[int, Batch | None]]:
        yield number, next(streams[number], None)

    while True:
        low = [refill(n) for n in sorted(running) if _has_room(held[n], rows)]
        for number, batch in threads.gather(low, len(low)) if threads else map(next, low):
            if batch is None:
                running.remove(number)
            else:
                held[number].append(batch)
        if not (due := _due(held, running, ordering)):
            return
        counts = [row_count(held[number]) for number in due]
        whole = Batch.concat([batch for number in due for batch in held[number]])
        final = sort_rows(sort_columns(whole, ordering), whole.length)
        ends = np.cumsum(counts)
        if running:
            is_last = np.zeros(whole.length, np.bool_)
            is_last[ends[[number in running for number in due]] - 1] = True
            final = final[: int(np.argmax(is_last[final])) + 1]
        yield from whole.take(final).split()
        if not running:
            return
        is_given = np.zeros(whole.length, np.bool_)
        is_given[final] = True
        for number, end, size in zip(due, ends.tolist(), counts, strict=True):
            held[number] = _without_first(held[number], int(is_given[end - size : end].sum()))


def _due(held: list[list[Batch]], running: set[int], ordering: Ordering) -> list[int]:
    """The streams that have rows before the first that ends a batch. Runs often lie apart."""
    numbers = [number for number, batches in enumerate(held) if batches]
    if len(numbers) < 3 or not running:
        return numbers
    ends = [(n, False, held[n][0].slice(0, 1)) for n in numbers]
    ends += [(n, True, held[n][-1].slice(-1)) for n in running]
    ends.sort(key=lambda end: end[:2])
    keys = Batch.concat([row.select(ids_of(ordering)) for *_, row in ends])
    in_order = (ends[place] for place in sort_rows(sort_columns(keys, ordering), keys.length))
    return sorted(number for number, *_ in takewhile(lambda end: not end[1], in_order))


def _without_first(batches: list[Batch], count: int) -> list[Batch]:
    return [each for each in limited(batches, None, count) if each.length]


def _has_room(held: list[Batch], rows: int) -> bool:
    return row_count(held) < rows and sum(batch.weight() for batch in held) < sizes.BATCH_BYTES


def row_count(batches: list[Batch]) -> int:
    return sum(batch.length for batch in batches)
