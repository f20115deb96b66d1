"""Untidy files give the clean file's rows, or say what is in doubt."""

import bz2
import csv
import gzip
import io
import pickle
import random

import pyarrow as pa
import pytest

from dfschema import PlanError, SourceError
from dfschema.sources import ScanRequest
from dfschema.sources.formats.text import decoding, limits
from dfschema.sources.options import TextOptions

CLEAN = "id,name,price\n1,Zoë,1.5\n2,Bob,\n3,Cy,30.25\n"
ROWS = {"id": [1, 2, 3], "name": ["Zoë", "Bob", "Cy"], "price": [1.5, None, 30.25]}
HEADER, BODY = CLEAN.split("\n", 1)
UNTIDY = {
    **{f"delimiter {each!r}": CLEAN.replace(",", each) for each in (";", "\t", "|", ", ", " ; ")},
    **{f"line end {each!r}": CLEAN.replace("\n", each) for each in ("\r\n", "\r", "\r\r\n")},
    **{each: CLEAN.encode(each) for each in ("utf-8-sig", "utf-16", "utf-32")},
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1).replace("\n3", "\r3"),
    "no last line end": CLEAN.strip(),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "bz2": bz2.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "title": "Sales\n" + CLEAN,
    "title with commas": "Sales, by name\n\n" + CLEAN,
    "padded title": "Sales,,\n,,\n" + CLEAN,
    "details": "Report,Sales\nMade,2026-01-02\nBy,Ann\nRows,3\nUnit,EUR\n\n" + CLEAN,
    "comments": "# one, two, three\n# four\n" * 200 + CLEAN,
    "group names": ",Who,\n" + CLEAN,
    "blank rows": "\n\n" + CLEAN.replace("\n2", "\n\n,,\n  \n , ,,,\n2") + ",,\n" * 3,
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separator in the header": f"{HEADER},\n{BODY}",
    "trailing separators in the rows": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "padding": ' id , "name" ,price \n 1 , "Zoë",1.5 \n2,Bob\t, \n3,Cy,  30.25\n',
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"') + '","",""\n',
}


@pytest.mark.parametrize("name", UNTIDY)
def test_untidy_file_gives_the_clean_rows(read_csv, name):
    assert read_csv(UNTIDY[name]) == ROWS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n", {"a": [], "b": []}),
        ("a\n1\n\n2\n", {"a": [1, 2]}),
        ("a\nx;y\nz\nw|v\n", {"a": ["x;y", "z", "w|v"]}),
        ('a\n"x,y"\n"z,w"\n', {"a": ["x,y", "z,w"]}),
        ('My list\n""\na\n1\n2\n', {"a": [1, 2]}),
        ("a,tags\n1,x|y\n2,z|w\n", {"a": [1, 2], "tags": ["x|y", "z|w"]}),
        ("a;b\nx,y,z;1\nu,v,w;2\n", {"a": ["x,y,z", "u,v,w"], "b": [1, 2]}),
        ("1,x\n2,y\n", {"column0": [1, 2], "column1": ["x", "y"]}),
        ("1,5;2,5\n3,5;4,5\n", {"column0": [1.5, 3.5], "column1": [2.5, 4.5]}),
        ("1,2,3\n4,5,6\n", {"column0": [1, 4], "column1": [2, 5], "column2": [3, 6]}),
        ('"Sales report",,\nid,a,b\n1,2,3\n', {"id": [1], "a": [2], "b": [3]}),
        ("id    name\n----  ----\n1     Al\n", {"id": [1], "name": ["Al"]}),
        ('Total,"e|f",#x\n', {"Total": [], "e|f": [], "#x": []}),
        ("land,2020,2021\nFR,5,7\n", {"land": ["FR"], "2020": [5], "2021": [7]}),
        ("0,1\n0.5,2.5\n", {"0": [0.5], "1": [2.5]}),
        ("k,2026-01-02\nx,5\n", {"k": ["x"], "2026-01-02": [5]}),
        (",a\n\nx,y\n\nz,w\n", {"column0": ["x", "z"], "a": ["y", "w"]}),
        (",a,b\nA1,x,y\n2,z,w\n", {"column0": ["A1", "2"], "a": ["x", "z"], "b": ["y", "w"]}),
        ("#,name\n1,x\n", {"#": [1], "name": ["x"]}),
        ("## v4\n#CHROM\tPOS\nx\t1\n", {"#CHROM": ["x"], "POS": [1]}),
        ("Staff list\n\na,b\nx,y\nz,w\n", {"a": ["x", "z"], "b": ["y", "w"]}),
        ("a,b\n5\" nail,it's\n", {"a": ['5" nail'], "b": ["it's"]}),
        ('a,b\n""," x "\n,\ty\n', {"a": ["", None], "b": [" x ", "y"]}),
        ('"a\nb",c\r\n"x\r\n\r\n,\n",1\r\n', {"a\nb": ["x\r\n\r\n,\n"], "c": [1]}),
        ("k,n\nTotal,3\nMen,1\nTotal,5\n", {"k": ["Total", "Men", "Total"], "n": [3, 1, 5]}),
        ("k,n\nAl Bo,3\nCy Do,\n", {"k": ["Al Bo", "Cy Do"], "n": [3, None]}),
    ],
)
def test_ordinary_file(read_csv, text, expected):
    assert read_csv(text) == expected


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a,b\n1,2\n,\n3,4\n", {}, [1, None, 3]),
        ("a;b\r\n;\r\n1;2\r\n\r\n ; ;;\r\n;", {}, [None, 1, None, None]),
        ("a\tb\n1\t2\n\t\n\n", {}, [1, None]),
        ('"a","b"\n"1","2"\n"",""\n', {}, [1, None]),
        ("a,b\n,\n", {}, [None]),
        ("Sales,,\n,,\na,b,c\n1,2,3\n,,\n", {}, [1, None]),
        ("a\\b\n1\\2\n\\\n", {"delimiter": "\\"}, [1, None]),
        (",\n1,2\n,\n", {"header": False}, [None, 1, None]),
        ("a,b\n1,2\n,\n3,4\nThe end\n,\n", {"skip_footer": 1}, [1, None, 3]),
        ("a\n\n1\n \n2\n\n", {}, [None, 1, None, 2, None]),
        ("a\r\nx\r\n\r\ny\r\n\x1a", {}, ["x", None, "y"]),
        ('a\n""\n\n"x\n\ny"\n', {}, ["", None, "x\n\ny"]),
        ("a\n\n\n", {}, [None, None]),
        ("a\n", {}, []),
        ("a\n" + "\n" * 999 + "1\n", {}, [None] * 999 + [1]),
        ("a,b\n1,2\n" + ",\n" * 999, {}, [1] + [None] * 999),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_empty_rows_can_be_kept(read_csv, small_blocks, text, options, expected):
    assert read_csv.table(text, keep_empty_rows=True, **options)[0].to_pylist() == expected


def test_totals_are_found_above_kept_empty_rows(read_csv):
    with pytest.raises(SourceError, match="skip_footer=1"):
        read_csv("k,v\na,1\nb,2\n,\nTotal,3\n,\n", keep_empty_rows=True)


def test_names_never_collide(read_csv):
    names = list(read_csv("a,a,,a_1,A,column2, a \n1,2,3,4,5,6,7\n"))
    assert names == ["a", "a_2", "column2_1", "a_1", "A", "column2", "a_3"]


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        (CLEAN + "Total,,31.75\n", "skip_footer=1", {"skip_footer": 1}, ROWS),
        (CLEAN + "Source: our shop,,\n,,\n", "skip_footer=1", {"skip_footer": 1}, ROWS),
        (CLEAN + "\n3 rows\nThe end\n", "line 6 .*skip_footer=2", {"skip_footer": 2}, ROWS),
        ("Who,,What\n" + CLEAN, "line 1 .*skip_rows=1", {"skip_rows": 1}, ROWS),
        (f"{HEADER}\n,,EUR\n{BODY}", "line 2 .*header=2", {"header": 2}, ROWS),
        ("x,y\n1,2\n3,4\n\n" + CLEAN + BODY, "skip_rows=4", None, None),
        (
            "k,n\nx,1\nSum,1\n",
            "skip_footer=0",
            {"skip_footer": 0},
            {"k": ["x", "Sum"], "n": [1, 1]},
        ),
        ("k,2024\nx,5\n", "header=True", {"header": True}, {"k": ["x"], "2024": [5]}),
        ("a\nx, y\nz, w\n", "delimiter='|'", {"delimiter": "|"}, {"a": ["x, y", "z, w"]}),
        ('a\tb\n"Al" Y\t1\n', "line 2 .*quote=''", {"quote": ""}, {"a": ['"Al" Y'], "b": [1]}),
    ],
)
def test_doubt_names_the_option_that_settles_it(read_csv, text, message, options, expected):
    with pytest.raises(SourceError, match=rf"data0\.txt: .*{message}"):
        read_csv(text)
    assert options is None or read_csv(text, **options) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\ufeff\n \n", "is empty"),
        ("a,b,c\n1,2\n", "line 2"),
        ("a,b\n1,2,3\n4,5,6\n", "line [12]"),
        ("a,b\nx,y,z\nu,v,w\n", "line [12]"),
        ("a,b\n1\n2\n", "line 2"),
        ("a,b,c\n1,x,\n2,Doe, Jo,\n3,y,\n", "line 3"),
        ('a,b\n"x\ny",1\n' + "z,2\n" * 200 + "z\nz,3\n", "line 204 .*has 1;"),
        ("a,b\n" + "z,2\n" * 200 + 'z,"3\n' + "z,4\n" * 200, "line 202 opens a quote"),
        ('a,b\n1,"x\n2,y\n3,"z"\n', "line 2 opens a quote"),
        ('a,b\n1,"x""', "line 2 opens a quote"),
        ("a\né\n".encode() + "é\n".encode("cp1252"), "line 3 is not utf-8.*encoding="),
        (CLEAN.encode("utf-16")[:-1], "line 4 is not utf-16"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "[Tt]runcated"),
        (b"PK\x03\x04....", "Excel workbook"),
        (random.Random(0).randbytes(2000), "encoding="),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_broken_file(read_csv, small_blocks, content, message):
    with pytest.raises(SourceError, match=rf"data0\.txt: .*{message}"):
        read_csv(content)


@pytest.mark.parametrize("seed", range(30))
def test_reads_what_python_writes(read_csv, small_blocks, seed):
    rng = random.Random(seed)
    pieces = [*',;|\t"é# ', "\n", "\r\n", "\n\n", '""', "word"]
    rows = [
        [number, *(f"<{''.join(rng.choices(pieces, k=rng.randrange(6)))}>" for _ in range(2))]
        for number in range(rng.randrange(1, 60))
    ]
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=rng.choice(",;|\t"),
        lineterminator=rng.choice(["\n", "\r\n"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    ).writerows([["n", "a", "b"], *rows])
    assert [list(row.values()) for row in read_csv.table(text.getvalue()).to_pylist()] == rows


def test_scans(read_csv, small_blocks):
    source = read_csv.open("a,b,c\n" + "".join(f"{n},x{n},0{n}\n,,\n" for n in range(100)))
    assert read_csv.rows_of(pickle.loads(pickle.dumps(source))) == read_csv.rows_of(source)
    batches = list(source.scan(ScanRequest([0, 2], limit=42)))
    assert len(batches) > 1
    expected = {"a": list(range(42)), "c": [f"0{n}" for n in range(42)]}
    assert pa.Table.from_batches(batches).to_pydict() == expected
    for limit, count in (None, 100), (42, 42), (500, 100):
        assert sum(map(len, source.scan(ScanRequest([], limit)))) == count
    assert pa.concat_tables(map(read_csv.rows_of, source.split(3))) == read_csv.rows_of(source)


@pytest.mark.parametrize("columns", [[], [0]])
def test_change_during_a_scan(read_csv, small_blocks, columns):
    batches = read_csv.open("a\n" + "1\n" * 500).scan(ScanRequest(columns))
    next(batches)
    read_csv.path.write_text("a\n2\n")
    with pytest.raises(SourceError, match="has changed"):
        list(batches)


def test_header_longer_than_a_block(read_csv):
    names = [f"{'n' * 600}{n}" for n in range(2000)]
    values = [n * 7919 % 1000 for n in range(2000)]
    table = read_csv.table(f"{','.join(names)}\n{','.join(map(str, values))}\n")
    assert table.to_pylist() == [dict(zip(names, values, strict=True))]


def test_limits(read_csv, monkeypatch):
    with pytest.raises(SourceError, match=r"250,001 columns, and the limit .* 250,000"):
        read_csv("a," * limits.MAX_COLUMNS + "a\n")
    monkeypatch.setattr(decoding, "MAX_ROW_BYTES", 1 << 16)
    with pytest.raises(SourceError, match="line 1 is longer than the limit"):
        read_csv("a" * (1 << 18))


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "hex"},
        {"delimiter": "::"},
        {"delimiter": '"'},
        {"skip_rows": -1},
        {"header": "yes"},
        {"decimal": ";"},
        {"date_format": "dd/mm/yyyy"},
        {"null_values": "NA"},
        {"keep_empty_rows": "yes"},
        {"types": {"a": "money"}},
    ],
    ids=str,
)
def test_bad_option(options):
    with pytest.raises(PlanError, match=next(iter(options))):
        TextOptions(**options)


def test_options_from_the_command_line():
    parse = TextOptions.parse_value
    assert parse("delimiter", "tab") == parse("delimiter", "'\\t'") == "\t"
    assert (parse("header", "False"), parse("skip_rows", "2")) == (False, 2)
    assert parse("null_values", "NA,-999") == ["NA", "-999"]
    types = TextOptions(types=parse("types", "a:b:varchar,c:decimal(9,2)")).column_types()
    assert types == {"a:b": pa.string(), "c": pa.decimal128(9, 2)}
