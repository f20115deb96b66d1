"""The types of the partition keys that we write, where the names of folders do not tell them.

They are in each file's name, as in `part-00000.keys1~int32~string.csv`: the version of this
notation, and an Arrow type for each key. A file beside the data would trip up other readers.
"""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

import pyarrow as pa

from dfschema.sources.files import reading
from dfschema.sources.folders.listing import Listed
from dfschema.sources.folders.partitions import key_of

_IN_NAME = re.compile(r"/part-[0-9]+\.keys([0-9]+)~([^/.]+)\.\w+\Z")
_VERSION = "1"
_EXTENSIONS = {str(each): each for each in (pa.uuid(), pa.json_())}


def in_name(types: Iterable[pa.DataType]) -> str:
    return "~".join([f".keys{_VERSION}", *(quote(str(each), safe="") for each in types)])


def recorded(files: Iterable[Listed]) -> dict[str, pa.DataType]:
    """The type of each key, if every file gives it the same."""
    found: dict[str, set[str | None]] = {}
    for file, folders in files:
        with reading(file.label):
            named = _IN_NAME.search(file.path)
            if named and named[1] != _VERSION:
                raise ValueError("its name has key types from a later release of dfschema")
            types = named[2].split("~") if named else []
            for folder in reversed(folders):
                found.setdefault(key_of(folder)[0], set()).add(types.pop() if types else None)
    with reading("the partition keys"):
        return {k: _parsed(unquote(e)) for k, (e, *others) in found.items() if e and not others}


def _parsed(text: str) -> pa.DataType:
    if decimal := re.fullmatch(r"decimal128\((\d+), (-?\d+)\)", text):
        return pa.decimal128(*map(int, decimal.groups()))
    if zoned := re.fullmatch(r"timestamp\[(\w+), tz=(.+)\]", text):
        return pa.timestamp(*zoned.groups())
    return _EXTENSIONS[text] if text in _EXTENSIONS else pa.type_for_alias(text)
