"""Makes intervals from counts of a unit: `to_days` and its kin."""

from functools import partial

import numpy as np

from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.overloads import (
    Overload,
    Overloads,
    checked_integers,
    checked_product,
)
from dfschema.types import BIGINT, DOUBLE, INTERVAL
from dfschema.types.casts.intervals import MAX_MICROS, Floats, Intervals, Ints
from dfschema.types.casts.units import DAYS_IN, MICROS_IN, MONTHS_IN, UNITS

_IRREGULAR_PLURALS = {"century": "centuries", "millennium": "millennia"}
_FRACTIONAL = ("second", "millisecond")


def _lengths(unit: str) -> tuple[int, int, int]:
    return MONTHS_IN.get(unit, 0), DAYS_IN.get(unit, 0), MICROS_IN.get(unit, 0)


def _whole(unit: str, counts: Ints) -> Intervals:
    return Intervals(*(checked_product(counts, each) for each in _lengths(unit)))


def _fractional(unit: str, counts: Floats) -> Intervals:
    return _whole("microsecond", checked_integers(np.rint(counts * MICROS_IN[unit])))


def _truncating(unit: str, counts: Floats) -> Intervals:
    return _whole(unit, checked_integers(counts))


def _maker(unit: str, *, any_number: bool = False) -> ScalarFunction:
    name = f"to_{_IRREGULAR_PLURALS.get(unit, unit + 's')}"
    if unit in _FRACTIONAL:
        form = Overload((DOUBLE,), INTERVAL, partial(_fractional, unit))
    elif any_number:
        form = Overload((DOUBLE,), INTERVAL, partial(_truncating, unit))
    else:
        form = Overload((BIGINT,), INTERVAL, partial(_whole, unit))
    return Overloads(name, form).function()


OF_ANY_NUMBER = {unit: _maker(unit, any_number=True) for unit in UNITS}


def interval_value(count: int, unit: str) -> tuple[int, int, int] | None:
    """A whole number of units, or None if an interval cannot hold that many."""
    months, days, micros = (count * each for each in _lengths(unit))
    if abs(months + days) >= 2**31 or abs(micros) > MAX_MICROS:
        return None
    return months, days, micros * 1_000


FUNCTIONS = tuple(map(_maker, UNITS))
