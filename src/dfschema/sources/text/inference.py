"""Gathers what every cell of a file could be, and chooses one reading for each column."""

from collections.abc import Callable, Sequence
from functools import cache, reduce
from operator import or_

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dfschema.expr import types
from dfschema.expr.buffers import Mask, Rows, rows_equal_to, to_numpy
from dfschema.sources.options import TextOptions
from dfschema.sources.text import dates
from dfschema.sources.text.conversion import NOTHING, ONLY_MARKERS, TEXT, Reading, plain_numbers
from dfschema.sources.text.shapes import (
    ANY_WAY,
    BOOLEAN,
    COMMA,
    FIRST_DATE,
    POINT,
    SHORT_YEAR,
    Shape,
    Trait,
    classify,
    shapes_of,
)
from dfschema.text import quoted

_DAY_FIRST = FIRST_DATE << dates.SPELLINGS.index(dates.DAY_FIRST)
_MONTH_FIRST = FIRST_DATE << dates.SPELLINGS.index(dates.MONTH_FIRST)
_EITHER_ORDER = _DAY_FIRST | _MONTH_FIRST
_GIVEN_FORMAT = FIRST_DATE << len(dates.SPELLINGS)
_EITHER_MARK = POINT | COMMA


class Evidence:
    """For each column, the ways in which all its cells can be read, and the traits that any has."""

    def __init__(self, width: int, options: TextOptions) -> None:
        self.spellings: tuple[str, ...] = dates.SPELLINGS
        if options.date_format:
            self.spellings += (dates.format_pattern(options.date_format),)
        self._has_markers = options.null_values is None
        self._ways = np.full(width, ANY_WAY, np.int32)
        self._traits, self._digits, self._scale = np.zeros((3, width), np.int32)

    def columns(self) -> list[Shape]:
        arrays = self._ways, self._traits, self._digits, self._scale
        return list(map(Shape, *(array.tolist() for array in arrays)))

    def add(self, columns: Sequence[pa.Array]) -> None:
        """Takes all columns in each kernel call, and more rows each time as text drops out."""
        rows, start = len(columns[0]), 0
        cells = pa.concat_arrays(columns)
        while start < rows and len(open := np.flatnonzero(self._ways)):
            stop = min(rows, 32 * start + 1 + 256 // len(open))
            self._add(open, cells.take((open[:, None] * rows + np.arange(start, stop)).ravel()))
            start = stop

    def _add(self, columns: Rows, cells: pa.Array) -> None:
        encoded = pc.dictionary_encode(shapes_of(cells), null_encoding="encode")
        shapes = np.array(list(map(self._classify, encoded.dictionary.to_pylist())), np.int32)
        which = to_numpy(encoded.indices).reshape(len(columns), -1)
        ways, traits, digits, scale = (field[which] for field in shapes.T)
        ways &= (self._ways[columns] & np.bitwise_and.reduce(ways, axis=1))[:, None]
        self._check_values(cells, ways.ravel(), traits.ravel())
        self._ways[columns] = np.bitwise_and.reduce(ways, axis=1)
        self._traits[columns] |= np.bitwise_or.reduce(traits, axis=1)
        self._digits[columns] = np.maximum(self._digits[columns], digits.max(axis=1))
        self._scale[columns] = np.maximum(self._scale[columns], scale.max(axis=1))

    def _classify(self, shape: str | None) -> Shape:
        if shape is None:
            return Shape(ANY_WAY, 0)
        found = classify(shape, self.spellings)
        is_text = found.traits == Trait.MARKER and shape.strip() and not self._has_markers
        return Shape(0) if is_text else found

    def _check_values(
        self, cells: pa.Array, ways: NDArray[np.int32], traits: NDArray[np.int32]
    ) -> None:
        """What shapes cannot show: whether a date exists, and whether a number is in range."""

        def having(bits: NDArray[np.int32], bit: int) -> tuple[Rows, pa.Array]:
            at = np.flatnonzero(bits & int(bit))
            return at, pc.utf8_trim_whitespace(cells.take(at))

        open_ways = ways * (traits & int(Trait.VALUE))
        any_way, any_trait = (int(np.bitwise_or.reduce(each)) for each in (open_ways, traits))
        for index, spelling in enumerate(self.spellings):
            if any_way & (way := FIRST_DATE << index):
                at, texts = having(open_ways, way)
                valid, is_far = dates.check_moments(texts, spelling)
                ways[at[~valid]] &= ~way
                traits[at[valid & is_far]] |= int(Trait.BEYOND_NANOS)
        if any_trait & Trait.NINETEEN_DIGITS:
            at, texts = having(traits, Trait.NINETEEN_DIGITS)
            values = plain_numbers(texts, ".").cast(types.HUGEINT)
            low, high = pa.array([-(2**63), 2**63 - 1]).cast(types.HUGEINT)
            beyond = pc.or_(pc.less(values, low), pc.greater(values, high))
            traits[at[_mask(beyond)]] |= int(Trait.BEYOND_INT64)
        if any_trait & Trait.VAST:
            # Identifiers such as 12e4567 would become infinity, or zero.
            at, texts = having(traits, Trait.VAST)
            for way, mark in (POINT, "."), (COMMA, ","):
                fits = (ways[at] & way) > 0
                values = to_numpy(plain_numbers(texts.filter(fits), mark).cast(types.DOUBLE))
                ways[at[fits][np.isinf(values) | (values == 0)]] &= ~way


def _mask(truths: pa.Array) -> Mask:
    return rows_equal_to(True, truths, len(truths))


class _Ambiguity(Exception):
    """A column has two readings. Holds a pattern for a value that shows it, and the advice."""


def choose_readings(
    evidence: Evidence,
    names: Sequence[str],
    delimiter: str,
    options: TextOptions,
    example: Callable[[int, str], str],
) -> list[Reading]:
    """`example(position, pattern)` finds a value of a column, for a message."""
    columns, given = evidence.columns(), options.column_types()
    # A column that the user has typed as text says nothing of how the others are written.
    wanted = [given.get(name) for name in names]
    telling = {
        column
        for column, type in zip(columns, wanted, strict=True)
        if type is None or not types.is_string(type)
    }
    conventions = _Conventions(telling, evidence.spellings, delimiter, options)
    shared = cache(lambda reading: reading)
    choose = cache(lambda column, type: shared(conventions.reading(column, type)))
    readings = []
    for position, column in enumerate(columns):
        try:
            readings.append(choose(column, wanted[position]))
        except _Ambiguity as ambiguity:
            pattern, advice = ambiguity.args
            value = example(position, pattern)
            raise ValueError(
                f"column {quoted(names[position])} has {quoted(value)}, {advice(value)}"
            ) from None
    return readings


def formatted_dates(evidence: Evidence, options: TextOptions) -> dict[int, Reading]:
    """The columns that `date_format` reads, by position."""
    conventions = _Conventions(set(), evidence.spellings, "", options)
    return {
        position: conventions.reading(column, None)
        for position, column in enumerate(evidence.columns())
        if column.ways & _GIVEN_FORMAT and column.traits & Trait.VALUE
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
        if options.date_format and not options.date_format.startswith(("%Y", "%y")):
            is_day_first = options.date_format.startswith("%d")
            self._orders = _DAY_FIRST if is_day_first else _MONTH_FIRST

    def reading(self, column: Shape, wanted: pa.DataType | None) -> Reading:
        if wanted is not None and (types.is_string(wanted) or types.is_binary(wanted)):
            return Reading(wanted)
        if wanted is not None:
            # Only the ways that lead to the type count, so that it can settle a doubt.
            numeric = types.is_numeric(wanted)
            ways = column.ways & (_EITHER_MARK if numeric else ~_EITHER_MARK)
            found = self._inferred(column._replace(ways=ways))
            return found._replace(type=wanted, has_markers=self._options.null_values is None)
        found = self._inferred(column)
        if found == TEXT:
            return found
        return found._replace(has_markers=bool(column.traits & Trait.MARKER))

    def _inferred(self, column: Shape) -> Reading:
        if not column.traits & Trait.VALUE:
            return ONLY_MARKERS if column.traits else NOTHING
        if column.ways >= FIRST_DATE:
            return self._temporal(column)
        if column.ways & SHORT_YEAR:
            raise _Ambiguity(r"\d", _short_year_advice)
        if column.ways & _EITHER_MARK:
            return self._number(column)
        return Reading(types.BOOLEAN) if column.ways & BOOLEAN else TEXT

    def _temporal(self, column: Shape) -> Reading:
        ways, traits = column.ways, Trait(column.traits)
        if Trait.ZONE | Trait.NO_ZONE in traits or Trait.NANOS | Trait.BEYOND_NANOS in traits:
            return TEXT
        if ways & _EITHER_ORDER == _EITHER_ORDER and not ways & _GIVEN_FORMAT:
            if self._orders not in (_DAY_FIRST, _MONTH_FIRST):
                raise _Ambiguity(r"\d", _order_advice)
            ways = self._orders
        spelling = self._spellings[ways.bit_length() - FIRST_DATE.bit_length()]
        type = dates.temporal_type(
            spelling, Trait.CLOCK in traits, Trait.ZONE in traits, Trait.NANOS in traits
        )
        return Reading(type, spelling=spelling, spelled_type=type)

    def _number(self, column: Shape) -> Reading:
        traits = Trait(column.traits)
        way = self._decimal_mark(column.ways & _EITHER_MARK, traits)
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

    def _decimal_mark(self, ways: int, traits: Trait) -> int:
        """POINT or COMMA, or 0 if the column is better left as text."""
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
        if self._marks == POINT or (self._marks == COMMA and (is_european or not only_points)):
            return self._marks
        if only_points and not self._marks and not is_european:
            return POINT
        raise _Ambiguity(r"\d[.,]\d{3}", _mark_advice)


def _mark_advice(value: str) -> str:
    mark, other = (",", ".") if "," in value else (".", ",")
    return (
        f"which may be a fraction or have a thousands separator; "
        f"pass decimal='{mark}' for the first or decimal='{other}' for the second"
    )


def _order_advice(value: str) -> str:
    mark = "/" if "/" in value else "-"
    return (
        "and no date shows whether the day or the month is first; "
        f"pass date_format='%d{mark}%m{mark}%Y' or date_format='%m{mark}%d{mark}%Y'"
    )


def _short_year_advice(value: str) -> str:
    formats = "'%d/%m/%y' or date_format='%m/%d/%y'" if "/" in value else "'%d-%b-%y'"
    return f"a date whose year has two digits; pass date_format={formats}, or make it text in types"
