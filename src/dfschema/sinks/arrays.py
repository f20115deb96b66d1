"""Turns a result into a numpy matrix or a data frame, a block of columns at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from dfschema import compute as pc
from dfschema import types
from dfschema._runs import ColumnSet
from dfschema.errors import ExecutionError
from dfschema.expr.fusion import converted
from dfschema.kernels._columns import Columns
from dfschema.kernels.runs import numbers_of
from dfschema.schema import DFSchema, views
from dfschema.sources.leaves import leaves_of
from dfschema.sources.matrices import is_plain_number
from dfschema.text import printable, quoted
from dfschema.types.buffers import dtype_of
from dfschema.types.casts import cast_array
from dfschema.types.casts.intervals import fit_durations

_OBJECT = np.dtype(object)


def to_matrix(
    schema: DFSchema, batches: Sequence[Columns], dtype: DTypeLike | None = None
) -> NDArray[Any]:
    """Column-major, in the type that the columns have in common unless `dtype` is given."""
    groups = views.positions_by_type(schema, types.HUGEINT)
    wanted = _common_dtype([type for type, _ in groups]) if dtype is None else np.dtype(dtype)
    if all(_is_safe(type, wanted) for type, _ in groups) and groups:
        numbers = _numbers(wanted, [places for _, places in groups], batches, len(schema))
        if numbers is not None:
            return numbers.T
    columns = np.empty((len(schema), _row_count(batches)), wanted if wanted.itemsize else _OBJECT)
    with _converting("numpy"):
        for rows, batch in _placed(batches):
            for _, places in groups:
                block = batch.select(places).stack()
                if block.null_count and columns.dtype.kind in "biu":
                    if dtype is not None:
                        raise ValueError(f"it has NULLs, which {wanted} cannot hold")
                    return _with_nan(schema, batches, groups)
                if dtype is None and columns.dtype.kind == "f" and _would_round(block):
                    return to_matrix(schema, batches, _OBJECT)
                values = _values(block, columns.dtype).reshape(-1, batch.length)
                if dtype is not None:
                    _check_range(values, columns.dtype)
                columns[numbers_of(places), rows] = values
        # The length of a string type is known only from the values.
        return columns.T if wanted.itemsize else columns.T.astype(wanted)


def _is_safe(type: pa.DataType, dtype: np.dtype[Any]) -> bool:
    """Whether `dtype` is one of numbers, and holds every value of the type."""
    if not is_plain_number(dtype) or not (
        types.is_float(type) or types.is_integer(type) or types.is_boolean(type)
    ):
        return False
    would_round = dtype.kind == "f" and types.is_integer(type) and type.bit_width > 32
    return np.can_cast(_dtype(type), dtype) and not would_round


def _numbers(
    dtype: np.dtype[Any], groups: Sequence[ColumnSet], batches: Sequence[Columns], width: int
) -> NDArray[Any] | None:
    """A row for each column, or None if integers have a NULL. Each group has one type.

    A result that was computed in this form is not copied.
    """
    type, length = pa.from_numpy_dtype(dtype), _row_count(batches)
    is_ready = len(batches) == 1 and batches[0].has_type(type) and batches[0].fresh_buffer()
    matrix = batches[0] if is_ready else Columns.empty(type, width, length)
    for rows, batch in _placed(batches):
        for places in groups:
            own = batch.select(places)
            if not is_ready:
                own = converted(own, matrix.select(places).slice(rows.start, rows.stop))
            if own.may_have_nulls:
                if dtype.kind != "f":
                    return None
                own.write_nans()
    if not length:
        return np.empty((width, 0), dtype)
    return np.asarray(matrix.fresh_buffer()).view(dtype).reshape(width, length)


def _with_nan(
    schema: DFSchema, batches: Sequence[Columns], groups: Sequence[tuple[pa.DataType, ColumnSet]]
) -> NDArray[Any]:
    blocks = (batch.select(places).stack() for _, batch in _placed(batches) for _, places in groups)
    return to_matrix(schema, batches, _OBJECT if any(map(_would_round, blocks)) else np.float64)


def _would_round(values: pa.Array | pa.ChunkedArray) -> bool:
    """Whether it has whole numbers past those that a float holds one by one."""
    if not (types.is_integer(values.type) or getattr(values.type, "scale", None) == 0):
        return False
    ends = pc.min_max(values).values() if values.type.bit_width > 32 else ()
    return any(each.is_valid and abs(each.as_py()) > 2**53 for each in ends)


def _check_range(values: NDArray[Any], dtype: np.dtype[Any]) -> None:
    """numpy would wrap round in silence. It may still drop a fraction, as it was asked to."""
    kind = values.dtype.kind
    if values.dtype == dtype or not values.size:
        return
    if dtype.kind in "SU" and dtype.itemsize:
        fits = values.astype(dtype.kind).itemsize <= dtype.itemsize or np.array_equal(
            values.astype(dtype), values.astype(dtype.kind)
        )
    elif dtype.kind in "iu" and kind in "iufmM":
        values = values.view(np.int64) if kind in "mM" else values
        limits, least, most = np.iinfo(dtype), values.min().item(), values.max().item()
        fits = limits.min - 1 < least and most < limits.max + 1
    elif dtype.kind == "f" and kind in "iuf":
        with np.errstate(over="ignore"):
            fits = bool((np.isinf(values.astype(dtype)) == np.isinf(values)).all())
    elif dtype.kind == kind and kind in "mM" and np.result_type(dtype, values) == dtype:
        fits = np.array_equal(values.astype(dtype).astype(values.dtype), values, equal_nan=True)
    else:
        return
    if not fits:
        raise ValueError(f"it has a value that {dtype} cannot hold")


def to_frame(pandas: Any, schema: DFSchema, batches: Sequence[Columns]) -> Any:
    """As pyarrow converts each column. Numbers go as blocks, which pandas keeps."""
    frames: list[Any] = []
    others = ColumnSet()
    with _converting("pandas"):
        for type, places in views.positions_by_type(schema, types.HUGEINT):
            if (columns := _plain_numbers(type, places, batches, _row_count(batches))) is None:
                others |= places
            else:
                frames.append(pandas.DataFrame(columns.T, columns=numbers_of(places), copy=False))
        if others:
            # pyarrow chooses a column's conversion by its name, which another may share.
            positions = numbers_of(others)
            fields = pa.schema((str(at), views.type_at(schema, at)) for at in positions.tolist())
            records = (each.select(others).to_record(fields) for each in batches)
            rest = pa.Table.from_batches(records, fields)
            frames.append(_converted(pandas, rest).set_axis(positions, axis=1))
    if not frames:
        return pandas.DataFrame(index=range(_row_count(batches)))
    frame = frames[0] if len(frames) == 1 else pandas.concat(frames, axis=1).sort_index(axis=1)
    frame.columns = schema.names
    return frame


def to_polars(polars: Any, table: pa.Table) -> Any:
    for name, count in Counter(table.column_names).most_common(1):
        if count > 1:
            raise ExecutionError(f"Polars cannot have two columns named {quoted(name)}")
    with _converting("Polars", polars.exceptions.PolarsError, polars.exceptions.PanicException):
        for at, each in enumerate(table.schema.types):
            if types.is_interval(each):
                if not all(map(fit_durations, table[at].chunks)):
                    raise ValueError("it has an interval of months, which has no fixed length")
                spans = [cast_array(chunk, types.DURATION) for chunk in table[at].chunks]
                name = table.schema.names[at]
                table = table.set_column(at, name, pa.chunked_array(spans, types.DURATION))
        return polars.from_arrow(table, rechunk=False)


def _converted(pandas: Any, table: pa.Table) -> Any:
    """Integers beside NULL are floats only if that rounds none, and intervals are timedeltas."""
    exact = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if types.is_interval(column.type) and all(map(fit_durations, column.chunks)):
            spans = [cast_array(each, types.DURATION) for each in column.chunks]
            exact[name] = pa.chunked_array(spans, types.DURATION).to_pandas()
        elif types.is_integer(column.type) and _would_round(column):
            dtype = pandas.Int64Dtype() if column.type == types.BIGINT else pandas.UInt64Dtype()
            exact[name] = column.to_pandas(types_mapper=lambda _, dtype=dtype: dtype)
        elif types.is_nested(column.type):
            leaves = (leaf for each in column.chunks for leaf in leaves_of(each))
            if any(types.is_integer(each.type) and _would_round(each) for each in leaves):
                exact[name] = pandas.Series(column.to_pylist(), dtype=object)
    names = table.column_names
    rest = table.select([at for at, name in enumerate(names) if name not in exact])
    frame = rest.to_pandas(ignore_metadata=True)
    return pandas.concat([frame, pandas.DataFrame(exact)], axis=1)[names] if exact else frame


def _plain_numbers(
    type: pa.DataType, places: ColumnSet, batches: Sequence[Columns], length: int
) -> NDArray[Any] | None:
    """A row for each column, or None unless their own numpy type holds all their values."""
    if not (pa.types.is_integer(type) or types.is_float(type) or types.is_boolean(type)):
        return None
    width = len(places)
    if not types.is_boolean(type):
        own = [each.select(places) for each in batches]
        return _numbers(_dtype(type), [ColumnSet(range(width))], own, width)
    columns = np.empty((width, length), np.bool_)
    for rows, batch in _placed(batches):
        block = batch.select(places).stack()
        if block.null_count:
            return None
        columns[:, rows] = _values(block, columns.dtype).reshape(-1, batch.length)
    return columns


def _placed(batches: Sequence[Columns]) -> Iterator[tuple[slice, Columns]]:
    done = 0
    for batch in batches:
        yield slice(done, done := done + batch.length), batch


def _row_count(batches: Sequence[Columns]) -> int:
    return sum(each.length for each in batches)


def _common_dtype(column_types: list[pa.DataType]) -> np.dtype[Any]:
    dtypes = [_dtype(each) for each in column_types if not pa.types.is_null(each)]
    kinds = {each.kind for each in dtypes}
    if not kinds:
        return np.dtype(np.float64)
    # A finer unit of time has a shorter range, and numpy would wrap round in silence.
    return np.result_type(*dtypes) if kinds <= set("biuf") or len(set(dtypes)) == 1 else _OBJECT


def _dtype(type: pa.DataType) -> np.dtype[Any]:
    if types.is_decimal(type):
        return np.dtype(np.float64)
    if types.is_numeric(type) or types.is_boolean(type):
        return np.dtype(np.bool_) if types.is_boolean(type) else dtype_of(type)
    if types.is_date(type):
        return np.dtype("datetime64[D]")
    if types.is_timestamp(type):
        return np.dtype(f"datetime64[{type.unit}]")
    return _OBJECT


def _values(block: pa.Array, dtype: np.dtype[Any]) -> NDArray[Any]:
    """In a type that numpy casts to `dtype`."""
    if dtype == _OBJECT or pa.types.is_null(block.type):
        return np.fromiter(block.to_pylist(), _OBJECT, len(block))
    is_exact = dtype.kind in "iu" and block.type == types.HUGEINT
    if types.is_decimal(block.type) or (types.is_boolean(block.type) and block.null_count):
        block = cast_array(block, pa.from_numpy_dtype(dtype) if is_exact else types.DOUBLE)
    values: NDArray[Any] = block.to_numpy(zero_copy_only=False)
    return values


@contextmanager
def _converting(library: str, *errors: type[BaseException]) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OverflowError, TypeError, ValueError, *errors) as error:
        cause = printable(str(error), 300)
        raise ExecutionError(f"cannot convert the result to {library}: {cause}") from error
