"""Every Arrow type has an exact spelling in CSV and in JSON."""

import csv
import io
import json
import struct
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfschema import DFSchema, ExecutionError
from dfschema.sinks import printing
from dfschema.sinks.csv_format import csv_text
from dfschema.sinks.json_format import json_lines_text, json_text
from dfschema.sinks.table_format import table_text
from dfschema.sinks.values import as_json, as_text, distinct_names
from dfschema.sources import Columns

INTERVAL = pa.month_day_nano_interval()
AN_ID = UUID(int=2**127 + 5)

# Their text is their JSON.
BARE = [
    (pa.bool_(), True, "true"),
    (pa.int8(), 0, "0"),
    (pa.uint64(), 2**64 - 1, "18446744073709551615"),
    (pa.float64(), 1.0, "1.0"),
    (pa.float64(), -0.0, "-0.0"),
    (pa.float64(), 1e300, "1e+300"),
    (pa.float32(), 0.1, "0.1"),
    (pa.float16(), 1.5, "1.5"),
    (pa.decimal32(5, 2), Decimal("1.5"), "1.50"),
    (pa.decimal128(20, 10), Decimal("1e-10"), "0.0000000001"),
    (pa.decimal128(5, -2), Decimal(1500), "1500"),
    (pa.decimal256(76, 1), Decimal("9" * 75 + ".5"), "9" * 75 + ".5"),
    (pa.bool8(), 2, "true"),
    (pa.list_(pa.float64()), [1.0, None, float("nan")], '[1.0,null,"NaN"]'),
    (pa.large_list(pa.list_(pa.string())), [[], None, ["null"]], '[[],null,["null"]]'),
    (pa.list_view(pa.int8()), [1, 2], "[1,2]"),
    (pa.list_(pa.timestamp("ns"), 1), [1], '["1970-01-01T00:00:00.000000001"]'),
    (pa.struct([("a", pa.int8()), ("a", pa.int8())]), (1, 2), '{"a":1,"a_1":2}'),
    (pa.struct([("%s", pa.int8())]), (None,), '{"%s":null}'),
    (pa.struct([]), {}, "{}"),
    (
        pa.map_(pa.int8(), pa.string()),
        [(1, "a"), (1, None)],
        '[{"key":1,"value":"a"},{"key":1,"value":null}]',
    ),
]
# Their JSON is their text as a string.
QUOTED = [
    (pa.float64(), float("nan"), "NaN"),
    (pa.float32(), float("inf"), "Infinity"),
    (pa.float64(), float("-inf"), "-Infinity"),
    (pa.string(), "", ""),
    (pa.large_string(), "null", "null"),
    (pa.string_view(), 'é"\n', 'é"\n'),
    (pa.dictionary(pa.int8(), pa.string()), "a", "a"),
    (pa.binary(), b"", "\\x"),
    (pa.binary(2), b"\x00\xff", "\\x00ff"),
    (pa.binary_view(), b"a", "\\x61"),
    (pa.uuid(), AN_ID.bytes, str(AN_ID)),
    (pa.json_(), '{"a": 1}', '{"a": 1}'),
    (pa.date32(), -1, "1969-12-31"),
    (pa.date32(), 2**31 - 2, "5881580-07-10"),
    (pa.date32(), 2**31 - 1, "infinity"),
    (pa.date32(), 1 - 2**31, "-infinity"),
    (pa.date64(), 86_400_000, "1970-01-02"),
    (pa.time32("ms"), 3_723_500, "01:02:03.5"),
    (pa.time64("ns"), 1, "00:00:00.000000001"),
    (pa.timestamp("s"), 0, "1970-01-01T00:00:00"),
    (pa.timestamp("ns"), -1, "1969-12-31T23:59:59.999999999"),
    (pa.timestamp("us"), 2**63 - 2, "294247-01-10T04:00:54.775806"),
    (pa.timestamp("us"), 2**63 - 1, "infinity"),
    (pa.timestamp("ns", "Asia/Kolkata"), 1 - 2**63, "-infinity"),
    (pa.timestamp("ms", "UTC"), 10, "1970-01-01T00:00:00.01Z"),
    (pa.timestamp("ns", "Asia/Kolkata"), 1, "1970-01-01T05:30:00.000000001+05:30"),
    (pa.timestamp("s", "-08:00"), 0, "1969-12-31T16:00:00-08:00"),
    (pa.timestamp("s", "America/New_York"), -3 * 10**9, "1874-12-07T13:43:58-04:56:02"),
    (pa.timestamp("s", "Nowhere/Known"), 0, "1970-01-01T00:00:00Z"),
    (pa.duration("ns"), -1, "PT-0.000000001S"),
    (pa.duration("s"), 90, "PT90S"),
    (INTERVAL, (14, -2, 1_500_000_000), "P14M-2DT1.5S"),
    (INTERVAL, (0, 3, 0), "P3D"),
    (INTERVAL, (0, 0, 0), "PT0S"),
]


def value_then_null(type, value):
    """Behind an offset, which nested and temporal code could overlook."""
    return pa.array([value, None, value, None], type).slice(2)


def spelled(format, *batches, schema=None):
    schema = DFSchema.from_arrow(schema or batches[0].schema)
    return b"".join(format(schema, map(Columns.of_record, batches))).decode()


@pytest.mark.parametrize(("type", "value", "text"), BARE, ids=str)
def test_bare_values(type, value, text):
    array = value_then_null(type, value)
    assert as_text(array) == [text, None]
    assert as_json(array) == [text, "null"]


@pytest.mark.parametrize(("type", "value", "text"), QUOTED, ids=str)
def test_quoted_values(type, value, text):
    array = value_then_null(type, value)
    assert as_text(array) == [text, None]
    assert list(map(json.loads, as_json(array))) == [text, None]


def test_nulls_runs_and_unions():
    assert as_json(pa.nulls(2)) == ["null", "null"]
    assert as_json(pc.run_end_encode(pa.array([1, 1, None, 2])).slice(1)) == ["1", "null", "2"]
    members = [pa.array([0, 1, 0, None]), pa.array(["", "", "a", ""])]
    union = pa.UnionArray.from_sparse(pa.array([0, 0, 1, 0], pa.int8()), members).slice(1)
    assert as_text(union) == ["1", "a", None]
    assert as_json(union) == ["1", '"a"', "null"]


@given(st.floats(allow_nan=False))
def test_floats_read_back_bit_for_bit(number):
    (text,) = as_text(pa.array([number]))
    assert struct.pack("d", float(text)) == struct.pack("d", number)


@given(
    st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1), timezones=st.just(UTC)),
    st.sampled_from(["UTC", "Europe/Amsterdam", "America/St_Johns", "+14:00"]),
)
def test_timestamps_read_back_as_the_same_instant(instant, zone):
    (text,) = as_text(pa.array([instant], pa.timestamp("us", zone)))
    assert datetime.fromisoformat(text) == instant


@given(st.lists(st.lists(st.text(',"\r\n a%é\\'), min_size=2, max_size=2), min_size=2))
def test_strings_read_back(lines):
    header, *rows = lines
    batch = pa.record_batch([pa.array(column) for column in zip(*rows, strict=True)], header)
    assert list(csv.reader(io.StringIO(spelled(csv_text, batch), newline=""))) == lines
    assert [list(row.values()) for row in json.loads(spelled(json_text, batch))] == rows


def test_distinct_names_leave_other_columns_alone():
    assert distinct_names(["a", "a", "a_1", "a", "a_1"]) == ["a", "a_2", "a_1", "a_3", "a_1_1"]


@pytest.mark.parametrize(
    ("format", "empty"),
    [(csv_text, "a\n"), (json_text, "[]\n"), (json_lines_text, ""), (table_text, "a\n-\n")],
)
def test_batching_does_not_show(format, empty, monkeypatch):
    batch = pa.record_batch({"a": range(200)})
    whole = spelled(format, batch)
    monkeypatch.setattr(printing, "PIECE_CELLS", 1)
    assert spelled(format, batch[:0], batch[:1], batch[1:], batch[:0]) == whole
    assert spelled(format, schema=batch.schema) == spelled(format, batch[:0]) == empty


def test_a_string_that_is_not_utf8_names_its_column():
    batch = pa.record_batch({"broken": pa.array([b"\xff"]).view(pa.string())})
    with pytest.raises(ExecutionError, match='"broken"'):
        spelled(csv_text, batch)
