"""Each physical operator as a generator of the batches of one partition."""

from dfschema.execution.operators import (
    custom,
    exchanges,
    matrices,
    recursion,
    reshaping,
    rows,
    scan,
    sort,
)
from dfschema.execution.operators.aggregate import operator as aggregate
from dfschema.execution.operators.join import operator as join
from dfschema.execution.operators.window import operator as window
from dfschema.execution.runtime.partition import Executor

EXECUTORS: dict[type, Executor] = {
    **aggregate.EXECUTORS,
    **custom.EXECUTORS,
    **exchanges.EXECUTORS,
    **join.EXECUTORS,
    **recursion.EXECUTORS,
    **matrices.EXECUTORS,
    **reshaping.EXECUTORS,
    **rows.EXECUTORS,
    **scan.EXECUTORS,
    **sort.EXECUTORS,
    **window.EXECUTORS,
}
