"""What a Parquet footer says of a column in each row group, and what follows from that.

Bounds are kept as keys: plain values that Python orders as SQL orders the column's. A decimal is
its unscaled integer, a date or a time its ticks, and a string its bytes.
"""

import math
import re
import struct
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from dfschema import types
from dfschema.sources.formats.parquet._footer import Shape, Trait
from dfschema.sources.formats.parquet.file import ParquetFile
from dfschema.sources.formats.parquet.footer import Physical
from dfschema.sources.protocol import ColumnFilter, ColumnStatistics
from dfschema.sources.statistics import has_range, summarised
from dfschema.types.buffers import to_array, to_numpy

Key: TypeAlias = Any

# The fields of Parquet's Statistics, and the members of its ColumnOrder.
_DEPRECATED_BOUNDS, _NULLS, _DISTINCT, BOUNDS = (2, 1), 3, 4, (6, 5)
_TYPE_ORDER, _TOTAL_ORDER = 1, 2
_NUMBERS: dict[int, str] = {
    Physical.BOOLEAN: "<?",
    Physical.INT32: "<i",
    Physical.INT64: "<q",
    Physical.FLOAT: "<f",
    Physical.DOUBLE: "<d",
}


class Zone(NamedTuple):
    """One column of one row group. None stands for what the footer does not say."""

    rows: int
    nulls: int | None = None
    distinct: int | None = None
    low: Key = None
    """No value is less, and none but NaN is greater than `high`. Neither need be a value."""
    high: Key = None


def read_zone(file: ParquetFile, row_group: int, position: int, type: pa.DataType) -> Zone:
    """`type` is the column's in SQL."""
    footer, leaf = file.footer, file.first_leaves[position]
    rows = int(footer.row_counts[row_group])
    # The NULLs of a nested column's leaf are not those of the column.
    if not types.has_bounds(type) or footer.leaves["shape"][leaf] == Shape.NESTED:
        return Zone(rows)
    chunk = footer.chunks[row_group, leaf]
    if not chunk["statistics"] or chunk["traits"] & Trait.ENCRYPTED:
        return Zone(rows)
    found = footer.statistics(chunk["statistics"])
    # Some writers give -1 for a count that they do not know.
    nulls = found[_NULLS] if 0 <= found.get(_NULLS, -1) <= rows else None
    zone = Zone(rows, nulls, max(found.get(_DISTINCT, 0), 0) or None)
    length, physical, *_ = footer.leaves[leaf].item()
    fields = sound_bounds(file, leaf, physical, type)
    bounds = [_stored_key(found.get(each), physical, length, type) for each in fields]
    # Some writers leave NaN as a bound. Unsigned integers that were compared as signed have
    # either the right bounds or these the wrong way round.
    if not bounds or None in bounds or not bounds[0] <= bounds[1]:
        return zone
    return zone._replace(low=bounds[0], high=bounds[1])


def range_zone(values: range) -> Zone:
    ends = sorted((values[0], values[-1])) if values else ()
    return Zone(len(values), 0, len(values), *ends)


def sound_bounds(file: ParquetFile, leaf: int, physical: int, type: pa.DataType) -> tuple[int, ...]:
    """The fields whose bounds were found in the order of `type`, if any were.

    Without a column order only the deprecated bounds have a meaning. They compare bytes as signed,
    which is no type's order. parquet-mr knew no other before 1.10, and parquet-cpp did so for
    decimals until it was named parquet-cpp-arrow.
    """
    orders, writer = file.footer.orders, file.writer
    order = orders[leaf] if len(orders) == len(file.footer.leaves) else None
    if physical in _NUMBERS:
        is_known = order == _TYPE_ORDER or (order == _TOTAL_ORDER and types.is_float(type))
        return _DEPRECATED_BOUNDS if order is None else BOUNDS if is_known else ()
    if physical == Physical.INT96 or order != _TYPE_ORDER:
        return ()
    if re.match(r"parquet-mr version (0|1\.\d)\.", writer):
        return ()
    return () if types.is_decimal(type) and writer.startswith("parquet-cpp version") else BOUNDS


def _stored_key(raw: bytes | None, physical: int, length: int, type: pa.DataType) -> Key:
    """None if it is missing, or is a number that has been cut short."""
    if raw is None:
        return None
    if physical in _NUMBERS:
        layout = (
            _NUMBERS[physical].upper() if pa.types.is_unsigned_integer(type) else _NUMBERS[physical]
        )
        return struct.unpack(layout, raw)[0] if len(raw) == struct.calcsize(layout) else None
    is_whole = len(raw) == length if physical == Physical.FIXED_BYTES else bool(raw)
    if types.is_decimal(type):
        return int.from_bytes(raw, "big", signed=True) if is_whole else None
    if types.is_float(type):
        return struct.unpack("<e", raw)[0] if len(raw) == 2 else None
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
