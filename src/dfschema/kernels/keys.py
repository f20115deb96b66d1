"""Equality of rows: numbering distinct keys, partitioning by key, and runs of equal keys."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema import compute as pc
from dfschema.kernels import _hashing
from dfschema.kernels.nested_keys import comparable
from dfschema.kernels.words import Words, has_bytes, to_words
from dfschema.types.buffers import Mask, by_entry, rows_equal_to, text_buffers, validity

Numbers: TypeAlias = NDArray[np.int32]


class KeyTable:
    """Numbers the distinct keys, batch after batch, from zero. NULL is a value like any other."""

    def __init__(self) -> None:
        self._table: _hashing.WordTable | None = None
        self._strings = _hashing.StringTable()
        # A column takes a word for its NULLs only from the batch in which it first has one.
        self._nullable: list[int] = []

    @property
    def count(self) -> int:
        return 0 if self._table is None else self._table.count

    def insert(self, keys: Sequence[pa.Array]) -> tuple[Numbers, Words]:
        """Each row's number, and the rows at which new keys first appear. There must be rows."""
        known = set(self._nullable)
        self._nullable += [i for i, key in enumerate(keys) if key.null_count and i not in known]
        words = self._words(keys, insert=True)
        if self._table is None or self._table.width < len(words):
            self._widen(len(words))
        assert self._table is not None
        return self._table.insert(words)

    def find(self, keys: Sequence[pa.Array]) -> Numbers:
        """Each row's number, or -1 for a key that was never inserted."""
        if self._table is None:
            return np.full(len(keys[0]), -1, np.int32)
        numbers = self._table.find(self._words(keys, insert=False))
        valid = validity([key for i, key in enumerate(keys) if i not in self._nullable])
        if valid is not None:
            numbers[~valid] = -1
        return numbers

    def _words(self, keys: Sequence[pa.Array], insert: bool) -> Words:
        words = []
        for key in keys:
            words += _zero_nulls(key, _words_of(key, self._strings, insert))
        for position in self._nullable:
            valid = validity([keys[position]])
            words.append(np.zeros_like(words[0]) if valid is None else (~valid).astype(np.int64))
        return _matrix(words)

    def _widen(self, width: int) -> None:
        narrow, self._table = self._table, _hashing.WordTable(width)
        if narrow is not None:
            words = np.zeros((width, narrow.count), np.int64)
            words[: narrow.width] = narrow.words()
            self._table.insert(words)


def _words_of(key: pa.Array, strings: _hashing.StringTable, insert: bool) -> list[Words]:
    if type(key) is pa.DictionaryArray:
        entries = strings.words(*text_buffers(key.dictionary), insert)
        return [by_entry(entries, pa.int64(), key)]
    if has_bytes(key.type):
        return [strings.words(*text_buffers(comparable(key)), insert)]
    return to_words(key)


def equality_key(keys: Sequence[pa.Array], valid: Mask | None) -> Words:
    """One word a row, equal where the `valid` rows are. There must be rows."""
    if len(keys) == 1:
        present = validity(keys)
        is_plain = present is None or (valid is not None and not (valid > present).any())
        if is_plain and len(words := _words_of(keys[0], _hashing.StringTable(), True)) == 1:
            return np.ascontiguousarray(words[0])
    return KeyTable().insert(keys)[0].astype(np.int64)


def partition_numbers(keys: Sequence[pa.Array], partitions: int, salt: int = 0) -> Numbers:
    """The partition of each row. It follows from the values and their types, in any process.

    Another `salt` divides the rows of one partition evenly.
    """
    words = [np.full(len(keys[0]), salt, np.int64)] if salt else []
    for key in keys:
        if has_bytes(key.type):
            words += _zero_nulls(key, [_hashing.hash_strings(*text_buffers(comparable(key)))])
        else:
            words += _zero_nulls(key, to_words(key))
    return _hashing.partition_numbers(_matrix(words), partitions)


def run_starts(keys: Sequence[pa.Array], length: int) -> Mask:
    """The first row, and those whose keys differ from the row before."""
    starts = np.zeros(length, np.bool_)
    starts[:1] = True
    for key in keys:
        if has_bytes(key.type):
            text = comparable(key)
            starts[1:] |= rows_equal_to(True, pc.not_equal(text[1:], text[:-1]), length - 1)
        else:
            for words in _zero_nulls(key, to_words(key)):
                starts[1:] |= words[1:] != words[:-1]
        if (valid := validity([key])) is not None:
            starts[1:] |= valid[1:] != valid[:-1]
    return starts


def _zero_nulls(key: pa.Array, words: list[Words]) -> list[Words]:
    valid = validity([key])
    return words if valid is None else [each * valid for each in words]


def _matrix(words: list[Words]) -> Words:
    return np.ascontiguousarray(words[0])[np.newaxis] if len(words) == 1 else np.stack(words)
