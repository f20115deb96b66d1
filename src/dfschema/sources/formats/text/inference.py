"""Chooses one reading for each column, from the evidence of its cells and of the other columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce
from operator import or_

import pyarrow as pa
import pyarrow.compute as pc

from dfschema import types
from dfschema.sources.formats.text import dates
from dfschema.sources.formats.text._cells import FORMS
from dfschema.sources.formats.text.conversion import NOTHING, ONLY_MARKERS, TEXT, Reading
from dfschema.sources.formats.text.evidence import GIVEN_FORMAT, Evidence
from dfschema.sources.formats.text.shapes import (
    ADDRESS,
    BOOLEAN,
    COMMA,
    FIRST_DATE,
    MARKERS,
    PAIR,
    POINT,
    SHORT_YEAR,
    TRIPLES,
    Shape,
    Trait,
)
from dfschema.sources.options import TextOptions

_DAY_FIRST = FIRST_DATE << dates.SPELLINGS.index(dates.DAY_FIRST)
_MONTH_FIRST = FIRST_DATE << dates.SPELLINGS.index(dates.MONTH_FIRST)
_EITHER_ORDER = _DAY_FIRST | _MONTH_FIRST
_EITHER_MARK = POINT | COMMA


@dataclass(frozen=True, slots=True)
class Ambiguity:
    """Why a column has no one reading."""

    pattern: str
    """Matches the values that show it."""
    advice: Callable[[str], str]
    unless_date: str | None = None
    """The spelling of values that do not show it after all."""

    def example(self, texts: pa.Array) -> str | None:
        texts = pc.utf8_trim_whitespace(texts.filter(pc.match_substring_regex(texts, self.pattern)))
        if self.unless_date and len(texts):
            texts = texts.filter(~dates.check_moments(texts, self.unless_date)[0])
        return str(texts[0]) if len(texts) else None


def choose_readings(
    evidence: Evidence, names: Sequence[str], delimiter: str, options: TextOptions
) -> list[Reading | Ambiguity]:
    columns, given = evidence.columns()[: len(names)], options.column_types()
    # A column that the user has typed as text says nothing of how the others are written.
    wanted = list(map(given.get, names))
    pairs = set(zip(columns, wanted, strict=True))
    telling = {column for column, type in pairs if type is None or not types.is_string(type)}
    conventions = _Conventions(telling, evidence.spellings, delimiter, options)
    shared = cache(lambda reading: reading)
    choose = cache(lambda column, type: shared(conventions.reading(column, type)))
    readings = list(map(choose, columns, wanted))
    markers = evidence.forms[: len(names)] >> len(FORMS)
    return _with_null_markers(readings, markers.tolist(), wanted) if markers.any() else readings


def _with_null_markers(
    readings: list[Reading | Ambiguity], markers: list[int], wanted: list[pa.DataType | None]
) -> list[Reading | Ambiguity]:
    """A marker that is NULL among numbers or dates is NULL among text too. Each is a bit."""
    used = 0
    for reading, own in zip(readings, markers, strict=True):
        if own & ~used and isinstance(reading, Reading) and not types.is_string(reading.type):
            used |= own
    used &= ~(1 << MARKERS.index("-"))  # In much text, a dash is a value.
    text = TEXT._replace(null_markers=tuple(n + 1 for n in range(len(MARKERS)) if used >> n & 1))
    for at, own in enumerate(markers):
        if own & used and wanted[at] is None and readings[at] in (TEXT, ONLY_MARKERS):
            readings[at] = text if readings[at] == TEXT or own & ~used else NOTHING
    return readings


def formatted_dates(evidence: Evidence, options: TextOptions) -> dict[int, Reading]:
    """The columns that `date_format` reads, by position."""
    conventions = _Conventions(set(), evidence.spellings, "", options)
    return {
        position: reading
        for position, column in enumerate(evidence.columns())
        if column.ways & GIVEN_FORMAT and column.traits & Trait.VALUE
        if isinstance(reading := conventions.reading(column, None), Reading)
    }


class _Conventions:
    """How a file writes numbers and dates, as far as its columns or the user have said."""

    def __init__(
        self, columns: set[Shape], spellings: Sequence[str], delimiter: str, options: TextOptions
    ) -> None:
        self._spellings, self._delimiter, self._options = spellings, delimiter, options

        def shown(either: int) -> int:
            sure = (each.ways & either for each in columns if not each.traits & Trait.CODE_LIKE)
            return reduce(or_, (ways for ways in sure if ways != either), 0)

        self._marks, self._orders = shown(_EITHER_MARK), shown(_EITHER_ORDER)
        self._has_decimal_commas = any(e.ways & (_EITHER_MARK | PAIR) == COMMA for e in columns)
        # 3-Apr-26 and 2026-04-03 are written the same where 04/03/2026 is not.
        format = options.date_format or ""
        self._is_order_given = "%m" in format and not format.startswith(("%Y", "%y"))
        if self._is_order_given:
            self._orders = _DAY_FIRST if format.index("%d") < format.index("%m") else _MONTH_FIRST

    def reading(self, column: Shape, wanted: pa.DataType | None) -> Reading | Ambiguity:
        if wanted is not None and (types.is_string(wanted) or types.is_binary(wanted)):
            return Reading(wanted)
        if wanted is not None:
            # Only the ways that lead to the type count, so that it can settle a doubt.
            numeric = types.is_numeric(wanted)
            ways = column.ways & (_EITHER_MARK if numeric else ~_EITHER_MARK)
            found = self._inferred(column._replace(ways=ways))
            if isinstance(found, Ambiguity):
                return found
            return found._replace(type=wanted, has_markers=self._options.null_values is None)
        found = self._inferred(column)
        if isinstance(found, Ambiguity) or found == TEXT:
            return found
        return found._replace(has_markers=bool(column.traits & Trait.MARKER))

    def _inferred(self, column: Shape) -> Reading | Ambiguity:
        if not column.traits & Trait.VALUE:
            return ONLY_MARKERS if column.traits else NOTHING
        if self._contradicts_format(column):
            return Ambiguity(r"\d", self._misfit_advice, unless_date=self._spellings[-1])
        is_infinite = column.ways & _EITHER_MARK and column.traits & Trait.FLOAT_ONLY
        if column.ways >= FIRST_DATE and not is_infinite:
            return self._temporal(column)
        if column.ways & SHORT_YEAR:
            return Ambiguity(r"\d", _short_year_advice)
        if column.ways & _EITHER_MARK:
            return self._number(column)
        return Reading(types.BOOLEAN) if column.ways & BOOLEAN else TEXT

    def _contradicts_format(self, column: Shape) -> bool:
        """Whether these are dates only with the day and month in other places than were given."""
        ways, order = column.ways, column.ways & _EITHER_ORDER
        if ways & GIVEN_FORMAT or not (ways >= FIRST_DATE or ways & SHORT_YEAR):
            return False
        is_opposite = self._is_order_given and order and not order & self._orders
        return bool(is_opposite or column.traits & Trait.MISFIT)

    def _misfit_advice(self, value: str) -> str:
        return (
            f"which does not fit date_format={self._options.date_format!r}; "
            "correct the format, or make the column text in types"
        )

    def _temporal(self, column: Shape) -> Reading | Ambiguity:
        ways, traits = column.ways, Trait(column.traits)
        if Trait.ZONE | Trait.NO_ZONE in traits or Trait.NANOS | Trait.BEYOND_NANOS in traits:
            return TEXT
        if ways & _EITHER_ORDER == _EITHER_ORDER and not ways & GIVEN_FORMAT:
            if self._orders not in (_DAY_FIRST, _MONTH_FIRST):
                return Ambiguity(r"\d", _order_advice)
            ways = self._orders
        spelling = self._spellings[ways.bit_length() - FIRST_DATE.bit_length()]
        type = dates.temporal_type(
            spelling, Trait.CLOCK in traits, Trait.ZONE in traits, Trait.NANOS in traits
        )
        return Reading(type, spelling=spelling, spelled_type=type)

    def _number(self, column: Shape) -> Reading | Ambiguity:
        traits = Trait(column.traits)
        way = 0 if column.ways & ADDRESS else self._decimal_mark(column.ways & _EITHER_MARK, traits)
        if way == _EITHER_MARK:
            return Ambiguity(r"\d[.,]\d{3}", _mark_advice)
        if way and self._may_be_lists(column):
            return Ambiguity(",", partial(_list_advice, "." if way == POINT else ","))
        if not way:
            return TEXT
        if (Trait.POINT_FRACTION if way == POINT else Trait.COMMA_FRACTION) not in traits:
            type = types.HUGEINT if Trait.BEYOND_INT64 in traits else types.BIGINT
            if column.digits > types.MAX_PRECISION:
                return TEXT
        elif Trait.LONG not in traits:
            type = types.DOUBLE
        elif Trait.FLOAT_ONLY not in traits and column.digits + column.scale <= types.MAX_PRECISION:
            type = pa.decimal128(types.MAX_PRECISION, column.scale)
        elif column.digits <= 15:
            type = types.DOUBLE
        else:
            return TEXT
        mark = "." if way == POINT else ","
        is_plain = way == POINT and Trait.DRESSED not in traits
        return Reading(type, decimal=None if is_plain else mark)

    def _may_be_lists(self, column: Shape) -> bool:
        """Whether its commas may as well part the items of a list."""
        traits = Trait(column.traits)
        if self._options.decimal or self._delimiter == ";":
            return False
        if column.ways & TRIPLES and column.digits > 6:
            # Of numbers that differ a thousandfold, some would start with one digit or two.
            return bool(
                traits & (Trait.DOUBTFUL_COMMA | Trait.UNMARKED) and not column.ways & COMMA
            )
        # Amounts all have two decimals.
        is_amount = column.scale == 2 and not traits & (Trait.TENTHS | Trait.UNMARKED)
        is_open = column.ways & PAIR and Trait.COMMA_FRACTION in traits and column.scale < 3
        return bool(is_open) and not (is_amount or self._has_decimal_commas)

    def _decimal_mark(self, ways: int, traits: Trait) -> int:
        """POINT or COMMA, both if in doubt, or 0 if the column is better left as text."""
        has_fraction = traits & (Trait.POINT_FRACTION | Trait.COMMA_FRACTION)
        is_european = self._delimiter == ";"
        if self._options.decimal:
            return ways & (POINT if self._options.decimal == "." else COMMA)
        if Trait.CODE_LIKE in traits and not (has_fraction or self._marks == COMMA):
            return 0
        if ways == COMMA and self._marks & POINT and not is_european:
            return 0  # Beside decimal points, 1,2 is a list.
        if ways != _EITHER_MARK:
            return ways
        if not traits & (Trait.DOUBTFUL_POINT | Trait.DOUBTFUL_COMMA):
            return POINT
        only_points = Trait.DOUBTFUL_COMMA not in traits
        # Counts would have a small one among them. 48.137 and 52.520 may be from another program.
        may_be_counts = Trait.UNMARKED in traits
        if self._marks == POINT and (only_points or may_be_counts or not is_european):
            return POINT
        if self._marks == COMMA and (not only_points or (is_european and may_be_counts)):
            return COMMA
        return POINT if only_points and not self._marks and not is_european else _EITHER_MARK


def _mark_advice(value: str) -> str:
    mark, other = (",", ".") if "," in value else (".", ",")
    return (
        f"which may be a fraction or have a thousands separator; "
        f"pass decimal='{mark}' for the first or decimal='{other}' for the second"
    )


def _list_advice(mark: str, value: str) -> str:
    return f"which may be a number or a list; pass decimal='{mark}', or make it text in types"


def _order_advice(value: str) -> str:
    mark = "/" if "/" in value else "-"
    return (
        "and no date shows whether the day or the month is first; "
        f"pass date_format='%d{mark}%m{mark}%Y' or date_format='%m{mark}%d{mark}%Y'"
    )


def _short_year_advice(value: str) -> str:
    formats = "'%d/%m/%y' or date_format='%m/%d/%y'" if "/" in value else "'%d-%b-%y'"
    if value[2:3] == ".":
        formats = "'%d.%m.%y'"
    return f"a date whose year has two digits; pass date_format={formats}, or make it text in types"
