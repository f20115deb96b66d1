"""Where a file could be read in two ways: the reading that the evidence gives, or a question."""

import random
from datetime import date
from decimal import Decimal

import pytest

from dfschema import SourceError

FRACTIONS = "a,1.5,0.25,3.5\nb,2.5,7.75,0.5\n"
COUNTS = "a,5,1,7\nb,2,9,4\n"
DAYS = "2024-01-01,5.5\n2024-01-02,6.5\n"


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("city,0", "Oslo,1\nRome,2\n"),
        (",0", "0,10\n1,20\n"),
        (",1,2,3", "1,5,1,7\n2,2,9,4\n"),
        ("store,202401,202402,202403", FRACTIONS),
        ("gene,1007,1003,1012", FRACTIONS),
        ("name,0.25,0.5,0.75", "a,1.5,2.25,7.5\nb,0.5,0.75,3.5\n"),
        ("shoe,38,39,40", COUNTS),
        ("id,10,20,50", "1,500,100,700\n2,200,900,400\n"),
    ],
)
def test_numbers_as_names(read_csv, header, body):
    found = read_csv.table(f"{header}\n{body}")
    assert found.column_names == [name or "column0" for name in header.split(",")]
    assert found.num_rows == 2


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-01,A12,5.5\n2024-01-02,113,6.5\n2024-01-03,114,7.5\n",
        "gene,1007,1003,1012\n" + COUNTS,
        "land,2020,2021,2020\n" + FRACTIONS,
        "a,0\nb,1\nc,0\n",
        "a,5\nb,1.5\nc,2.5\n",
        "a,1,2,3\nb,4,5,6\n",
        "gene,1,call,2,call\nBioB-5,-214,A,-139,A\nBioB-M,-153,A,-73,P\n",
        "gene,57,12,33\nTP53,50,11,70\nBRCA1,20,90,40\n",
    ],
)
def test_first_row_in_doubt(read_csv, text):
    with pytest.raises(SourceError, match="header=True or header=False"):
        read_csv(text)
    assert read_csv.table(text, header=False).num_rows == text.count("\n")


@pytest.mark.parametrize("width", [1, 2, 4, 30])
def test_first_row_like_the_rest(read_csv, width):
    rng = random.Random(0)
    rows = [[f"k{n}", *(f"{rng.uniform(0, 99):.2f}" for _ in range(width))] for n in range(30)]
    assert read_csv.table("\n".join(map(",".join, rows))).num_rows == 30


@pytest.mark.parametrize(
    ("titles", "table"),
    [
        ("Report,Sales\n\n", "region,sales\nNorth,1\nSouth,2\n"),
        ("Report,Sales\n\n", "Date,Temp\n" + DAYS),
        ("Station,Berlin\nCountry,Germany\n\n", "Date,Temp\n" + DAYS),
        ("Weather\nStation,Berlin\n,\n", "Date,Temp\n" + DAYS),
        ("Account,12345678\n", "Date,Amount\n" + DAYS),
    ],
)
def test_details_above_two_columns(read_csv, titles, table):
    assert read_csv(titles + table) == read_csv(table)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('v\n"7,25"\n"0,5"\n4\n', [7.25, 0.5, 4]),
        ('v,w\n"1,3","0,5"\n', [1.3]),
        ('k,v,n\na,NA,NA\nb,x,1\nc,"NA",-\nd,-,2\n', [None, "x", "NA", "-"]),
        ("k,v,n\na,NA,NA\nb,NA,1\n", [None, None]),
        ('v\n"7,25"\n"3,50"\n', [7.25, 3.5]),
        ('v\n"123,456,789"\n"1,234,567"\n106\n', [123456789, 1234567, 106]),
        ("v;p\n192.168.100.101;1,5\n", ["192.168.100.101"]),
        ("v;p\n1.234.567.890;1,5\n", [1234567890]),
        ("v\n9007199254740993.0\n1.0\n", [Decimal(2**53 + 1), 1]),
        ("v\n9007199254740992.0\n1e+16\n", [2.0**53, 1e16]),
        ("v\n10.20.30\n", ["10.20.30"]),
        ("k,v\na,1\nb,2\n,4\n", [1, 2, 4]),
        ("k,v\nUp,2009\nJaws,1975\nTotal Recall,1990\n", [2009, 1975, 1990]),
        ("k,v\nAl,absent\nBo,1\nCy,2\n", ["absent", "1", "2"]),
    ],
)
def test_evident_values(read_csv, text, expected):
    assert read_csv(text)["v"] == expected


@pytest.mark.parametrize(
    ("text", "option", "setting", "expected"),
    [
        ("v;tags\n1.125;1,2\n2.375;3,4\n", "decimal", ".", [1.125, 2.375]),
        ("v;price\n48.137;1,50\n52.520;2,75\n", "decimal", ".", [48.137, 52.52]),
        ("v;lat\n1,125;48.5\n", "decimal", ",", [1.125]),
        ('id,v\n1,"1,2"\n2,"3,10"\n3,4\n', "decimal", ",", [1.2, 3.1, 4]),
        ('id,v\n1,1\n2,"1,3"\n', "decimal", ",", [1, 1.3]),
        ("id\tv\n1\t2,5\n2\t1,3\n", "decimal", ",", [2.5, 1.3]),
        ("k,v,w\nRank,Age,Sex\n{a},{b},{c}\n1,20,F\n2,30,M\n", "header", 3, [20, 30]),
        ("u,v\nx,1,2\ny,4,5\n", "header", True, [2, 5]),
        ('v\n"101,102"\n"103,104,105"\n106\n', "decimal", ".", [101102, 103104105, 106]),
        ("v\n02.01.24\n", "date_format", "%d.%m.%y", [date(2024, 1, 2)]),
        ("k,v\na,1\nb,2\n,3\n", "skip_footer", 1, [1, 2]),
        ("k,v\na,1\nb,2\nTotal sales,3\n", "skip_footer", 1, [1, 2]),
        ("k,v\na,1\nb,2\nTotal,3\n\nSource: ONS,\n", "skip_footer", 2, [1, 2]),
        ("k,v\na,1\nb,2\nTotal,3\nSource: ONS\n", "skip_footer", 2, [1, 2]),
        ("k,v\na,1\n\nNotes:,\nAll are estimates,\n", "skip_footer", 2, [1]),
        ("Site,Ulm\nHeight,48\n\nd,v\n" + DAYS, "skip_rows", 3, [5.5, 6.5]),
        ("Site,Ulm\nLand,DE\nd,v\n" + DAYS, "skip_rows", 2, [5.5, 6.5]),
    ],
)
def test_advice_settles_it(read_csv, text, option, setting, expected):
    with pytest.raises(SourceError, match=f"{option}={setting!r}"):
        read_csv(text)
    assert read_csv(text, **{option: setting})["v"] == expected


@pytest.mark.parametrize(
    ("fit", "misfit", "format"),
    [
        ("01/02/2024", "01/15/2024", "%d/%m/%Y"),
        ("01.02.2024", "15.01.2024", "%m.%d.%Y"),
        ("2024-01-02", "2024-01-15", "%Y-%d-%m"),
        ("01/02/24", "01/15/24", "%d/%m/%y"),
        ("", "01-15-2024", "%d/%m/%Y"),
    ],
)
def test_date_format_is_never_overruled(read_csv, fit, misfit, format):
    with pytest.raises(SourceError, match=f'"{misfit}", which does not fit date_format'):
        read_csv(f"d\n{fit}\n{misfit}\n", date_format=format)


MIXED_SIGNS = "".join(f"k{n},{n if n < 80 else -n}\n" for n in range(100))  # Their sum is 1370.


@pytest.mark.parametrize(
    "body",
    [
        "Shell,380\nBP,240\nTotal,260\n",
        "Shell,380\nBP,240\nTOTAL,9000\n",
        "Shell,380\nTotal (FR),260\n",
        "Shell,3.8\nBP,2.4\nTotal,0\n",
        "Min,1\nMax,2\nSum,4\n",
        "Shell,\nTotal,0\n",
        MIXED_SIGNS + "Total,-9000\n",
    ],
    ids=lambda value: repr(value)[-24:],
)
def test_row_named_total_that_is_no_sum(read_csv, small_blocks, body):
    assert read_csv.table("k,v\n" + body).num_rows == body.count("\n")


@pytest.mark.parametrize(
    "body",
    [
        "Shell,380\nBP,240\nTotal,620\n",
        "a,5\nb,-5\nTotal,0\n",
        "a,33.3\nb,33.3\nc,33.3\nTotal,100.0\n",
        "a,33\nb,33\nc,33\nTotal,100\n",
        'a,"1.000,5"\nb,"2,25"\nSumme,"1.002,75"\n',
        "a,1\nb,2\nSubtotal,3\nc,4\nSubtotal,4\nGrand total,7\n",
        "a,1\nb,2\nEast total,3\nc,4\nd,5\nWest total,9\n",
        "East,3\na,1\nb,2\nWest,4\nc,4\nGrand Total,7\n",
        MIXED_SIGNS + "Total,1370\n",
    ],
    ids=lambda value: repr(value)[-24:],
)
def test_row_of_sums(read_csv, small_blocks, body):
    with pytest.raises(SourceError, match="like totals"):
        read_csv("k,v\n" + body)


SURVEY = "Who,Seen?,,,Rank,,,Sex\n,I,II,III,I,II,III,Response\n71,I,,III,3,2,1,M\n38,,,,1,2,3,F\n"


def test_header_option_is_obeyed_exactly(read_csv):
    with pytest.raises(SourceError, match="header=2"):
        read_csv(SURVEY)
    assert read_csv(SURVEY, header=2)["Who"] == [71, 38]
    assert read_csv("x,,\n\na,1,2\n", header=False)["column0"] == ["x", "a"]
    assert read_csv("A title\na,b,c\n1,2,3\n", header=True) == {"a": [1], "b": [2], "c": [3]}
    with pytest.raises(SourceError, match="skip_rows=2 with header=True"):
        read_csv("# Made by hand,\n\nk,2024\nx,5\n")


def test_header_above_a_blank_line_is_no_title(read_csv):
    text = "name,score\n\nAda,absent\nBob,1\nCy,3\n"
    with pytest.raises(SourceError, match="skip_rows=0"):
        read_csv(text)
    assert read_csv(text, skip_rows=0)["name"] == ["Ada", "Bob", "Cy"]


@pytest.mark.parametrize(
    "text",
    [
        "s1\ts2\ng1\t1\t2.5\ng2\t3\t4\n",
        '"s1" "s2"\n"g1" 1 2.5\n"g2" 3 4\n',
        "s1 s2\ng1 1 2.5\ng2 3 4\n",
        "# Some counts, by sample\n     s1   s2\ng1    1  2.5\ng2    3    4\n",
    ],
)
def test_tables_as_r_writes_them(read_csv, text):
    assert read_csv(text) == {"column0": ["g1", "g2"], "s1": [1, 3], "s2": [2.5, 4]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" 1990 12  315.75\n 1991  4  317.25\n", [[1990, 1991], [12, 4], [315.75, 317.25]]),
        ("city      n\nNew York  1\nRome      2\n", [["New York", "Rome"], [1, 2]]),
        ("name\nAl 1\nBo 2\n", [["Al 1", "Bo 2"]]),
        ("full name\nAl Bo\nCy Do\n", [["Al Bo", "Cy Do"]]),
        ("3 Apr 2026\n4 Apr 2026\n", [[date(2026, 4, 3), date(2026, 4, 4)]]),
    ],
)
def test_spaces_part_columns_only_on_evidence(read_csv, text, expected):
    assert list(read_csv(text).values()) == expected


def test_row_names_from_r(read_csv):
    assert read_csv('"x"\n"g1"\t1.5\n"g2"\t3\n') == {"column0": ["g1", "g2"], "x": [1.5, 3]}
    found = read_csv('"a","b"\n"1",1.5,"x"\n"2",2.5,"y"\n')
    assert found == {"column0": [1, 2], "a": [1.5, 2.5], "b": ["x", "y"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"id,v\n" + b"1,10\n" * 2000 + b"2,2" + bytes(4096), "NUL bytes"),
        ("a,b,c\n1,2,3\n4,5", "may be cut short"),
        ("a,b\n1\n2\n", "correct the line$"),
        ("a,b,c\nx,1,2,3\ny,4,5,6\n", "pass header=True$"),
        ('a,b\n1,"say \\"hi\\" now"\n', "line 2 escapes a quote with a backslash"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_cause_is_named(read_csv, content, message):
    with pytest.raises(SourceError, match=message):
        read_csv(content)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id\tscore\n1\t20\t\n2\t40\tnote\n3\t50\t\n", "line"),
        ("Exported\t2024-01-01\n1.5\t2.5\t3\n2.5\t3.5\t7\n", "should have 2 fields"),
        ("1\t2.5\n2\t3.5\t7\n3\t1.5\t9\n", "should have 2 fields"),
        ('"id","price"\n1,2,50\n2,3,75\n', "should have 2 fields"),
        ("time value\n2024-01-01 10:00:00 33\n2024-01-02 11:00:00 4\n", "should have 2 fields"),
        ('"name",age,x\n"Al",3,1\n"Bo",4,2\n,,\n"Total",7,3\n', "skip_footer"),
        ("id,score,,\nA1,absent,x,y\nA2,2,x,z\nA3,6,w,y\n", "skip_rows=0"),
        ("id,Q1,,Q2\n,Response,Other,Response\n101,yes,,a\n102,no,zz,b\n", "header=2"),
        ("Al,NA,NA\nBo,3,4\nCy,5,6\n", "header=False"),
        ("Al,,\nBo,3,4\nCy,5,6\n", "header=False"),
        ("id   name   n\n1    Al     3\n2           4\n3    Cy     5\n", "line 3"),
    ],
)
def test_no_row_or_column_moves_on_weak_evidence(read_csv, text, cause):
    with pytest.raises(SourceError, match=cause):
        read_csv(text)
