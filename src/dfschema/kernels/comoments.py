"""The moments of every pair of columns, from matrix products.

A pair counts the rows in which neither is NULL. Each column is centred first, so a large mean costs
no digits. A pair whose own rows lie far from that centre is computed again by itself.
"""

from typing import NamedTuple

import numpy as np

from dfschema._runs import ColumnList
from dfschema.kernels._columns import Columns
from dfschema.kernels._reduce import Combiner
from dfschema.kernels.buckets import Floats, Groups
from dfschema.types.buffers import Mask, to_numpy, validity

_CANCELLED = 1e-4
"""If no more than this share of a sum of squares is left about the mean, too few digits are."""
_PAIRS_A_PASS = 1 << 14


class CoMoments(NamedTuple):
    """Each broadcasts to a matrix with a row for each `y` and a column for each `x`."""

    counts: Floats
    mean_x: Floats
    mean_y: Floats
    squares_x: Floats
    squares_y: Floats
    products: Floats

    @staticmethod
    def of(xs: Columns, ys: Columns) -> "CoMoments":
        """Of columns of doubles. It saves half the work if `ys` is `xs`."""
        with np.errstate(all="ignore"):
            x = _Centred.of(xs)
            y = x if ys is xs else _Centred.of(ys)
            if x.valid is not None or y.valid is not None:
                return _recomputed(*_pairwise(x, y), xs, ys)
            own = np.full((1, 1), float(xs.length)), x.means, y.means[:, np.newaxis]
            return CoMoments(*own, x.squares, y.squares[:, np.newaxis], y.values @ x.values.T)

    def merge(self, other: "CoMoments") -> "CoMoments":
        """Chan, Golub and LeVeque's update. A pair without rows has zeros."""
        with np.errstate(all="ignore"):
            counts = self.counts + other.counts
            share = other.counts / np.maximum(counts, 1)
            weight = self.counts * share
            gap_x, gap_y = other.mean_x - self.mean_x, other.mean_y - self.mean_y
            return CoMoments(
                counts,
                self.mean_x + gap_x * share,
                self.mean_y + gap_y * share,
                self.squares_x + other.squares_x + weight * gap_x * gap_x,
                self.squares_y + other.squares_y + weight * gap_y * gap_y,
                self.products + other.products + weight * gap_x * gap_y,
            )

    def finish(self, function: str) -> tuple[Floats, Mask | None]:
        """`corr` or `covar_samp`, in place of the products, and which pairs have enough rows."""
        values = self.products
        with np.errstate(all="ignore"):
            if function == "corr":
                values *= 1 / np.sqrt(self.squares_x)
                values *= 1 / np.sqrt(self.squares_y)
                np.clip(values, -1, 1, out=values)
            else:
                values /= self.counts - 1
        valid = self.counts > (function != "corr")
        return values, None if valid.all() else np.broadcast_to(valid, values.shape).ravel()


class _Centred(NamedTuple):
    values: Floats
    """A row for each column."""
    valid: Mask | None
    means: Floats
    squares: Floats

    @staticmethod
    def of(columns: Columns) -> "_Centred":
        moments, block = _moments(columns, columns), columns.stack()
        shape, valid = (len(columns), columns.length), validity([block])
        values = to_numpy(block).reshape(shape) - moments[1][:, np.newaxis]
        return _Centred(values, None if valid is None else valid.reshape(shape), *moments[[1, 3]])

    def masked(self) -> tuple[Floats, Floats, Mask]:
        """With zeros for NULLs, ones for the others, and the columns that are not all finite."""
        valid = np.ones(self.values.shape, np.bool_) if self.valid is None else self.valid
        is_odd = ~np.isfinite(self.means + self.squares)
        values = np.where(valid & ~is_odd[:, np.newaxis], self.values, 0)
        return values, valid.astype(np.float64), is_odd


def _moments(xs: Columns, ys: Columns) -> Floats:
    """The fields of `CoMoments`, of each column of `xs` with that of `ys` in its place."""
    whole = Groups.of_runs(np.array([0, xs.length])).for_each_column(len(xs))
    return whole.reduce(Combiner.SAMPLE_MOMENTS, [xs, ys], None).words.view(np.float64).T


def _pairwise(x: _Centred, y: _Centred) -> tuple[CoMoments, Mask]:
    """The moments, and the pairs of which they cannot be trusted."""
    xs, has_x, odd_x = own = x.masked()
    ys, has_y, odd_y = own if y is x else y.masked()
    counts, sums_x, raw_x = has_y @ has_x.T, has_y @ xs.T, has_y @ (xs * xs).T
    sums_y, raw_y = (sums_x.T, raw_x.T) if y is x else (ys @ has_x.T, (ys * ys) @ has_x.T)
    gap_x, gap_y = sums_x / np.maximum(counts, 1), sums_y / np.maximum(counts, 1)
    has_rows, has_spread = counts > 0, counts > 1
    moments = CoMoments(
        counts,
        np.where(has_rows, x.means + gap_x, 0),
        np.where(has_rows, y.means[:, np.newaxis] + gap_y, 0),
        (raw_x - sums_x * gap_x) * has_spread,
        (raw_y - sums_y * gap_y) * has_spread,
        (ys @ xs.T - sums_x * gap_y) * has_spread,
    )
    cancels = (moments.squares_x < _CANCELLED * raw_x) | (moments.squares_y < _CANCELLED * raw_y)
    return moments, (cancels & has_rows) | odd_x | odd_y[:, np.newaxis]


def _recomputed(moments: CoMoments, pairs: Mask, xs: Columns, ys: Columns) -> CoMoments:
    rows, columns = np.nonzero(pairs)
    for start in range(0, len(rows), _PAIRS_A_PASS):
        y, x = (np.ascontiguousarray(e[start : start + _PAIRS_A_PASS]) for e in (rows, columns))
        own = _moments(xs.select(ColumnList.of_numbers(x)), ys.select(ColumnList.of_numbers(y)))
        # One row has no products to show that it is not finite.
        own[5] += 0 * own[1] * own[2]
        for field, values in zip(moments, own, strict=True):
            field[y, x] = values
    return moments
