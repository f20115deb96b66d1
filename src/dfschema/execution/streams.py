"""Ways to cut and combine streams of batches, which several operators share."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from dfschema.execution import sizes
from dfschema.execution.batch import BATCH_ROWS, Batch
from dfschema.execution.threads import ThreadGroup
from dfschema.expr.nodes import Expr, Ordering
from dfschema.kernels.keys import run_starts
from dfschema.kernels.sorting import SortColumn, sort_rows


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


def enlarged(batches: Iterable[Batch], rows: int = BATCH_ROWS // 4) -> Iterator[Batch]:
    """Joins small batches, since an operator pays a fixed cost for each."""
    held: list[Batch] = []
    total = weight = 0
    for batch in batches:
        held.append(batch)
        total += batch.length
        if total >= rows or (weight := weight + batch.weight()) >= sizes.BATCH_BYTES:
            yield Batch.concat(held)
            held, total, weight = [], 0, 0
    if held:
        yield Batch.concat(held)


def with_room_for(exprs: Iterable[Expr], batches: Iterable[Batch]) -> Iterator[Batch]:
    """Cuts the batches in which the long constants of `exprs` would take too many bytes."""
    added = sizes.constant_bytes(exprs)
    for batch in batches:
        if added * batch.length > sizes.BATCH_BYTES:
            yield from batch.split(added=added)
        else:
            yield batch


def whole_runs(batches: Iterable[Batch], keys: Sequence[int]) -> Iterator[Batch]:
    """Cuts sorted batches anew, so that rows with equal `keys` are in the same one."""
    held: list[Batch] = []
    for batch in batches:
        starts = run_starts([batch[id] for id in keys], batch.length)
        last = batch.length - 1 - int(np.argmax(starts[::-1]))
        if last:
            yield Batch.concat([*held, batch.slice(0, last)])
            held = []
        held.append(batch.slice(last))
    if held:
        yield Batch.concat(held)


def merged(
    streams: Sequence[Iterator[Batch]], ordering: Ordering, threads: ThreadGroup | None = None
) -> Iterator[Batch]:
    """Merges sorted streams, none of whose batches is empty. With `threads`, reads in parallel.

    Each round sorts the rows at hand. Those up to the first that ends some stream's batch are
    final, as no stream can still give an earlier one.
    """
    if len(streams) == 1:
        yield from streams[0]
        return
    held: list[list[Batch]] = [[] for _ in streams]
    running = set(range(len(streams)))

    def refill(number: int) -> Iterator[tuple[int, Batch | None]]:
        yield number, next(streams[number], None)

    while True:
        low = [refill(n) for n in sorted(running) if _has_room(held[n])]
        for number, batch in threads.gather(low, len(low)) if threads else map(next, low):
            if batch is None:
                running.remove(number)
            else:
                held[number].append(batch)
        if not any(held):
            return
        counts = list(map(row_count, held))
        whole = Batch.concat([batch for batches in held for batch in batches])
        order = sort_rows(sort_columns(whole, ordering), whole.length)
        if not running:
            yield from whole.take(order).split()
            return
        ends = np.cumsum(counts)
        is_last = np.zeros(whole.length, np.bool_)
        is_last[ends[sorted(running)] - 1] = True
        final = order[: int(np.argmax(is_last[order])) + 1]
        yield from whole.take(final).split()
        given = np.bincount(np.searchsorted(ends, final, side="right"), minlength=len(held))
        for number, (end, size) in enumerate(zip(ends, counts, strict=True)):
            rest = whole.slice(int(end - size + given[number]), int(end))
            held[number] = [rest] if rest.length else []


def _has_room(held: list[Batch]) -> bool:
    return (
        row_count(held) < BATCH_ROWS // 2
        and sum(batch.weight() for batch in held) < sizes.BATCH_BYTES
    )


def row_count(batches: list[Batch]) -> int:
    return sum(batch.length for batch in batches)
