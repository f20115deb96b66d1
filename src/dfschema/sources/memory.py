"""Tables that are already in Arrow's hands."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from dfschema.errors import SourceError
from dfschema.sources.protocol import ScanRequest
from dfschema.text import quoted


class MemorySource:
    """A pyarrow Table."""

    def __init__(self, table: pa.Table) -> None:
        self.schema = table.schema
        self._table = table

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        table = self._table
        if len(request.columns) < table.num_columns:
            table = table.select(request.columns)
        yield from table.to_reader()


class DatasetSource:
    """A pyarrow Dataset."""

    def __init__(self, dataset: Any) -> None:
        self.schema = dataset.schema
        self._dataset = dataset

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        import pyarrow.compute as pc

        # As a list of strings, a name with a dot would be read as a path into a struct.
        names = (self.schema.field(position).name for position in request.columns)
        yield from self._dataset.to_batches(columns={name: pc.field(name) for name in names})


class SchemaSource:
    """A schema alone, for planning without data."""

    def __init__(self, name: str, schema: pa.Schema) -> None:
        self.schema = schema
        self._name = name

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        raise SourceError(
            f"table {quoted(self._name)} was registered as a schema alone and has no rows to read"
        )
