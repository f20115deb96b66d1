"""Makes a pyarrow Table of a dict of arrays, or of a numpy matrix."""

from collections.abc import Iterable, Mapping, Set
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema.errors import PlanError, SourceError
from dfschema.kernels._columns import Columns
from dfschema.text import printable, quoted
from dfschema.types import sql_type
from dfschema.types.conform import conform

_REFUSALS = (pa.ArrowException, OverflowError, TypeError, ValueError)


def table_of_arrays(table: str, arrays: Mapping[Any, Any]) -> pa.Table:
    """The arrays are matched by position, whatever index a pandas Series has."""
    return _of_columns(table, _checked_names(arrays), arrays.values())


def table_of_matrix(table: str, matrix: NDArray[Any], columns: Iterable[str] | None) -> pa.Table:
    """Its columns lie end to end: in `matrix` if that is column-major, and else in one copy."""
    if matrix.ndim != 2:
        raise _error(table, f"the array must have 2 dimensions, and has {matrix.ndim}")
    width = matrix.shape[1]
    names = _checked_names(map("column{}".format, range(width)) if columns is None else columns)
    if len(names) != width:
        raise PlanError(f"columns has {len(names):,} names, but the array has {width:,} columns")
    if not isinstance(matrix, np.ma.MaskedArray):
        matrix = np.asarray(matrix)  # The rows of an np.matrix are matrices too.
    if not width or matrix.dtype.kind in "OSTU":
        # Objects may differ in type from column to column, and text may outgrow one array.
        return _of_columns(table, names, matrix.T)
    try:
        block = _array(matrix.T.ravel())
        block = conform(block, sql_type(block.type))
    except _REFUSALS as error:
        raise _error(table, f"its type {matrix.dtype} has no SQL equivalent") from error
    schema = pa.schema(zip(names, repeat(block.type)))
    return pa.Table.from_batches([Columns.of_block(block, width).to_record(schema)])


def _checked_names(given: Iterable[Any]) -> list[str]:
    if isinstance(given, str | bytes | Set) or not isinstance(given, Iterable):
        raise PlanError(f"columns must be a list of names, not {type(given).__name__}")
    names = list(given)
    try:
        "".join(names).encode()
    except (TypeError, UnicodeError):
        raise PlanError("the names of columns must be strings of valid Unicode") from None
    return names


def _of_columns(table: str, names: list[str], columns: Iterable[Any]) -> pa.Table:
    if not names:
        raise _error(table, "it has no columns")
    arrays = []
    for name, values in zip(names, columns, strict=True):
        try:
            arrays.append(_array(values))
        except _REFUSALS as error:
            raise _error(table, f"column {quoted(name)}: {printable(str(error), 200)}") from error
        if len(arrays[-1]) != len(arrays[0]):
            raise _error(
                table,
                f"column {quoted(name)} has {len(arrays[-1]):,} values, "
                f"but {quoted(names[0])} has {len(arrays[0]):,}",
            )
    return pa.Table.from_arrays(arrays, names)


def _array(values: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, str | bytes | Mapping | Set) or not hasattr(values, "__len__"):
        raise TypeError(f"expected an array or a list, not {type(values).__name__}")
    if getattr(values, "ndim", 1) != 1:
        raise ValueError(f"it must have 1 dimension, and has {values.ndim}")
    if isinstance(values, np.ndarray):
        if values.dtype.kind in "STU":
            # pyarrow would end each at its first zero byte.
            return pa.array(
                values.tolist(), pa.binary() if values.dtype.kind == "S" else pa.string()
            )
        if not values.dtype.isnative:
            values = values.astype(values.dtype.newbyteorder("="))
        if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "mM":
            # Given a mask, pyarrow would take NaT for a value.
            values = values.filled(values.dtype.type("NaT"))
    elif hasattr(values, "__arrow_c_stream__"):
        return pa.chunked_array(values)
    return pa.array(values)


def _error(table: str, cause: str) -> SourceError:
    return SourceError(f"cannot register table {quoted(table)}: {cause}")
