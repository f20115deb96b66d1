"""Turns rows that do not fit into strips of columns that do, and back, by way of the disk."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce

from dfschema._runs import ColumnSet
from dfschema.execution.batches.batch import Batch
from dfschema.execution.memory.spool import Spool, Store


def strips_of(width: int, size: int, most: int) -> list[slice]:
    """The places of each strip of about `most` bytes, among columns of `size` in all."""
    step = max(1, width * most // max(size, 1))
    return [slice(start, start + step) for start in range(0, width, step)]


def by_columns(batches: Iterable[Batch], stores: Sequence[Store]) -> list[Spool]:
    """For each store, the columns of its layout."""
    spools = [Spool(each, on_disk=True) for each in stores]
    for batch in batches:
        for each in spools:
            each.append(batch.select(each.store.layout.ids))
    return spools


def tiles(strip: Batch, lengths: Iterable[int], store: Store) -> Spool:
    """The strip on disk, cut into batches of these lengths."""
    spool = Spool(store, on_disk=True)
    for length in lengths:
        spool.append(strip.slice(spool.rows, spool.rows + length))
    return spool


def by_rows(strips: Sequence[Spool]) -> Iterator[Batch]:
    """Strips that were cut alike, side by side."""
    ids = ColumnSet.concat([each.store.layout.ids for each in strips])
    for row in zip(*(each.drain() for each in strips), strict=True):
        whole = reduce(Batch.beside, row)
        yield Batch.of_record(ids, whole.columns(ids))
