"""The types of the partition keys that we write, which the names of folders cannot tell.

Parquet and Arrow files have them in their schema's metadata. Text files have them in a file beside
the outermost `key=value` folders.
"""

import base64
import json
import posixpath
from collections.abc import Iterable

import pyarrow as pa

from dfschema.sources.files import reading
from dfschema.sources.folders.listing import Listed
from dfschema.sources.folders.stores import store_of

METADATA_KEY = b"dfschema.partition_keys"
FILE_NAME = "_partition_keys"
_VERSION = 1


def described(keys: pa.Schema) -> bytes:
    schema = base64.b64encode(keys.serialize()).decode()
    return json.dumps({"version": _VERSION, "arrow_schema": schema}).encode()


def beside(files: Iterable[Listed]) -> set[bytes]:
    """The descriptions in the folders that hold the partitions of these files."""
    found = set()
    roots = {(_root(each), id(each.file.filesystem)): each.file for each in files}
    for (root, _), file in roots.items():
        store, path = store_of(posixpath.join(root, FILE_NAME), file.filesystem)
        with reading(path):
            if store.exists(path):
                with store.file(path, path).open() as stream:
                    found.add(stream.read())
    return found


def agreed(descriptions: Iterable[bytes], label: str) -> dict[str, pa.DataType]:
    """The type of each key, unless the descriptions give it several."""
    found: dict[str, set[pa.DataType]] = {}
    with reading(label):
        for each in map(json.loads, descriptions):
            if each["version"] != _VERSION:
                raise ValueError("its partition keys were described by a later release of dfschema")
            for field in pa.ipc.read_schema(pa.py_buffer(base64.b64decode(each["arrow_schema"]))):
                found.setdefault(field.name, set()).add(field.type)
    return {name: types.pop() for name, types in found.items() if len(types) == 1}


def _root(listed: Listed) -> str:
    """The folder above the run of partitions that the file is in."""
    folder = posixpath.dirname(listed.file.path)
    while posixpath.basename(folder).find("=") > 0:
        folder = posixpath.dirname(folder)
    return folder
