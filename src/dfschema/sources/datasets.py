"""A pyarrow Dataset."""

import os
from collections.abc import Iterator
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
from dfschema.sources.formats.parquet._footer import Trait
from dfschema.sources.formats.parquet.file import ParquetFile
from dfschema.sources.options import TextOptions
from dfschema.sources.protocol import ScanRequest, TableSource, even_ranges
from dfschema.types import sql_type

_MISREAD = (
    "pyarrow would misread this Dataset's files, and its filter, schema or choice of row groups "
    "cannot be kept. Register the files themselves"
)


def open_dataset(dataset: Any) -> TableSource:
    """pyarrow scans it, unless it would misread a Parquet file. Then our own reader does."""
    if isinstance(dataset, ds.UnionDataset):
        opened = map(open_dataset, dataset.children)
        if not all(type(each) is DatasetSource for each in opened):
            raise file_error("a union of datasets", _MISREAD)
    if not isinstance(getattr(dataset, "format", None), ds.ParquetFileFormat):
        return DatasetSource(dataset)
    fragments = [
        each for each in _unfiltered(dataset).get_fragments() if each.filesystem is not None
    ]
    files = in_parallel(_listed, fragments)
    is_filtered = bool(dataset._scan_options)
    if not any(in_parallel(lambda each: _is_misread(each, is_filtered), files)):
        return DatasetSource(dataset)
    schema = dataset.schema
    key_types = {name: sql_type(schema.field(name).type) for name in _keys(fragments[0])}
    source = open_folder(FileSet(files, formats.PARQUET, TextOptions()), key_types)
    positions = list(map(source.schema.get_field_index, schema.names))
    rows = sum(row_group.num_rows for each in fragments for row_group in each.row_groups)
    if is_filtered or rows != source.num_rows or -1 in positions:
        raise file_error(files[0].file.label, _MISREAD)
    return source.select(positions)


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


def _is_misread(listed: Listed, uses_statistics: bool) -> bool:
    try:
        file = ParquetFile(listed.file)
    except SourceError:  # pyarrow may have the key to it, and else says what is wrong.
        return False
    if not (file.footer.chunks["traits"] & Trait.ENCRYPTED).any():
        with reading(listed.file.label):
            file.check_readable(file.footer.chunks, np.arange(len(file.footer.leaves)))
    unsound = file.unsound_statistics if uses_statistics else None
    return bool(file.misread_leaves) or (unsound is not None and bool(unsound.any()))


class DatasetSource:
    def __init__(self, dataset: Any) -> None:
        self.schema = dataset.schema
        self._dataset = dataset

    @property
    def _is_plain_files(self) -> bool:
        """Building a dataset anew, or pickling it, would lose a filter that was set on it."""
        return hasattr(self._dataset, "files") and not self._dataset._scan_options

    @property
    def is_portable(self) -> bool:
        """A relative path may mean another file to a worker."""
        return self._is_plain_files and (
            self._dataset.filesystem.type_name != "local"
            or all(map(os.path.isabs, self._dataset.files))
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
        yield from self._dataset.to_batches(columns={name: pc.field(name) for name in names})
