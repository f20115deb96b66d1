"""Results in other libraries, their frames as tables, and displays in a notebook."""

from html.parser import HTMLParser

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from dfschema import SourceError
from tests.support import oracle, tables

DATA = {"a": [1, 2, 3], "s": ["x", "y", "z"]}
MARKUP = "<script>alert(1)</script></pre>&amp;"


def rows_of(frame):
    return oracle.context({"t": frame}).sql("SELECT * FROM t").to_arrow().to_pydict()


def test_a_result_goes_to_pandas_polars_and_duckdb():
    query = oracle.context({"t": pa.table(DATA)}).sql("SELECT * FROM t ORDER BY a")
    assert pd.DataFrame.from_arrow(query).to_dict("list") == DATA
    assert pl.DataFrame(query).to_dict(as_series=False) == DATA
    assert duckdb.sql("SELECT count(*) FROM query AS x, query AS y").fetchall() == [(9,)]
    assert pa.schema(query) == pa.table(DATA).schema


def test_their_frames_are_tables():
    relation = duckdb.sql("FROM (VALUES (1, 'x'), (2, 'y'), (3, 'z')) AS v(a, s)")
    for frame in pd.DataFrame(DATA), pl.DataFrame(DATA), relation:
        assert rows_of(frame) == DATA


def test_only_a_named_pandas_index_is_a_column():
    frame = pd.DataFrame(DATA).iloc[[2, 0, 1]]
    assert rows_of(frame) == {"a": [3, 1, 2], "s": ["z", "x", "y"]}
    assert rows_of(frame.set_index("s")) == {"a": [3, 1, 2], "s": ["z", "x", "y"]}


def test_a_frame_may_have_columns_named_as_a_source_has_attributes():
    data = {"schema": [1], "scan": [2]}
    assert rows_of(pd.DataFrame(data)) == data


def test_a_lazy_frame_is_told_to_collect():
    with pytest.raises(SourceError, match=r"collect\(\)"):
        rows_of(pl.LazyFrame(DATA))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_displays_keep_names_as_text():
    ctx = oracle.context({"t": pa.table({MARKUP: [1]})})
    query = ctx.sql(f"SELECT * FROM t WHERE '{MARKUP}' <> \"{MARKUP}\"::VARCHAR")
    for shown in query, query.schema, query.logical_plan(), query.physical_plan(), query.analyze():
        page = Page(shown._repr_html_())
        assert "script" not in page.tags
        assert MARKUP in page.text


def test_displays_are_bounded_and_run_nothing():
    ctx = oracle.context({"t": tables.wide_schema(20_000)})
    query = ctx.sql(" UNION ALL ".join(["SELECT * FROM t"] * 500))
    for shown in query, query.schema, query.logical_plan(), query.physical_plan():
        assert len(shown._repr_html_()) < 10_000
