"""Makes a table of a dict of arrays, a numpy matrix or a pandas frame."""

import sys
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema import compute as pc
from dfschema.errors import PlanError, SourceError
from dfschema.kernels._columns import Columns
from dfschema.sources.batches import no_columns
from dfschema.sources.matrices import Matrix, MatrixSource, is_plain_number
from dfschema.sources.memory import MemorySource
from dfschema.sources.protocol import TableSource
from dfschema.text import printable, quoted
from dfschema.types import HUGEINT, is_binary, is_date, is_duration, is_temporal, sql_type
from dfschema.types.conform import conform

_MOST_BLOCKS = 16
_REFUSALS = (pa.ArrowException, OverflowError, TypeError, ValueError)


def table_of_arrays(
    table: str, arrays: Mapping[Any, Any], nan_as_null: bool | None = None
) -> pa.Table:
    """The arrays are matched by position, but pandas Series with each other by their labels."""
    names, columns = _checked_names(arrays), list(arrays.values())
    series = [at for at, each in enumerate(columns) if is_from("pandas", "Series", each)]
    for at in series[1:]:
        labels, own = columns[series[0]].index, columns[at].index
        if not own.equals(labels):
            if not (own.is_unique and len(own) == len(labels) and own.isin(labels).all()):
                pair = f"{quoted(names[series[0]])} and {quoted(names[at])}"
                advice = "Align them, or pass their values to match them by position"
                raise _error(table, f"the Series {pair} have different labels. {advice}")
            columns[at] = columns[at].reindex(labels)
    return _of_columns(table, names, columns, nan_as_null)


def source_of_frame(table: str, frame: Any, nan_as_null: bool | None) -> TableSource:
    """Its index comes after its columns, unless it only numbers the rows."""
    # pandas has no public way to its blocks. A deep copy joins those of one type.
    frame = frame.copy(deep=len(frame._mgr.blocks) > _MOST_BLOCKS + len(frame.columns) // 2)
    matrices = [
        Matrix(each.values.T, each.mgr_locs.as_array)
        for each in frame._mgr.blocks
        if isinstance(each.values, np.ndarray) and is_plain_number(each.dtype)
    ]
    labels, is_other = frame.columns.tolist(), np.ones(frame.shape[1], np.bool_)
    for each in matrices:
        is_other[each.positions] = False
    others = {at: frame.iloc[:, at] for at in is_other.nonzero()[0].tolist()}
    index = frame.index
    for level, name in enumerate(index.names):
        if name is None and index.nlevels == 1 and index.dtype.kind in "iu":
            continue
        values = index.get_level_values(level).to_series()
        if name is None:
            name = f"level_{level}" if index.nlevels > 1 else "index"
        at = labels.index(name) if name in labels else None
        if at is None or not values.array.equals(
            (others[at] if at in others else frame.iloc[:, at]).array
        ):
            others[len(labels)] = values
            labels.append(name if at is None else f"__index_level_{level}__")
    names = _checked_names(map(str, labels))
    rest = pa.Table.from_batches([no_columns(len(frame))])
    if others:
        rest = _of_columns(table, [names[at] for at in others], others.values(), nan_as_null)
    return MatrixSource(names, matrices, rest, range(len(frame)), nan_as_null is not False, frame)


def is_from(library: str, name: str, value: object) -> bool:
    """Whether it is of that class. Whoever holds such a value has imported the library."""
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], name))


def source_of_matrix(
    table: str, matrix: NDArray[Any], columns: Iterable[str] | None, nan_as_null: bool | None
) -> TableSource:
    if matrix.ndim != 2:
        raise _error(table, f"the array must have 2 dimensions, and has {matrix.ndim}")
    width = matrix.shape[1]
    names = _checked_names(map("column{}".format, range(width)) if columns is None else columns)
    if len(names) != width:
        raise PlanError(f"columns has {len(names):,} names, but the array has {width:,} columns")
    if not isinstance(matrix, np.ma.MaskedArray):
        matrix = np.asarray(matrix)  # The rows of an np.matrix are matrices too.
        if width and is_plain_number(matrix.dtype):
            whole, rest = Matrix(matrix, np.arange(width)), no_columns(len(matrix))
            others = pa.Table.from_batches([rest])
            return MatrixSource(names, [whole], others, range(len(matrix)), bool(nan_as_null))
    return MemorySource(
        _converted(table, matrix, names, nan_as_null), is_borrowed=matrix.flags.f_contiguous
    )


def _converted(
    table: str, matrix: NDArray[Any], names: list[str], nan_as_null: bool | None
) -> pa.Table:
    if not names or matrix.dtype.kind in "OSTU":
        # Objects may differ in type from column to column, and text may outgrow one array.
        return _of_columns(table, names, matrix.T, nan_as_null)
    try:
        block = _array(matrix.T.ravel())
        block = _without_nans(block) if nan_as_null else block
        block = conform(block, sql_type(block.type))
    except _REFUSALS as error:
        raise _error(table, f"its type {matrix.dtype} has no SQL equivalent") from error
    schema = pa.schema(zip(names, repeat(block.type)))
    return pa.Table.from_batches([Columns.of_block(block, len(names)).to_record(schema)])


def _checked_names(given: Iterable[Any]) -> list[str]:
    if isinstance(given, str | bytes | Set) or not isinstance(given, Iterable):
        raise PlanError(f"columns must be a list of names, not {type(given).__name__}")
    names = list(given)
    try:
        "".join(names).encode()
    except (TypeError, UnicodeError):
        raise PlanError("the names of columns must be strings of valid Unicode") from None
    return names


def _of_columns(
    table: str, names: list[str], columns: Iterable[Any], nan_as_null: bool | None
) -> pa.Table:
    if not names:
        raise _error(table, "it has no columns")
    arrays = []
    for name, values in zip(names, columns, strict=True):
        try:
            if nan_as_null is False and is_from("pandas", "Series", values):
                is_numpy = isinstance(values.dtype, np.dtype) and values.dtype.kind == "f"
                values = values.to_numpy(copy=True) if is_numpy else values
            arrays.append(_without_nans(_array(values)) if nan_as_null else _array(values))
        except _REFUSALS as error:
            raise _error(table, f"column {quoted(name)}: {printable(str(error), 200)}") from error
        if len(arrays[-1]) != len(arrays[0]):
            raise _error(
                table,
                f"column {quoted(name)} has {len(arrays[-1]):,} values, "
                f"but {quoted(names[0])} has {len(arrays[0]):,}",
            )
    return pa.Table.from_arrays(arrays, names)


def _without_nans(array: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if not pa.types.is_floating(array.type):
        return array
    array = array.cast(sql_type(array.type))
    return pc.if_else(pc.is_nan(array), None, array)


def _array(values: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, str | bytes | Mapping | Set) or not hasattr(values, "__len__"):
        raise TypeError(f"expected an array or a list, not {type(values).__name__}")
    if getattr(values, "ndim", 1) != 1:
        raise ValueError(f"it must have 1 dimension, and has {values.ndim}")
    if any(is_from("pandas", each, values) for each in ("Series", "Index", "Categorical")):
        return _of_series(values)
    if is_from("polars", "Series", values) and values.dtype.is_object():
        return _of_objects(values.to_list())
    if isinstance(values, np.ndarray):
        if values.dtype.kind in "mM" and (step := np.datetime_data(values.dtype))[1] > 1:
            values = values.astype(f"{values.dtype.kind}8[{step[0]}]")
        if values.dtype.kind in "STU":
            # pyarrow would end each at its first zero byte.
            return pa.array(
                values.tolist(), pa.binary() if values.dtype.kind == "S" else pa.string()
            )
        if not values.dtype.isnative:
            values = values.astype(values.dtype.newbyteorder("="))
        if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "mM":
            # Given a mask, pyarrow would take NaT for a value.
            values = values.filled(np.array("NaT", values.dtype))  # type: ignore[arg-type]
    elif hasattr(values, "__arrow_c_stream__"):
        return pa.chunked_array(values)
    return _with_whole_moments(values, pa.array(values))


def _of_series(series: Any) -> pa.Array | pa.ChunkedArray:
    """NaN is NULL. A period is the timestamp at its start, and a bin an ordered category."""
    pandas, dtype = sys.modules["pandas"], series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        values = series.to_numpy()
        values = values if dtype.isnative else values.astype(dtype.newbyteorder("="))
        # While the Series lives, pandas copies these values before it edits them.
        array = pa.array(values, from_pandas=True)
        data = array.buffers()[1]
        data = data and pa.foreign_buffer(data.address, data.size, (array, series.copy(deep=False)))
        return pa.Array.from_buffers(array.type, len(array), [array.buffers()[0], data])
    series = pandas.Series(series, copy=False)
    if isinstance(dtype, pandas.SparseDtype):
        return _of_series(series.sparse.to_dense())
    if isinstance(dtype, pandas.PeriodDtype):
        return _of_series(series.dt.to_timestamp())
    if isinstance(dtype, pandas.IntervalDtype):
        return _of_series(series.astype("category").cat.as_ordered())
    if isinstance(dtype, pandas.CategoricalDtype):
        names, codes = dtype.categories, series.cat.codes.to_numpy()
        names = _of_series(names.astype(str) if isinstance(names, pandas.IntervalIndex) else names)
        names = names.combine_chunks() if isinstance(names, pa.ChunkedArray) else names
        indices = pa.array(codes.copy(), mask=codes < 0)
        return pa.DictionaryArray.from_arrays(indices, names, ordered=bool(dtype.ordered))
    if dtype == np.dtype(object):
        return _of_objects(np.where(series.isna(), None, series.to_numpy()))
    return pa.array(series.copy(), from_pandas=True)


def _of_objects(values: Any) -> pa.Array | pa.ChunkedArray:
    """Values that have no type in common are text."""
    with suppress(*_REFUSALS):
        array = _with_whole_moments(values, pa.array(values, from_pandas=True))
        if not (is_binary(array.type) and any(isinstance(each, str) for each in values)):
            return array
    if all(type(each) is int or each is None for each in values):
        with suppress(*_REFUSALS):
            return pa.array(values, HUGEINT)
    return pa.array([None if each is None else str(each) for each in values], pa.string())


def _with_whole_moments(values: Any, array: pa.Array) -> pa.Array:
    """pyarrow takes the type of the first date or timestamp, and cuts the others to it."""
    if not is_temporal(array.type) or getattr(values, "dtype", object) != np.dtype(object):
        return array
    given = [each for each in values if each is not None]
    if all(isinstance(each, np.datetime64 | np.timedelta64) for each in given):
        return _array(np.array(values, np.array(given).dtype))
    if not all(isinstance(each, date | time | timedelta | pa.Scalar) for each in given):
        raise ValueError("it has dates or times beside other values")
    if any(isinstance(each, time) and each.tzinfo for each in given):
        raise ValueError("it has a time of day with a zone")
    moments = [each for each in given if isinstance(each, datetime | timedelta)]
    if len({getattr(each, "tzinfo", None) is None for each in moments}) > 1:
        raise ValueError("it has timestamps with a time zone, and without")
    is_fine = any(getattr(e, "nanosecond", 0) or getattr(e, "nanoseconds", 0) for e in moments)
    if moments and is_date(array.type):
        values = [datetime.combine(e, time()) if type(e) is date else e for e in values]
        return _with_whole_moments(values, pa.array(values))
    if is_fine:
        type_ = pa.duration("ns") if is_duration(array.type) else pa.timestamp("ns", array.type.tz)
        return pa.array(values, type_)
    return array


def _error(table: str, cause: str) -> SourceError:
    return SourceError(f"cannot register table {quoted(table)}: {cause}")
