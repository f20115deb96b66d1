"""Sorting by several keys, as one sort of integers.

Each key becomes a small integer code, and a row's codes become the digits of one number.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.kernels.nested_keys import comparable
from dfschema.kernels.words import Words, decimal_halves, has_bytes, to_words
from dfschema.types.buffers import to_numpy, validity

_CODE_LIMIT = 2**63


class SortColumn(NamedTuple):
    array: pa.Array
    descending: bool = False
    nulls_first: bool = False


class Codes(NamedTuple):
    """A number in `range(size)` for each row. They order and tie as the rows do."""

    values: Words
    size: int


def sort_rows(columns: Iterable[SortColumn], length: int) -> Words:
    """The row numbers in sorted order. Ties keep their order."""
    return order_by_codes(row_codes(columns, length))


def first_rows(columns: Iterable[SortColumn], length: int, count: int) -> Words:
    """As `sort_rows(...)[:count]`, sorting only the rows that the first key leaves in the race."""
    columns = list(columns)
    if not 0 < count < length // 2:
        return sort_rows(columns, length)[:count]
    leading = row_codes(columns[:1], length).values
    rows = np.flatnonzero(leading <= np.partition(leading, count - 1)[count - 1])
    contenders = [column._replace(array=column.array.take(rows)) for column in columns]
    return rows[sort_rows(contenders, len(rows))[:count]]


def order_by_codes(codes: Codes) -> Words:
    length = len(codes.values)
    row_bits = length.bit_length()
    if codes.size << row_bits > _CODE_LIMIT:
        codes = _dense(codes.values)
    # With its row number in the low bits a key is unique, so the fastest sort is also stable.
    packed = codes.values << row_bits
    packed |= np.arange(length)
    packed.sort()
    packed &= (1 << row_bits) - 1
    return packed


def row_codes(columns: Iterable[SortColumn], length: int) -> Codes:
    codes = Codes(np.zeros(length, np.int64), 1)
    if not length:
        return codes
    for column in columns:
        is_costly = codes.size >= length // 2 > 1 and has_bytes(column.array.type)
        for digit in _tie_breaks(codes, column) if is_costly else _digits(column):
            codes = _append(codes, digit)
    return codes


def _tie_breaks(codes: Codes, column: SortColumn) -> Iterator[Codes]:
    """The digits of only the rows that tie so far, since strings are slow to rank."""
    _, ranks, counts = np.unique(codes.values, return_inverse=True, return_counts=True)
    tied = np.flatnonzero(counts[ranks] > 1)
    for digit in _digits(column._replace(array=column.array.take(tied))):
        values = np.zeros(len(ranks), np.int64)
        values[tied] = digit.values
        yield Codes(values, digit.size)


def order_key(array: pa.Array) -> Words:
    """One word a row that orders as the values do. That of a NULL is arbitrary."""
    words = _ordered_words(array)
    return words[0] if len(words) == 1 else row_codes([SortColumn(array)], len(array)).values


def is_sorted(columns: list[SortColumn], length: int) -> bool:
    codes = row_codes(columns, length).values
    return bool((codes[:-1] <= codes[1:]).all())


def _append(codes: Codes, digit: Codes) -> Codes:
    if codes.size == 1 or digit.size == 1:
        return digit if codes.size == 1 else codes
    while codes.size * digit.size > _CODE_LIMIT:
        if codes.size > digit.size:
            codes = _dense(codes.values)
        else:
            digit = _dense(digit.values)
    return Codes(codes.values * digit.size + digit.values, codes.size * digit.size)


def _digits(column: SortColumn) -> Iterator[Codes]:
    array = column.array
    if array.null_count == len(array):
        return
    valid = validity([array])
    if valid is not None:
        yield Codes((valid if column.nulls_first else ~valid).astype(np.int64), 2)
    for words in _ordered_words(array):
        if valid is not None:
            words = np.where(valid, words, words[np.argmax(valid)])
        low, high = int(words.min()), int(words.max())
        if high - low >= _CODE_LIMIT // 2:
            words, count = _dense(words)
            low, high = 0, count - 1
        yield Codes(high - words if column.descending else words - low, high - low + 1)


def _ordered_words(array: pa.Array) -> list[Words]:
    if has_bytes(array.type):
        encoded = pc.dictionary_encode(comparable(array), null_encoding="encode")
        order = pc.array_sort_indices(encoded.dictionary).to_numpy()
        ranks = np.empty(len(order), np.int64)
        ranks[order] = np.arange(len(order))
        return [ranks[to_numpy(encoded.indices)]]
    if types.is_decimal(array.type):
        low, high = decimal_halves(array)
        if np.array_equal(low >> 63, high):
            return [low]
    return to_words(array)


def _dense(words: Words) -> Codes:
    distinct, ranks = np.unique(words, return_inverse=True)
    return Codes(ranks, len(distinct))
