"""A row's place in its partition."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema.errors import ExecutionError
from dfschema.functions.signature import Signature
from dfschema.functions.window.entry import WindowFunction, WindowInput, is_count
from dfschema.kernels.windows import Picked, Window
from dfschema.kernels.words import Words
from dfschema.types import BIGINT, DOUBLE
from dfschema.types.buffers import from_numpy


def _row_number(window: Window) -> Words:
    return window.rows - window.partitions.first + 1


def _rank(window: Window) -> Words:
    return window.peers.first - window.partitions.first + 1


def _dense_rank(window: Window) -> Words:
    return window.peers.numbers - window.peers.numbers[window.partitions.first] + 1


def _percent_rank(window: Window) -> NDArray[np.float64]:
    return (_rank(window) - 1) / np.maximum(window.partitions.end - window.partitions.first - 1, 1)


def _cume_dist(window: Window) -> NDArray[np.float64]:
    first = window.partitions.first
    return (window.peers.end - first) / (window.partitions.end - first)


def _ranking(
    name: str, type: pa.DataType, compute: Callable[[Window], NDArray[Any]], is_rank: bool = False
) -> WindowFunction:
    return WindowFunction(
        name,
        lambda given: None if given else Signature([], type),
        lambda window, _: Picked(from_numpy(compute(window), type), None),
        is_rank=is_rank,
    )


def _ntile_type(given: Sequence[pa.DataType]) -> Signature | None:
    return Signature([BIGINT], BIGINT) if len(given) == 1 and is_count(given[0]) else None


def _ntile(window: Window, given: WindowInput) -> Picked:
    counts, valid = window.counts(given.args[0])
    if (counts <= 0).any():
        raise ExecutionError("ntile needs a number of tiles greater than zero")
    place = window.rows - window.partitions.first
    small, larger = np.divmod(window.partitions.end - window.partitions.first, counts)
    # The first `larger` tiles have one row more.
    tile = np.maximum(place // (small + 1), (place - larger) // np.maximum(small, 1))
    return Picked(from_numpy(tile + 1, BIGINT, valid), None)


FUNCTIONS = (
    _ranking("row_number", BIGINT, _row_number, is_rank=True),
    _ranking("rank", BIGINT, _rank, is_rank=True),
    replace(_ranking("dense_rank", BIGINT, _dense_rank, is_rank=True), aliases=("rank_dense",)),
    _ranking("percent_rank", DOUBLE, _percent_rank),
    _ranking("cume_dist", DOUBLE, _cume_dist),
    WindowFunction("ntile", _ntile_type, _ntile),
)
