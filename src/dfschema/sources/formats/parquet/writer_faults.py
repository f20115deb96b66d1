"""What some writers put in a footer that must not be taken as it stands."""

import re
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema.sources.formats.parquet._footer import Footer, Trait
from dfschema.sources.formats.parquet.footer import Converted, Physical
from dfschema.sources.formats.parquet.misread_types import (
    FIRST_GREGORIAN_DAY,
    as_intervals,
    from_julian,
)
from dfschema.sources.formats.parquet.splicing import Splicer
from dfschema.sources.leaves import leaf_types
from dfschema.types import VARCHAR

Correction: TypeAlias = Callable[[pa.Array], pa.Array]

_DICTIONARY_ENCODINGS = 1 << 2 | 1 << 8
_TICKS_A_DAY = {
    Converted.DATE: 1,
    Converted.TIMESTAMP_MILLIS: 86_400_000,
    Converted.TIMESTAMP_MICROS: 86_400_000_000,
}
# Before 11, it took the NULLs or the bounds of a categorical from its dictionary or first chunk.
_OLD_ARROW = re.compile(r"parquet-cpp version|parquet-cpp-arrow version (\d|10)\.")


def unsound_statistics(footer: Footer, splicer: Splicer, writer: str) -> NDArray[np.bool_] | None:
    """For each chunk, whether it may be of a categorical whose statistics are wrong."""
    chunks = footer.chunks
    if not (writer.startswith("fastparquet") or _OLD_ARROW.match(writer)):
        return None
    unsound: NDArray[np.bool_] = chunks["encodings"] & _DICTIONARY_ENCODINGS > 0
    unsound |= chunks["traits"] & Trait.HAS_DICTIONARY > 0
    if writer.startswith("fastparquet"):  # Its bounds are in the order of the categories.
        return unsound
    unsound &= footer.leaves["physical"] == Physical.BYTE_ARRAY
    if splicer.stored and unsound.any():
        stored = (leaf for field in splicer.declared_schema() for leaf in leaf_types(field.type))
        is_categorical = np.fromiter(map(pa.types.is_dictionary, stored), np.bool_)
        unsound &= is_categorical if len(is_categorical) == len(footer.leaves) else True
    return unsound


def corrections(footer: Footer) -> dict[int, Correction]:
    """By leaf, what turns the values that pyarrow gives into those that the footer means."""
    converted = footer.leaves["converted"]
    found: dict[int, Correction] = dict.fromkeys(_where(converted == Converted.ENUM), _as_text)
    found |= dict.fromkeys(_where(converted == Converted.INTERVAL), as_intervals)
    entries = dict(footer.entries)
    spark = tuple(map(int, re.findall(rb"\d+", entries.get(b"org.apache.spark.version", b""))[:2]))
    is_julian = bytes(entries.get(b"writer.date.proleptic", b"")) == b"false"  # Hive's.
    if is_julian or () < spark < (3, 0) or b"org.apache.spark.legacyDateTime" in entries:
        for kind, ticks in _TICKS_A_DAY.items():
            leaves = _where(converted == kind)
            found |= {e: from_julian for e in leaves if _may_be_early(footer, e, ticks)}
    if is_julian or () < spark < (3, 1) or b"org.apache.spark.legacyINT96" in entries:
        found |= dict.fromkeys(_where(footer.leaves["physical"] == Physical.INT96), from_julian)
    return found


def as_declared(read: pa.DataType, declared: pa.DataType) -> list[Correction | None]:
    """For each leaf. arrow-rs stores seconds as plain integers, and their type only for Arrow."""
    pairs = zip(leaf_types(read), leaf_types(declared), strict=False)
    return [
        partial(_viewed, meant)
        if pa.types.is_signed_integer(given)
        and pa.types.is_temporal(meant)
        and not pa.types.is_interval(meant)
        and given.bit_width == meant.bit_width
        else None
        for given, meant in pairs
    ]


def _viewed(type: pa.DataType, array: pa.Array) -> pa.Array:
    return array.view(type)


def _as_text(array: pa.Array) -> pa.Array:
    return array.cast(VARCHAR)


def _may_be_early(footer: Footer, leaf: int, ticks_a_day: int) -> bool:
    """The calendars agree from 1582 on, so most columns need no correction."""
    for offset in footer.chunks[:, leaf]["statistics"].tolist():
        statistics = footer.statistics(offset) if offset else {}
        least = statistics.get(6) or statistics.get(2)
        if not least:
            return True
        if int.from_bytes(least, "little", signed=True) < FIRST_GREGORIAN_DAY * ticks_a_day:
            return True
    return False


def _where(flags: NDArray[np.bool_]) -> list[int]:
    return flags.nonzero()[0].tolist()
