"""Converts a source's arrays to the types that plans use."""

import numpy as np
import pyarrow as pa

from dfschema.errors import ExecutionError
from dfschema.text import printable
from dfschema.types import BIGINT, type_name
from dfschema.types.buffers import from_numpy, to_numpy

_ids = pa.lib
_LIST_VIEWS = frozenset({_ids.Type_LIST_VIEW, _ids.Type_LARGE_LIST_VIEW})


def conform(array: pa.Array, type: pa.DataType) -> pa.Array:
    """A scanned array as `type`, which is the `sql_type` of its own."""
    source = array.type
    if source == type:
        return array
    try:
        if source.id == _ids.Type_DICTIONARY:
            return conform(array.dictionary, type).take(array.indices)
        if source.id == _ids.Type_RUN_END_ENCODED:
            rows = np.arange(array.offset, array.offset + len(array))
            runs = np.searchsorted(to_numpy(array.run_ends), rows, side="right")
            return conform(array.values, type).take(from_numpy(runs, BIGINT))
        if isinstance(source, pa.BaseExtensionType):
            if isinstance(type, pa.BaseExtensionType):
                return type.wrap_array(conform(array.storage, type.storage_type))
            return conform(array.storage, type)
        if source.num_fields:
            return _conform_children(array, type)
        # Writers leave times of day in date64, which a safe cast refuses to drop.
        return array.cast(type, safe=source.id != _ids.Type_DATE64)
    except pa.ArrowException as error:
        cause = printable(str(error), 200)
        raise ExecutionError(f"Cannot read a column as {type_name(type)}: {cause}") from error


def _conform_children(array: pa.Array, type: pa.DataType) -> pa.Array:
    """pyarrow's casts do not reach every encoding inside every nested type."""
    if type.id == _ids.Type_STRUCT:
        children = [conform(array.field(i), each.type) for i, each in enumerate(type)]
        nulls = array.is_null() if array.null_count else None
        return pa.StructArray.from_arrays(children, fields=list(type), mask=nulls)
    if len(array.values) > len(array) and type.id not in _LIST_VIEWS:
        # A slice holds all of its parent's values, and a copy only its own.
        array = pa.concat_arrays([array])
    values = conform(array.values, type.field(0).type)
    buffers = array.buffers()[: type.num_buffers]
    return pa.Array.from_buffers(type, len(array), buffers, offset=array.offset, children=[values])
