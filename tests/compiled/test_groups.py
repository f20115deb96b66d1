"""The loops over groups, against plain Python."""

import numpy as np
import pyarrow as pa
import pytest

from dfschema.kernels import _members
from dfschema.kernels._reduce import Combiner
from dfschema.kernels.buckets import Groups


def some_groups(rng):
    """Groups of a block, and the group of each of its values."""
    length, count, columns = rng.choice([0, 1, 9, 200]), rng.integers(1, 5), rng.integers(1, 4)
    numbers = rng.integers(0, count, length, np.int32)
    match rng.integers(3):
        case 0:
            return Groups.by_row(length, columns), list(range(length)) * columns
        case 1:
            numbers.sort()
            groups = Groups.of_runs(np.searchsorted(numbers, np.arange(count + 1)))
        case _:
            groups = Groups(numbers, count)
    flat = [column * count + number for column in range(columns) for number in numbers]
    return groups.for_each_column(columns), flat


@pytest.mark.parametrize("seed", range(60))
def test_every_kind_of_groups(seed):
    rng = np.random.default_rng(seed)
    groups, numbers = some_groups(rng)
    keys = rng.integers(0, rng.choice([1, 4, 1000]), len(numbers))
    valid = rng.random(len(numbers)) < 0.8 if seed % 2 else None
    members = [[] for _ in range(groups.size)]
    for row, number in enumerate(numbers):
        if valid is None or valid[row]:
            members[number].append(row)

    def split(rows, bounds):
        return [rows[bounds[i] : bounds[i + 1]].tolist() for i in range(groups.size)]

    assert groups.numbers.tolist() == numbers
    assert groups.count(valid).tolist() == list(map(len, members))
    sums, _ = groups.reduce(Combiner.INTEGER_SUM, [pa.array(-keys)], valid)
    totals = [(high << 64) + low % 2**64 for low, high in sums.tolist()]
    assert totals == [-keys[rows].sum() for rows in members]
    assert split(*groups.members(valid)) == members
    firsts = [sorted({keys[row]: row for row in rows[::-1]}.values()) for rows in members]
    assert split(*_members.distinct(keys, *groups.members(valid))) == firsts
    places = (rng.random((3, groups.size)) * groups.count(valid)).astype(np.int64)
    found = _members.nth(keys, *groups.members(valid), places)
    for group, rows in enumerate(members):
        if ranked := sorted(rows, key=keys.__getitem__):
            assert found[:, group].tolist() == [ranked[place] for place in places[:, group]]


def test_rows_out_of_range_raise():
    with pytest.raises(IndexError):
        _members.distinct(np.array([7]), np.array([1]), np.array([0, 1]))
    with pytest.raises(ValueError, match="cover"):
        _members.listed(np.array([0]), np.array([0, 2]), 1, None)
