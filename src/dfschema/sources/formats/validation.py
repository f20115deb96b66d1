"""Checks what pyarrow's readers take on trust: that names and text are UTF-8.

Short columns are checked in one call, and visited one by one only to find which is at fault.
"""

from contextlib import suppress

import pyarrow as pa

from dfschema.sources.files import file_error
from dfschema.sources.leaves import leaves_of
from dfschema.sources.protocol import WHOLE_TYPES
from dfschema.text import quoted
from dfschema.types.buffers import to_numpy

_LONG_ROWS = 1 << 15
_NOT_UTF8 = "has text that is not UTF-8"


def check_names(schema: pa.Schema, label: str) -> None:
    """Checks the names of columns, fields and time zones, which pyarrow decodes only on demand."""
    try:
        if "\N{REPLACEMENT CHARACTER}" not in schema.to_string(**WHOLE_TYPES):
            return
        pending = list(schema)
        while pending:
            field = pending.pop()
            type = getattr(field.type, "storage_type", field.type)
            type = type.value_type if pa.types.is_dictionary(type) else type
            _ = field.name, getattr(type, "tz", None)
            pending += map(type.field, range(type.num_fields))
    except UnicodeDecodeError as error:
        raise file_error(label, "a name in its schema is not UTF-8, so it is damaged") from error


def check_text(batch: pa.RecordBatch, label: str) -> None:
    """Lets pass what only Arrow forbids, such as the time 24:00:00."""
    if not _is_valid(batch):
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            _check_column_text(column, name, label)


def check_buffers(batch: pa.RecordBatch, label: str) -> None:
    """Text, and also offsets and indices, which kernels trust and Arrow files do not protect."""
    if _is_valid(batch):
        return
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        try:
            column.validate(full=not pa.types.is_primitive(column.type))
        except pa.ArrowException as error:
            cause = _NOT_UTF8 if _is_about_text(error) else f"is damaged: {error}"
            raise file_error(label, f"column {quoted(name)} {cause}") from error


def _is_valid(batch: pa.RecordBatch) -> bool:
    with suppress(pa.ArrowException):
        if batch.num_rows < _LONG_ROWS:
            batch.validate(full=True)
            return True
        for column in batch.columns:
            (column.dictionary if _has_sound_indices(column) else column).validate(full=True)
        return True
    return False


def _has_sound_indices(column: pa.Array) -> bool:
    """Arrow's own check of a dictionary's indices takes as long as decoding them does."""
    if type(column) is not pa.DictionaryArray or column.indices.type != pa.int32():
        return False
    column.validate()
    return bool(to_numpy(column.indices, "uint32").max() < min(len(column.dictionary), 2**31))


def _check_column_text(column: pa.Array, name: str, label: str) -> None:
    for leaf in leaves_of(column):
        try:
            leaf.validate(full=True)
        except pa.ArrowInvalid as error:
            if _is_about_text(error):
                raise file_error(label, f"column {quoted(name)} {_NOT_UTF8}") from error


def _is_about_text(error: Exception) -> bool:
    return "UTF8" in str(error)
