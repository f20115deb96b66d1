"""Operators that look at one batch at a time."""

from collections.abc import Iterable, Iterator

from dfschema.execution.batch import Batch
from dfschema.expr.evaluate import Evaluator
from dfschema.physical.nodes import FilterExec, ProjectionExec


def filter_rows(plan: FilterExec, batches: Iterable[Batch]) -> Iterator[Batch]:
    evaluator = Evaluator()
    for batch in batches:
        rows = evaluator.select(plan.predicate, batch, batch.length)
        yield batch if rows is None else batch.take(rows)


def project(plan: ProjectionExec, batches: Iterable[Batch]) -> Iterator[Batch]:
    evaluator = Evaluator()
    for batch in batches:
        computed = {
            column.id: evaluator.evaluate(expr, batch, batch.length)
            for column, expr in plan.computed
        }
        yield batch.select(plan.kept).beside(Batch.of(computed, batch.length))


def limit(batches: Iterable[Batch], count: int | None, offset: int = 0) -> Iterator[Batch]:
    """Asks for no batch beyond the last that it needs."""
    if count == 0:
        return
    for batch in batches:
        wanted = batch.slice(offset, None if count is None else offset + count)
        offset = max(0, offset - batch.length)
        yield wanted
        if count is not None:
            count -= wanted.length
            if not count:
                return
