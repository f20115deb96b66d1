"""A window function with an ORDER BY of its own, over frames that differ from row to row.

No frame is listed or sorted. A row's place among those of its frame is a count, and the row at a
place is an order statistic.
"""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import cast

import numpy as np
import pyarrow as pa

from dfschema.functions.window.entry import WindowFunction, WindowInput
from dfschema.functions.window.navigation import with_default
from dfschema.kernels.buckets import Frames
from dfschema.kernels.sorting import SortColumn, order_by_codes, row_codes
from dfschema.kernels.windows import Picked, Runs, Window
from dfschema.types.buffers import validity


def in_frame_order(
    function: WindowFunction,
    frames: Frames,
    args: Sequence[pa.Array],
    keys: Sequence[SortColumn],
    ignore_nulls: bool,
) -> Picked:
    length = len(frames.starts)
    codes = row_codes(keys, length)
    order = order_by_codes(codes)
    places = np.empty(length, np.int64)
    places[order] = np.arange(length)
    peers = Runs(np.diff(codes.values[order], prepend=codes.values[order[:1]] - 1) != 0)
    whole = Window(peers, peers.starts.copy)
    if not function.is_navigation:
        limits = np.stack([places, peers.first[places], peers.end[places]])
        own, first, end = frames.count_before(places, limits)
        # To a ranking function, each row is then in a partition of its own: its frame.
        window = SimpleNamespace(
            rows=own,
            partitions=SimpleNamespace(first=0, end=frames.stops - frames.starts),
            peers=SimpleNamespace(first=first, end=end),
            counts=whole.counts,
        )
        return function.kernel(cast(Window, window), WindowInput(args, lambda: frames, False))
    values, counts, default = (*args, None, None)[:3]
    present = validity([values]) if ignore_nulls else None
    sizes = frames.count(present)
    steps, valid = whole.counts(counts, -1 if function.name == "lag" else 1)
    if function.reads_frame:
        wanted = sizes - steps if function.name == "last_value" else steps - 1
    else:
        counted = places if present is None else np.where(present, places, length)
        before, through = frames.count_before(counted, np.stack([places, places + 1]))
        wanted = np.where(steps > 0, through - 1, before) + steps
    rows = np.full(length, -1)
    if (is_found := (wanted >= 0) & (wanted < sizes)).any():
        rows = np.where(is_found, frames.nth(places, present, wanted[np.newaxis])[0], -1)
    if not function.reads_frame:
        rows = np.where(steps == 0, whole.rows, rows)
    return with_default(values, rows, default, valid)
