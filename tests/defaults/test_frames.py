"""Values that change on their way to or from numpy, pandas and Polars."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from dfschema import DFSchemaError, SessionContext
from tests.support.sessions import column, session

BIG = 2**53 + 1


def test_to_pandas_keeps_large_integers_beside_null():
    """An id is not rounded because another row has none."""
    assert int(session({"id": [BIG, None]}).sql("FROM t").to_pandas()["id"][0]) == BIG


@pytest.mark.parametrize("table", [{"id": [BIG, None]}, {"id": [BIG], "x": [0.5]}])
def test_to_numpy_keeps_large_integers(table):
    """An id is not rounded to share a type with NULL or a float."""
    assert int(session(table).sql("FROM t").to_numpy()[0, 0]) == BIG


@pytest.mark.parametrize(
    ("value", "dtype"),
    [("5000000000", "int32"), ("-1", "uint8"), ("TIMESTAMP '9999-12-31'", "datetime64[ns]")],
)
def test_asarray_does_not_wrap(value, dtype):
    """A value that the `dtype` cannot hold is an error, as a NULL is."""
    with pytest.raises((DFSchemaError, OverflowError, ValueError)):
        np.asarray(SessionContext().sql(f"SELECT {value}"), dtype)


def test_result_does_not_change_with_the_frame():
    """Editing a registered DataFrame leaves a result that was already returned as it was."""
    frame = pd.DataFrame({"a": [1, 2, 3]})
    result = session(frame).sql("FROM t").to_arrow()
    frame.loc[0, "a"] = 99
    assert result["a"].to_pylist() == [1, 2, 3]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_ordered_categories_keep_their_order(library):
    """The greatest of low, medium and high is high, as in pandas, Polars and DuckDB."""
    levels = ["low", "medium", "high"]
    if library == "pandas":
        frame = pd.DataFrame({"s": pd.Categorical(levels, levels, ordered=True)})
    else:
        frame = pl.DataFrame({"s": pl.Series(levels, dtype=pl.Enum(levels))})
    assert column(session(frame), "SELECT max(s) FROM t") == ["high"]


def test_datetime64_with_a_step():
    """The 10 of `datetime64[10s]` is part of the unit."""
    ctx = session({"x": np.array(["2024-01-01"], "datetime64[10s]")})
    assert column(ctx, "FROM t") == [dt.datetime(2024, 1, 1)]


@pytest.mark.parametrize(
    ("values", "last"),
    [
        ([dt.date(2024, 1, 1), dt.datetime(2024, 1, 1, 12, 30)], "2024-01-01 12:30:00"),
        ([pd.Timestamp("2024-01-01 00:00:00.000000001")], "2024-01-01 00:00:00.000000001"),
    ],
    ids=["after-a-date", "nanoseconds"],
)
def test_list_of_moments_is_not_cut(values, last):
    """A list's values keep their time of day and their digits."""
    assert column(session({"x": values}), "SELECT x::VARCHAR FROM t")[-1] == last


def test_series_with_different_indexes_are_not_mispaired():
    """Series whose labels are in different orders are aligned, as pandas does, or refused."""
    table = {"a": pd.Series([1, 2], ["x", "y"]), "b": pd.Series([20, 10], ["y", "x"])}
    assert column(session(table), "SELECT b FROM t WHERE a = 1") == [10]


def test_unnamed_index_of_dates_is_not_dropped():
    """An index of dates is data, though it has no name."""
    frame = pd.DataFrame({"mm": [5, 6]}, pd.date_range("2024-01-01", periods=2))
    assert session(frame).sql("FROM t").to_arrow().num_columns == 2


def test_polars_objects_are_not_their_addresses():
    """A column of Python objects does not become the bytes of their pointers."""
    frame = pl.DataFrame({"x": pl.Series([Decimal(1)], dtype=pl.Object)})
    assert not isinstance(column(session(frame), "FROM t")[0], bytes)
