"""Reads a source, and holds it to the schema that it declared."""

from collections.abc import Iterator

import pyarrow as pa

from dfschema.errors import DFSchemaError, SourceError
from dfschema.execution.batch import Batch
from dfschema.expr.types import conform, sql_type, type_name
from dfschema.physical.nodes import DataSourceExec
from dfschema.sources.protocol import ScanRequest
from dfschema.text import printable, quoted


def scan(plan: DataSourceExec) -> Iterator[Batch]:
    request = ScanRequest(list(plan.ids.positions_of(plan.columns)))
    conformer = _Conformer(plan)
    try:
        for data in plan.table.source.scan(request):
            if data.num_rows:
                yield from conformer.batch(data).split()
    except DFSchemaError:
        raise
    except Exception as error:
        raise _error(plan, f"{type(error).__name__}: {error}") from error


class _Conformer:
    """Converts a source's batches to the types that the plan was made for."""

    def __init__(self, plan: DataSourceExec) -> None:
        self._plan = plan
        self._checked: pa.Schema | None = None
        self._conversions: dict[int, pa.DataType] = {}

    def batch(self, data: pa.RecordBatch) -> Batch:
        if self._checked is None or not self._checked.equals(data.schema):
            self._conversions = self._compare(data.schema)
            self._checked = data.schema
        arrays = dict(zip(self._plan.columns, data.columns, strict=True))
        for id, type in self._conversions.items():
            arrays[id] = conform(arrays[id], type)
        return Batch.of(arrays, data.num_rows)

    def _compare(self, found: pa.Schema) -> dict[int, pa.DataType]:
        plan = self._plan
        if len(found) != len(plan.columns):
            raise _error(plan, f"asked for {len(plan.columns)} columns, it gave {len(found)}")
        expected = plan.schema.to_arrow()
        if found.equals(expected):
            return {}
        conversions = {}
        for id, given, wanted in zip(plan.columns, found, expected, strict=True):
            if given.name != wanted.name or sql_type(given.type) != wanted.type:
                raise _error(
                    plan,
                    f"it gave {quoted(given.name)} of type {type_name(given.type)} "
                    f"for {quoted(wanted.name)} of type {type_name(wanted.type)}",
                )
            if given.type != wanted.type:
                conversions[id] = wanted.type
        return conversions


def _error(plan: DataSourceExec, cause: str) -> SourceError:
    return SourceError(f"cannot read table {quoted(plan.table.name)}: {printable(cause, 400)}")
