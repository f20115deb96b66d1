"""Columns that are still in their file, and when to read which of them."""

import threading

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema._runs import ColumnList, ColumnSet
from dfschema.execution.batches.storage import Selection, Storage
from dfschema.kernels._columns import Columns
from dfschema.kernels.words import Words
from dfschema.sources.batches import LateColumns
from dfschema.types import BIGINT
from dfschema.types.buffers import from_numpy, to_numpy, validity

KEY_LIMIT = 16
LONG_ROWS = 1 << 15
"""A local column of so many is worth a read of its own."""
SPARSE_SHARE = 1 / 8


class Unread(Storage):
    """The first few columns that are asked for singly are keys, and each is read alone.

    The others are read together, and so in few requests. If by then a filter, a top-k or a join has
    left few rows, only those are read. Should any other row be wanted later, all are.

    A reader that passes over a strip once gets it while it is in the cache, and it is not kept.
    If it `is_large`, it keeps only its keys: each request reads just its own columns and rows.
    """

    is_short = True

    def __init__(self, ids: ColumnSet, late: LateColumns, is_large: bool) -> None:
        self.ids, self.is_large = ids, is_large
        self._late = late
        self._keys: dict[int, Columns] = {}
        self._columns: Columns | None = None
        self._rows: Words | None = None
        """The rows that `_columns` has, if not all."""
        self._exact: object = False
        """The selection that asked for just those, in their order."""
        self._lock = threading.Lock()
        self._passed = ColumnSet()
        self._recent: dict[int, list[tuple[ColumnList, Selection, Columns, Selection]]] = {}
        """For each thread, its last strips, which several expressions may read in turn."""

    @property
    def is_unread(self) -> bool:  # type: ignore[override]
        return self._columns is None

    def column(self, id: int, rows: Selection) -> "tuple[pa.Array, Selection]":
        if (key := self._key(id, rows)) is not None:
            return key, rows
        columns, rows = self.columns(ColumnList([id]), rows)
        return columns.column(0), rows

    def columns(self, ids: ColumnList, rows: Selection) -> "tuple[Columns, Selection]":
        places = self.ids.positions_of(ids)
        if self.is_large:
            wanted = None if rows is None else self._distinct(rows)
            return self._late.read(places, wanted), _places(rows, wanted)
        columns, rows = self._read_all(rows)
        return columns if ids == self.ids else columns.select(places), rows

    def passing(self, ids: ColumnList, rows: Selection) -> "tuple[Columns, Selection]":
        recent = self._recent.setdefault(threading.get_ident(), [])
        for known, asked, columns, found in recent:
            if asked is rows and known == ids:
                return columns, found
        wanted = ColumnSet(ids)
        # The rest of a slice will be read too, and a second pass may well have a third.
        is_alone = type(rows) is not range and wanted.isdisjoint(self._passed)
        if not (self.is_large or (self.is_unread and is_alone and not self._late.is_remote)):
            return self.columns(ids, rows)
        picks = self._distinct(rows) if self.is_large and rows is not None else self._few(rows)
        del recent[:-1]
        columns = self._late.read(self.ids.positions_of(ids), picks)
        recent.append((ids, rows, columns, found := _places(rows, picks)))
        with self._lock:
            self._passed |= wanted
        return columns, found

    def matrix(self, ids: ColumnList) -> NDArray[np.floating] | None:
        return self._late.matrix(self.ids.positions_of(ids))

    def _key(self, id: int, rows: Selection) -> pa.Array | None:
        """A whole column, unless it is better read with the others. `rows` are those wanted."""
        with self._lock:
            if id not in self._keys:
                length, most = self._late.length, min(len(self.ids) // 8, KEY_LIMIT)
                if length >= LONG_ROWS and not self._late.is_remote:
                    most = KEY_LIMIT if rows is None or len(rows) > length * SPARSE_SHARE else -1
                if not self.is_unread or len(self._keys) > most:
                    return None
                self._keys[id] = self._late.read(ColumnList([self.ids.index(id)]), None)
            return self._keys[id].column(0)

    def _read_all(self, rows: Selection) -> "tuple[Columns, Selection]":
        with self._lock:
            if self._columns is not None and self._rows is not None and rows is self._exact:
                return self._columns, None
            if self._columns is None or self._rows is not None:
                wanted = self._few(rows)
                if self._columns is None or wanted is None or not _within(wanted, self._rows):
                    self._rows = wanted if self.is_unread else None
                    self._columns = self._read(self._rows)
                    if self._rows is not None and _are(rows, self._rows):
                        self._exact = rows
                        return self._columns, None
            columns, held = self._columns, self._rows
        return columns, _places(rows, held)

    def _few(self, rows: Selection) -> Words | None:
        """The distinct rows in order, if there are some but few."""
        if rows is None or len(rows) > self._late.length * SPARSE_SHARE:
            return None
        return self._distinct(rows)

    def _distinct(self, rows: "pa.Array | range") -> Words:
        if isinstance(rows, range):
            found = np.arange(rows.start, rows.stop)
        else:
            found = to_numpy(rows.drop_null() if rows.null_count else rows)
            if not (found[1:] > found[:-1]).all():
                found = np.sort(found)
                found = found[np.append(True, found[1:] > found[:-1])]
        return found if len(found) or not self.is_unread else np.zeros(1, np.int64)

    def _read(self, rows: Words | None) -> Columns:
        known = dict(sorted(self._keys.items()))
        if rows is not None:
            known = {id: each.take(from_numpy(rows, BIGINT)) for id, each in known.items()}
        others = self.ids - ColumnSet(known)
        pieces = [self._late.read(self.ids.positions_of(others), rows)] if others else []
        runs, done = [], 0
        for number, id in enumerate(known):
            before = self.ids.index(id) - number
            runs += [(done, before), (len(others) + number, len(others) + number + 1)]
            done = before
        return Columns.beside([*pieces, *known.values()]).select([*runs, (done, len(others))])


def _places(rows: Selection, held: Words | None) -> Selection:
    if held is None or rows is None:
        return rows
    if isinstance(rows, range):
        start = int(held.searchsorted(rows.start))
        return range(start, start + len(rows))
    return from_numpy(held.searchsorted(to_numpy(rows)), BIGINT, validity([rows]))


def _within(rows: Words, held: Words | None) -> bool:
    return held is None or bool((held.take(held.searchsorted(rows), mode="clip") == rows).all())


def _are(rows: Selection, held: Words) -> bool:
    return (
        isinstance(rows, pa.Array) and not rows.null_count and np.array_equal(to_numpy(rows), held)
    )
