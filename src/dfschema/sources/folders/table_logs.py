"""Recognizes tables in which only a log says which files count.

Their folders also hold files that were replaced or never committed, and rows that were deleted.
"""

import posixpath
import re
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from dfschema.errors import SourceError
from dfschema.sources.files import file_error, reading
from dfschema.sources.folders.stores import Store

LOGS = {
    "_delta_log": "a Delta Lake table",
    ".hoodie": "a Hudi table",
    "_spark_metadata": "the output of a Spark stream",
    "metadata": "an Iceberg table",
}
"""By the name of the log's folder."""
_is_iceberg_metadata = re.compile(
    r"(v[0-9]+|[0-9]+(-.*)?)(\.gz)?\.metadata\.json(\.gz)?|version-hint\.text|snap-.*\.avro"
).fullmatch
# Hive pads a write id to seven digits. `base_2024` and `base_20240229` are someone's own folders.
_WRITE_ID = r"_(?!20[0-9]{6}(_|$))[0-9]{7,}"
_is_acid_folder = re.compile(
    rf"(base|(delete_)?delta{_WRITE_ID}){_WRITE_ID}(_[0-9]+)?(_v[0-9]+)?"
).fullmatch


class LoggedTable(NamedTuple):
    folder: str
    kind: str
    log: str | None
    """The name of its log's folder. Hive keeps its log in the metastore."""

    def refusal(self) -> SourceError:
        is_read = self.log in ("_delta_log", "metadata")
        return file_error(
            self.folder or ".",
            f"it is {self.kind}, whose files may hold replaced, deleted or uncommitted rows. "
            f"Register {'that folder itself, or ' * is_read}a list of its current files",
        )


def table_at(store: Store, folder: str, names: Collection[str]) -> LoggedTable | None:
    """The table that `folder` is the top of, given the names in it."""
    for log, kind in LOGS.items():
        if log in names and (log != "metadata" or _is_iceberg_log(store, folder)):
            return LoggedTable(folder, kind, log)
    return None


def table_of_folder(store: Store, folder: str) -> LoggedTable | None:
    """As `table_at`, without listing the folder."""
    if not store.is_folder(folder):
        return None
    return table_at(store, folder, [e for e in LOGS if store.exists(posixpath.join(folder, e))])


def table_of_child(folder: str, name: str, table: LoggedTable | None) -> LoggedTable | None:
    """The table whose data is in the subfolder `name`, given that of `folder`."""
    if table is not None:
        # A log may be queried like any other files.
        return None if name == table.log else table
    return LoggedTable(folder, "a Hive ACID table", None) if _is_acid_folder(name) else None


def table_around(
    store: Store, folder: str, known: dict[str, LoggedTable | None]
) -> LoggedTable | None:
    """The table that `folder` lies within. `known` spares looking at a parent twice."""
    for steps in store.routes(folder):
        table = None
        for parent, name in steps:
            if parent not in known:
                known[parent] = None
                # Leave to read a folder need not extend to those above it.
                with suppress(SourceError), reading(parent):
                    known[parent] = table_of_folder(store, parent)
            table = table_of_child(parent, name, known[parent] or table)
        if table is not None:
            return table
    return None


def _is_iceberg_log(store: Store, folder: str) -> bool:
    """Anyone may name a folder `metadata`, so its content decides."""
    log = posixpath.join(folder, "metadata")
    with suppress(SourceError), reading(log):
        return any(_is_iceberg_metadata(each.name) for each in store.entries(log))
    return False
