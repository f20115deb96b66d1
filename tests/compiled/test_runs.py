"""ColumnList and ColumnSet against `list` and `set`."""

import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dfschema._runs import ColumnList, ColumnSet

seeded = settings(derandomize=True, max_examples=150, deadline=None)
runs = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 6)), max_size=8)
ids = runs.map(lambda pairs: [i for start, size in pairs for i in range(start, start + size)])


@seeded
@given(ids, ids)
def test_set_algebra(a, b):
    left, right = ColumnSet(a), ColumnSet(b)
    for ours, model in [
        (left, set(a)),
        (left | right, set(a) | set(b)),
        (left & right, set(a) & set(b)),
        (left - right, set(a) - set(b)),
        (ColumnSet.concat([a, right]), set(a) | set(b)),
    ]:
        assert list(ours) == sorted(model)
        assert len(ours) == len(model)
        assert ours == ColumnSet(model)
        assert hash(ours) == hash(ColumnSet(model))
    assert left.issubset(right) == (set(a) <= set(b))
    assert (left & right).issubset(right)
    assert left.isdisjoint(right) == set(a).isdisjoint(b)
    assert [i for i in range(50) if i in left] == sorted(set(a))
    assert [left.index(i) for i in a] == [sorted(set(a)).index(i) for i in a]
    assert list(left.take(left.positions_of(ColumnList(a)))) == a


@seeded
@given(ids, ids, st.integers(-50, 50), st.integers(-50, 50))
def test_list_operations(a, b, start, stop):
    ours = ColumnList(a)
    assert list(ours) == a
    assert [ours[i] for i in range(-len(a), len(a))] == a + a
    assert list(ours[start:stop]) == a[start:stop]
    assert ours + ColumnList(b) == ColumnList(a + b) == ColumnList.concat([ours, b])
    assert (ours == ColumnList(b)) == (a == b)
    assert [ours.index(i) for i in a] == [a.index(i) for i in a]
    assert list(ours.positions_in(ColumnSet(b))) == [p for p, i in enumerate(a) if i in b]
    positions = [p for p in b if p < len(a)]
    assert list(ours.take(ColumnList(positions))) == [a[p] for p in positions]


@pytest.mark.parametrize("cls", [ColumnList, ColumnSet])
def test_a_range_is_one_run(cls):
    wide = cls(range(5, 10**9))
    copy = pickle.loads(pickle.dumps(wide))
    assert type(copy) is cls
    assert copy.runs() == [(5, 10**9)]
    assert repr(wide) == f"{cls.__name__}(5..999999999)"
    assert len(repr(cls(range(0, 10_000, 2)))) < 80


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda: ColumnList([-1]), ValueError),
        (lambda: ColumnList([2**63 - 1]), ValueError),
        (lambda: ColumnList(["a"]), TypeError),
        (lambda: ColumnList([1])[1], IndexError),
        (lambda: ColumnList()[0], IndexError),
        (lambda: ColumnList([1]).index(2), ValueError),
        (lambda: ColumnList([1]).take(ColumnList([1])), IndexError),
        (lambda: ColumnSet([1]).positions_of(ColumnList([1, 2])), ValueError),
        (lambda: ColumnSet([1]) | None, TypeError),
        (lambda: ColumnSet([1]) - ColumnList([1]), TypeError),
    ],
)
def test_misuse_raises(misuse, error):
    with pytest.raises(error):
        misuse()
