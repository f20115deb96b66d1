"""A pyarrow Dataset."""

import os
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from dfschema.errors import SourceError
from dfschema.sources import formats
from dfschema.sources.assembly import FileSet, open_folder
from dfschema.sources.files import file_error, in_parallel, reading
from dfschema.sources.folders.listing import Listed
from dfschema.sources.folders.partitions import NULL_VALUE
from dfschema.sources.folders.stores import store_of
from dfschema.sources.folders.table_logs import LoggedTable, table_around
from dfschema.sources.formats.parquet._footer import Trait
from dfschema.sources.formats.parquet.arrow_columns import int96_values
from dfschema.sources.formats.parquet.file import ParquetFile
from dfschema.sources.formats.parquet.source import open_parquet
from dfschema.sources.options import TextOptions
from dfschema.sources.protocol import ScanRequest, TableSource, even_ranges, is_ordered_categorical
from dfschema.types import sql_type

_BATCH_ROWS = 1 << 17
_MISREAD = (
    "pyarrow would misread this Dataset's files, and its filter, schema or choice of row groups "
    "cannot be kept. Register the files themselves"
)


def open_dataset(dataset: Any) -> TableSource:
    """pyarrow scans it, unless it would misread a Parquet file. Then our own reader does."""
    fragments = _parquet_fragments(dataset)
    _refuse_logged_tables(fragments)
    files = in_parallel(_listed, fragments)
    is_filtered = bool(dataset._scan_options)
    faults = set(in_parallel(lambda each: _fault(each, is_filtered), files))
    if faults <= {None}:
        return DatasetSource(dataset, files)
    if isinstance(dataset, ds.FileSystemDataset) and not is_filtered:
        schema, stored = dataset.schema, fragments[0].physical_schema
        keys = {name: sql_type(schema.field(name).type) for name in _keys(fragments[0])}
        source = open_folder(FileSet(files, formats.PARQUET, TextOptions()), keys)
        positions = list(map(source.schema.get_field_index, schema.names))
        rows = sum(row_group.num_rows for each in fragments for row_group in each.row_groups)
        types = dict(zip(stored.names, stored.types, strict=True))
        if rows == source.num_rows and all(
            e.name in keys or e.type == types.get(e.name) for e in schema
        ):
            return source.select(positions, pa.schema(map(source.schema.field, positions)))
    if faults <= {None, "int96"} and not any(in_parallel(_has_far_dates, files)):
        return DatasetSource(dataset, files)
    raise file_error(files[0].file.label, _MISREAD)


def _refuse_logged_tables(fragments: list[Any]) -> None:
    """pyarrow lists a table's replaced files too. Only deltalake's own Dataset follows the log."""
    folders = {posixpath.dirname(each.path): each for each in fragments}
    known: dict[str, LoggedTable | None] = {}
    for each in folders.values():
        if not type(getattr(each.filesystem, "handler", None)).__module__.startswith("deltalake"):
            store, path = store_of(each.path, each.filesystem)
            if table := table_around(store, path, known):
                raise table.refusal()


def _parquet_fragments(dataset: Any) -> list[Any]:
    if isinstance(dataset, ds.UnionDataset):
        return [each for child in dataset.children for each in _parquet_fragments(child)]
    if not isinstance(getattr(dataset, "format", None), ds.ParquetFileFormat):
        return []
    return [each for each in _unfiltered(dataset).get_fragments() if each.filesystem is not None]


def _unfiltered(dataset: Any) -> Any:
    """pyarrow lists no fragments of a filtered dataset."""
    if not dataset._scan_options:
        return dataset
    return ds.dataset(dataset.files, dataset.schema, dataset.format, dataset.filesystem)


def _keys(fragment: Any) -> dict[str, object]:
    return dict(ds.get_partition_keys(fragment.partition_expression))


def _listed(fragment: Any) -> Listed:
    store, path = store_of(fragment.path, fragment.filesystem)
    folders = (
        f"{quote(name, safe='')}={NULL_VALUE if value is None else quote(str(value), safe='')}"
        for name, value in _keys(fragment).items()
    )
    return Listed(store.file(path, path), tuple(folders))


def _fault(listed: Listed, uses_statistics: bool) -> str | None:
    try:
        file = ParquetFile(listed.file)
    except SourceError:  # pyarrow may have the key to it, and else says what is wrong.
        return None
    if not (file.footer.chunks["traits"] & Trait.ENCRYPTED).any():
        with reading(listed.file.label):
            file.check_readable(file.footer.chunks, np.arange(len(file.footer.leaves)))
    unsound = file.unsound_statistics if uses_statistics else None
    if file.corrections.keys() - file.int96_leaves or (unsound is not None and unsound.any()):
        return "other"
    return "int96" if file.int96_leaves else None


def _has_far_dates(listed: Listed) -> bool:
    file = ParquetFile(listed.file)
    return any(each.exceeds_nanoseconds() for _, each in int96_values(file, range(file.width)))


class DatasetSource(TableSource):
    def __init__(self, dataset: Any, files: Sequence[Listed] = ()) -> None:
        """`files` are those of Parquet."""
        self._files = files
        self.schema = dataset.schema
        self._dataset = dataset

    @property
    def _is_plain_files(self) -> bool:
        """Building a dataset anew, or pickling it, would lose a filter that was set on it."""
        return hasattr(self._dataset, "files") and not self._dataset._scan_options

    @property
    def is_portable(self) -> bool:  # type: ignore[override]
        """A relative path may mean another file to a worker."""
        return self._is_plain_files and (
            self._dataset.filesystem.type_name != "local"
            or all(map(os.path.isabs, self._dataset.files))
        )

    def ordered_categories(self) -> Iterable[tuple[str, pa.Array | None]]:
        """pyarrow makes some up for a Parquet column that has no dictionary."""
        if not (self._files and any(map(is_ordered_categorical, self.schema.types))):
            return super().ordered_categories()
        return (
            pair for each in self._files for pair in open_parquet(each.file).ordered_categories()
        )

    def split(self, count: int) -> list["DatasetSource"]:
        """By file."""
        if not self._is_plain_files:
            return [self]
        whole = self._dataset
        files = list(whole.get_fragments())
        pieces = (files[each.start : each.stop] for each in even_ranges([1] * len(files), count))
        return [
            DatasetSource(ds.FileSystemDataset(each, self.schema, whole.format, whole.filesystem))
            for each in pieces
        ]

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        # As a list of strings, a name with a dot would be read as a path into a struct.
        names = (self.schema.field(position).name for position in request.columns)
        rows = request.batch_bytes // (8 * max(len(request.columns), 1))
        sparing = {"batch_size": max(rows, 1), "batch_readahead": 0, "fragment_readahead": 0}
        columns = {name: pc.field(name) for name in names}
        yield from self._dataset.to_batches(
            columns=columns, **sparing if rows < _BATCH_ROWS else {}
        )
