"""Views and encodings at any depth become types that pyarrow can filter and sort."""

import pyarrow as pa
import pytest

from dfschema import SessionContext


def lists(kind):
    return lambda values: kind.from_arrays([0, 1, 1, 3], values)


LEAVES = {
    "view": lambda texts: pa.array(texts, pa.string_view()),
    "json": lambda texts: pa.array(texts, pa.string_view()).cast(pa.json_(pa.string_view())),
    "opaque": lambda texts: pa.opaque(pa.string_view(), "a", "b").wrap_array(LEAVES["view"](texts)),
    "dictionary": lambda texts: pa.array(texts).dictionary_encode(),
    "dictionary of views": lambda texts: LEAVES["view"](texts).dictionary_encode(),
}
NESTINGS = {
    "bare": lambda values: values,
    "list": lists(pa.ListArray),
    "large list": lists(pa.LargeListArray),
    "list view": lambda values: pa.ListViewArray.from_arrays([2, 0, 1], [1, 2, 0], values),
    "fixed list": lambda values: pa.FixedSizeListArray.from_arrays(values, 1),
    "map": lambda values: pa.MapArray.from_arrays([0, 1, 1, 3], pa.array([1, 2, 3]), values),
    "struct": lambda values: pa.StructArray.from_arrays(
        [values], ["x"], mask=pa.array([False, True, False])
    ),
}


@pytest.mark.parametrize("leaf", LEAVES)
@pytest.mark.parametrize("nesting", NESTINGS)
def test_rows_can_be_filtered_and_sorted(leaf, nesting):
    first, second = (
        NESTINGS[nesting](LEAVES[leaf](texts)) for texts in (["1", None, "2"], ["3", "4", "1"])
    )
    column = pa.chunked_array([first, second[1:]])
    ctx = SessionContext()
    ctx.register("t", pa.table({"id": range(5), "c": column}))
    found = ctx.sql("SELECT c FROM t WHERE id > 0 ORDER BY id DESC").to_arrow()
    found.validate(full=True)
    assert found["c"].to_pylist() == column.to_pylist()[:0:-1]
