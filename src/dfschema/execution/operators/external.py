"""The two ways to divide work that does not fit: sorted runs, and hash partitions."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from dfschema.execution.batches.batch import BATCH_ROWS, Batch
from dfschema.execution.memory.budget import SMALL_BYTES
from dfschema.execution.memory.spool import Spool, Store, drained
from dfschema.execution.operators.streams import by_hash, enlarged, merged
from dfschema.expr.nodes import Ordering
from dfschema.kernels.keys import run_starts

RESULT_BYTES = 8
"""What is computed for a row, at the least."""
_FAN_IN = 32
_FAN_OUT = 32
_RUN_COPIES = 3
"""Copies of a run of equal keys: its batches, their concatenation, and the result."""


def _piece_rows(store: Store, rows: int, size: int) -> int:
    """So few that a merge can hold a piece or two of every run, on every thread."""
    most = min(max(store.memory.budget.limit // (16 * _FAN_IN), SMALL_BYTES // 8), 2 * SMALL_BYTES)
    return max(1, min(BATCH_ROWS, most * rows // max(size, 1)))


def spilled_run(batches: Iterable[Batch], store: Store) -> Spool:
    run = Spool(store, on_disk=True)
    for batch in map(Batch.compact, batches):
        for piece in batch.split(_piece_rows(store, batch.length, store.layout.bytes(batch))):
            run.append(piece)
    return run


def merged_runs(runs: list[Spool], ordering: Ordering, store: Store) -> Iterator[Batch]:
    """Ties keep the order of the runs."""

    def merge(some: list[Spool]) -> Iterator[Batch]:
        rows = _piece_rows(store, sum(e.rows for e in some), sum(e.bytes for e in some))
        return merged([each.drain() for each in some], ordering, rows=rows)

    while len(runs) > _FAN_IN:
        groups = (runs[start : start + _FAN_IN] for start in range(0, len(runs), _FAN_IN))
        runs = [spilled_run(merge(each), store) for each in groups]
    return merge(runs)


def hash_partitions(
    batches: Iterable[Batch], keys: Sequence[int], store: Store, depth: int
) -> list[Spool]:
    """On disk, each in the order of `batches`. Each depth hashes anew. Without keys, one."""
    if not keys:
        return [Spool(store, batches, on_disk=True)]
    count = _FAN_OUT if store.memory.budget.limit > SMALL_BYTES else 4
    spools = [Spool(store, on_disk=True) for _ in range(count)]
    rows = _FAN_OUT * _piece_rows(store, 1, store.layout.row_bytes) // 4
    for batch in enlarged(batches, store.layout, rows):
        for number, piece in by_hash(batch, keys, count, salt=depth + 1):
            spools[number].append(piece)
    return spools


def whole_runs(
    batches: Iterable[Batch], keys: Sequence[int], store: Store, added: int = RESULT_BYTES
) -> Iterator[Batch | Spool]:
    """Cuts sorted batches anew, so that rows with equal `keys` are in the same one.

    A run that does not fit with `added` bytes a row comes by itself, on disk.
    """
    run = _OpenRun(store, added)
    last: Batch | None = None
    for batch in batches:
        starts = run_starts([batch[id] for id in keys], batch.length)
        if last is not None:
            edge = Batch.concat([last, _keys_at(batch, keys, 0)])
            starts[0] = run_starts([edge[id] for id in keys], 2)[1]
        last = _keys_at(batch, keys, batch.length - 1)
        if not starts.any():
            run.add(batch)
            continue
        first, final = int(np.argmax(starts)), batch.length - 1 - int(np.argmax(starts[::-1]))
        if first:
            run.add(batch.slice(0, first))
        yield from run.close()
        if first < final:
            yield batch.slice(first, final)
        run.add(batch.slice(final))
    yield from run.close()


def _keys_at(batch: Batch, keys: Sequence[int], row: int) -> Batch:
    return Batch.of({id: batch[id].slice(row, 1) for id in keys}, 1)


class _OpenRun:
    def __init__(self, store: Store, added: int) -> None:
        self._store, self._added = store, added
        self._held: list[Batch] = []
        self._spool: Spool | None = None

    def add(self, batch: Batch) -> None:
        """Its first batch is in flight already, and is not counted."""
        store = self._store
        if self._spool is not None:
            self._spool.append(batch)
        elif not self._held or store.memory.try_grow(
            _RUN_COPIES * (store.layout.bytes(batch) + self._added * batch.length)
        ):
            self._held.append(batch)
        else:
            self._spool = Spool(store, chain(drained(self._held), [batch]), on_disk=True)
            store.memory.resize(0)

    def close(self) -> Iterator[Batch | Spool]:
        if self._spool is not None:
            yield self._spool
        elif self._held:
            yield Batch.concat(list(drained(self._held)))
        self._spool = None
        self._store.memory.resize(0)
