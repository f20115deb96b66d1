"""Makes a `TableSource` of whatever a user registers."""

import os
import sys
from typing import Any

import pyarrow as pa

from dfschema.errors import PlanError, SourceError
from dfschema.sources.files import reading
from dfschema.sources.memory import DatasetSource, MemorySource, SchemaSource
from dfschema.sources.paths import check_option_names, open_path
from dfschema.sources.protocol import TableSource
from dfschema.text import quoted


def as_source(name: str, given: Any, **options: Any) -> TableSource:
    """`options` are those of files. One that is None has not been given."""
    check_option_names(options)
    options = {key: value for key, value in options.items() if value is not None}
    paths = given if isinstance(given, list | tuple) else [given]
    if not paths:
        raise SourceError(f"cannot register an empty list as table {quoted(name)}")
    if all(isinstance(each, str | os.PathLike) for each in paths):
        return open_path(given, options)
    for option in options:
        raise PlanError(
            f"the option {quoted(option)} applies to files, not to a {type(given).__name__}"
        )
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
