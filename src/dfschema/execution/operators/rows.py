"""Operators that look at one batch at a time."""

import pyarrow as pa

from dfschema._runs import ColumnSet
from dfschema.execution.batches.batch import Batch
from dfschema.execution.batches.sizes import is_long
from dfschema.execution.operators.streams import limited, with_room_for
from dfschema.execution.operators.strips import Strips
from dfschema.execution.runtime.partition import Executor, Partition, Stream
from dfschema.expr.forest import in_steps
from dfschema.expr.nodes import Computed
from dfschema.expr.templates import Template, slots
from dfschema.physical import nodes
from dfschema.physical.nodes import (
    ExpandExec,
    FilterExec,
    GlobalLimitExec,
    LocalLimitExec,
    NetworkBroadcastExec,
    NumberRowsExec,
    OrderByExec,
    OutputExec,
    PlaceholderRowExec,
    ProjectionExec,
    ReuseExec,
    UnionExec,
)
from dfschema.plan.base import NO_COLUMNS

_PARTITION_SHIFT = 40


def one_row(plan: nodes.PlaceholderRowExec, partition: Partition) -> Stream:
    yield Batch.of({}, 1)


def pass_on(plan: nodes.PhysicalPlan, partition: Partition) -> Stream:
    for batch in partition.read(plan.children[0], NO_COLUMNS):
        yield batch.select(plan.columns)


def filter_rows(plan: nodes.FilterExec, partition: Partition) -> Stream:
    evaluator = partition.evaluator()
    batches = partition.read(plan.input, plan.reads())
    for batch in with_room_for([plan.predicate], batches, partition.run.batch_bytes):
        rows = evaluator.select(plan.predicate, batch, batch.length)
        yield batch if rows is None else batch.take(rows)


def project(plan: nodes.ProjectionExec, partition: Partition) -> Stream:
    strips, definitions = Strips(plan, partition), plan.computed
    singles = in_steps([each for each in definitions if isinstance(each, Computed)])
    defined = ColumnSet([each.column.id for each in singles])
    templates = [each for each in definitions if isinstance(each, Template)]
    exprs = [expr for _, expr in (*singles, *templates)]
    added = partition.run.layout(plan, plan.columns - plan.kept).row_bytes
    # A template reads a strip at a time, so its columns need not fit a batch together.
    in_strips = (each for _, expr in templates for each in slots(expr) if not is_long(each.type))
    touched = plan.reads() - ColumnSet.concat(each.columns for each in in_strips)
    batches = partition.read(plan.input, touched, added)
    for batch in with_room_for(exprs, batches, partition.run.batch_bytes):
        computed: dict[int, pa.Array] = {}
        for column, expr in singles:
            read = {id: computed[id] for id in expr.columns & defined}
            known = batch.beside(Batch.of(read, batch.length)) if read else batch
            computed[column.id] = strips.column(expr, known)
        result = batch.select(plan.kept).beside(Batch.of(computed, batch.length))
        yield result.beside(strips.project(templates, batch)) if templates else result


def expand(plan: nodes.ExpandExec, partition: Partition) -> Stream:
    def copy(batch: Batch, number: int, is_row: bool) -> Batch:
        dropped = plan.keys - plan.sets[number]
        labels = {plan.set_number: number} | ({plan.is_row: is_row} if plan.is_row else {})
        added = {c.id: pa.repeat(pa.scalar(v, c.type), batch.length) for c, v in labels.items()}
        nulls = Batch.nulls(dropped, plan.fields_at(dropped), batch.length)
        return batch.select(columns - dropped).beside(nulls).beside(Batch.of(added, batch.length))

    columns, has_rows = plan.input.columns, False
    for batch in map(Batch.compact, partition.read(plan.input)):
        has_rows = True
        yield from (copy(batch, number, True) for number in range(len(plan.sets)))
    for number, keys in enumerate(plan.sets):
        if not has_rows and not keys:
            yield copy(Batch.nulls(columns, plan.fields_at(columns), 1), number, False)


def number_rows(plan: nodes.NumberRowsExec, partition: Partition) -> Stream:
    done = partition.number << _PARTITION_SHIFT
    for batch in partition.read(plan.input, NO_COLUMNS):
        numbers = pa.arange(done, done := done + batch.length)
        yield batch.beside(Batch.of({plan.number.id: numbers}, batch.length))


def global_limit(plan: nodes.GlobalLimitExec, partition: Partition) -> Stream:
    return limited(partition.read(plan.input, NO_COLUMNS), plan.count, plan.offset)


def local_limit(plan: nodes.LocalLimitExec, partition: Partition) -> Stream:
    return limited(partition.read(plan.input, NO_COLUMNS), plan.count)


def union(plan: nodes.UnionExec, partition: Partition) -> Stream:
    branch, number = plan.origin(partition.number)
    for batch in partition.run.open(plan.inputs[branch], number):
        yield batch.renumbered(plan.sources[branch], plan.columns)


def reuse(plan: nodes.ReuseExec, partition: Partition) -> Stream:
    """The run computes an input that has several readers only once."""
    for batch in partition.read(plan.input):
        yield batch.renumbered(plan.source, plan.columns)


EXECUTORS: dict[type, Executor] = {
    ExpandExec: expand,
    FilterExec: filter_rows,
    GlobalLimitExec: global_limit,
    LocalLimitExec: local_limit,
    NetworkBroadcastExec: pass_on,
    NumberRowsExec: number_rows,
    OrderByExec: pass_on,
    OutputExec: pass_on,
    PlaceholderRowExec: one_row,
    ProjectionExec: project,
    ReuseExec: reuse,
    UnionExec: union,
}
