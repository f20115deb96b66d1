"""Joins in memory, of every kind. They work on row numbers, so other columns only ride along."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from dfschema.errors import ExecutionError
from dfschema.execution.batches.batch import BATCH_ROWS, Batch
from dfschema.execution.batches.sizes import constant_bytes
from dfschema.execution.operators.streams import enlarged
from dfschema.execution.runtime.partition import Partition, Stream
from dfschema.expr.nodes import Expr
from dfschema.kernels import matching
from dfschema.kernels.ranges import chunks, expand
from dfschema.kernels.words import Words
from dfschema.physical.nodes import (
    AsofJoinExec,
    JoinExec,
    JoinKey,
    PhysicalPlan,
)
from dfschema.physical.nodes.joins import JoinBound
from dfschema.plan.shapes import JoinKind, Side
from dfschema.types import BIGINT
from dfschema.types.buffers import Mask, from_mask, from_numpy, to_numpy, validity

_FIRST_CANDIDATES = 8
_CELL_BYTES = 16

_Pairs: TypeAlias = tuple[slice, Words, Words]
"""A slice of the streamed rows, those of them that match, ascending, and their matches."""


class _Built(NamedTuple):
    batch: Batch
    keys: tuple[JoinKey, ...]
    matcher: matching.Matcher


Index: TypeAlias = list[_Built]


def joined(plan: JoinExec, index: Index, batches: Stream, partition: Partition) -> Stream:
    joiner, *null_probes = (_Joiner(plan, each, partition) for each in index)
    for batch in enlarged(batches, partition.run.layout(plan.children[plan.build.other])):
        if plan.mark is None:
            yield from joiner.probe(batch)
        else:
            marks = _marks(plan, batch, joiner, null_probes)
            yield batch.beside(Batch.of({plan.mark.id: marks}, batch.length))
    yield from joiner.finish()


def indexed(plan: JoinExec, batches: Stream) -> Index:
    """The build side by its keys. For IN also it, and its NULLs, by all keys but the test."""
    held = list(batches)
    whole = Batch.concat(held) if held else _nulls(plan.children[plan.build], 0)
    del held

    def index(batch: Batch, keys: tuple[JoinKey, ...]) -> _Built:
        if not (keys or plan.bounds) or not batch.length:
            return _Built(batch, keys, matching.EveryRow(batch.length))
        ids = [key.column(plan.build).id for key in keys]
        if plan.bounds:
            limits = [_limit(each, plan.build, batch) for each in plan.bounds]
            is_asof = type(plan) is AsofJoinExec
            return _Built(
                batch, keys, matching.Sorted(list(map(batch.whole, ids)), limits, is_asof)
            )
        if plan.needs_sorted_inputs:
            return _Built(batch, keys, matching.Merged([batch[id] for id in ids]))
        return _Built(batch, keys, matching.Hashed(list(map(batch.whole, ids))))

    if not plan.null_aware:
        return [index(whole, plan.keys)]
    nulls = whole.take(np.flatnonzero(is_null(whole.whole(plan.keys[-1].right.id))))
    return [index(whole, plan.keys), index(whole, plan.keys[:-1]), index(nulls, plan.keys[:-1])]


def _limit(bound: JoinBound, build: Side, batch: Batch) -> matching.Limit:
    is_upper = bound.comparison.startswith("<" if build is Side.LEFT else ">")
    return matching.Limit(batch.whole(bound.column(build).id), is_upper, "=" in bound.comparison)


def _marks(
    plan: JoinExec, batch: Batch, joiner: "_Joiner", null_probes: list["_Joiner"]
) -> pa.Array:
    """Without a match, IN is unknown if it met a NULL, or is of a NULL and met any value."""
    found = joiner.has_match(batch)
    if not null_probes:
        return from_mask(found)
    any_value, a_null = (each.has_match(batch) for each in null_probes)
    unknown = a_null | (any_value & is_null(batch[plan.keys[-1].left.id]))
    return from_mask(found, found | ~unknown)


def is_null(array: pa.Array) -> Mask:
    valid = validity([array])
    return np.zeros(len(array), np.bool_) if valid is None else ~valid


def _nulls(plan: PhysicalPlan, length: int) -> Batch:
    return Batch.nulls(plan.columns, plan.schema, length)


class _Joiner:
    """Joins the streamed batches of one partition, and remembers which build rows were matched."""

    def __init__(self, plan: JoinExec, built: _Built, partition: Partition) -> None:
        self._plan = plan
        self._streamed = plan.build.other
        self._build, self._keys, self._matcher = built
        self._evaluator = partition.evaluator()
        self._run = partition.run
        tracks = plan.kind.stands_alone(plan.build)
        self._matched = np.zeros(self._build.length if tracks else 0, np.bool_)

    def _streamed_keys(self, batch: Batch) -> tuple[list[pa.Array], Mask | None]:
        """The keys, and the rows that have no NULL where that matches nothing."""
        keys = [batch[key.column(self._streamed).id] for key in self._keys]
        rejecting = [
            array for array, key in zip(keys, self._keys, strict=True) if not key.nulls_match
        ]
        return keys, validity(rejecting)

    def _ranges(self, batch: Batch) -> tuple[Words, Words]:
        keys, valid = self._streamed_keys(batch)
        keys += [batch[bound.column(self._streamed).id] for bound in self._plan.bounds]
        starts, counts = self._matcher.ranges(keys, batch.length)
        if valid is not None:
            counts *= valid
        return starts, counts

    def probe(self, batch: Batch) -> Stream:
        plan = self._plan
        if plan.kind.shows(Side.RIGHT):
            for chunk, rows, matches in self._all_pairs(batch):
                if plan.kind is JoinKind.SINGLE and (rows[1:] == rows[:-1]).any():
                    raise ExecutionError("a subquery used as a value gave more than one row")
                self._note(matches)
                yield from self._paired(batch, chunk, rows, matches).split()
        elif plan.build is Side.LEFT:
            self._mark(batch, *self._ranges(batch))
        else:
            found = self.has_match(batch)
            yield batch.take(np.flatnonzero(found if plan.kind is JoinKind.SEMI else ~found))

    def _all_pairs(self, batch: Batch) -> Iterator[_Pairs]:
        matcher = self._matcher
        if type(self._plan) is AsofJoinExec:
            matches = self._first_matches(batch, *self._ranges(batch))
            rows = np.flatnonzero(matches >= 0)
            return iter([(slice(0, batch.length), rows, matches[rows])])
        if type(matcher) is not matching.Hashed or matcher.rows is not None:
            return self._pairs(batch, *self._ranges(batch))
        # No key comes twice in the build side, as is usual, so its number is its row.
        keys, valid = self._streamed_keys(batch)
        numbers = matcher.numbers(keys)
        rows = np.flatnonzero(numbers >= 0 if valid is None else (numbers >= 0) & valid)
        matches = (numbers if len(rows) == batch.length else numbers[rows]).astype(np.int64)
        return iter([(slice(0, batch.length), *self._passing(batch, rows, matches))])

    def has_match(self, batch: Batch) -> Mask:
        starts, counts = self._ranges(batch)
        if self._plan.residual is None:
            return counts > 0
        return self._first_matches(batch, starts, counts) >= 0

    def _first_matches(self, batch: Batch, starts: Words, counts: Words) -> Words:
        """-1 for none. Tries ever more candidates of the rows that have no match yet."""
        found = np.full(batch.length, -1)
        width = 1 if self._plan.residual is None else _FIRST_CANDIDATES
        while counts.any():
            for _, rows, matches in self._pairs(batch, starts, np.minimum(counts, width)):
                is_first = np.diff(rows, prepend=-1) > 0
                found[rows[is_first]] = matches[is_first]
            starts, counts = starts + width, np.maximum(counts - width, 0) * (found < 0)
            width *= 4
        return found

    def _pairs(self, batch: Batch, starts: Words, counts: Words) -> Iterator[_Pairs]:
        matching_rows = np.flatnonzero(counts > 0)
        starts, counts = starts[matching_rows], counts[matching_rows]
        done = 0
        for chunk in list(chunks(counts, BATCH_ROWS)) or [slice(0, 0)]:
            self._run.threads.check()
            rows, places = expand(starts[chunk], counts[chunk])
            stop = batch.length if chunk.stop == len(counts) else int(matching_rows[chunk.stop])
            rows, matches = matching_rows[chunk][rows], self._build_rows(places)
            yield slice(done, stop), *self._passing(batch, rows, matches)
            done = stop

    def _passing(self, batch: Batch, rows: Words, matches: Words) -> tuple[Words, Words]:
        """The candidates that meet the residual."""
        if self._plan.residual is not None:
            pairs = batch.take(rows).beside(self._build.take(matches))
            passed = self._select(self._plan.residual, pairs)
            rows, matches = rows[passed], matches[passed]
        return rows, matches

    def _note(self, matches: Words) -> None:
        if len(self._matched):
            self._matched[matches] = True

    def _select(self, residual: Expr, pairs: Batch) -> Words:
        found, done = [np.empty(0, np.int64)], 0
        added = constant_bytes([residual]) + _CELL_BYTES * len(residual.columns)
        for piece in pairs.select(residual.columns).split(added=added, most=self._run.batch_bytes):
            passed = self._evaluator.select(residual, piece, piece.length)
            found.append(done + (np.arange(piece.length) if passed is None else to_numpy(passed)))
            done += piece.length
        return np.concatenate(found)

    def _build_rows(self, places: Words) -> Words:
        return places if self._matcher.rows is None else self._matcher.rows[places]

    def _paired(self, batch: Batch, chunk: slice, rows: Words, matches: Words) -> Batch:
        """An outer join's unmatched rows keep their places among the others."""
        chosen: Words | pa.Array = matches
        if self._plan.kind.pads(self._plan.build):
            counts = np.bincount(rows - chunk.start, minlength=chunk.stop - chunk.start)
            if not counts.all():
                rows = np.repeat(np.arange(chunk.start, chunk.stop), np.maximum(counts, 1))
                is_match = counts[rows - chunk.start] > 0
                padded = np.zeros(len(rows), np.int64)
                padded[is_match] = matches
                chosen = from_numpy(padded, BIGINT, is_match)
        is_each_once = len(rows) == batch.length and (rows[1:] > rows[:-1]).all()
        return (batch if is_each_once else batch.take(rows)).beside(self._build.take(chosen))

    def _mark(self, batch: Batch, starts: Words, counts: Words) -> None:
        """Without a residual a range matches whole, so each needs marking only once."""
        if self._plan.residual is None:
            rows = np.flatnonzero(counts)
            rows = rows[~self._matched[self._build_rows(starts[rows])]]
            _, firsts = np.unique(starts[rows], return_index=True)
            _, places = expand(starts[rows[firsts]], counts[rows[firsts]])
            self._matched[self._build_rows(places)] = True
        else:
            for _, _, matches in self._pairs(batch, starts, counts):
                self._note(matches)

    def finish(self) -> Stream:
        """The build rows that stand alone."""
        plan = self._plan
        rows = np.flatnonzero(self._matched if plan.kind is JoinKind.SEMI else ~self._matched)
        for batch in self._build.take(rows).split():
            if plan.kind.pads(self._streamed):
                batch = batch.beside(_nulls(plan.children[self._streamed], batch.length))
            yield batch
