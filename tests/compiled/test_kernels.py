"""The compiled hash tables and reducers against plain models."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dfschema.kernels import _hashing
from dfschema.kernels._reduce import Combiner
from dfschema.kernels.buckets import Frames, Groups
from dfschema.kernels.keys import KeyTable, partition_numbers
from dfschema.kernels.nulls import complete_rows

seeded = settings(derandomize=True, max_examples=100, deadline=None)
keys = st.tuples(st.none() | st.integers(-2, 2), st.none() | st.text("a\0é", max_size=9))


def columns(rows):
    return [
        pa.array(c, t) for c, t in zip(zip(*rows, strict=True), ("int64", "string"), strict=True)
    ]


@seeded
@given(st.lists(st.lists(keys, min_size=1), max_size=4), st.lists(keys, min_size=1))
def test_keys_are_numbered_as_they_first_appear(batches, sought):
    table, model = KeyTable(), {}
    for rows in batches:
        new = [i for i, row in enumerate(rows) if row not in model and row not in rows[:i]]
        numbers, firsts = table.insert(columns(rows))
        assert numbers.tolist() == [model.setdefault(row, len(model)) for row in rows]
        assert firsts.tolist() == new
    assert table.find(columns(sought)).tolist() == [model.get(row, -1) for row in sought]


# Near each other, far enough apart to grow the array or to end it, and at the ends of the integers.
words = st.builds(
    int.__add__,
    st.sampled_from([0, 0, 0, 900, -70_000, 200_000, 2**40, 2**63 - 4, 3 - 2**63]),
    st.integers(-3, 3),
)


@seeded
@given(st.lists(st.lists(words, max_size=6), max_size=6), st.lists(words))
def test_keys_keep_their_numbers_as_they_spread(batches, sought):
    table, model = _hashing.WordTable(1), {}
    for rows in batches:
        numbers, _ = table.insert(np.array([rows], np.int64))
        assert numbers.tolist() == [model.setdefault(row, len(model)) for row in rows]
        found = table.find(np.array([sought], np.int64))
        assert found.tolist() == [model.get(row, -1) for row in sought]
    assert table.words().tolist() == [list(model)]


def test_tables_grow():
    values = np.random.default_rng(0).integers(0, 20_000, 50_000)
    numbers, firsts = KeyTable().insert([pa.array(np.char.add("long enough ", values.astype(str)))])
    assert np.array_equal(values[firsts][numbers], values)
    assert len(firsts) == len(set(values.tolist()))


def test_equal_floats_share_a_partition():
    other_nan = np.array([0xFFF8_0000_0000_0001], np.uint64).view(np.float64)[0]
    zero, negative_zero, nan, other = partition_numbers(
        [pa.array([0.0, -0.0, np.nan, other_nan])], 999
    )
    assert (zero, nan) == (negative_zero, other)


@seeded
@given(st.lists(st.none() | st.integers(-9, 9), max_size=20), st.data())
def test_frames_in_any_order(values, data):
    ends = st.integers(0, len(values))
    frames = data.draw(
        st.lists(st.tuples(ends, ends).map(sorted)).map(data.draw(st.sampled_from([list, sorted])))
    )
    starts, stops = np.array(frames, np.int64).reshape(-1, 2).T.copy()
    given = [pa.array(values, pa.float64())]
    sums, counts = Frames(starts, stops, len(values)).reduce(Combiner.FLOAT_SUM, given, None)
    members = [[v for v in values[a:b] if v is not None] for a, b in frames]
    assert sums.view(np.float64).ravel().tolist() == list(map(sum, members))
    assert counts.tolist() == list(map(len, members))


def test_numbers_out_of_range_raise():
    numbers, states = np.array([3], np.int32), [pa.array([0.0])]
    with pytest.raises(IndexError):
        _hashing.rows_by_number(numbers, 3)
    with pytest.raises(IndexError):
        Groups(numbers, 3).reduce(Combiner.FLOAT_SUM, states, None)
    with pytest.raises(IndexError):
        Frames(np.array([0]), np.array([2]), 1).reduce(Combiner.FLOAT_SUM, states, None)


@pytest.mark.parametrize("length", [1, 7, 63, 64, 65, 128, 1_000])
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 1])
def test_complete_rows_are_those_without_a_null(length, share):
    random = np.random.default_rng(length)
    missing = random.random((2, length + 3)) < share
    numbers = pa.array(random.random(length + 3), mask=missing[0])[3:]
    texts = pa.array(np.arange(length + 3).astype(str), mask=missing[1])[3:]
    places = pa.array(range(length), pa.int16())
    rows = zip(numbers.to_pylist(), texts.to_pylist(), range(length), strict=True)
    found = [each.to_pylist() for each in complete_rows([numbers, texts], [places])]
    assert list(zip(*found, strict=True)) == [row for row in rows if None not in row]
