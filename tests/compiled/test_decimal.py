"""The decimal loops against Python's integers, on any bits at all."""

import operator
import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from dfschema.types import _decimal
from dfschema.types.casts import _parse, _print

_random = random.Random(1)
_SIZES = [0, 1, 5, 15, 2**53 + 1, 2**63 - 1, 2**63, 2**64, 10**18, 10**38 - 1, 10**38, 2**127 - 1]
_SIZES += [_random.getrandbits(bits) for bits in range(3, 127, 5)]
VALUES = [*_SIZES, *(-each for each in _SIZES), -(2**127)]


def pack(values):
    return np.frombuffer(
        b"".join(each.to_bytes(16, "little", signed=True) for each in values), "i8"
    )


def run(loop, rows, *args):
    """The loop's results, with None for the rows that fail."""
    out, ok = np.empty(2 * rows, np.int64), np.empty(rows, np.bool_)
    assert loop(*args, out, ok) in (None, ok.all())
    results = (int.from_bytes(each.tobytes(), "little", signed=True) for each in out.reshape(-1, 2))
    return [value if good else None for value, good in zip(results, ok, strict=True)]


def fitting(values, precision):
    return [each if each is not None and abs(each) < 10**precision else None for each in values]


def quotient(left, right):
    return int(Fraction(left, right)) if right else None


def remainder(left, right):
    return left - right * quotient(left, right) if right else None


def round_half_away(value):
    return int(value + Fraction(1 if value > 0 else -1, 2))


@pytest.mark.parametrize("precision", [1, 18, 38])
@pytest.mark.parametrize(
    ("loop", "model"),
    [
        (_decimal.add, operator.add),
        (_decimal.subtract, operator.sub),
        (_decimal.multiply, operator.mul),
        (_decimal.quotient, quotient),
        (_decimal.remainder, remainder),
    ],
)
def test_arithmetic(loop, model, precision):
    left, right = zip(*product(VALUES, repeat=2), strict=True)
    expected = fitting(map(model, left, right), precision)
    assert run(loop, len(left), pack(left), pack(right), precision) == expected
    many, one, rows = pack(VALUES), pack([-7]), len(VALUES)
    assert run(loop, rows, many, one, precision) == fitting(
        map(model, VALUES, [-7] * rows), precision
    )
    assert run(loop, rows, one, many, precision) == fitting(
        map(model, [-7] * rows, VALUES), precision
    )


@pytest.mark.parametrize("shift", [-38, -19, -18, -1, 0, 1, 19, 38])
def test_rescale(shift):
    exact = [round_half_away(each * Fraction(10) ** shift) for each in VALUES]
    for precision in 5, 38:
        result = run(_decimal.rescale, len(VALUES), pack(VALUES), shift, precision)
        assert result == fitting(exact, precision)


@pytest.mark.parametrize("scale", range(39))
def test_doubles_are_the_nearest(scale):
    tie = (2**53 + 1) * 10 ** min(scale, 21)
    values = [*VALUES, tie - 1, tie, tie + 1]
    out = np.empty(len(values))
    _decimal.to_real(pack(values), scale, out)
    assert out.tolist() == [each / 10**scale for each in values]


def test_from_double():
    values = np.array([0.125, -0.125, 99.994, 99.996, np.inf, np.nan, 1e300])
    assert run(_decimal.from_double, 7, values, 2, 4) == [13, -13, 9999, None, None, None, None]


@pytest.mark.parametrize("scale", [0, 2, 38])
def test_text_round_trip(scale):
    offsets, data = _print.decimals(pack(VALUES), scale, True)
    assert run(_parse.decimals, len(VALUES), offsets, data, scale, 38, False) == fitting(VALUES, 38)


def test_any_ticks_print_within_their_room():
    ticks = np.array([-(2**63), -1, 0, 2**63 - 1])
    for per_second in 1, 10**9:
        for offsets, data in (
            _print.timestamps(ticks, per_second, True),
            _print.times(ticks, per_second),
        ):
            assert np.diff(offsets).max() <= len(data) // len(ticks)


def test_buffers_may_be_aligned_to_words_only():
    shifted = np.concatenate([[0], pack([3, 4])])[1:]
    assert run(_decimal.add, 2, shifted, shifted, 38) == [6, 8]


def test_no_rows():
    assert run(_decimal.multiply, 0, pack([]), pack([2]), 38) == []


def test_bad_arguments_raise():
    three = pack([1, 2, 3])
    with pytest.raises(ValueError, match="words"):
        run(_decimal.add, 2, three, three, 38)
    with pytest.raises(ValueError, match="digits"):
        run(_decimal.rescale, 3, three, 39, 38)
    with pytest.raises(ValueError, match="outside"):
        run(_parse.decimals, 1, np.array([0, 5]), np.zeros(2, np.uint8), 0, 38, False)
