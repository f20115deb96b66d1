"""Connects the operators of a plan, and turns what they give into Arrow."""

from collections.abc import Iterator

import pyarrow as pa

from dfschema.execution.batch import Batch
from dfschema.execution.operators.rows import filter_rows, limit, project
from dfschema.execution.operators.scan import scan
from dfschema.execution.operators.sort import sort
from dfschema.physical import nodes
from dfschema.physical.nodes import PhysicalPlan
from dfschema.tree.walk import fold


def result_schema(plan: PhysicalPlan) -> pa.Schema:
    return (plan.names if type(plan) is nodes.OutputExec else plan.schema).to_arrow()


def record_batches(plan: PhysicalPlan) -> Iterator[pa.RecordBatch]:
    ids = plan.ids if type(plan) is nodes.OutputExec else plan.columns
    schema = result_schema(plan)
    for batch in fold(plan, _stream):
        if batch.length:
            yield batch.to_arrow(ids, schema)


def _stream(plan: PhysicalPlan, inputs: list[Iterator[Batch]]) -> Iterator[Batch]:
    match plan:
        case nodes.DataSourceExec():
            return scan(plan)
        case nodes.PlaceholderRowExec():
            return iter([Batch.of({}, 1)])
        case nodes.FilterExec():
            return filter_rows(plan, inputs[0])
        case nodes.ProjectionExec():
            return project(plan, inputs[0])
        case nodes.SortExec():
            return sort(plan, inputs[0])
        case nodes.GlobalLimitExec():
            return limit(inputs[0], plan.count, plan.offset)
        case nodes.OutputExec():
            return inputs[0]
    raise TypeError(f"{type(plan).__name__} is not a physical operator")
