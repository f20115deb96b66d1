"""Each physical operator as a generator of the batches of one partition."""

from dfschema.execution.operators import (
    aggregate,
    custom,
    exchanges,
    join,
    recursion,
    reshaping,
    rows,
    scan,
    sort,
    window,
)
from dfschema.execution.partition import Executor

EXECUTORS: dict[type, Executor] = {
    **aggregate.EXECUTORS,
    **custom.EXECUTORS,
    **exchanges.EXECUTORS,
    **join.EXECUTORS,
    **recursion.EXECUTORS,
    **reshaping.EXECUTORS,
    **rows.EXECUTORS,
    **scan.EXECUTORS,
    **sort.EXECUTORS,
    **window.EXECUTORS,
}
