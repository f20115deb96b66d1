"""Runs a user's operator, and holds it to the columns that it declared."""

import pyarrow as pa

from dfschema._runs import ColumnList
from dfschema.errors import DFSchemaError, ExecutionError
from dfschema.execution.batches.batch import Batch
from dfschema.execution.runtime.partition import Executor, Partition, Stream
from dfschema.physical.nodes import CustomExec
from dfschema.text import printable


def custom(plan: CustomExec, partition: Partition) -> Stream:
    input = plan.input
    schema = input.schema.to_arrow()
    given = (batch.to_arrow(input.columns, schema) for batch in partition.read(input))
    ids = input.columns + ColumnList([column.id for column in plan.operator.adds])
    names, types = list(plan.fields_at(ids).names), plan.types(ids)
    try:
        for data in plan.operator.execute(given):
            if not isinstance(data, pa.RecordBatch):
                raise TypeError(f"it must give record batches, not {type(data).__name__}")
            if (data.schema.names, data.schema.types) != (names, types):
                raise TypeError(
                    "its columns must be those of its input, and then those that it adds"
                )
            yield from Batch.of(dict(zip(ids, data.columns, strict=True)), data.num_rows).split()
    except DFSchemaError:
        raise
    except Exception as error:
        cause = printable(f"{type(error).__name__}: {error}", 300)
        raise ExecutionError(f"operator {plan.details()} failed: {cause}") from error


EXECUTORS: dict[type, Executor] = {CustomExec: custom}
