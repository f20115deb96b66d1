"""Dicts and matrices in, and numpy and pandas out."""

import sys
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from dfschema import ExecutionError, PlanError, SessionContext, SourceError
from tests.support import tables


def everything(source, **options):
    ctx = SessionContext()
    ctx.register("t", source, **options)
    return ctx.sql("FROM t")


def test_a_dict_takes_arrays_of_any_library():
    given = {
        "numpy": np.array([1, 2], ">i4"),
        "masked": np.ma.array([1.5, 2], mask=[0, 1]),
        "text": np.array(["a\0b", "é"]),
        "list": ["x", None],
        "range": range(2),
        "arrow": pa.chunked_array([[1], [2]]),
        "pandas": pd.Series([1.0, np.nan], index=[5, 3]),
        "category": pd.Categorical(["a", "b"]),
        "polars": pl.Series(["a", None]),
    }
    assert list(everything(given).to_arrow().to_pydict().values()) == [
        *([1, 2], [1.5, None], ["a\0b", "é"], ["x", None], [0, 1], [1, 2]),
        *([1.0, None], ["a", "b"], ["a", None]),
    ]


@pytest.mark.parametrize(
    "dtype", ["f8", ">f4", "f2", "i1", "u8", "?", "M8[D]", "M8[us]", "U3", "O"]
)
@pytest.mark.parametrize("shape", [(3, 2), (5, 70), (0, 70), (1, 1)])
def test_a_matrix_in_any_layout(dtype, shape):
    numbers = np.random.default_rng(1).integers(0, 3, shape)
    matrix = numbers.astype(dtype)
    masked = np.ma.array(matrix, mask=numbers == 1)
    for each in matrix, np.asfortranarray(matrix), matrix[::-1, ::2], masked, masked.copy("F"):
        table = everything(each).to_arrow()
        assert table.column_names == [f"column{i}" for i in range(each.shape[1])]
        assert [column.to_pylist() for column in table.columns] == each.T.tolist()


@pytest.mark.parametrize("dtype", ["M8[D]", "M8[ns]", "m8[s]"])
def test_nat_is_null_with_a_mask_or_without(dtype):
    values = np.array([["NaT"], [1], [2]], dtype)
    assert everything(values).to_arrow()[0].null_count == 1
    assert everything(np.ma.array(values, mask=[0, 0, 1])).to_arrow()[0].null_count == 2


def test_a_column_major_matrix_shares_no_memory_with_a_result():
    matrix = np.asfortranarray(np.arange(300.0).reshape(3, 100))
    query = everything(matrix, columns=np.array([f"c{i}" for i in range(100)]))
    assert not np.shares_memory(query.to_arrow()["c7"].chunk(0).to_numpy(), matrix)
    for result in query.to_numpy(), np.asarray(query), query.to_pandas().to_numpy():
        assert np.array_equal(result, matrix)
        assert not np.shares_memory(result, matrix)


@pytest.mark.parametrize(
    ("source", "columns", "error", "message"),
    [
        ({}, None, SourceError, "no columns"),
        ({"a": [1], "b": [1, 2]}, None, SourceError, '"b" has 2 values, but "a" has 1'),
        ({"a": "abc"}, None, SourceError, "not str"),
        ({"a": 1}, None, SourceError, "not int"),
        ({"a": [1, "x"]}, None, SourceError, 'column "a"'),
        ({"a": np.ones((2, 2))}, None, SourceError, "1 dimension"),
        ({1: [1]}, None, PlanError, "must be strings"),
        ({"a": [1]}, ["b"], PlanError, "applies to a 2-D array"),
        (np.ones(3), None, SourceError, "2 dimensions"),
        (np.ones((2, 0)), None, SourceError, "no columns"),
        (np.ones((2, 2), complex), None, SourceError, "complex128"),
        (np.ones((2, 2)), ["a"], PlanError, "1 names, but the array has 2"),
        (np.ones((2, 2)), "ab", PlanError, "list of names"),
    ],
)
def test_what_cannot_be_registered(source, columns, error, message):
    with pytest.raises(error, match=message):
        everything(source, columns=columns)


@pytest.mark.parametrize(
    ("columns", "rows", "dtype"),
    [
        ([[1, 2], np.int8([3, 4]), [5, 6]], [[1, 3, 5], [2, 4, 6]], "i8"),
        ([[1, 2], [True, None]], [[1, 1], [2, np.nan]], "f8"),
        ([[1, None], [None, None]], [[1, np.nan], [np.nan, np.nan]], "f8"),
        ([pa.array([1, None], pa.float32())], [[1], [np.nan]], "f4"),
        ([[Decimal("0.1"), None], [1, 2]], [[0.1, 1], [np.nan, 2]], "f8"),
        ([[True, False]], [[True], [False]], "?"),
        ([[date(2024, 2, 29), None]], [["2024-02-29"], ["NaT"]], "M8[D]"),
        ([[2**60 + 1, None], ["a", None]], [[2**60 + 1, "a"], [None, None]], "O"),
    ],
)
def test_the_type_of_a_matrix(columns, rows, dtype):
    table = pa.table(dict(zip("abc", columns, strict=False)))
    result = everything(pa.Table.from_batches(table.to_batches(1))).to_numpy()
    np.testing.assert_array_equal(result, np.array(rows, dtype), strict=True)


def test_numpys_protocol():
    query = everything({"a": [1, None]})
    assert np.asarray(query, dtype=object).tolist() == [[1], [None]]
    assert np.array(query, dtype="f4", copy=True).dtype == np.float32
    assert np.asarray(everything({"a": ["xyz"]}), dtype=str).tolist() == [["xyz"]]
    assert everything(np.ones((0, 3))).to_numpy().shape == (0, 3)
    with pytest.raises(ExecutionError, match="NULLs"):
        np.asarray(query, dtype=int)
    with pytest.raises(ValueError, match="copy"):
        np.asarray(query, copy=False)


@pytest.mark.parametrize("rows", [0, 1, 1000])
def test_a_frame_is_what_pyarrow_would_make(rows):
    query = everything(tables.standard()["t"].slice(0, rows))
    pd.testing.assert_frame_equal(query.to_pandas(), query.to_arrow().to_pandas())


def test_a_frame_keeps_repeated_names_and_can_be_changed():
    frame = SessionContext().sql("SELECT 1 AS a, 'x' AS a, 2.5::DOUBLE AS a, 3 AS b").to_pandas()
    frame.iloc[0, 3] = 4
    assert list(frame.columns) == ["a", "a", "a", "b"]
    assert frame.iloc[0].tolist() == [1, "x", 2.5, 4]


def test_pandas_is_optional(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ExecutionError, match="pip install pandas"):
        SessionContext().sql("SELECT 1").to_pandas()


def test_a_frame_without_numbers_keeps_its_columns_in_order():
    query = everything({"a": [1, None], "s": ["x", "y"], "b": [2, 3], "z": ["p", "q"]})
    pd.testing.assert_frame_equal(query.to_pandas(), query.to_arrow().to_pandas())
