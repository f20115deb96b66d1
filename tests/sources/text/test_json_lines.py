import gzip
import json
import pickle
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest

from dfschema import SourceError
from dfschema.sources import ScanRequest
from dfschema.sources.files import StoredFile
from dfschema.sources.formats.text import json_lines
from dfschema.sources.formats.text.json_lines import looks_like_json_lines

ROWS = [
    {"id": 1, "name": "Zoë\u2028", "at": "2026-01-02", "tags": [None, 1.5], "o": {"x": None}},
    {"id": 2, "name": None, "at": "2026-01-02 10:00:00", "tags": [], "o": {"x": [{"y": True}]}},
    {"id": 3, "name": "", "at": None, "tags": None, "o": None},
]
CLEAN = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
UNTIDY = {
    "clean": CLEAN,
    **{each: CLEAN.encode(each) for each in ("utf-8-sig", "utf-16")},
    **{repr(each): CLEAN.replace("\n", each) for each in ("\r\n", "\r", "\n \n\n", ",\n", "")},
    "gzip": gzip.compress(CLEAN.encode()),
    "array": json.dumps(ROWS),
    "indented array": json.dumps(ROWS, indent=2),
    "indented objects": "\n".join(json.dumps(row, indent=2) for row in ROWS),
}


@pytest.mark.parametrize("name", UNTIDY)
def test_untidy_file_gives_the_clean_rows(read_json, small_blocks, name):
    assert read_json.table(UNTIDY[name]).to_pylist() == ROWS
    assert looks_like_json_lines(StoredFile.local(str(read_json.path)))


def test_csv_does_not_look_like_json(read_csv):
    read_csv("{a},[b]\n1,2\n")
    assert not looks_like_json_lines(StoredFile.local(str(read_csv.path)))


@pytest.mark.parametrize(
    ("first", "last", "values"),
    [
        ("1", "1.5", [1.0, 1.5]),
        ("null", '"x"', [None, "x"]),
        ("null", "null", [None, None]),
        ("1", str(2**64 + 1), [Decimal(1), Decimal(2**64 + 1)]),
        (str(2**53 + 1), "0.50", [str(2**53 + 1), "0.50"]),
        ("1.10", '"x"', ["1.10", "x"]),
        ("true", "1", ["true", "1"]),
        ("1.5", "1e400", ["1.5", "1e400"]),
        ("1.5", "Infinity", [1.5, float("inf")]),
        ("1", '"-Infinity"', [1.0, float("-inf")]),
        ('"NaN"', '"NaN"', ["NaN", "NaN"]),
        ("[1.0]", '{"a": "é"}', ["[1.0]", '{"a":"é"}']),
        ("[]", "[null]", [[], [None]]),
        ("[1]", '["x"]', [["1"], ["x"]]),
        ('{"a": 1}', '{"b": 2}', [{"a": 1, "b": None}, {"a": None, "b": 2}]),
        ("{}", "{}", ["{}", "{}"]),
    ],
)
def test_value_changes_far_down(read_json, small_blocks, first, last, values):
    found = read_json(f'{{"v": {first}}}\n' * 50 + f'{{"v": {last}, "new": 1}}\n')
    assert found == {"v": [values[0]] * 50 + [values[1]], "new": [None] * 50 + [1]}
    assert type(found["v"][0]) is type(values[0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "is empty"),
        ('{"a": 1}\n' * 50 + '{"a": 1\n{"a": 2}\n', "line 51 "),
        ('{"a": 1}\nnull\n', "line 2 .*must be a JSON object"),
        ("[1, 2]\n[3, 4]\n", "line 1 .*must be a JSON object"),
        ('[{"a": 1},\n{"a": 2}', "not closed"),
        ('[{"a": [1]', "line 1"),
        ('{"a": 1, "a": 2}', '"a" twice'),
        ('{"a": "\\ud800"}', "surrogate"),
        ('{"a":' + "[" * 60 + "]" * 60 + "}", "nested"),
        ('{"a":' + "[" * 100_000, "nested"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_file(read_json, small_blocks, text, message):
    with pytest.raises(SourceError, match=rf"data0\.txt: .*{message}"):
        read_json(text)


def test_scans(read_json, monkeypatch):
    monkeypatch.setattr(json_lines, "BATCH_CELLS", 20)
    source = read_json.open("".join(f'{{"a": {n}, "b": "{"x" * 20_000}"}}\n' for n in range(150)))
    source = pickle.loads(pickle.dumps(source))
    batches = list(source.scan(ScanRequest([0], limit=142)))
    assert max(map(len, batches)) <= 20
    assert pa.Table.from_batches(batches).to_pydict() == {"a": list(range(142))}
    assert sum(map(len, source.scan(ScanRequest([])))) == 150
    read_json.path.write_text("{}")
    with pytest.raises(SourceError, match="has changed"):
        list(source.scan(ScanRequest([0])))


def test_given_types(read_json):
    text = '{"a": 0.10, "b": "7", "c": "3/4/2026", "d": "2026-01-02"}'
    found = read_json(text, types={"a": "decimal(3,2)", "b": "int"}, date_format="%d/%m/%Y")
    assert found == {"a": [Decimal("0.1")], "b": [7], "c": [date(2026, 4, 3)], "d": ["2026-01-02"]}
