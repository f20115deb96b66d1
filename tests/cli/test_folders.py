import os

import pytest

from tests.support.folders import write


@pytest.fixture
def drifting(folder):
    first = {"id": [1], "n": [1], "code": [1], "old": ["x"]}
    later = {"code": ["a"], "n": [1.5], "id": [2]}
    write(folder, {"d/a.parquet": first, "d/b.parquet": later, "d/c.parquet": later})


def test_drift_shows_conflicts_first(dfschema, drifting):
    assert dfschema("schema", "d").status == 1
    assert dfschema("schema", "d", "--drift", "--format", "csv").out.splitlines() == [
        "column,type,read_as,files,first_file,last_file",
        "code,int64,conflict,1,a.parquet,a.parquet",
        "code,string,conflict,2,b.parquet,c.parquet",
        "n,int64,double,1,a.parquet,a.parquet",
        "n,double,double,2,b.parquet,c.parquet",
        "old,string,string,1,a.parquet,a.parquet",
        "old,missing,string,2,b.parquet,c.parquet",
    ]
    found = dfschema("schema", "d", "--drift", "--match", "o", "--type", "numeric").out
    assert "code" in found and "old" not in found


def test_drift_is_bounded_and_harmless_on_a_terminal(dfschema, folder):
    wide = {f"\x1b[2J[red]{k}": [k] for k in range(300)}
    write(folder, {"d/\x1b[1m.parquet": wide, "d/b.parquet": {"id": [1]}})
    out = dfschema("schema", "d", "--drift", terminal=True).out
    assert "\x1b" not in out and "[red]0" in out and "first 20 of 602 rows" in out


@pytest.mark.parametrize(
    ("options", "names"),
    [
        (["--match", "^n|d$"], "id n old"),
        (["--type", "numeric"], "id n code"),
        (["--type", "VARCHAR"], "old"),
        (["--type", "int64", "--match", "d"], "id code"),
        (["--type", "decimal(9,2)"], ""),
    ],
)
def test_columns_are_found_by_name_and_type(dfschema, drifting, options, names):
    lines = dfschema("schema", "d/a.parquet", "--format", "csv", *options).out.splitlines()
    assert [line.split(",")[0] for line in lines[1:]] == names.split()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--match", "("], "--match"),
        (["--type", "numric"], 'Did you mean "numeric"'),
        (["--read", "delimitr=;"], 'Did you mean "delimiter"'),
        (["--read", "u.format=csv"], "names no table"),
        (["--read", "format"], "KEY=VALUE"),
    ],
)
def test_misuse(dfschema, options, message):
    outcome = dfschema("schema", "t.parquet", *options)
    assert outcome.status == 2 and message in outcome.err


def test_read_options_for_all_tables_and_for_one(dfschema, folder):
    write(folder, {"a.dat": b"x\n1\n", "b.dat": b"x\n1\n"})
    sql = "SELECT (SELECT count(*) FROM a) AS a, (SELECT count(*) FROM b) AS b"
    reads = "--read", "b.header=true", "--read", "header=false", "--read", "format=csv"
    outcome = dfschema("query", sql, "-t", "a=a.dat", "-t", "b=b.dat", *reads, "--format", "csv")
    assert outcome.out == "a,b\n2,1\n"


@pytest.mark.parametrize("schema", ["sales", "sales/*/*.csv", "sales/y=1", "sales=sales/y=1"])
def test_check_takes_any_data(dfschema, folder, schema):
    write(folder, {"sales/y=1/a.csv": {"n": [1]}})
    assert dfschema("check", "SELECT n, y FROM sales", "--schema", schema).status == 0


def test_a_bad_file_prints_no_rows(dfschema, folder):
    write(folder, {"d/a.parquet": {"n": [1]}, "d/b\x1b.parquet": b"PAR1"})
    outcome = dfschema("query", "SELECT * FROM t", "-t", "t=d", "--format", "csv")
    assert (outcome.status, outcome.out) == (1, "") and r"d/b\x1b.parquet" in outcome.err
    os.rename("d/b\x1b.parquet", "d/_b.parquet")
    assert dfschema("schema", "d").err.startswith("warning: skipped d/_b.parquet")


def test_rows_of_nulls_can_be_kept(dfschema, folder):
    write(folder, {"a.csv": b"a,b\n1,2\n,\n3,4\n"})
    command = "query", "FROM a", "-t", "a=a.csv", "--format", "csv"
    assert dfschema(*command).out == "a,b\n1,2\n3,4\n"
    assert dfschema(*command, "--read", "keep_empty_rows=true").out == '"a",b\n1,2\n,\n3,4\n'
