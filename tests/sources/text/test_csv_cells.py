"""The compiled reader against plain models, and on damaged text."""

import gc
import random
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from dfschema import SessionContext, SourceError
from dfschema.sources.formats.text import _cells
from dfschema.sources.formats.text.evidence import Evidence
from dfschema.sources.formats.text.inference import Ambiguity, choose_readings
from dfschema.sources.formats.text.parsing import Parser
from dfschema.sources.formats.text.records import Dialect
from dfschema.sources.options import TextOptions


def random_number(rng, mark):
    def digits(*counts):
        return "".join(rng.choices("0123456789", k=rng.choice(counts)))

    whole = rng.choice(["", "", "-"]) + (digits(1, 1, 2, 3, 3, 7, 8, 9, 16, 19).lstrip("0") or "0")
    fraction = rng.choice(["", mark + digits(1, 2, 3, 3, 7, 8, 9, 16, 17, 21)])
    return whole + fraction + rng.choice([""] * 9 + ["e5", "E-12", "e-400", "e400"])


@pytest.mark.parametrize("delimiter", "\t;")
@pytest.mark.parametrize("mark", ".,")
def test_forms_tell_what_the_text_tells(delimiter, mark):
    rng, width = random.Random(0), 3_000
    for column in range(0, width, 50):
        words = ["NA", "", "true", "NaN", "-Infinity", "007", "1.", "x"]
        cells = [
            [rng.choice(words) if rng.random() < 0.1 else random_number(rng, mark) for _ in "ab"]
            for _ in range(50)
        ]
        if column % 100:  # One column is no evidence for another.
            cells = cells[:1]
        data = "".join(delimiter.join([*row, "k"]) + "\n" for row in zip(*cells, strict=True))
        found = []
        for holding in _cells.OPEN, _cells.TEXTS:
            count = len(cells) + 1
            parser, evidence = (
                Parser(Dialect(delimiter), count, None),
                Evidence(count, TextOptions()),
            )
            read = parser.parse(data.encode() + bytes(16), 0, np.full(count, holding, np.uint8))
            evidence.add_forms(read.columns)
            evidence.add(read.texts, read.holding(_cells.TEXTS))
            readings = choose_readings(evidence, ["c"] * count, delimiter, TextOptions())
            found.append([None if type(e) is Ambiguity else e.type for e in readings])
        assert [own for own, a, b in zip(cells, *found, strict=False) if a != b] == []


def test_numbers_have_the_values_that_python_reads(read_csv):
    rng = random.Random(1)
    rows = [[random_number(rng, ".").replace("e400", "") for _ in range(900)] for _ in range(3)]
    text = "\n".join(map(",".join, [[f"c{n}" for n in range(900)], *rows]))
    for values, texts in zip(read_csv(text).values(), zip(*rows, strict=True), strict=True):
        assert values == list(map(type(values[0]), texts))
        # Different amounts stay different.
        assert "e" in "".join(texts).lower() or len(set(values)) == len(set(map(Decimal, texts)))


@pytest.mark.parametrize(
    ("texts", "type"),
    [
        (["99999999999999.99", "99999999999999.98"], pa.decimal128(38, 2)),
        (["0.100000000000000001", "0.100000000000000002"], pa.decimal128(38, 18)),
        (["0.10000000000000001", "0.30000000000000004", "12345.678901234567"], pa.float64()),
        (["0.1000000000000000055511", "3e-400"], pa.float64()),
    ],
)
def test_amounts_that_a_double_would_merge(read_csv, texts, type):
    assert read_csv.table("\n".join(["v", *texts]))["v"].type == type


def test_long_fractions_round_as_pythons_do(read_csv):
    draw = random.Random(0)
    texts = [f"{draw.randrange(2**52, 2**53)}.{draw.choice([5, 49, 51])}" for _ in range(300)]
    texts += [f"0.{'0' * draw.randrange(9)}{draw.randrange(10**15, 10**19)}" for _ in range(2000)]
    texts += [repr(draw.uniform(1, 10 ** draw.randrange(1, 15))) for _ in range(2000)]
    table = read_csv.table("\n".join(["v", *texts]), types={"v": "double"})
    assert table["v"].to_pylist() == list(map(float, texts))


SAMPLE = 'id,x,s,b\n1,2.5,"a,""b""\n",true\n-20,NA, c ,FALSE\r\n,,,\n3,1e5,é,\n' * 3


@pytest.mark.parametrize("seed", range(6))
def test_mutated_text_is_read_or_refused(read_csv, small_blocks, seed):
    rng, read = random.Random(seed), 0
    for _ in range(25):
        data = bytearray(SAMPLE.replace(",", delimiter := rng.choice(",; \t")).encode())
        for _ in range(rng.randrange(4)):
            at = rng.randrange(len(data))
            data[at : at + rng.randrange(3)] = rng.choices(b'"",;\n\r \t-.e019\x1a\xc3', k=2)
        options = rng.choice([{}, {"keep_empty_rows": True}, {"skip_footer": 1}, {"quote": ""}])
        with suppress(SourceError):
            read += read_csv.table(
                bytes(data), header=True, delimiter=delimiter, **options
            ).num_rows
    assert read


@pytest.mark.parametrize("gap", [0, 1, 2])
def test_random_bytes_stay_in_bounds(gap):
    rng = random.Random(gap)
    for _ in range(3_000):
        text = bytes(rng.choices(b'"",,,\n\r \t-.e0199tN\x1a', k=rng.randrange(30)))
        dialect = Dialect(" " if gap else ",", rng.choice(['"', ""]), gap, rng.random() < 0.3)
        assert 0 <= _cells.end_of_rows(text, dialect) <= len(text)
        data, columns = (
            text + b"\n" + b'"' * _cells.SLACK,
            np.zeros(rng.randint(1, 3), _cells.COLUMN),
        )
        columns["holding"] = rng.choices(
            [_cells.SKIPPED, _cells.OPEN, _cells.TEXTS], k=len(columns)
        )
        rows, *_, fault, _ = _cells.read_cells(data, dialect, columns, [], [b"", b"N"])
        assert fault or rows == len(_cells.row_starts(data, dialect))


def test_file_is_parsed_once_within_a_share_of_the_memory_limit(tmp_path, monkeypatch):
    calls, parse = [], Parser.parse
    monkeypatch.setattr(Parser, "parse", lambda *args: calls.append(1) or parse(*args))
    (path := tmp_path / "a.csv").write_text("a,b\n" + "1,2.5\n" * 10_000)
    ctx = SessionContext(memory_limit="1MB")

    def parses_to_sum(name):
        ctx.register(name, path)
        calls.clear()
        assert ctx.sql(f"SELECT sum(a), sum(b) FROM {name}").to_numpy().tolist() == [[1e4, 2.5e4]]
        return len(calls)

    assert (parses_to_sum("t"), parses_to_sum("u")) == (0, 1)
    ctx.register("t", {"a": [1]})
    gc.collect()
    assert parses_to_sum("u") == 0
