"""What a terminal is shown."""

import json

import pyarrow as pa
import pytest
from rich.cells import cell_len

from dfschema import DFSchema
from dfschema.display import table as view
from dfschema.sources import Columns

ALL = "SELECT * FROM t"


def test_a_small_result_is_shown_whole(query):
    assert query(ALL, terminal=True).out.splitlines() == [
        "╭───────┬────────╮",
        "│    id │ name   │",
        "│ int64 │ string │",
        "├───────┼────────┤",
        "│     1 │ ann    │",
        "│     2 │        │",
        "│     3 │ NULL   │",
        "╰───────┴────────╯",
        "3 rows, 2 columns",
    ]


def test_a_large_result_is_bounded_and_says_so(query):
    table = {f"c{i}": range(50) for i in range(300)}
    lines = query(ALL, "--max-rows", "5", table=table, terminal=True).out.splitlines()
    assert max(map(cell_len, lines)) <= 80
    assert lines[10].startswith("first 5 of 50 rows, 9 of 300 columns")


def test_long_values_are_cut_and_it_says_so(query):
    out = query(ALL, table={"a": ["語" * 500], "b": [1]}, terminal=True).out
    assert max(map(cell_len, out.splitlines())) <= 80
    assert "…" in out and "long values cut" in out


def test_no_rows(query):
    assert query("SELECT * FROM t WHERE id > 9", terminal=True).out.endswith("0 rows, 2 columns\n")


def test_an_endless_result_is_not_read_to_its_end(capsys, monkeypatch):
    monkeypatch.setattr(view, "COUNTING_CELLS", 100)
    batch = pa.record_batch({"a": range(30)})
    view.show(
        DFSchema.from_arrow(batch.schema), iter(lambda: Columns.of_record(batch), None), max_rows=2
    )
    assert "first 2 of at least 150 rows" in capsys.readouterr().out


def test_the_view_spells_as_many_columns_at_any_width(query, monkeypatch):
    spelled = []
    monkeypatch.setattr(view, "as_text", lambda array: spelled.append(array) or ["1", "2"])
    query(ALL, table={f"c{i}": [1, 2] for i in range(1000)}, terminal=True)
    assert len(spelled) == 10


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_text_stays_text(query, format):
    table = {"[/b]\x1b[2J": ["[red]:smile:\x1b]0;x\x07\x9b\r"]}
    out = query(ALL, "--format", format, table=table, terminal=True).out
    assert "[/b]" in out and "[red]:smile:" in out
    assert out.replace("\n", "").isprintable()
    if format == "json":
        assert json.loads(out) == pa.table(table).to_pylist()


def test_a_terminal_without_unicode(query):
    outcome = query("SELECT 'é' AS a", terminal=True, encoding="ascii")
    assert outcome.status == 0 and "| ?" in outcome.out


def test_floats_are_rounded_only_to_fit(query):
    assert "0.3333333333333333" in query("SELECT 1 / 3 AS x", terminal=True).out
    sql = "SELECT 1e7 / 3 AS big, 1e-300 / 3 AS tiny, 'inf'::DOUBLE AS i, 1 / 3 a, 2 / 3 b, 4 / 3 c"
    shown = query(sql, terminal=True).out
    assert "6 columns, floats rounded" in shown
    assert all(f" {each} " in shown for each in ("3333333.3", "3.33333e-301", "0.666667"))
    assert "0.6666666666666666" in query(sql).out


def test_one_wide_row_has_a_line_for_each_column(query):
    table = {f"c{i}": [i or None] for i in range(300)}
    lines = query(ALL, table=table, terminal=True).out.splitlines()
    assert lines[:2] == ["c0    NULL", "c1    1"]
    assert lines[-2:] == ["c299  299", "1 row, 300 columns"]


def test_a_parameter_may_be_a_list(query):
    table = {"a": [1], "b, c": [2], "d": [3]}
    sql = "SELECT COLUMNS($names) FROM t WHERE list_contains($wanted, a)"
    options = "--param", "names=[a, 'b, c']", "--param", "wanted=[1,2.5]", "--format", "jsonl"
    assert query(sql, *options, table=table).out == '{"a":1,"b, c":2}\n'
