"""Runs templates on blocks, a strip of columns at a time.

A strip has as many columns as fit the cache together. Its values are one array, column after
column, on which the ordinary kernels run unchanged. A long column is a strip by itself.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

import pyarrow as pa

from dfschema.errors import ExecutionError
from dfschema.execution.batches import sizes
from dfschema.execution.batches.batch import Batch
from dfschema.execution.runtime.partition import Partition
from dfschema.expr.nodes import ColumnRef, Expr
from dfschema.expr.rewrite import replace
from dfschema.expr.templates import Across, Slot, member, written_out
from dfschema.functions.aggregate.registry import AGGREGATES
from dfschema.kernels._columns import Columns
from dfschema.kernels.buckets import Groups
from dfschema.physical.nodes import PhysicalPlan
from dfschema.text import quoted
from dfschema.tree.walk import post_order

_Result = TypeVar("_Result")

STRIP_CELLS = 1 << 16
_STRIPS_A_MERGE = 64


class Strips:
    """Cuts and evaluates the templates of one partition of an operator."""

    def __init__(self, plan: PhysicalPlan, partition: Partition) -> None:
        self.evaluator = partition.evaluator()
        self._threads = partition.run.threads
        # Where the partitions keep the cores busy, each works alone.
        self._helpers = self._threads.width // plan.partitions - 1
        self._stencils: dict[int, _BlockExpression] = {}

    def cut(self, width: int, rows: int, exprs: Sequence[Expr] = ()) -> list[range]:
        """The places of each strip, for columns of `rows` values each."""
        cells = min(STRIP_CELLS, sizes.BATCH_BYTES // max(sizes.constant_bytes(exprs), 1))
        step = max(1, cells // max(rows, 1))
        return [range(start, min(start + step, width)) for start in range(0, width, step)]

    def map(
        self, work: Callable[[range], _Result], strips: Sequence[range], named: Slot | None = None
    ) -> list[_Result]:
        """What `work` gives for each strip, on all threads.

        A strip that fails is tried a column at a time, so that the error can name one of `named`.
        """

        def attempt(strip: range) -> _Result:
            try:
                return work(strip)
            except ExecutionError as error:
                if named is None:
                    raise
                for place in strip:
                    try:
                        work(range(place, place + 1))
                    except ExecutionError as own:
                        name = quoted(named.ref(place).name)
                        raise ExecutionError(f"{own}, in column {name}") from error
                raise

        return self._threads.map(attempt, strips, self._helpers)

    def values(self, expr: Expr, batch: Batch) -> Callable[[range], pa.Array]:
        """What gives the block of any strip of `expr`. Without a slot, that is it repeated."""
        if id(expr) not in self._stencils:
            self._stencils[id(expr)] = _BlockExpression(expr)
        return _Blocks(self, self._stencils[id(expr)], batch).of

    def project(self, results: Slot, expr: Expr, batch: Batch) -> Batch:
        """The columns of a template."""
        if type(expr) is Slot:
            return batch.renumbered(expr.ids, results.columns)
        strips = self.cut(results.width, batch.length, [expr])
        blocks = self.map(self.values(expr, batch), strips, results)
        return Batch.of_blocks(results.columns, blocks, batch.length)

    def column(self, expr: Expr, batch: Batch) -> pa.Array:
        """The value of one column's expression, which may have an `Across` in it."""
        if not expr.width or not batch.length:
            return self.evaluator.evaluate(expr, batch, batch.length)
        if type(expr) is Across:
            return self._across(expr, batch)
        return self.values(expr, batch)(range(1))

    def _across(self, expr: Across, batch: Batch) -> pa.Array:
        """Each row is a group, in every strip of every argument."""
        kernel, length = AGGREGATES[expr.aggregate].kernel(), batch.length

        def by_row(count: int) -> Groups:
            return Groups.by_row(length, count)

        states: list[pa.Array] = []
        try:
            for arg in expr.args:
                values = self.values(arg, batch)

                def start(strip: range, values: Callable[[range], pa.Array] = values) -> pa.Array:
                    return kernel.start(by_row(len(strip)), [values(strip)], None)

                strips = self.cut(max(arg.width, 1), length, [arg])
                for first in range(0, len(strips), _STRIPS_A_MERGE):
                    states += self.map(start, strips[first : first + _STRIPS_A_MERGE])
                    states = [kernel.merge(by_row(len(states)), pa.concat_arrays(states))]
        except ExecutionError:
            # In COALESCE and in a condition, earlier columns guard the later ones.
            return self.evaluator.evaluate(written_out(expr), batch, length)
        return kernel.finish(states[0], expr.type)


class _BlockExpression:
    """A template as a plain expression, whose column `i` is the block of `inputs[i]`.

    The inputs are its slots, and the largest parts without one, which are computed only once.
    """

    def __init__(self, template: Expr) -> None:
        self.template = template

        def is_input(part: Expr) -> bool:
            if template.width == 1:
                return type(part) in (Across, ColumnRef)
            return type(part) is Slot or part.width <= 1

        inner = post_order(template, lambda each: not is_input(each))
        parts = [each for parent in inner for each in parent.children if is_input(each)]
        found = dict.fromkeys(each for each in parts if each.columns or each.volatile)
        self.inputs = list(found) if inner else [template]
        columns: dict[Expr, Expr] = {e: ColumnRef(i, e.type, "") for i, e in enumerate(self.inputs)}
        self.plain = replace(template, columns)


class _Blocks:
    """A template's values in one batch."""

    def __init__(self, strips: Strips, stencil: _BlockExpression, batch: Batch) -> None:
        self._strips = strips
        self._stencil = stencil
        self._batch = batch
        self._repeated: dict[tuple[int, int], pa.Array] = {}
        self.shared: dict[int, pa.Array] | None = None
        try:
            inputs = enumerate(stencil.inputs)
            self.shared = {i: strips.column(e, batch) for i, e in inputs if type(e) is not Slot}
        except ExecutionError:
            # It may be guarded in the template. If not, it fails again there.
            if stencil.inputs[0] is stencil.template:
                raise

    def of(self, strip: range) -> pa.Array:
        evaluator, batch = self._strips.evaluator, self._batch
        if self.shared is not None:
            return evaluator.evaluate(
                self._stencil.plain, _Strip(self, strip), len(strip) * batch.length
            )
        exprs = (member(self._written_out, place) for place in strip)
        return pa.concat_arrays([evaluator.evaluate(each, batch, batch.length) for each in exprs])

    @cached_property
    def _written_out(self) -> Expr:
        return written_out(self._stencil.template)

    def input(self, number: int, strip: range) -> pa.Array:
        given = self._stencil.inputs[number]
        if type(given) is Slot:
            return self._batch.stacked(given.ids[strip.start : strip.stop])
        assert self.shared is not None
        if (number, len(strip)) not in self._repeated:
            self._repeated[number, len(strip)] = repeated(self.shared[number], len(strip))
        return self._repeated[number, len(strip)]


class _Strip(Mapping[int, pa.Array]):
    """The inputs of a stencil in one strip, each made when it is first read."""

    def __init__(self, blocks: _Blocks, places: range) -> None:
        self._blocks = blocks
        self._places = places
        self._read: dict[int, pa.Array] = {}

    def __getitem__(self, number: int) -> pa.Array:
        if number not in self._read:
            self._read[number] = self._blocks.input(number, self._places)
        return self._read[number]

    def __iter__(self) -> Iterator[int]:
        return iter(self._read)

    def __len__(self) -> int:
        return len(self._read)


def repeated(column: pa.Array, count: int) -> pa.Array:
    """A block of `count` copies."""
    return column if count == 1 else Columns.of_block(column, 1).select([(0, 1)] * count).stack()
