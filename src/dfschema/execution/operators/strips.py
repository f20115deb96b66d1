"""Runs templates on blocks, a strip of columns at a time.

A strip has as many columns as fit the cache together. Vector kernels read them where they lie. For
any other kernel they are stacked into one array, column after column.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from dfschema.errors import ExecutionError
from dfschema.execution.batches import sizes
from dfschema.execution.batches.batch import Batch
from dfschema.execution.runtime.partition import Partition
from dfschema.expr.across import by_rows, in_row_order
from dfschema.expr.aggregates import collects, inputs_for
from dfschema.expr.nodes import Call, ColumnRef, Expr, Literal
from dfschema.expr.rewrite import replace
from dfschema.expr.templates import (
    Across,
    Elements,
    Names,
    Slot,
    Template,
    member,
    slots,
    written_out,
)
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.kernels._columns import Columns
from dfschema.kernels.blocks import Block, as_array, as_columns
from dfschema.kernels.buckets import Groups
from dfschema.physical.nodes import PhysicalPlan
from dfschema.schema import views
from dfschema.text import quoted
from dfschema.tree.walk import post_order
from dfschema.types import is_list, is_numeric
from dfschema.types.buffers import from_numpy, from_strings, rows_equal_to

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

STRIP_CELLS = 1 << 17
VIEW_CELLS = 1 << 20
"""A vector kernel makes no copies, so its strip need only fit the last cache."""
_STRIPS_A_MERGE = 64
_FEWEST_ROWS = 8
"""Reading fewer of each column would waste most of every cache line."""
_COLUMNS_A_STATE = 64
"""Work across a row combines so many columns first, so that no total depends on the strip."""


class Job(NamedTuple):
    """The work of one template."""

    results: Slot
    expr: Expr
    step: int
    """The most columns in a strip."""
    work: Callable[[range], Block]


class Strips:
    """Cuts and evaluates the templates of one partition of an operator."""

    def __init__(self, plan: PhysicalPlan, partition: Partition) -> None:
        self.evaluator = partition.evaluator()
        self._threads = partition.run.threads
        # Where the partitions keep the cores busy, each works alone.
        self._helpers = self._threads.width // plan.partitions - 1
        self._view_cells = min(VIEW_CELLS, partition.run.batch_bytes // 64)
        self._expressions: dict[int, _BlockExpression] = {}
        self._last_across: tuple[Any, ...] = ()
        self.read_later = plan.columns
        """The columns that an operator above may read too, whose strips are worth keeping."""

    def step(self, width: int, rows: int, expr: Expr, in_place: bool = False) -> int:
        """How many of `width` columns, of `rows` values each, make a strip."""
        cells = max(STRIP_CELLS, self._view_cells if in_place else 0)
        if in_place and self._helpers > 0 and width * rows > VIEW_CELLS // 4:
            # As many strips for each thread.
            threads = self._helpers + 1
            count = -(-width * rows // (cells * threads)) * threads
            cells = min(cells, -(-width // count) * rows)
        cells = min(cells, sizes.BATCH_BYTES // max(sizes.constant_bytes([expr]), 1))
        return max(1, cells // max(rows, 1))

    def run(self, jobs: Sequence[Job]) -> list[list[Block]]:
        """The blocks of each job, computed on all threads.

        Jobs that read the same columns take each strip in turn, while it is in the cache.
        """
        together: dict[object, list[int]] = {}
        for number, job in enumerate(jobs):
            source = next((each.ids for each in slots(job.expr)), number)
            together.setdefault(source, []).append(number)
        tasks = [
            (numbers, strip)
            for numbers in together.values()
            for strip in cut(jobs[numbers[0]].results.width, min(jobs[n].step for n in numbers))
        ]
        done = self.map(lambda task: [_attempt(jobs[n], task[1]) for n in task[0]], tasks)
        blocks: list[list[Block]] = [[] for _ in jobs]
        for (numbers, _), results in zip(tasks, done, strict=True):
            for number, block in zip(numbers, results, strict=True):
                blocks[number].append(block)
        return blocks

    def map(self, work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
        return self._threads.map(work, items, self._helpers)

    def values(self, expr: Expr, batch: Batch, in_place: bool = False) -> Callable[[range], Block]:
        """What gives the block of any strip of `expr`. Without a slot, that is it repeated.

        The block is an array, unless it is wanted `in_place`.
        """
        blocks = _Blocks(self, self._expression(expr), batch)
        return blocks.of if in_place else lambda strip: as_array(blocks.of(strip, stacks=True))

    def is_in_place(self, expr: Expr) -> bool:
        """Whether its strips come without a copy of anything that it reads."""
        plain = self._expression(expr).plain
        if fused := self.evaluator.program(plain):
            return all(type(each) in (ColumnRef, Literal) for each in fused.inputs)
        return type(plain) is ColumnRef and not sizes.is_long(plain.type)

    def _expression(self, expr: Expr) -> "_BlockExpression":
        if id(expr) not in self._expressions:
            self._expressions.setdefault(id(expr), _BlockExpression(expr))
        return self._expressions[id(expr)]

    def project(self, templates: Sequence[Template[Expr]], batch: Batch) -> Batch:
        """Their columns."""
        result, jobs = Batch([], batch.length), []
        for results, expr in templates:
            if type(expr) is Slot:
                result = result.beside(batch.renumbered(expr.ids, results.columns))
            else:
                step = self.step(results.width, batch.length, expr, self.is_in_place(expr))
                jobs.append(Job(results, expr, step, self._projector(results, expr, batch)))
        for job, blocks in zip(jobs, self.run(jobs), strict=True):
            result = result.beside(Batch.of_blocks(job.results.columns, blocks, batch.length))
        return result

    def _projector(self, results: Slot, expr: Expr, batch: Batch) -> Callable[[range], Block]:
        """A program writes all its strips to one buffer, which can become a matrix as it is."""
        blocks = _Blocks(self, self._expression(expr), batch)
        if not self.evaluator.program(self._expression(expr).plain):
            return blocks.of
        target = Columns.empty(expr.type, results.width, batch.length)
        return lambda strip: blocks.of(strip, target.select([(strip.start, strip.stop)]))

    def column(self, expr: Expr, batch: Batch) -> pa.Array:
        """The value of one column's expression, which may have an `Across` in it."""
        if not expr.width or not batch.length:
            return self.evaluator.evaluate(expr, batch, batch.length)
        if type(expr) is not Across:
            return self.values(expr, batch)(range(1))
        # The templates of several types may each read it.
        if self._last_across[:2] != (expr, id(batch)) or expr.volatile:
            self._last_across = expr, id(batch), batch, self._across(expr, batch)
        return self._last_across[3]

    def _across(self, expr: Across, batch: Batch) -> pa.Array:
        call = expr.call
        try:
            if expr.order is not None or call.name in WINDOW_FUNCTIONS or collects(call):
                return self._by_rows(expr, batch)
            return self._by_strips(expr, batch)
        except ExecutionError:
            # In COALESCE and in a condition, earlier columns guard the later ones.
            return self.evaluator.evaluate(written_out(expr), batch, batch.length)

    def _by_rows(self, expr: Across, batch: Batch) -> pa.Array:
        """For a function that needs all the values of a row together."""

        def columns(arg: Expr) -> Columns:
            width = max(arg.width, 1)
            step = self.step(width, batch.length, arg, self.is_in_place(arg))
            values = self.values(arg, batch, in_place=True)
            return Columns.beside(
                self.map(lambda e: as_columns(values(e), len(e)), cut(width, step))
            )

        parts = zip(*(args for _, args in expr.parts()), strict=True)
        operands = [in_row_order(expr, list(map(columns, each))) for each in parts]

        def compute(rows: range) -> pa.Array:
            return by_rows(expr.call, [each.slice(rows.start, rows.stop) for each in operands])

        step = max(STRIP_CELLS // sum(expr.widths), _FEWEST_ROWS)
        return pa.concat_arrays(self.map(compute, cut(batch.length, step)))

    def _by_strips(self, expr: Across, batch: Batch) -> pa.Array:
        """Each row is a group, in every strip of every part."""
        kernel, length, is_filtered = expr.call.aggregator(), batch.length, expr.call.filtered
        states: list[pa.Array] = []
        for width, given in expr.parts():
            args = inputs_for(kernel, given)
            blocks = [self.values(each, batch, kernel.takes_views) for each in args]
            step = period = min(self.step(width, length, e, self.is_in_place(e)) for e in args)
            if is_numeric(args[0].type):
                period = _COLUMNS_A_STATE
                step = max(step // period, 1) * period

            def start(strip: range, blocks: Any = blocks, period: int = period) -> pa.Array:
                inputs, mask = [each(strip) for each in blocks], None
                if is_filtered:
                    mask = rows_equal_to(True, as_array(inputs.pop()), len(strip) * length)
                return kernel.start(Groups.by_row(length, len(strip), period), inputs, mask)

            strips = cut(width, step)
            for first in range(0, len(strips), _STRIPS_A_MERGE):
                states += self.map(start, strips[first : first + _STRIPS_A_MERGE])
                joined = pa.concat_arrays(states)
                states = [kernel.merge(Groups.by_row(length, len(joined) // length), joined)]
        return kernel.finish(states[0], expr.type)


def cut(width: int, step: int) -> list[range]:
    return [range(start, min(start + step, width)) for start in range(0, width, step)]


def _attempt(job: Job, strip: range) -> Block:
    """A strip that fails is tried a column at a time, so that the error can name one."""
    try:
        return job.work(strip)
    except ExecutionError as error:
        for place in strip:
            try:
                job.work(range(place, place + 1))
            except ExecutionError as own:
                name = quoted(job.results.ref(place).name)
                raise ExecutionError(f"{own}, in column {name}") from error
        raise


def _reads_row_lists(expr: Expr) -> bool:
    """Whether each column of a template looks into one list for each row."""
    if type(expr) is not Call or not expr.function.shares_lists or expr.width <= 1:
        return type(expr) is Elements
    lists = expr.args[0]
    return is_list(lists.type) and lists.width <= 1 and bool(lists.columns)


class _BlockExpression:
    """A template as a plain expression, whose column of id `i` is the block of `inputs[i]`.

    The inputs are its slots, and the largest parts without one, which are computed only once.
    """

    def __init__(self, template: Expr) -> None:
        self.template = template

        def is_input(part: Expr) -> bool:
            if template.width == 1:
                return type(part) in (Across, ColumnRef)
            return type(part) in (Slot, Names) or part.width <= 1 or _reads_row_lists(part)

        inner = post_order(template, lambda each: not is_input(each))
        parts = [each for parent in inner for each in parent.children if is_input(each)]
        found = dict.fromkeys(each for each in parts if each.columns or each.volatile or each.width)
        self.inputs = dict(enumerate(found if inner else [template]))
        columns: dict[Expr, Expr] = {e: ColumnRef(i, e.type, "") for i, e in self.inputs.items()}
        self.plain = replace(template, columns)


class _Blocks:
    """A template's values in one batch."""

    def __init__(self, strips: Strips, expression: _BlockExpression, batch: Batch) -> None:
        self._strips = strips
        self._expression = expression
        self._batch = batch
        self._repeated: dict[tuple[int, int], pa.Array] = {}
        inputs = expression.inputs.items()
        self._read_once = {i: each.columns.isdisjoint(strips.read_later) for i, each in inputs}
        self.shared: dict[int, pa.Array] | None = None
        try:
            self._whole = {i: self._from_lists(e) for i, e in inputs if _reads_row_lists(e)}
            self.shared = {i: strips.column(e, batch) for i, e in inputs if e.width <= 1}
        except ExecutionError:
            # It may be guarded in the template. If not, it fails again there.
            if type(expression.plain) is ColumnRef:
                raise

    def _from_lists(self, expr: Expr) -> Columns:
        """All its columns at once, so that no list is repeated or indexed again for each strip."""
        strips, batch = self._strips, self._batch
        if not batch.length:
            return Columns.of_block(pa.nulls(0, expr.type), expr.width)
        lists = strips.column(expr.children[0], batch)
        if type(expr) is Elements:
            return Columns.of_block(lists.flatten(), batch.length).transposed().select(expr.places)
        assert type(expr) is Call
        values = strips.values(expr.args[1], batch)(range(expr.width))
        return Columns.of_block(expr.function.kernel([lists, values], expr.type), expr.width)

    def of(self, strip: range, target: Columns | None = None, stacks: bool = False) -> Block:
        evaluator, batch, plain = self._strips.evaluator, self._batch, self._expression.plain
        if self.shared is not None:
            if type(plain) is ColumnRef and not stacks:
                if type(given := self._expression.inputs[plain.id]) is Slot:
                    ids = given.ids[strip.start : strip.stop]
                    return batch.in_place(ids, self._read_once[plain.id])
                return self.views(plain.id, strip)
            return evaluator.block(plain, _Strip(self, strip), len(strip) * batch.length, target)
        exprs = (member(self._written_out, place) for place in strip)
        return pa.concat_arrays([evaluator.evaluate(each, batch, batch.length) for each in exprs])

    @cached_property
    def _written_out(self) -> Expr:
        return written_out(self._expression.template)

    def views(self, number: int, strip: range, may_repeat: bool = False) -> Columns:
        """With `may_repeat`, one row or one column may stand for all."""
        given = self._expression.inputs[number]
        if type(given) is Slot:
            ids = given.ids[strip.start : strip.stop]
            return self._batch.columns(ids, self._read_once[number], may_repeat)
        if number in self._whole:
            return self._whole[number].select([(strip.start, strip.stop)])
        if type(given) is Names:
            names = views.select_runs(given.fields, [(strip.start, strip.stop)]).names
            codes = np.arange(1, len(strip) + 1, dtype=np.int32).repeat(self._batch.length)
            return Columns.of_codes(from_numpy(codes, pa.int32()), dictionary_of(names), len(strip))
        assert self.shared is not None
        column = Columns.of_block(self.shared[number], 1)
        return column if may_repeat else column.select([(0, 1)] * len(strip))

    def input(self, number: int, strip: range, encoded: bool = False) -> pa.Array:
        given = self._expression.inputs[number]
        if type(given) is Slot:
            ids = given.ids[strip.start : strip.stop]
            return self._batch.stacked(ids, self._read_once[number], encoded)
        if given.width > 1:
            return self.views(number, strip).stack(None, encoded)
        assert self.shared is not None
        if (number, len(strip)) not in self._repeated:
            self._repeated[number, len(strip)] = repeated(self.shared[number], len(strip))
        return self._repeated[number, len(strip)]


class _Strip(Mapping[int, pa.Array]):
    """The inputs of a expression in one strip, each made when it is first read."""

    def __init__(self, blocks: _Blocks, places: range) -> None:
        self._blocks = blocks
        self._places = places
        self._read: dict[int, pa.Array] = {}
        self.width = len(places)

    def views(self, number: int) -> Columns:
        return self._blocks.views(number, self._places, may_repeat=True)

    def encoded(self, number: int) -> pa.Array:
        if number in self._read:
            return self._read[number]
        array = self._blocks.input(number, self._places, encoded=True)
        if type(array) is not pa.DictionaryArray:
            self._read[number] = array
        return array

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


def dictionary_of(texts: Sequence[str]) -> pa.Array:
    """For `Columns.of_codes`, in which they then have the codes from 1."""
    return from_strings(["", *texts, " " * 16])[:-1]
