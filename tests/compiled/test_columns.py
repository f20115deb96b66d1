"""`Columns` against pyarrow's own operations on each column."""

import pickle
import random
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest

from dfschema.kernels._columns import Columns

POOLS = [
    (pa.bool_(), [True, False]),
    (pa.int8(), [-1, 5]),
    (pa.uint16(), [1, 60_000]),
    (pa.float32(), [0.5, -2.0]),
    (pa.int64(), [-(2**62), 7]),
    (pa.date32(), [date(2020, 1, 1), date(1960, 5, 5)]),
    (pa.time32("ms"), [1, 2]),
    (pa.timestamp("ns", "UTC"), [1, 2]),
    (pa.month_day_nano_interval(), [(1, 2, 3), (4, 5, 6)]),
    (pa.decimal128(9, 2), [Decimal("1.25"), Decimal("-3.00")]),
    (pa.decimal256(50, 0), [Decimal(10**45), Decimal(1)]),
    (pa.binary(3), [b"abc", b"xyz"]),
    (pa.uuid(), [b"a" * 16, b"b" * 16]),
    (pa.large_list(pa.struct({"a": pa.int64()})), [[], [{"a": 1}, None]]),
    (pa.string(), ["", "é", "some text"]),
    (pa.list_(pa.int32()), [[], [1, None]]),
    (pa.struct({"a": pa.string()}), [{"a": "x"}, {"a": None}]),
    (pa.null(), [None]),
]


def column(rng, type, pool, length):
    skipped, pool = rng.randrange(11), pool + [None] * rng.randrange(2)
    return pa.array([rng.choice(pool) for _ in range(skipped + length)], type)[skipped:]


def columns_of(arrays):
    return Columns.of_record(pa.record_batch(arrays, names=[""] * len(arrays)))


def assert_holds(columns, arrays):
    record = columns.to_record(pa.schema([("", each.type) for each in arrays]))
    record.validate(full=True)
    assert record.columns == arrays == [columns.column(i) for i in range(len(columns))]


def some_rows(rng, length):
    pool = [*range(length), *[None] * (rng.random() < 0.5 or not length)]
    return column(rng, pa.int64(), pool, rng.randrange(40))


@pytest.mark.parametrize("seed", range(40))
def test_mixed_columns(seed):
    rng = random.Random(seed)
    kinds, length = rng.choices(POOLS, k=12), rng.choice([0, 1, 7, 8, 37])
    arrays = [column(rng, *kind, length) for kind in kinds]
    columns = columns_of(arrays)
    assert_holds(columns.select([(5, 9), (0, 6)]), arrays[5:9] + arrays[:6])
    assert_holds(columns.slice(length // 3, length), [each[length // 3 :] for each in arrays])
    rows = some_rows(rng, length)
    assert_holds(columns.take(rows), [each.take(rows) for each in arrays])
    more = [column(rng, *kind, 13) for kind in kinds]
    joined = Columns.end_to_end([columns, columns_of(more), columns])
    assert_holds(joined, [pa.concat_arrays([a, b, a]) for a, b in zip(arrays, more, strict=True)])


@pytest.mark.parametrize(("type", "pool"), POOLS, ids=[str(type) for type, _ in POOLS])
@pytest.mark.parametrize("length", [0, 1, 13, 64])
def test_blocks(type, pool, length):
    rng = random.Random(length)
    arrays = [column(rng, type, pool, length) for _ in range(5)]
    block = columns_of(arrays).stack()
    block.validate(full=True)
    assert block == pa.concat_arrays(arrays)
    split = Columns.beside([Columns.of_block(block, 5), columns_of(arrays[:1])])
    del block
    assert_holds(split, arrays + arrays[:1])
    assert split.select([(1, 4)]).stack() == pa.concat_arrays(arrays[1:4])
    rows = some_rows(rng, length)
    assert split.stack(rows) == pa.concat_arrays([each.take(rows) for each in arrays + arrays[:1]])


def test_neighbours_are_stacked_without_a_copy_and_leave_without_each_other():
    block = pa.array([None, *range(99_999)])
    columns = Columns.of_block(block, 100)
    assert (
        columns.select([(3, 9)]).stack().buffers()[1].address == block.buffers()[1].address + 24_000
    )
    assert len(pickle.dumps(columns.column(99))) < 9_000


def test_positions_and_rows_are_checked():
    columns = Columns.of_block(pa.array([1, 2, 3, 4]), 2)
    for wrong in (
        lambda: columns.column(2),
        lambda: columns.select([(1, 3)]),
        lambda: columns.slice(0, 3),
        lambda: columns.take(pa.array([2])),
        lambda: columns.stack(pa.array([-1])),
    ):
        with pytest.raises(IndexError):
            wrong()


@pytest.mark.parametrize("seed", range(40))
def test_columns_of_one_block_move_together(seed):
    rng = random.Random(seed)
    (type, pool), length = rng.choice(POOLS[-5:]), rng.choice([1, 7, 37])
    block = column(rng, type, pool, 6 * length)
    arrays = [block.slice(i * length, length)[1:] for i in (0, 1, 2, 2, 2, 5)]
    runs = [(0, 3), (2, 3), (2, 3), (5, 6)]
    columns = Columns.of_block(block, 6).select(runs).slice(1, length)
    rows = some_rows(rng, length - 1)
    taken = [each.take(rows) for each in arrays]
    assert_holds(columns.take(rows), taken)
    assert columns.stack(rows) == pa.concat_arrays(taken)
    assert columns.stack() == pa.concat_arrays(arrays)
    joined = Columns.end_to_end([columns, columns.take(rows)])
    assert_holds(joined, list(map(pa.concat_arrays, zip(arrays, taken, strict=True))))
