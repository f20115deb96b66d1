"""Counts, minimums and maximums of many columns from the footer, where it has them exactly."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema import types
from dfschema.kernels.ranges import expand
from dfschema.sources.formats.parquet._footer import Shape, Trait
from dfschema.sources.formats.parquet.blocks import Decodable, Form
from dfschema.sources.formats.parquet.file import ParquetFile
from dfschema.sources.formats.parquet.footer import Physical
from dfschema.sources.formats.parquet.zones import BOUNDS, sound_bounds
from dfschema.sources.protocol import Statistic
from dfschema.types.buffers import Mask, from_numpy


def summary(
    decodable: Decodable,
    statistic: Statistic,
    positions: NDArray[np.intp],
    row_groups: Sequence[int],
) -> pa.Array | None:
    """A block with a row for each row group, or None if any of its values is in doubt."""
    file, footer = decodable.file, decodable.file.footer
    rows = np.tile(footer.row_counts[row_groups], max(len(positions), 1))
    if not len(positions):
        return from_numpy(rows, types.BIGINT)
    kinds = np.unique(file.kinds[positions]).tolist()
    # Writers have taken the statistics of a dictionary for those of its rows.
    stored_types = {file.patterns.field(kind).type for kind in kinds}
    if not all(types.has_bounds(each) and types.sql_type(each) == each for each in stored_types):
        return None
    leaves = file.first_leaves[positions]
    shapes = footer.leaves["shape"][leaves].repeat(len(row_groups))
    chunks = footer.chunks[row_groups].take(leaves, axis=1).T.ravel()
    found = footer.summaries(np.ascontiguousarray(chunks["statistics"]))
    nulls = np.where(shapes == Shape.REQUIRED, 0, found["nulls"])
    is_sound = (shapes != Shape.NESTED) & (chunks["traits"] & Trait.ENCRYPTED == 0)
    if not (is_sound & (chunks["values"] == rows) & (nulls >= 0) & (nulls <= rows)).all():
        return None
    if statistic == "count":
        return from_numpy(rows - nulls, types.BIGINT)

    type, *others = stored_types
    length, physical, *_ = footer.leaves[leaves[0]].item()
    alike = footer.leaves[leaves]
    if others or (alike["physical"] != physical).any() or (alike["length"] != length).any():
        return None
    if len(footer.orders) != len(footer.leaves) or len(set(footer.orders)) > 1:
        return None
    if sound_bounds(file, leaves[0], physical, type) != BOUNDS:
        return None
    is_greatest, filled = statistic == "max", nulls < rows
    if types.is_string(type):
        return _texts(file, found, is_greatest, filled)
    number = decodable.form_numbers[positions[0]]
    if number < 0:
        return None
    return _numbers(file, found, is_greatest, filled, decodable.forms[number])


def _texts(
    file: ParquetFile, found: NDArray[Any], is_greatest: bool, filled: Mask
) -> pa.Array | None:
    """Text may have been cut short, unless the writer says that it was not."""
    end = int(is_greatest)
    starts, sizes = found["starts"][:, end], found["sizes"][:, end] * filled
    if (found["exact"][filled, end] != 1).any() or (sizes < 0).any():
        return None
    data = np.frombuffer(file.footer.data, np.uint8)[expand(starts, sizes)[1]]
    buffers = [np.packbits(filled, bitorder="little"), np.r_[0, sizes].cumsum(dtype=np.int32), data]
    values = pa.Array.from_buffers(pa.binary(), len(found), list(map(pa.py_buffer, buffers)))
    try:
        return values.cast(types.VARCHAR)
    except pa.ArrowInvalid:
        return None


def _numbers(
    file: ParquetFile, found: NDArray[Any], is_greatest: bool, filled: Mask, form: Form
) -> pa.Array | None:
    end, (type, physical, stored_size, size) = int(is_greatest), form
    own = found[filled]
    if (own["sizes"] != stored_size).any() or (own["exact"][:, end] == 0).any():
        return None
    places = np.add.outer(found["starts"][:, end] * filled, np.arange(stored_size))
    stored = np.frombuffer(file.footer.data, np.uint8).take(places, mode="clip")
    if physical == Physical.FIXED_BYTES:
        stored = stored[:, ::-1]
    values = np.empty((len(found), size), np.uint8)
    values[:] = (stored[:, -1:] >> 7) * 0xFF
    values[:, :stored_size] = stored[:, :size]
    if types.is_float(type):
        # Bounds leave out NaN, which SQL takes for the greatest, and do not keep the sign of zero.
        floats = values.view(f"f{size}")[filled]
        if np.isnan(floats).any() or not floats.all() or (is_greatest and own["nans"].any()):
            return None
    data = np.packbits(values, bitorder="little") if types.is_boolean(type) else values
    validity = np.packbits(filled, bitorder="little")
    return pa.Array.from_buffers(type, len(found), [pa.py_buffer(validity), pa.py_buffer(data)])
