"""The text files of a table give what one file of all their rows gives."""

import pytest

from dfschema import SourceError
from dfschema.sources.paths import drift_at
from tests.support.folders import rows, session, write


@pytest.mark.parametrize(
    ("extension", "header", "first", "second"),
    [
        ("csv", b"id,v\n", b'1,"1.234,50"\n2,"7,25"\n', b"3,1.234\n4,950\n"),
        ("csv", b"v,n\n", b"01/15/2024,1\n", b"01/02/2024,2\n"),
        ("csv", b"v\n", b"1.5\n", b"9007199254740993\n"),
        ("csv", b"v\n", b"1.50\nNA\n", b"x\n"),
        ("jsonl", b"", b'{"v":{"x":1}}\n', b'{"v":{}}\n'),
        ("jsonl", b"", b'{"v":[{"a":{},"b":{}}]}\n', b'{"v":[{"a":{"x":1},"b":{}}]}\n'),
    ],
)
def test_folder_is_its_concatenation(tmp_path, extension, header, first, second):
    parts = {"d/a": header + first, "d/b": header + second, "d/c": b"\n"}
    parts["all"] = header + first + second
    write(tmp_path, {f"{name}.{extension}": text for name, text in parts.items()})
    whole = tmp_path / f"all.{extension}"
    assert rows(tmp_path / "d") == rows(whole)
    drift, alone = drift_at(tmp_path / "d", {}), drift_at(whole, {})
    assert drift.type_of(0) in (alone.type_of(0), None)


def test_drift_shows_what_each_file_holds(tmp_path):
    drift = drift_at(write(tmp_path, {"a.csv": b"v\n1\n", "b.csv": b"v\n1.5\n"}), {})
    assert [str(each.field.type) for each in drift.columns[0]] == ["int64", "double"]


def test_other_delimiter_is_no_evidence(tmp_path):
    files = {"a.csv": b"v,k,n\n1.234,1,NA\n", "b.csv": b"v;k;n\n1,5;x;2\n"}
    assert rows(write(tmp_path, files)) == [(1.234, "1", None), (1.5, "x", 2)]


def test_doubt_names_a_file_that_shows_it(tmp_path):
    write(tmp_path, {"a.csv": b"n,d\n1,\n", "b.csv": b"D,n\n01/02/2024,2\n"})
    with pytest.raises(SourceError, match=r'b\.csv: column "d" has "01/02/2024"'):
        session(tmp_path)


@pytest.mark.parametrize(
    "stranger", [b"<html>\n<body>404 Not Found</body>\n</html>", b"Bob,Oslo\nCy,Bern", b"1,2\n3,4"]
)
def test_file_that_shares_no_column(tmp_path, stranger):
    write(tmp_path, {"a.csv": b"name,city\nAnn,Rome", "b.csv": stranger})
    with pytest.raises(SourceError, match=r"b\.csv: none of its columns"):
        session(tmp_path)
