"""Reads many ranges of a file's bytes in few requests."""

import threading
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema.sources._ranges import read_ranges
from dfschema.sources.files import StoredFile, in_parallel

Extent: TypeAlias = "tuple[int, pa.Buffer | memoryview]"
"""An offset in a file, and the bytes from there on."""

# A gap is read too if that takes less time than one more request would.
LOCAL_GAP_BYTES = 2 << 10
REMOTE_GAP_BYTES = 256 << 10
REQUEST_BYTES = 64 << 20
"""Ranges are not joined across a multiple of this, so that large reads can run side by side."""


def read_extents(
    file: StoredFile, stream: pa.NativeFile, starts: NDArray[np.int64], stops: NDArray[np.int64]
) -> list[Extent]:
    """Ascending extents, one of which holds each range. The ranges lie within the file.

    Several threads may share `stream`.
    """

    def read(bytes: range) -> Extent:
        return bytes.start, stream.get_stream(bytes.start, len(bytes)).read_buffer(len(bytes))

    if len(starts) <= 1:
        return list(map(read, map(range, starts.tolist(), stops.tolist())))
    order = starts.argsort(kind="stable")
    starts, stops = starts[order], np.maximum.accumulate(stops[order])
    gaps = starts[1:] - stops[:-1]
    is_far = gaps > (LOCAL_GAP_BYTES if file.filesystem is None else REMOTE_GAP_BYTES)
    is_far |= (gaps >= 0) & (starts[1:] // REQUEST_BYTES != starts[:-1] // REQUEST_BYTES)
    cuts = is_far.nonzero()[0]
    starts, stops = starts[np.append(0, cuts + 1)], stops[np.append(cuts, -1)]
    if file.filesystem is None and type(stream) is pa.OSFile:
        return list(zip(starts.tolist(), read_ranges(stream.fileno(), starts, stops), strict=True))
    ranges = list(map(range, starts.tolist(), stops.tolist()))
    return list(map(read, ranges)) if file.filesystem is None else in_parallel(read, ranges)


class KeptExtents:
    """Reads no range twice."""

    def __init__(self, file: StoredFile) -> None:
        self._file = file
        self._extents: list[Extent] = []
        self._lock = threading.Lock()

    def forget(self) -> None:
        self._extents = []

    def holding(self, starts: NDArray[np.int64], stops: NDArray[np.int64]) -> list[Extent]:
        """As `read_extents` gives them, and perhaps more."""
        known = self._extents
        if known:
            ends = np.array([0, *(offset + len(data) for offset, data in known)])
            before = np.searchsorted([offset for offset, _ in known], starts, side="right")
            is_new = ends[before] < stops
            starts, stops = starts[is_new], stops[is_new]
        if not len(starts):
            return known
        with self._file.open() as stream:
            found = read_extents(self._file, stream, starts, stops)
        self._file.check_unchanged()
        with self._lock:
            self._extents = _outermost(self._extents + found)
            return self._extents


def _outermost(extents: list[Extent]) -> list[Extent]:
    """The ranges that no other contains, so that a later start means a later end."""
    kept: list[Extent] = []
    end = -1
    for offset, data in sorted(extents, key=lambda each: (each[0], -len(each[1]))):
        if offset + len(data) > end:
            kept.append((offset, data))
            end = offset + len(data)
    return kept
