"""Joins of every kind. They work on row numbers, so the other columns only ride along."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema.execution.batch import BATCH_ROWS, Batch
from dfschema.execution.kernels import matching
from dfschema.execution.kernels.ranges import chunks, expand
from dfschema.execution.kernels.words import Words
from dfschema.execution.partition import Partition, Stream
from dfschema.execution.streams import enlarged
from dfschema.expr.buffers import Mask, from_numpy, to_numpy, validity
from dfschema.expr.types import BIGINT
from dfschema.logical.shapes import JoinKind, Side
from dfschema.physical.nodes import JoinExec, PhysicalPlan

_FIRST_CANDIDATES = 8


class _Built(NamedTuple):
    batch: Batch
    matcher: matching.Matcher


def join(plan: JoinExec, partition: Partition) -> Stream:
    input = plan.children[plan.build]
    if plan.broadcast:
        built = partition.run.once(id(plan), lambda: _build(plan, partition.run.open(input, 0)))
    else:
        built = _build(plan, partition.read(input))
    streamed = plan.build.other
    if not built.batch.length and not plan.kind.keeps_unmatched(streamed):
        return
    joiner = _Joiner(plan, built, partition)
    for batch in enlarged(partition.read(plan.children[streamed])):
        yield from joiner.probe(batch)
    yield from joiner.finish()


def _build(plan: JoinExec, batches: Stream) -> _Built:
    held = [batch.compact() for batch in batches]
    batch = Batch.concat(held) if held else _nulls(plan.children[plan.build], 0)
    keys = [batch[id] for id in plan.key_ids(plan.build)]
    if not keys or not held:
        return _Built(batch, matching.EveryRow(batch.length))
    return _Built(batch, (matching.Merged if plan.needs_sorted_inputs else matching.Hashed)(keys))


def _nulls(plan: PhysicalPlan, length: int) -> Batch:
    return Batch.nulls(plan.columns, plan.types(plan.columns), length)


class _Joiner:
    """Joins the streamed batches of one partition, and remembers which build rows were matched."""

    def __init__(self, plan: JoinExec, built: _Built, partition: Partition) -> None:
        self._plan = plan
        self._streamed = plan.build.other
        self._build, self._matcher = built
        self._evaluator = partition.evaluator()
        self._check = partition.run.crew.check
        tracks = plan.kind.stands_alone(plan.build)
        self._matched = np.zeros(self._build.length if tracks else 0, np.bool_)

    def probe(self, batch: Batch) -> Stream:
        plan = self._plan
        keys = [batch[id] for id in plan.key_ids(self._streamed)]
        starts, counts = self._matcher.ranges(keys, batch.length)
        rejecting = [
            array for array, key in zip(keys, plan.keys, strict=True) if not key.nulls_match
        ]
        if (valid := validity(rejecting)) is not None:
            counts *= valid
        if plan.kind.shows(Side.RIGHT):
            for chunk, rows, matches in self._pairs(batch, starts, counts):
                yield from self._paired(batch, chunk, rows, matches).split()
        elif plan.build is Side.LEFT:
            self._mark(batch, starts, counts)
        else:
            found = counts > 0 if plan.residual is None else self._search(batch, starts, counts)
            yield batch.take(np.flatnonzero(found if plan.kind is JoinKind.SEMI else ~found))

    def _search(self, batch: Batch, starts: Words, counts: Words) -> Mask:
        """Which streamed rows have a match. Tries ever more candidates of those without one yet."""
        found = np.zeros(batch.length, np.bool_)
        width = _FIRST_CANDIDATES
        while counts.any():
            for _, rows, _ in self._pairs(batch, starts, np.minimum(counts, width)):
                found[rows] = True
            starts, counts = starts + width, np.maximum(counts - width, 0) * ~found
            width *= 4
        return found

    def _pairs(
        self, batch: Batch, starts: Words, counts: Words
    ) -> Iterator[tuple[slice, Words, Words]]:
        """For one slice of the streamed rows after another, those that match and their matches."""
        one_to_one = counts.max() <= 1
        for chunk in [slice(0, batch.length)] if one_to_one else chunks(counts, BATCH_ROWS):
            self._check()
            if one_to_one:
                rows = np.flatnonzero(counts)
                matches = self._build_rows(starts[rows])
            else:
                rows, places = expand(starts[chunk], counts[chunk])
                rows, matches = rows + chunk.start, self._build_rows(places)
            if self._plan.residual is not None:
                pairs = batch.take(rows).beside(self._build.take(matches))
                passed = self._evaluator.select(self._plan.residual, pairs, len(rows))
                if passed is not None:
                    rows, matches = rows[to_numpy(passed)], matches[to_numpy(passed)]
            if len(self._matched):
                self._matched[matches] = True
            yield chunk, rows, matches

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
        return batch.take(rows).beside(self._build.take(chosen))

    def _mark(self, batch: Batch, starts: Words, counts: Words) -> None:
        """Without a residual a range matches whole, so each needs marking only once."""
        if self._plan.residual is None:
            rows = np.flatnonzero(counts)
            rows = rows[~self._matched[self._build_rows(starts[rows])]]
            _, firsts = np.unique(starts[rows], return_index=True)
            _, places = expand(starts[rows[firsts]], counts[rows[firsts]])
            self._matched[self._build_rows(places)] = True
        else:
            for _ in self._pairs(batch, starts, counts):
                pass

    def finish(self) -> Stream:
        """The build rows that stand alone."""
        plan = self._plan
        rows = np.flatnonzero(self._matched if plan.kind is JoinKind.SEMI else ~self._matched)
        for batch in self._build.take(rows).split():
            if plan.kind.pads(self._streamed):
                batch = batch.beside(_nulls(plan.children[self._streamed], batch.length))
            yield batch
