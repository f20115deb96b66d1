"""Formats that a library reads, on files that such libraries write."""

import json
import shutil
import sys
from datetime import date, datetime

import deltalake
import openpyxl
import pandas
import pyarrow as pa
import pyreadstat
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.types import DoubleType, LongType

from dfschema import PlanError, SourceError
from dfschema.sources.folders.source import FolderSource
from dfschema.sources.paths import open_path
from tests.support.folders import rows, session

TABLE = [["code", "day", "amount"], ["007", date(2026, 4, 3), 1.5], ["1.10", date(2026, 4, 4), 2]]
EXPECTED = [tuple(row) for row in TABLE[1:]]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "cells",
    [
        TABLE,
        [["Sales, by day"], [], *TABLE],
        [[], ["Report", "Sales"], ["Made", datetime(2026, 1, 2, 3)], [], *TABLE[:2], [], TABLE[2]],
        [["Sales report"], *([None, None, *row] for row in TABLE)],
        [*TABLE[:2], ["1.10 ", date(2026, 4, 4), "2"]],
    ],
)
def test_untidy_sheet(tmp_path, cells):
    path = workbook(tmp_path / "a.xlsx", Data=cells)
    assert session(path).sql("FROM t").schema.names == TABLE[0]
    assert rows(path) == EXPECTED


def test_sheets_and_options(tmp_path):
    totals = [["k", "n"], ["a", 1], ["b", "#N/A"], ["c", 2], ["Total", 3]]
    path = workbook(tmp_path / "a.xlsx", Data=TABLE, Sums=totals)
    with pytest.raises(SourceError, match="skip_footer=1"):
        rows(path, sheet="Sums")
    assert rows(path, sheet=2, skip_footer=1) == [("a", 1), ("b", None), ("c", 2)]
    with pytest.raises(SourceError, match=r'no sheet "Dat", only .*"Data"'):
        rows(path, sheet="Dat")
    with pytest.raises(PlanError, match="does not apply"):
        rows(path, delimiter=";")
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(SourceError, match=r"a\.xlsx"):
        rows(path)


@pytest.mark.parametrize(("kind", "ending"), [("sav", "sav"), ("dta", "dta"), ("xport", "xpt")])
def test_labelled_files(tmp_path, kind, ending):
    frame = pandas.DataFrame({"q1": [1, None], "who": ["a", "b"], "gap": [float("nan")] * 2})
    labels = {} if kind == "xport" else {"variable_value_labels": {"q1": {1: "yes"}}}
    write = getattr(pyreadstat, f"write_{kind}")
    for name in "ab":
        write(frame, tmp_path / f"{name}.{ending}", column_labels=["Agree?", None, None], **labels)
    table = session(tmp_path / f"a.{ending}").sql("FROM t").to_arrow()
    assert table.to_pydict() == {"q1": [1, None], "who": ["a", "b"], "gap": [None, None]}
    metadata = table.schema.field("q1").metadata
    assert metadata[b"label"] == b"Agree?"
    assert not labels or json.loads(metadata[b"value_labels"]) == [[1, "yes"]]
    assert len(rows(tmp_path)) == 4


ROWS = pa.table({"id": pa.array([1, 2, 3], pa.int32()), "k": ["a b/%", "1", None]})


def same_rows(source, expected):
    found = session(source).sql("FROM t ORDER BY ALL").to_arrow()
    assert found.column_names == expected.column_names
    assert sorted(map(str, found.to_pylist())) == sorted(map(str, expected.to_pylist()))
    assert session(source).sql("SELECT count(*) FROM t").to_numpy()[0, 0] == expected.num_rows


@pytest.mark.parametrize("keys", [None, ["k"]])
def test_delta(tmp_path, keys):
    path = tmp_path / "a table"
    deltalake.write_deltalake(path, ROWS, partition_by=keys)
    wider = ROWS.append_column("x", pa.array([0.5, 1.5, 2.5]))
    deltalake.write_deltalake(path, wider, mode="append", schema_mode="merge")
    table = deltalake.DeltaTable(path)
    table.delete("id = 2")
    table.alter.add_columns([deltalake.Field("late", "string")])
    assert type(open_path(path, {})) is FolderSource
    for source in path, table:
        same_rows(source, pa.table(table.scan()))
    same_rows(deltalake.DeltaTable(path, version=0), ROWS)
    with pytest.raises(SourceError, match="input"):
        session(path).sql("FROM t").write(path / "out.parquet")
    table.delete()
    assert rows(path) == []


@pytest.mark.parametrize(
    "setting", [{"delta.enableDeletionVectors": "true"}, {"delta.columnMapping.mode": "name"}]
)
def test_delta_whose_files_are_not_the_truth(tmp_path, setting):
    deltalake.write_deltalake(tmp_path, ROWS, configuration=setting)
    deltalake.DeltaTable(tmp_path).delete("id = 2")
    same_rows(tmp_path, ROWS.take([0, 2]))


def test_iceberg(tmp_path):
    catalog = SqlCatalog("c", uri=f"sqlite:///{tmp_path}/c.db", warehouse=tmp_path.as_uri())
    catalog.create_namespace("n")
    table, path = catalog.create_table("n.t", ROWS.schema), tmp_path / "n/t"
    assert rows(table) == []
    table.append(ROWS)
    table.delete("id = 2")
    table.update_schema().add_column("x", DoubleType()).update_column("id", LongType()).commit()
    table.append(pa.table({"id": [2**40], "k": ["z"], "x": [0.5]}))
    with pytest.raises(SourceError, match="only its catalog knows"):
        rows(path)
    hint = path / "metadata/version-hint.text"
    hint.write_text(table.metadata_location.rpartition("/")[2])
    assert type(open_path(path, {})) is FolderSource
    for source in path, table, table.metadata_location:
        same_rows(source, table.scan().to_arrow())
    table.update_schema().rename_column("k", "key").delete_column("x").commit()
    table.update_schema().add_column("x", DoubleType()).commit()
    hint.write_text(table.metadata_location.rpartition("/")[2])
    assert sorted(rows(path), key=str) == [(1, "a b/%", None), (2**40, "z", None), (3, None, None)]
    with pytest.raises(SourceError, match="a copy of an Iceberg table"):
        rows(shutil.copytree(path, tmp_path / "copy"))


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("a.xlsx", "python_calamine", "excel"),
        ("a.sav", "pyreadstat", "stats"),
        ("t/_delta_log/0.json", "deltalake", "delta"),
        ("t/metadata/v1.metadata.json", "pyiceberg.table", "iceberg"),
    ],
)
def test_missing_library_names_its_extra(tmp_path, monkeypatch, name, module, extra):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("{}")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(SourceError, match=rf"its {extra} extra"):
        session(tmp_path / name.split("/")[0])


@pytest.mark.parametrize("top", [[["k", 2020]], [[None, date(2024, 1, 1)], [], ["k", "v"]]])
def test_numbers_above_a_column_leave_its_text_alone(tmp_path, top):
    path = workbook(tmp_path / "a.xlsx", Data=[*top, ["a", "1.10"], ["b", "1.1"]])
    assert rows(path, header=True, skip_rows=len(top) - 1) == [("a", "1.10"), ("b", "1.1")]


def test_iceberg_names_that_files_spell_otherwise(tmp_path):
    catalog = SqlCatalog("c", uri=f"sqlite:///{tmp_path}/c.db", warehouse=tmp_path.as_uri())
    catalog.create_namespace("n")
    given = pa.table({"unit price": [3], "2024": [4], "b.c": [5]})
    (table := catalog.create_table("n.t", given.schema)).append(given)
    assert rows(table) == [(3, 4, 5)]
