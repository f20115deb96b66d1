"""Judges the filter on a table, and the keys that pass it, by a sample of its rows."""

from contextlib import suppress

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.errors import DFSchemaError
from dfschema.expr.evaluate import Evaluator
from dfschema.expr.nodes import Call, Expr
from dfschema.expr.rewrite import conjuncts
from dfschema.functions.scalar.user import is_registered
from dfschema.logical.nodes import Barrier, Filter, LogicalPlan, Scan
from dfschema.logical.nodes.base import ColumnOrigin
from dfschema.optimizer.estimates import Estimates
from dfschema.tree.walk import post_order
from dfschema.types.buffers import from_numpy, to_numpy

_MOST_COLUMNS = 8
_FIRST_TRIED = 1024
_ENOUGH = 8
"""So many matches give a share within a factor of two."""
_RANGES = ("<", "<=", ">", ">=")


class Sampled:
    """One input of a join. Unless it is a scan, perhaps filtered, it has the usual estimates."""

    def __init__(self, plan: LogicalPlan, estimates: Estimates) -> None:
        self.plan, self._estimates = plan, estimates
        self._passing: pa.Array | None = None
        """Which rows pass, if the sample is the whole table."""
        inner = plan.input if type(plan) is Barrier else plan
        scan = inner.input if type(inner) is Filter else inner
        self._scan = scan if type(scan) is Scan and scan.table.sample else None
        self._predicate = inner.predicate if self._scan and type(inner) is Filter else None
        if self._scan and type(inner) is Filter and (share := self._share(inner.predicate)):
            inner = Filter(scan, inner.predicate, share)
            self.plan = Barrier(inner) if type(plan) is Barrier else inner

    def _column(self, id: int) -> pa.Array | None:
        if self._scan is None or (sample := self._scan.table.sample) is None:
            return None
        return sample.column(self._scan.ids.index(id))

    def _share(self, predicate: Expr) -> float | None:
        sample = self._scan and self._scan.table.sample
        assert sample
        if not _may_evaluate(predicate) or (not sample.is_whole and _is_range(predicate)):
            return None
        columns = {id: self._column(id) for id in predicate.columns}
        if any(each is None for each in columns.values()):
            return None
        # The query reports what fails, if it gets so far.
        with suppress(DFSchemaError):
            for count in [_FIRST_TRIED] * (not sample.is_whole) + [sample.rows]:
                tried = {id: each[:count] for id, each in columns.items() if each is not None}
                passing = Evaluator().evaluate(predicate, tried, count)
                if (matches := passing.true_count) >= _ENOUGH:
                    break
            self._passing = passing if sample.is_whole else None
            if matches:
                return float(matches / count)
            return min(0.5 / count, self._guess(predicate)) if sample.is_uniform else None
        return None

    def _guess(self, predicate: Expr) -> float:
        assert self._scan
        return self._estimates.selectivity(predicate, self._scan)

    def origin(self, id: int) -> ColumnOrigin:
        origin = self._estimates.origin(id, self.plan)
        if self._scan and (sample := self._scan.table.sample) and origin.statistics:
            distinct = sample.joined_values(self._scan.ids.index(id), origin.distinct)
            return ColumnOrigin(origin.rows, origin.statistics._replace(distinct=distinct))
        return origin

    def is_filtered_key(self, id: int) -> bool:
        if self._predicate is None:
            return False
        origin = self.origin(id)
        return (origin.distinct or 0) >= 0.9 * origin.rows

    def share_of(self, id: int, other: "Sampled", other_id: int) -> float | None:
        """The share of another table's rows that refer to a row that passes."""
        if self._passing is None:
            return self._share_within(id, other.origin(other_id))
        keys, values = self._column(id), other._column(other_id) if other is not self else None
        if keys is None or values is None or not types.has_bounds(keys.type):
            return None
        sample = other._scan and other._scan.table.sample
        assert sample
        matches = pc.is_in(values, keys.filter(self._passing)).true_count
        return max(matches, 0.5) / len(values) if sample.is_uniform else None

    def _share_within(self, id: int, other: ColumnOrigin) -> float | None:
        """For a table that refers to a small range of the keys, as sales do to a calendar."""
        predicate, bounds, own = self._predicate, other.statistics, self.origin(id)
        if not (predicate and bounds and _may_evaluate(predicate)):
            return None
        low, high = bounds.minimum, bounds.maximum
        if low is None or high is None or high - low > own.rows / 2:
            return None
        columns = {each: self._column(each) for each in (id, *predicate.columns)}
        if any(e is None for e in columns.values()) or not types.is_integer(columns[id].type):  # type: ignore[union-attr]
            return None
        with suppress(DFSchemaError):
            keys = to_numpy(columns[id])
            inside = from_numpy(np.flatnonzero((keys >= low) & (keys <= high)), types.BIGINT)
            if len(inside) >= _ENOUGH:
                tried = {each: pc.take(values, inside) for each, values in columns.items()}
                matches = Evaluator().evaluate(predicate, tried, len(inside)).true_count
                return float(max(matches, 0.5) / len(inside))
        return None


def _may_evaluate(predicate: Expr) -> bool:
    if (
        predicate.volatile
        or predicate.correlated
        or not 0 < len(predicate.columns) <= _MOST_COLUMNS
    ):
        return False
    parts = post_order(predicate, lambda each: each.fallible)
    return not (
        predicate.width or any(type(e) is Call and is_registered(e.function) for e in parts)
    )


def _is_range(predicate: Expr) -> bool:
    """The bounds of a column tell enough of these."""
    return all(
        type(each) is Call and each.name in _RANGES and not types.is_string(each.args[0].type)
        for each in conjuncts(predicate)
    )
