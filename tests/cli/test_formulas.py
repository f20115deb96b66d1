"""CSV has no text that a spreadsheet would run, unless that is asked for."""

import csv
import io

import pyarrow as pa
import pytest

from dfschema import DFSchema
from dfschema.sinks.csv_format import csv_text
from dfschema.sinks.formulas import FormulaEscaper
from dfschema.sources import Columns

FORMULAS = ["=1+1", "+A1", "-2+3", " =1", "\uff1d1", "@SUM(A1)", "\t=1", "\r=1", '=A("b",1)']
HARMLESS = ["a=1", "a\n=1", "'a", "é", "-5", "+49 30 123", "-1.5e3", "-", "+1 (555) 010-1", "-5%"]


def cells(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def escaped(array):
    batch = pa.record_batch({"a": array})
    schema, columns = DFSchema.from_arrow(batch.schema), Columns.of_record(batch)
    return b"".join(csv_text(schema, [columns], ",", FormulaEscaper())).decode()


@pytest.mark.parametrize(
    "type",
    [
        pa.string(),
        pa.large_string(),
        pa.string_view(),
        pa.dictionary(pa.int8(), pa.string()),
        pa.json_(),
    ],
    ids=str,
)
def test_text_of_every_encoding_is_escaped(type):
    _, *found = cells(escaped(pa.array(FORMULAS + HARMLESS, type)))
    assert found == [["'" + each] for each in FORMULAS] + [[each] for each in HARMLESS]


def test_only_the_text_of_a_union_is_escaped():
    members = [pa.array([-1, -1]), pa.array(["-a", "-a"])]
    assert (
        escaped(pa.UnionArray.from_sparse(pa.array([0, 1], pa.int8()), members)) == "a\n-1\n'-a\n"
    )


def test_other_delimiters_start_no_cell():
    assert escaped(pa.array(["a;=1", "a\t=1", "", None])) == '"a"\n"a;=1"\n"a\t=1"\n""\n\n'


def test_names_are_escaped_and_signs_are_kept(query, folder):
    sql = """SELECT '=1' AS "@s", -2 AS n, -1.5 AS x, '-infinity'::DATE AS d"""
    assert (
        query(sql, "--format", "csv", "--no-escape-formulas").out
        == "@s,n,x,d\n=1,-2,-1.5,-infinity\n"
    )
    expected = "'@s,n,x,d\n'=1,-2,-1.5,-infinity\n"
    outcome = query(sql, "--format", "csv")
    assert outcome.out == expected and outcome.err.count("2 cells") == 1
    assert query(sql, "-o", "out.csv", "--escape-formulas").status == 0
    assert (folder / "out.csv").read_text() == expected


def test_a_listing_of_columns_is_escaped(dfschema):
    out = dfschema("schema", 'SELECT 1 AS "=a"', "--format", "csv", "--escape-formulas").out
    assert cells(out)[1][0] == "'=a"
