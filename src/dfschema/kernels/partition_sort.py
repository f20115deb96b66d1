"""Sorts the rows of each window partition, in every column of a block."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from dfschema.kernels.keys import run_starts
from dfschema.kernels.sorting import SortColumn, order_key, sort_rows
from dfschema.kernels.windows import Runs
from dfschema.kernels.words import Words
from dfschema.types.buffers import Mask, validity


def sort_partitions(partitions: Runs, keys: Sequence[SortColumn]) -> tuple[Words, Mask]:
    """The rows of the block in order, and the places in it at which the keys change.

    `partitions` are those of one column. A row becomes one word: its partition, as many leading
    bits of its first key as fit, and its number. Only rows that tie on those need the whole keys.
    """
    length = len(partitions.starts)
    row_bits = length.bit_length()
    key_bits = 63 - row_bits - int(partitions.numbers[-1]).bit_length()
    leading, is_exact = _leading_bits(keys[0], key_bits)
    packed = leading.reshape(-1, length)
    packed <<= row_bits
    packed |= partitions.numbers << (key_bits + row_bits) | np.arange(length)
    packed.sort()
    order = packed & ((1 << row_bits) - 1)
    order += np.arange(0, packed.size, length)[:, np.newaxis]
    packed >>= row_bits
    rows, codes, changes = order.ravel(), packed.ravel(), np.empty(packed.size, np.bool_)
    np.not_equal(codes[1:], codes[:-1], out=changes[1:])
    changes[::length] = True
    if not is_exact or len(keys) > 1:
        _break_ties(rows, changes, keys)
    return rows, changes


def _leading_bits(key: SortColumn, bits: int) -> tuple[Words, bool]:
    """Codes of so many bits that never contradict the key's order, and whether they tell it all."""
    words, valid = order_key(key.array), validity([key.array])
    if valid is not None:
        nulls = np.flatnonzero(~valid)
        words = words.copy()
        words[nulls] = words[np.argmax(valid)]
    low, high = int(words.min()), int(words.max())
    # Two spare bits leave room for NULL at either end.
    dropped = max((high - low).bit_length() - (bits - 2), 0)
    codes: Words = high - words if key.descending else words - low
    unsigned = codes.view(np.uint64)
    unsigned >>= np.uint64(dropped)
    if valid is not None:
        codes += 1
        codes[nulls] = 0 if key.nulls_first else (1 << bits) - 1
    return codes, not dropped


def _break_ties(rows: Words, changes: Mask, keys: Sequence[SortColumn]) -> None:
    is_tied = ~changes
    is_tied[:-1] |= ~changes[1:]
    places = np.flatnonzero(is_tied)
    if not len(places):
        return
    tied = rows[places]
    own = [key._replace(array=key.array.take(tied)) for key in keys]
    order = sort_rows([SortColumn(pa.array(np.cumsum(changes[places]))), *own], len(tied))
    rows[places] = tied[order]
    changes[places] |= run_starts([key.array.take(order) for key in own], len(tied))
