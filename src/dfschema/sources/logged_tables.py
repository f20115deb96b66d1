"""Delta Lake and Iceberg tables. Their libraries say which files count, and our reader reads them.

Where files alone are not the truth, or are not on this machine, the library reads them too.
"""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from dfschema.sources import formats
from dfschema.sources.assembly import FileSet, open_declared
from dfschema.sources.extras import library
from dfschema.sources.files import StoredFile, reading
from dfschema.sources.folders.listing import Listed
from dfschema.sources.folders.stores import local_path, store_of
from dfschema.sources.folders.table_logs import table_of_folder
from dfschema.sources.options import TextOptions
from dfschema.sources.protocol import ScanRequest, TableSource

_HARMLESS_FEATURES = {"timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "columnMapping"}


def open_at(given: str, filesystem: Any) -> TableSource | None:
    """The table that a path is the folder or the metadata file of, if it is."""
    with reading(given):
        place = local_path(given, filesystem) or (None if filesystem else given)
        store, path = store_of(given, filesystem)
        table = table_of_folder(store, path)
        if place and table and table.log == "_delta_log":
            return open_delta(library("deltalake", "delta", given, table.kind).DeltaTable(place))
        is_metadata = re.search(r"(^|/)metadata/[^/]+\.metadata\.json\Z", path)
        if not place or not (is_metadata or (table and table.log == "metadata")):
            return None
        tables = library("pyiceberg.table", "iceberg", given, "an Iceberg table")
        if not is_metadata and not store.exists(posixpath.join(path, "metadata/version-hint.text")):
            # The file with the highest number may be that of a commit which the catalog refused.
            raise ValueError(
                "only its catalog knows which version of this Iceberg table is current. "
                "Register the table that pyiceberg loads, or one of its .metadata.json files"
            )
        found = tables.StaticTable.from_metadata(place)
        home = local_path(found.location(), None)
        if home and not is_metadata and not (os.path.isdir(home) and os.path.samefile(home, path)):
            raise ValueError(f"it is a copy of an Iceberg table whose files are in {home}")
        return open_iceberg(found)


def open_delta(given: Any) -> TableSource:
    # The caller's object may move on to later versions.
    table = type(given)(given.table_uri, given.version(), given._storage_options)
    schema, about = pa.schema(table.schema().to_arrow()), table.metadata()
    features = set(table.protocol().reader_features or ()) - _HARMLESS_FEATURES
    if features == {"deletionVectors"} and not pa.table(table.deletion_vectors()).num_rows:
        features.clear()
    by_library = _LibrarySource(
        schema, lambda names: pa.RecordBatchReader.from_stream(table.scan(names))
    )
    if features or about.configuration.get("delta.columnMapping.mode", "none") != "none":
        return by_library
    added = pa.table(table.get_add_actions(flatten=False))
    if not added.num_rows:
        return by_library
    added = added.sort_by([("modification_time", "ascending"), ("path", "ascending")])
    root = local_path(unquote(table.table_uri), None)
    paths = added["path"].to_pylist()
    if root is None or any(re.match(r"\w+:/", each) for each in paths):
        return by_library
    keys = {
        name: added["partition"].combine_chunks().field(name) for name in about.partition_columns
    }
    return (
        _of_files([os.path.join(root, unquote(each)) for each in paths], schema, keys) or by_library
    )


def open_iceberg(table: Any) -> TableSource:
    scan, schemas = table.scan(), table.metadata.schemas
    schema, tasks = table.schema().as_arrow(), list(scan.plan_files())
    by_library = _LibrarySource(schema, lambda names: scan.select(*names).to_arrow_batch_reader())
    paths = [local_path(each.file.file_path, None) for each in tasks]
    # Files know a column by its id, so its name will do only if neither has ever had another.
    pairs = {pair for each in schemas for pair in each._name_to_id.items()}
    has_lasting_names = len(pairs) == len(dict(pairs)) == len({id for _, id in pairs})
    has_lasting_names &= len(schemas) > max(each.schema_id for each in schemas)
    # Writers respell a name that Avro does not allow.
    has_lasting_names &= all(
        re.fullmatch(r"[A-Za-z_]\w*", each.name, re.ASCII)
        for each in table.schema()._lazy_id_to_field.values()
    )
    if not has_lasting_names or table.name_mapping() or table.format_version > 2 or not tasks:
        return by_library
    if None in paths or any(e.delete_files or e.file.file_format.name != "PARQUET" for e in tasks):
        return by_library
    return _of_files(list(filter(None, paths))[::-1], schema, {}) or by_library


def _of_files(
    paths: Sequence[str], schema: pa.Schema, keys: dict[str, pa.Array]
) -> TableSource | None:
    files = [Listed(StoredFile.local(each), ()) for each in paths]
    return open_declared(FileSet(files, formats.PARQUET, TextOptions()), schema, keys)


class _LibrarySource(TableSource):
    is_portable = False

    def __init__(
        self, schema: pa.Schema, read: Callable[[list[str]], Iterable[pa.RecordBatch]]
    ) -> None:
        self.schema, self._read = schema, read

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        schema = pa.schema(map(self.schema.field, request.columns))
        for batch in self._read(schema.names or self.schema.names[:1]):
            yield batch.select(schema.names).cast(schema) if schema else batch.select([])
