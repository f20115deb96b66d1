"""What a Parquet footer says of a column in each row group, and what follows from that.

Bounds are kept as keys: plain values that Python orders as SQL orders the column's. A decimal is
its unscaled integer, a date or a time its ticks, and a string its bytes.
"""

import math
import struct
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from dfschema import types
from dfschema.sources.protocol import ColumnFilter, ColumnStatistics
from dfschema.sources.statistics import has_range, summarised
from dfschema.types.buffers import to_array, to_numpy

Key: TypeAlias = Any


class Zone(NamedTuple):
    """One column of one row group. None stands for what the footer does not say."""

    rows: int
    nulls: int | None = None
    distinct: int | None = None
    low: Key = None
    """No value is less, and none but NaN is greater than `high`. Neither need be a value."""
    high: Key = None


def read_zone(
    row_group: pq.RowGroupMetaData, leaf: int, type: pa.DataType, trusts_bytes: bool
) -> Zone:
    """`type` is the column's in SQL. `trusts_bytes` is for bounds that are stored as bytes."""
    found = row_group.column(leaf).statistics if _has_usable_statistics(type) else None
    if found is None:
        return Zone(row_group.num_rows)
    rows = row_group.num_rows
    # Some writers give -1 for a count that they do not know.
    nulls = found.null_count if found.has_null_count and 0 <= found.null_count <= rows else None
    zone = Zone(rows, nulls, max(found.distinct_count or 0, 0) or None)
    if not found.has_min_max or not _has_sound_order(found.physical_type, trusts_bytes):
        return zone
    low, high = _stored_key(found.min_raw, type), _stored_key(found.max_raw, type)
    # Some writers leave NaN as a bound. Unsigned integers that were compared as signed have
    # either the right bounds or these the wrong way round.
    return zone._replace(low=low, high=high) if low <= high else zone


def range_zone(values: range) -> Zone:
    ends = sorted((values[0], values[-1])) if values else ()
    return Zone(len(values), 0, len(values), *ends)


def _has_usable_statistics(type: pa.DataType) -> bool:
    if pa.types.is_fixed_size_binary(type):
        # Writers may truncate bounds, and pyarrow ends the process on one that is too short.
        return False
    # The NULLs of a nested column's leaf are not those of the column.
    return types.has_bounds(type)


def _has_sound_order(physical_type: str, trusts_bytes: bool) -> bool:
    return trusts_bytes if physical_type.endswith("BYTE_ARRAY") else physical_type != "INT96"


def _stored_key(raw: Any, type: pa.DataType) -> Key:
    if pa.types.is_unsigned_integer(type):
        return raw % 2**type.bit_width
    if isinstance(raw, bytes) and types.is_decimal(type):
        return int.from_bytes(raw, "big", signed=True)
    if isinstance(raw, bytes) and types.is_float(type):
        return struct.unpack("<e", raw)[0]
    return raw


def _keys(values: pa.Array) -> list[Key]:
    if types.is_decimal(values.type):
        return list(map(int, values.view(types.HUGEINT).to_pylist()))
    if types.is_string(values.type):
        values = values.cast(pa.large_binary())
    keys: list[Key] = (
        to_numpy(values).tolist() if types.is_temporal(values.type) else values.to_pylist()
    )
    return keys


def may_pass(filter: ColumnFilter) -> Callable[[Zone], bool]:
    """A test that is false only of zones in which no row passes the filter."""
    if filter.operator == "is_null":
        return lambda zone: zone.nulls != 0
    in_bounds = _bounds_test(filter)
    return lambda zone: zone.nulls != zone.rows and (zone.low is None or in_bounds(zone))


def _bounds_test(filter: ColumnFilter) -> Callable[[Zone], bool]:
    if filter.value is None:
        return lambda _: True
    keys = _keys(to_array(filter.value))
    # Bounds leave out NaN, so any zone of floats may hold this greatest of values.
    if types.is_float(filter.value.type) and (
        filter.operator in (">", ">=") or any(map(math.isnan, keys))
    ):
        return lambda _: True
    keys.sort()
    match filter.operator:
        case "<":
            return lambda zone: zone.low < keys[0]
        case "<=":
            return lambda zone: zone.low <= keys[0]
        case ">":
            return lambda zone: zone.high > keys[0]
        case ">=":
            return lambda zone: zone.high >= keys[0]
    return lambda zone: (at := bisect_left(keys, zone.low)) < len(keys) and keys[at] <= zone.high


def zone_statistics(zones: Sequence[Zone], type: pa.DataType) -> ColumnStatistics:
    rows = sum(zone.rows for zone in zones)
    nulls = sum(zone.nulls or 0 for zone in zones)
    filled = [zone for zone in zones if zone.nulls != zone.rows]
    bounded = [zone for zone in filled if zone.low is not None]
    bounds = None
    if bounded and has_range(type):
        unit = 10**type.scale if types.is_decimal(type) else 1
        low, high = min(zone.low for zone in bounded), max(zone.high for zone in bounded)
        bounds = (low, high) if unit == 1 else (low / unit, high / unit)
    return summarised(type, rows, nulls, bounds, _distinct(filled, rows - nulls))


def _distinct(zones: Sequence[Zone], values: int) -> float | None:
    """Between the most that one zone has and what all have together."""
    counts = [zone.distinct for zone in zones if zone.distinct]
    if not counts or len(counts) < len(zones) or values <= 0:
        return None
    if all(zone.low is not None for zone in zones):
        ordered = sorted(zones, key=lambda zone: zone.low)
        if all(one.high <= other.low for one, other in pairwise(ordered)):
            return sum(counts)
    # The more often values repeat within a zone, the more they are taken to repeat between zones.
    return max(counts) + (sum(counts) - max(counts)) * sum(counts) / values
