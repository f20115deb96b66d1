"""The files of SPSS, Stata and SAS, which pyreadstat reads into memory."""

import io
import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from dfschema.sources.extras import library
from dfschema.sources.files import StoredFile, reading
from dfschema.sources.formats.base import FileSource, Opener
from dfschema.sources.memory import MemorySource
from dfschema.sources.options import TextOptions

_READERS = {
    b"$FL": "read_sav",
    b"HEADER RECORD": "read_xport",
    bytes(12) + b"\xc2\xea\x81\x60": "read_sas7bdat",
}
"""By how a file starts. Stata's old files have no such mark."""
_EMPTY_TYPES = {"string": pa.string(), "double": pa.float64(), "float": pa.float64()}


class _Loaded(MemorySource, FileSource):
    def as_member(self, schema: pa.Schema, spare_bytes: float) -> FileSource:
        return self


def opener(files: Sequence[StoredFile], options: TextOptions) -> Opener:
    return lambda number: _Loaded(_table(files[number], options.encoding))


def _table(file: StoredFile, encoding: str | None) -> pa.Table:
    pyreadstat = library("pyreadstat", "stats", file.label, "an SPSS, Stata or SAS file")
    with reading(file.label), file.open() as stream:
        data = stream.read()
        name = next(
            (name for start, name in _READERS.items() if data.startswith(start)), "read_dta"
        )
        read = getattr(pyreadstat, name)
        columns, about = read(io.BytesIO(data), encoding=encoding, output_format="dict")
        arrays, fields = [], []
        for name, values in columns.items():
            array = pa.array(values, from_pandas=True)
            if pa.types.is_null(array.type):
                array = array.cast(
                    _EMPTY_TYPES.get(about.readstat_variable_types[name], pa.int64())
                )
            arrays.append(array)
            fields.append(pa.field(name, array.type, metadata=_labels(about, name)))
        return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _labels(about: Any, name: str) -> dict[str, str] | None:
    values = about.variable_value_labels.get(name)
    found = {
        "label": about.column_names_to_labels.get(name),
        "value_labels": values and json.dumps(list(values.items()), ensure_ascii=False),
    }
    return {key: text for key, text in found.items() if text} or None
