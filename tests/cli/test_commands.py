"""What the commands take, and what they print to a pipe."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ALL = "SELECT * FROM t"


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("table", "id  name\n--  ----\n 1  ann\n 2\n 3  NULL\n"),
        ("csv", 'id,name\n1,ann\n2,""\n3,\n'),
        ("json", '[\n{"id":1,"name":"ann"},\n{"id":2,"name":""},\n{"id":3,"name":null}\n]\n'),
        ("jsonl", '{"id":1,"name":"ann"}\n{"id":2,"name":""}\n{"id":3,"name":null}\n'),
    ],
)
def test_formats(query, format, expected):
    outcome = query(ALL, "--format", format)
    assert (outcome.status, outcome.out, outcome.err) == (0, expected, "")


@pytest.mark.parametrize("format", ["table", "csv", "json", "jsonl"])
def test_piped_output_is_whole(query, format):
    table = {f"c{i}": range(1100) for i in range(40)} | {"last": [""] * 1099 + ["x" * 500]}
    out = query(ALL, "--format", format, table=table).out
    assert "last" in out and "x" * 500 in out
    assert out.count("1099") == 40


def test_a_pipe_gets_utf8_whatever_the_locale(query):
    assert query("SELECT '日本' AS é", "--format", "csv", encoding="ascii").out == "é\n日本\n"


def test_repeated_names_keep_both_values(query):
    sql = "SELECT 1 AS a, 2 AS a"
    assert query(sql, "--format", "csv").out == "a,a\n1,2\n"
    assert json.loads(query(sql, "--format", "json").out) == [{"a": 1, "a_1": 2}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("source", [["-f", "q.sql"], ["q.sql"], ["-"], ["-f", "-"], []])
def test_sql_from_a_file_or_stdin(dfschema, source, encoding):
    sql = "-- A comment.\r\nSELECT 'é' AS a;\r\n".encode(encoding)
    Path("q.sql").write_bytes(sql)
    stdin = b"" if "q.sql" in source else sql
    assert dfschema("query", *source, "--format", "csv", stdin=stdin).out == "a\né\n"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("-3", "-3"),
        ("1.50", "1.50"),
        ("1e3", "1000.0"),
        ("TRUE", "true"),
        ("null", "null"),
        ("007", '"007"'),
        ("'3'", '"3"'),
        ("a=b", '"a=b"'),
        ("", '""'),
    ],
)
def test_parameters(query, value, expected):
    outcome = query("SELECT $p AS p", "--param", f"p={value}", "--format", "jsonl")
    assert outcome.out == f'{{"p":{expected}}}\n'


def test_dialect(query):
    outcome = query("SELECT `id` FROM t LIMIT 1", "--dialect", "mysql", "--format", "csv")
    assert outcome.out == "id\n1\n"


def test_partitions_do_not_change_the_answer(query):
    outcome = query("SELECT id FROM t ORDER BY id DESC", "--partitions", "3", "--format", "csv")
    assert outcome.out == "id\n3\n2\n1\n"


def test_explain(dfschema):
    arguments = ("explain", "SELECT id FROM t ORDER BY name", "-t", "t=t.parquet")
    plan = dfschema(*arguments).out
    assert "SortExec" in plan
    assert dfschema(*arguments, "-o", "plan.txt").out == ""
    assert Path("plan.txt").read_text(encoding="utf-8") == plan


@pytest.mark.parametrize("subject", [["t.parquet"], ["t", "-t", "t=t.parquet"]])
def test_schema_of_a_file(dfschema, subject):
    out = dfschema("schema", *subject, "--format", "csv").out
    assert out == "column,type,nullable\nid,int64,true\nname,string,true\n"


def test_schema_of_tables(dfschema):
    pq.write_table(pa.table({"x": [1.5]}), "u.parquet")
    out = dfschema("schema", "-t", "t=t.parquet", "-t", "my u=u.parquet", "--format", "csv").out
    assert out.splitlines() == [
        "table,column,type,nullable",
        "t,id,int64,true",
        "t,name,string,true",
        "my u,x,double,true",
    ]


def test_schema_of_a_query(dfschema):
    out = dfschema("schema", "SELECT id > 1 AS big FROM t", "-t", "t=t.parquet", "--format", "csv")
    assert out.out == "column,type,nullable\nbig,bool,true\n"


@pytest.mark.parametrize("flag", ["--version", "--help"])
def test_version_and_help(dfschema, flag):
    outcome = dfschema(flag)
    assert outcome.status == 0 and "dfschema " in outcome.out


def test_a_file_in_from_is_an_input_like_any_other(dfschema, folder):
    (folder / "x.csv").write_text("a\n007\n")
    assert dfschema("check", "SELECT a FROM 'x.csv'").status == 0
    read = dfschema("query", "FROM 'x.csv'", "--read", "header=false", "--format", "csv")
    assert read.out.splitlines()[1:] == ["a", "007"]
    assert "is the input" in dfschema("query", "SELECT 1 FROM 'x.csv'", "-o", "x.csv").err
    assert (folder / "x.csv").read_text() == "a\n007\n"


@pytest.mark.parametrize("subject", [["t.parquet"], ["people", "-t", "people=t.parquet"]])
def test_profile_gives_a_row_for_each_column(dfschema, subject):
    rows = json.loads(dfschema("profile", *subject, "--format", "json").out)
    assert [(row["column_name"], row["max"], row["null_percentage"]) for row in rows] == [
        ("id", "3", 0),
        ("name", "ann", 33.33),
    ]
