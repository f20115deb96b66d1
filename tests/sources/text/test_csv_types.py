"""Every value of a column has a say in its type, and none is changed by it."""

import math
import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dfschema import SessionContext, SourceError
from dfschema.cli import main


def column(*values, delimiter="\t"):
    return "".join(f"{n}{delimiter}{v}\n" for n, v in [("n", "v"), *enumerate(values)])


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1", "-2", "+3", "0", "NA", ""], [1, -2, 3, 0, None, None]),
        (["1", "2.5", ".5", "1e3", "-Infinity"], [1.0, 2.5, 0.5, 1000.0, -math.inf]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "1,234,567", "12,34,567"], [1234, 1234567, 1234567]),
        (["1,234.5", "(2.5)", "3.5-", "\u22124", "1'000.5"], [1234.5, -2.5, -3.5, -4.0, 1000.5]),
        (["1.234,5", "1.234", "1\xa0000", "2 000,5"], [1234.5, 1234.0, 1000.0, 2000.5]),
        ([2**63 - 1, -(2**63)], [2**63 - 1, -(2**63)]),
        ([2**63, 1], [Decimal(2**63), Decimal(1)]),
        ([2**53 + 1, "0.5"], [Decimal(2**53 + 1), Decimal("0.5")]),
        (["0.30000000000000004", "1e-300"], [0.30000000000000004, 1e-300]),
        (["true", "FALSE", "n/a"], [True, False, None]),
        (["13/04/2026", "3/4/2026"], [date(2026, 4, 13), date(2026, 4, 3)]),
        (["04-13-2026", "3-4-2026", "-"], [date(2026, 4, 13), date(2026, 3, 4), None]),
        (["03.04.2026"], [date(2026, 4, 3)]),
        (["3 Apr 2026", "29-FEB-2024"], [date(2026, 4, 3), date(2024, 2, 29)]),
        (["September 3, 1926"], [date(1926, 9, 3)]),
        (["2026-04-03", "2026-04-03T01:02"], [datetime(2026, 4, 3), datetime(2026, 4, 3, 1, 2)]),
        (["4/13/2026 12:05 AM"], [datetime(2026, 4, 13, 0, 5)]),
        (["9999-12-31 23:59:59.5"], [datetime(9999, 12, 31, 23, 59, 59, 500000)]),
        (
            ["2026-04-03T10:00:00Z", "2026-04-03 04:30:00 -0530", "2026-04-03 10:00 UTC"],
            [datetime(2026, 4, 3, 10, tzinfo=UTC)] * 3,
        ),
        (["9:05", "1:02:03 pm"], [time(9, 5), time(13, 2, 3)]),
    ],
    ids=lambda each: str(each[0]),
)
def test_values(read_csv, texts, values):
    found = read_csv(column(*texts))["v"]
    assert found == values
    assert list(map(type, found)) == list(map(type, values))


@pytest.mark.parametrize(
    "texts",
    [
        ["12345", "01234"],
        ["NA", "ZA"],
        ["NA", "NA"],
        ["1", "0x1F"],
        ["1" * 39],
        [str(2**53 + 1), "1e3"],
        ["12e4567", "1"],
        ["+4930123456"],
        ["555 123 456"],
        ["192.168.100.200"],
        ["1.2.24"],
        ["1.5", "2,5"],
        ["(1)", "(2)"],
        ["true", "1"],
        ["2026-02-28", "2026-02-30"],
        ["13/01/2026", "01/13/2026"],
        ["2026-01-02 10:00Z", "2026-01-02 10:00"],
        ["0001-01-01 00:00", "2026-01-02 10:00:00.1234567"],
        ["25:00"],
    ],
    ids=str,
)
def test_stays_text(read_csv, texts):
    assert read_csv(column(*texts))["v"] == texts


@pytest.mark.parametrize(("last", "read"), [("0.5", float), ("007", str), ("x", str)])
def test_type_changes_far_down(read_csv, small_blocks, last, read):
    texts = ["", *map(str, range(300)), last]
    assert read_csv(column(*texts))["v"] == [None, *map(read, texts[1:])]


@pytest.mark.parametrize(
    ("text", "delimiter", "option", "setting", "value"),
    [
        ("03/04/2026", ",", "date_format", "%d/%m/%Y", date(2026, 4, 3)),
        ("03/04/2026 1:02", ",", "date_format", "%m/%d/%Y", datetime(2026, 3, 4, 1, 2)),
        ("13/04/69", ",", "date_format", "%d/%m/%y", date(1969, 4, 13)),
        ("3-Apr-26", ",", "date_format", "%d-%b-%y", date(2026, 4, 3)),
        ("1,234", "\t", "decimal", ",", 1.234),
        ("1,234", ";", "decimal", ".", 1234),
        ("1.234", ";", "decimal", ",", 1234),
        ("1.234", ";", "decimal", ".", 1.234),
    ],
)
def test_ambiguous_value(read_csv, text, delimiter, option, setting, value):
    content = column("NA", text, delimiter=delimiter)
    with pytest.raises(SourceError) as raised:
        read_csv(content)
    assert f'column "v" has "{text}"' in str(raised.value)
    assert f"{option}='{setting}'" in str(raised.value)
    assert read_csv(content, **{option: setting})["v"] == [None, value]
    assert read_csv(content, types={"v": pa.string()})["v"] == ["NA", text]


def test_other_columns_are_evidence(read_csv):
    assert read_csv("a;b\n1.234;0,5\n950;1\n") == {"a": [1234, 950], "b": [0.5, 1]}
    assert read_csv('a,b\n"1,234",0.5\n') == {"a": [1234], "b": [0.5]}
    assert read_csv('a,b\n"1,2",0.5\n') == {"a": ["1,2"], "b": [0.5]}
    assert read_csv("a,b\n3/4/2026,1/13/2026\n")["a"] == [date(2026, 3, 4)]
    with pytest.raises(SourceError, match='column "a"'):
        read_csv("a,b,c\n3/4/2026,1/13/2026,13/1/2026\n")


@pytest.mark.parametrize(
    "format", ["%Y-%m-%d %H:%M:%S.%f", "%d/%m/%Y %H:%M:%S,%f", "%b %d, %Y %I:%M:%S.%f %p"]
)
def test_random_timestamps(read_csv, format):
    rng = random.Random(0)
    values = [
        datetime(1500, 1, 1) + timedelta(microseconds=rng.randrange(10**17)) for _ in range(500)
    ]
    assert read_csv(column(*(each.strftime(format) for each in values)))["v"] == values


@pytest.mark.parametrize(
    ("finite", "type", "options"),
    [
        ("2024-01-15", "DATE", {}),
        ("2024-01-15 10:00:00.5", "TIMESTAMP", {}),
        ("2024-01-15 10:00:00+02", "TIMESTAMPTZ", {}),
        ("2024-01-15 10:00:00.123456789", "TIMESTAMP_NS", {}),
        ("2024-01-15", "TIMESTAMP", {"types": {"v": "timestamp"}}),
        ("2024-01-15", "DATE", {"date_format": "%Y-%m-%d"}),
        ("infinity", "DATE", {"types": {"v": "date"}}),
        ("infinity", "DOUBLE", {}),
        ("1.5", "DOUBLE", {}),
    ],
)
def test_infinities(read_csv, finite, type, options):
    text = f"k,v\na,infinity\nb,{finite}\nc,\nd,-infinity\n"
    found = read_csv.table(text, **options)["v"]
    expected = duckdb.sql(f"FROM read_csv('{read_csv.path}', types={{'v': '{type}'}})")
    values = expected.to_arrow_table()["v"]
    assert found.type.id == values.type.id
    assert found == values.cast(found.type)  # DuckDB names the machine's time zone.


def test_infinity_among_other_spellings(read_csv):
    days = read_csv.table("v\n15/01/1970\ninfinity\n")["v"]
    assert days.cast(pa.int32()).to_pylist() == [14, 2**31 - 1]
    assert read_csv("v\n10:00\ninfinity\n") == {"v": ["10:00", "infinity"]}


def test_given_types_and_nulls(read_csv):
    assert read_csv(column("007", "NA"), types={"v": "integer"})["v"] == [7, None]
    assert read_csv(column("0,1"), types={"v": "decimal(3,2)"})["v"] == [Decimal("0.10")]
    assert read_csv(column(20260403), date_format="%Y%m%d")["v"] == [date(2026, 4, 3)]
    assert read_csv(column(1, -999), null_values=["-999"])["v"] == [1, None]
    assert read_csv(column(1, "NA"), null_values=[])["v"] == ["1", "NA"]
    with pytest.raises(SourceError, match=r'data\d\.txt: column "v" has the value "1\.5"'):
        read_csv(column(1, 1.5, 2), types={"v": pa.int64(), "n": pa.int64()})


def test_column_without_values_is_usable(read_csv):
    ctx = SessionContext()
    ctx.register("t", read_csv.open("a,c\n1,\n"))
    assert ctx.sql("SELECT a FROM t WHERE c = 'x' OR c > 1").to_arrow().num_rows == 0
    result = ctx.sql("SELECT avg(c) AS m, max(upper(c)) AS u FROM t").to_arrow()
    assert result.to_pylist() == [{"m": None, "u": None}]


@pytest.mark.parametrize("extension", ["csv", "jsonl", "json"])
def test_reads_back_what_the_command_line_writes(read_csv, read_json, tmp_path, extension):
    table = pa.table(
        {
            "i": [1, None, -(2**63)],
            "f": [1.0, math.inf, 1.234],
            "s": ["", " a\r\n,", None],
            "b": [True, None, False],
            "h": pa.array([10**30, 1, None], pa.decimal128(38, 0)),
            "d": [date(1, 1, 1), None, date(2026, 4, 3)],
            "t": pa.array([1, None, 10**18], pa.timestamp("ns", "UTC")),
        }
    )
    source, output = tmp_path / "in.parquet", tmp_path / f"out.{extension}"
    pq.write_table(table, source)
    assert main(["query", "-t", f"t={source}", "SELECT * FROM t", "-o", str(output)]) == 0
    if extension == "csv":
        assert read_csv.table(output.read_bytes()) == table
    else:
        assert read_json.table(output.read_bytes(), date_format="%Y-%m-%d") == table
