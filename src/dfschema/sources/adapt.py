"""Makes a `TableSource` of whatever a user registers."""

import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from dfschema.errors import PlanError, SourceError
from dfschema.sources.allowance import Allowance
from dfschema.sources.arrays import is_from, source_of_frame, source_of_matrix, table_of_arrays
from dfschema.sources.categoricals import with_enums
from dfschema.sources.files import reading
from dfschema.sources.memory import MemorySource, SchemaSource
from dfschema.sources.numerics import with_decimals
from dfschema.sources.plain import adapted
from dfschema.sources.protocol import TableSource
from dfschema.sources.range_index import with_range_index
from dfschema.text import quoted


def as_source(
    name: str,
    given: Any,
    columns: Iterable[str] | None = None,
    allowance: Allowance | None = None,
    **options: Any,
) -> TableSource:
    """`options` are those of files. One that is None has not been given."""
    source = _adapted(name, given, columns, allowance, options)
    with reading(f"table {quoted(name)}"):
        return with_enums(source)


def _adapted(
    name: str,
    given: Any,
    columns: Iterable[str] | None,
    allowance: Allowance | None,
    options: dict[str, Any],
) -> TableSource:
    """All that reads files is imported when a file or one of its options is first named."""
    nan_as_null = options.pop("nan_as_null", None)
    is_arrays = isinstance(given, np.ndarray | Mapping) or is_from("pandas", "DataFrame", given)
    if nan_as_null is not None and not (is_arrays and isinstance(nan_as_null, bool)):
        raise PlanError("nan_as_null is True or False, for numpy arrays and pandas frames")
    if options.keys() - {"filesystem", "format"}:
        from dfschema.sources.paths import check_option_names

        check_option_names(options)
    options = {key: value for key, value in options.items() if value is not None}
    if columns is not None and not isinstance(given, np.ndarray):
        raise PlanError(
            f'the option "columns" applies to a 2-D array, not to a {type(given).__name__}'
        )
    paths = given if isinstance(given, list | tuple) else [given]
    if not paths:
        raise SourceError(f"cannot register an empty list as table {quoted(name)}")
    if all(isinstance(each, str | os.PathLike) for each in paths):
        from dfschema.sources.paths import open_path

        return open_path(given, options, allowance)
    for option in options:
        raise PlanError(
            f"the option {quoted(option)} applies to files, not to a {type(given).__name__}"
        )
    if isinstance(given, pa.Table):
        return _in_memory(given)
    if isinstance(given, np.ndarray):
        return source_of_matrix(name, given, columns, nan_as_null)
    # Whoever holds a Dataset has imported its module, which is slow to import.
    datasets = sys.modules.get("pyarrow.dataset")
    if datasets is not None and isinstance(given, datasets.Dataset):
        if type(given) is datasets.InMemoryDataset:
            return _in_memory(given.to_table())
        from dfschema.sources.datasets import open_dataset

        with reading(f"table {quoted(name)}"):
            return open_dataset(given)
    is_delta = is_from("deltalake", "DeltaTable", given)
    if is_delta or is_from("pyiceberg.table", "Table", given):
        from dfschema.sources.logged_tables import open_delta, open_iceberg

        with reading(f"table {quoted(name)}"):
            return open_delta(given) if is_delta else open_iceberg(given)
    if is_from("pandas", "DataFrame", given):
        return source_of_frame(name, given, nan_as_null)
    if is_from("polars", "DataFrame", given) and any(each.is_object() for each in given.dtypes):
        return MemorySource(table_of_arrays(name, given.to_dict()))
    # Asked first, since a frame would answer for a source's attributes with its columns.
    if hasattr(given, "__arrow_c_stream__") and not hasattr(type(given), "scan"):
        # A stream can be read only once, and a table any number of times.
        with reading(f"table {quoted(name)}"):
            table = pa.RecordBatchReader.from_stream(given).read_all()
        return _in_memory(table)
    if hasattr(given, "scan") and hasattr(given, "schema"):
        if not isinstance(given.schema, pa.Schema):
            raise SourceError(f"the schema of table {quoted(name)} must be a pyarrow Schema")
        return adapted(given)
    if hasattr(given, "__arrow_c_schema__"):
        with reading(f"table {quoted(name)}"):
            return SchemaSource(name, pa.schema(given))
    if isinstance(given, Mapping):
        return MemorySource(table_of_arrays(name, given, nan_as_null), is_borrowed=True)
    advice = (
        "pass a path, Arrow data, a dict of arrays, a 2-D numpy array, a schema or a TableSource"
    )
    if hasattr(given, "collect"):
        advice = "call its collect() first"
    raise SourceError(f"cannot register {type(given).__name__} as table {quoted(name)}: {advice}")


def _in_memory(table: pa.Table) -> MemorySource:
    return MemorySource(with_decimals(with_range_index(table)))


def local_paths(given: Any, filesystem: Any) -> tuple[str, ...]:
    """The absolute paths and globs among those of a source that are on this machine."""
    if type(given).__name__ == "UnionDataset":
        return tuple(path for each in given.children for path in local_paths(each, None))
    if hasattr(type(given), "files") and hasattr(given, "filesystem"):  # A Dataset.
        given, filesystem = given.files, given.filesystem
    paths = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(each, str | os.PathLike) for each in paths):
        return ()
    from dfschema.sources.folders.stores import local_path

    return tuple(filter(None, (local_path(os.fsdecode(each), filesystem) for each in paths)))
