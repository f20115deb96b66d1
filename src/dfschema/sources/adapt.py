"""Makes a `TableSource` of whatever a user registers."""

import os
import sys

import pyarrow as pa

from dfschema.errors import SourceError
from dfschema.sources.files import reading
from dfschema.sources.memory import DatasetSource, MemorySource, SchemaSource
from dfschema.sources.protocol import TableSource
from dfschema.text import quoted


def as_source(name: str, given: object) -> TableSource:
    if isinstance(given, str | os.PathLike):
        from dfschema.sources.parquet import ParquetFile, ParquetSource

        return ParquetSource(ParquetFile(os.fsdecode(given)))
    if isinstance(given, pa.Table):
        return MemorySource(given)
    # Whoever holds a Dataset has imported its module, which is slow to import.
    datasets = sys.modules.get("pyarrow.dataset")
    if datasets is not None and isinstance(given, datasets.Dataset):
        if type(given) is datasets.InMemoryDataset:
            return MemorySource(given.to_table())
        return DatasetSource(given)
    if isinstance(given, TableSource):
        if not isinstance(given.schema, pa.Schema):
            raise SourceError(f"the schema of table {quoted(name)} must be a pyarrow Schema")
        return given
    if hasattr(given, "__arrow_c_stream__"):
        # A stream can be read only once, and a table any number of times.
        with reading(f"table {quoted(name)}"):
            return MemorySource(pa.RecordBatchReader.from_stream(given).read_all())
    if hasattr(given, "__arrow_c_schema__"):
        with reading(f"table {quoted(name)}"):
            return SchemaSource(name, pa.schema(given))
    raise SourceError(
        f"cannot register {type(given).__name__} as table {quoted(name)}: "
        "pass a path, Arrow data, a schema or a TableSource"
    )
