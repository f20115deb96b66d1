"""`timezone(zone, x)`, which is `x AT TIME ZONE zone`: between instants and a zone's wall clock.

The rules come from `zoneinfo`, which answers for one instant at a time. So each zone's transitions
are found once, about a year at a time, and rows are looked up among them.
"""

import re
import zoneinfo
from bisect import bisect_left
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache, partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from dfschema.errors import ExecutionError
from dfschema.functions.scalar.overloads import (
    TIMESTAMP_NS,
    TIMESTAMPTZ_NS,
    AtInfinity,
    Overload,
    checked_sum,
)
from dfschema.schema.views import nearest
from dfschema.text import quoted
from dfschema.types import TICKS_PER_SECOND, TIMESTAMP, TIMESTAMPTZ, VARCHAR
from dfschema.types.buffers import to_numpy
from dfschema.types.casts.intervals import Ints
from dfschema.types.casts.temporal import SECONDS_PER_DAY

_ABBREVIATIONS = {
    "cst": "America/Chicago",
    "ist": "Asia/Kolkata",
    "jst": "Asia/Tokyo",
    "pst": "America/Los_Angeles",
}
_FIXED_OFFSET = re.compile(r"(?:utc|gmt)([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?", re.ASCII)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST = int(datetime(1800, 1, 1, tzinfo=UTC).timestamp())
"""No zone has a transition before this."""
_REGULAR = int(datetime(2100, 1, 1, tzinfo=UTC).timestamp())
"""From here on every zone follows a yearly rule, which repeats with the calendar."""
_CALENDAR_CYCLE = 146_097 * SECONDS_PER_DAY
_PROBE_STEP = 3 * SECONDS_PER_DAY
"""No zone has had two transitions this close."""
_BLOCK = 120 * _PROBE_STEP


@cache
def _names() -> dict[str, str]:
    # `localtime` is the machine's own zone, on which no result may depend.
    names = sorted(zoneinfo.available_timezones() - {"localtime"})
    return {name.lower(): name for name in names} | _ABBREVIATIONS


def _zone(name: str) -> tzinfo:
    if known := _names().get(name.lower()):
        return zoneinfo.ZoneInfo(known)
    if fixed := _FIXED_OFFSET.fullmatch(name.lower()):
        sign, hours, minutes = fixed.groups("0")
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    close = nearest(name, list(_names().values()))
    hint = f"Did you mean {quoted(close[0])}?" if close else "Write Europe/Paris or UTC+2, say."
    raise ExecutionError(f"{quoted(name)} is not a time zone. {hint}")


def _offset_at(zone: tzinfo, second: int) -> int:
    offset = (_EPOCH + timedelta(seconds=second)).astimezone(zone).utcoffset()
    return int(offset.total_seconds()) if offset else 0


@lru_cache(maxsize=256)
def _probes(block: int) -> list[datetime]:
    seconds = range(block * _BLOCK, (block + 1) * _BLOCK + 1, _PROBE_STEP)
    return [_EPOCH + timedelta(seconds=each) for each in seconds]


@lru_cache(maxsize=2**16)
def _transitions(zone: tzinfo, block: int) -> list[tuple[int, int]]:
    """The block's first second and each at which the offset changes, with the offsets from then."""
    first = block * _BLOCK
    probed = [zone.utcoffset(each.astimezone(zone)) for each in _probes(block)]
    found = [(first, _offset_at(zone, first))]
    for step, (old, new) in enumerate(pairwise(probed)):
        if old != new:
            seconds = range(first + step * _PROBE_STEP, first + (step + 1) * _PROBE_STEP + 1)
            offset = _offset_at(zone, seconds[-1])
            wait = bisect_left(seconds, True, key=lambda each: _offset_at(zone, each) == offset)
            found.append((seconds[wait], offset))
    return found


def _offsets(zone: tzinfo, seconds: Ints, on_wall_clock: bool) -> Ints:
    """The zone's seconds east of UTC at each instant, or at each reading of its wall clock.

    A reading that is skipped takes the earlier offset, and one that is repeated the later.
    """
    cycles = np.maximum(seconds - _REGULAR, 0) // _CALENDAR_CYCLE
    seconds = np.maximum(seconds - cycles * _CALENDAR_CYCLE, _EARLIEST)
    blocks = np.union1d((seconds - _PROBE_STEP) // _BLOCK, (seconds + _PROBE_STEP) // _BLOCK)
    table = np.array([each for block in blocks.tolist() for each in _transitions(zone, block)])
    # Where one block merely continues another, its start is no transition.
    starts, offsets = table[np.diff(table[:, 1], prepend=SECONDS_PER_DAY) != 0].T
    if on_wall_clock:
        starts = starts + offsets
    found: Ints = offsets[np.searchsorted(starts, seconds, "right") - 1]
    return found


def _convert(source: pa.DataType, zones: pa.Array, ticks: Ints) -> Ints:
    per_second, on_wall_clock = TICKS_PER_SECOND[source.unit], source.tz is None
    encoded = zones.dictionary_encode()
    codes, seconds = np.broadcast_arrays(to_numpy(encoded.indices), ticks // per_second)
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    offsets = np.empty(len(seconds), np.int64)
    for name, rows in zip(encoded.dictionary.to_pylist(), groups, strict=False):
        offsets[rows] = _offsets(_zone(name), seconds[rows], on_wall_clock)
    return checked_sum(ticks, offsets * (-per_second if on_wall_clock else per_second))


CONVERSIONS = tuple(
    Overload((VARCHAR, source), target, partial(_convert, source), AtInfinity.KEEP)
    for pair in ((TIMESTAMP, TIMESTAMPTZ), (TIMESTAMP_NS, TIMESTAMPTZ_NS))
    for source, target in (pair, pair[::-1])
)
