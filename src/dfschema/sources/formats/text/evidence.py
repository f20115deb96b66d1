"""Gathers what every cell of a column could be, in one file or in several."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dfschema import types
from dfschema.sources.formats.text import dates
from dfschema.sources.formats.text._cells import FORMS
from dfschema.sources.formats.text.conversion import plain_numbers
from dfschema.sources.formats.text.shapes import (
    ADDRESS,
    ANY_WAY,
    COMMA,
    FIRST_DATE,
    POINT,
    SHORT_YEAR,
    Shape,
    Trait,
    classify,
    shapes_of,
)
from dfschema.sources.options import TextOptions
from dfschema.types.buffers import Mask, Rows, from_numpy, rows_equal_to, to_numpy

GIVEN_FORMAT = FIRST_DATE << len(dates.SPELLINGS)
_NAMED_FORMS = {"long": Shape(ANY_WAY, Trait.LONG), "quoted": Shape(GIVEN_FORMAT)}
_OCTETS = r"^(?:(?:\d\d?|1\d\d|2[0-4]\d|25[0-5])(?:\.|$)){4}$"
_Bits: TypeAlias = NDArray[np.int32]


class Evidence:
    """For each column, the ways in which all its cells can be read, and the traits that any has."""

    def __init__(self, width: int, options: TextOptions) -> None:
        self.spellings: tuple[str, ...] = dates.SPELLINGS
        if options.date_format:
            self.spellings += (dates.format_pattern(options.date_format),)
        self._has_markers = options.null_values is None
        self.takes_forms = not re.fullmatch(r"(%[^bBp]|[\d.,])+", options.date_format or "")
        """Whether the form of a plain number tells all. It does not if that may be a date."""
        self.forms = np.zeros(width, np.uint32)
        self._ways = np.full(width, ANY_WAY, np.int32)
        self._traits, self._digits, self._scale = np.zeros((3, width), np.int32)

    def columns(self) -> list[Shape]:
        ways, traits = self._ways.copy(), self._traits.copy()
        for bit, form in enumerate(FORMS):
            if (has := self.forms >> bit & 1 > 0).any():
                shape = _NAMED_FORMS.get(form) or classify(form, self.spellings)
                ways[has] &= shape.ways
                traits[has] |= int(shape.traits)
        # Infinities alone show no spelling of dates, so only the first is left open.
        ways = np.where(traits & int(Trait.ZONE | Trait.NO_ZONE), ways, ways & (2 * FIRST_DATE - 1))
        arrays = ways, traits, self._digits, self._scale
        return list(map(cache(Shape), *(array.tolist() for array in arrays)))

    def is_empty(self, position: int) -> bool:
        return not (self._traits[position] or self.forms[position])

    def are_text(self) -> Mask:
        """The columns that are known to be."""
        is_text: Mask = self._ways == 0
        return is_text

    def add_forms(self, columns: NDArray[Any]) -> None:
        """Takes in what the compiled reader has noted of each column."""
        self.forms |= columns["forms"]
        np.maximum(self._digits, columns["digits"], out=self._digits)
        np.maximum(self._scale, columns["scale"], out=self._scale)

    def merge(self, other: "Evidence", places: Rows) -> None:
        """Takes in the first columns of `other`, which are at `places` here."""
        own = slice(len(places))
        self.forms[places] |= other.forms[own]
        self._ways[places] &= other._ways[own]
        self._traits[places] |= other._traits[own]
        self._digits[places] = np.maximum(self._digits[places], other._digits[own])
        self._scale[places] = np.maximum(self._scale[places], other._scale[own])

    def add(self, cells: pa.Array, positions: Rows) -> None:
        """Takes a block of text: all columns in each call, and more rows as text drops out."""
        rows, start = len(cells) // max(len(positions), 1), 0
        while start < rows and len(open := np.flatnonzero(self._ways[positions])):
            stop = min(rows, 32 * start + 1 + 256 // len(open))
            chosen = from_numpy(
                (open[:, None] * rows + np.arange(start, stop)).ravel(), types.BIGINT
            )
            self._add(positions[open], cells.take(chosen))
            start = stop

    def _add(self, columns: Rows, cells: pa.Array) -> None:
        encoded = pc.dictionary_encode(shapes_of(cells), null_encoding="encode")
        shapes = np.array(list(map(self._classify, encoded.dictionary.to_pylist())), np.int32)
        which = to_numpy(encoded.indices).reshape(len(columns), -1)
        ways, traits, digits, scale = (field[which] for field in shapes.T)
        ways &= (self._ways[columns] & np.bitwise_and.reduce(ways, axis=1))[:, None]
        _check_dates(cells, ways.ravel(), traits.ravel(), self.spellings)
        _check_numbers(cells, ways.ravel(), traits.ravel())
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


def _having(cells: pa.Array, bits: _Bits, bit: int) -> tuple[Rows, pa.Array]:
    at = np.flatnonzero(bits & int(bit))
    return at, pc.utf8_trim_whitespace(cells.take(at))


def _check_dates(cells: pa.Array, ways: _Bits, traits: _Bits, spellings: Sequence[str]) -> None:
    """What shapes cannot show: whether a date exists."""
    open_ways = ways * (traits & int(Trait.VALUE))
    any_way = int(np.bitwise_or.reduce(open_ways))
    for index, spelling in enumerate(spellings):
        if any_way & (way := FIRST_DATE << index):
            at, texts = _having(cells, open_ways, way)
            valid, is_far = dates.check_moments(texts, spelling)
            ways[at[~valid]] &= ~way
            traits[at[valid & is_far]] |= int(Trait.BEYOND_NANOS)
            if way == GIVEN_FORMAT:
                traits[at[~valid]] |= int(Trait.MISFIT)
    if any_way & SHORT_YEAR:
        # 10.20.30 is a code.
        at, texts = _having(cells, open_ways, SHORT_YEAR)
        is_dotted = _mask(pc.match_substring_regex(texts, r"^\d\d\."))
        valid, _ = dates.check_moments(texts, dates.DOTTED_SHORT_YEAR)
        ways[at[is_dotted & ~valid]] &= ~SHORT_YEAR


def _check_numbers(cells: pa.Array, ways: _Bits, traits: _Bits) -> None:
    """What shapes cannot show: whether a number is in range, and what else it could be."""
    open_ways = ways * (traits & int(Trait.VALUE))
    any_way, any_trait = (int(np.bitwise_or.reduce(each)) for each in (open_ways, traits))

    def numbers(trait: Trait) -> Iterator[tuple[int, Rows, pa.Array]]:
        if any_trait & trait:
            at, texts = _having(cells, traits, trait)
            for way, mark in (POINT, "."), (COMMA, ","):
                fits = (ways[at] & way) > 0
                yield way, at[fits], plain_numbers(texts.filter(fits), mark)

    if any_trait & Trait.NINETEEN_DIGITS:
        at, texts = _having(cells, traits, Trait.NINETEEN_DIGITS)
        values = plain_numbers(texts, ".").cast(types.HUGEINT)
        low, high = pa.array([-(2**63), 2**63 - 1]).cast(types.HUGEINT)
        beyond = pc.or_(pc.less(values, low), pc.greater(values, high))
        traits[at[_mask(beyond)]] |= int(Trait.BEYOND_INT64)
    for way, at, texts in numbers(Trait.VAST):
        # Identifiers such as 12e4567 would become infinity.
        ways[at[np.isinf(to_numpy(texts.cast(types.DOUBLE)))]] &= ~way
    for _, at, texts in numbers(Trait.NEARLY_LONG):
        is_rounded = [not _prints_back(each) for each in texts.to_pylist()]
        traits[at[np.array(is_rounded, np.bool_)]] |= int(Trait.LONG)
    if any_way & ADDRESS:
        at, texts = _having(cells, open_ways, ADDRESS)
        ways[at[~_mask(pc.match_substring_regex(texts, _OCTETS))]] &= ~ADDRESS


def _prints_back(text: str) -> bool:
    return Decimal(f"{float(text):.{len(text.partition('.')[2])}f}") == Decimal(text)


def _mask(truths: pa.Array) -> Mask:
    return rows_equal_to(True, truths, len(truths))
