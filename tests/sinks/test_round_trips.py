"""What we write reads back the same: in our reader, and in those of others."""

import csv
import gzip
import io
import json
import random
import struct
from decimal import Decimal

import duckdb
import numpy as np
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dfschema.sinks import csv_format, printing
from dfschema.sinks.parquet import writer
from tests.support.folders import session

pytestmark = pytest.mark.filterwarnings("ignore:put ' before")


def written(table, path, **options):
    session(table).sql("FROM t").write(path, **options)
    return path


def read(path):
    return session(path).sql("FROM t").to_arrow()


TEXTS = ["1.10", "12E3", "7", "NA", "", "true", "2024-01-02", "1,3", "1,234", "a b", "x;y", " p"]
TEXTS += ["#c", 'q"r', "null", "a\nb", "t\tu", "é", "Infinity", "007", None, None]
NAMES = ["a", "id", "two words", "2020", "2021", "f(x, y)", "# n", "é", " p"]


@pytest.mark.parametrize("seed", range(300))
def test_csv_reads_back_the_same(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(printing, "PIECE_CELLS", 1)
    monkeypatch.setattr(csv_format, "_FIRST_CELLS", 0)
    length, columns = rng.choice([1, 2, 5, 40]), {}
    for name in rng.sample(NAMES, rng.choice([1, 1, 2, 3, 5])):
        pool = rng.choice([rng.sample(TEXTS, 3), [None, 1, -20, 300], [None, 0.5, 1.234]])
        pool = pool if any(each is not None for each in pool) else ["x"]
        first = next(each for each in pool if each is not None)
        columns[name] = [first] * (length // 2 + 1) + rng.choices(pool, k=length)
    path = tmp_path / rng.choice(["a.csv", "a.tsv", "a.csv.gz", "a.tsv.zst"])
    source = polars.DataFrame(columns).to_arrow() if seed % 3 else columns  # Large strings.
    written(source, path, escape_formulas=False)
    assert read(path).to_pydict() == columns
    text = pa.input_stream(path).read().decode()
    found = csv.reader(io.StringIO(text, newline=""), delimiter="\t" if "tsv" in path.name else ",")
    plain = [
        ["" if e is None else str(e) for e in row] for row in zip(*columns.values(), strict=True)
    ]
    assert [row or [""] for row in found] == [list(columns), *plain]


def test_ordinary_csv_has_no_needless_quotes(tmp_path):
    table = {"id": [1, 2], "name": ["7", "Al Bo"], "x": [None, 1.5]}
    assert written(table, tmp_path / "a.csv").read_text() == "id,name,x\n1,7,\n2,Al Bo,1.5\n"


def test_compressed_json_lines(tmp_path):
    table = {"s": ["".join(map(chr, range(128))), None], "x": [1.5, None]}
    lines = gzip.decompress(written(table, tmp_path / "a.jsonl.gz").read_bytes()).splitlines()
    assert list(map(json.loads, lines)) == pa.table(table).to_pylist()
    assert read(written(table, tmp_path / "a.jsonl.zst")).to_pydict() == table


def test_floats_print_as_python_prints_them(tmp_path):
    rng = np.random.default_rng(0)
    scaled = rng.random(40_000) * 10.0 ** rng.integers(-14, 18, 40_000)
    powers = np.concatenate([2.0 ** np.arange(-1074, 1024), 10.0 ** np.arange(-30, 30)])
    near = [np.nextafter(powers, 0), powers, np.nextafter(powers, np.inf)]
    short = [(rng.normal(0, 10.0**n, 2_000)).round(8 - n) for n in range(-4, 10)]
    values = np.concatenate([rng.integers(0, 2**63, 9_000).view(float), scaled, *near, *short])
    values = values[np.isfinite(values)]
    lines = written({"x": values}, tmp_path / "a.csv").read_text().split()[1:]
    assert lines == list(map(repr, values.tolist()))
    assert np.array_equal(read(tmp_path / "a.csv")["x"], values)
    floats = values[abs(values) < 1e38].astype(np.float32)
    lines = written({"x": floats}, tmp_path / "b.csv").read_text().split()[1:]
    assert lines == [repr(float(np.format_float_scientific(each))) for each in floats]


def random_column(rng, length):
    distinct = rng.choice([1, 3, 300, max(length // 2, 1), 2**31])
    numbers = rng.integers(0, distinct, length)
    numbers = rng.choice([numbers, np.sort(numbers), np.arange(length) % distinct])
    spread = numbers * 0x9E3779B97F4A7C1 & 2**63 - 1
    mask = rng.random(length) < rng.choice([0, 0, 0.001, 0.3, 1])
    bits = rng.choice([8, 16, 32, 64])
    text = [pa.string(), pa.large_string()][int(bits > 16)]
    makers = [
        lambda: pa.array(spread.astype(f"int{bits}"), mask=mask),
        lambda: pa.array(numbers.astype(f"uint{bits}") - 2, mask=mask),
        lambda: pa.array(numbers % 2 == 0, mask=mask),
        lambda: pa.array((spread / 1e17 - 9).round(bits // 4), mask=mask),
        lambda: pa.array((spread / 1e17).astype("float32"), mask=mask),
        lambda: pa.array([f"{n:x}é" * (n % 40) for n in numbers.tolist()], text, mask),
        lambda: pa.array(numbers.astype("int32") % 99_999 - 9, pa.date32(), mask),
        lambda: pa.array(spread >> 20, pa.timestamp(rng.choice(["ms", "us", "ns"])), mask),
        lambda: pa.array(spread >> 20, pa.timestamp("us", "Asia/Tokyo"), mask),
        lambda: pa.array(spread % 10**10, pa.time64("us"), mask),
        lambda: pa.array(
            [Decimal(n % 10**7 - 10**6).scaleb(-2) for n in spread.tolist()],
            pa.decimal128(rng.choice([7, 18, 38]), 2),
            mask,
        ),
    ]
    return makers[rng.integers(len(makers))]()


@pytest.mark.parametrize(
    "seed", [*range(12), *(pytest.param(n, marks=pytest.mark.thorough) for n in range(12, 150))]
)
def test_parquet_reads_back_equal_and_is_no_larger(tmp_path, seed):
    rng = np.random.default_rng(seed)
    length = [0, 1, 63, 1_000, 9_000, 70_000][seed % 6]
    table = pa.table({f"c{n}": random_column(rng, length) for n in range(8)})
    table = table.cast(
        pa.schema(f.with_nullable(table[f.name].null_count > 0) for f in table.schema)
    )
    path = written(table, tmp_path / "ours.parquet")
    assert (
        pq.read_table(path, page_checksum_verification=True)
        == table
        == read(path).cast(table.schema)
    )
    assert polars.read_parquet(path).equals(polars.from_arrow(table))
    pq.write_table(table, theirs := tmp_path / "theirs.parquet", write_page_checksum=True)
    assert (
        duckdb.sql(f"FROM '{path}'").to_arrow_table()
        == duckdb.sql(f"FROM '{theirs}'").to_arrow_table()
    )
    assert path.stat().st_size <= theirs.stat().st_size
    ours, expected = pq.read_metadata(path), pq.read_metadata(theirs)
    assert ours.created_by.startswith("dfschema")
    for at in range(8 * bool(length)):
        found, wanted = (each.row_group(0).column(at).statistics for each in (ours, expected))
        assert found.null_count == wanted.null_count
        if found.has_min_max or found.physical_type != "BYTE_ARRAY":
            assert (found.min_raw, found.max_raw) == (wanted.min_raw, wanted.max_raw)


def test_parquet_keeps_nan_zeros_and_metadata(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "ROW_GROUP_ROWS", 100)
    values = [float("nan"), 0.0, -0.0, 2.0] * 80
    fields = [pa.field("x", pa.float64(), metadata={"label": "An x"}), pa.field("n", pa.null())]
    table = pa.table([values, pa.nulls(320)], pa.schema(fields))
    found = pq.ParquetFile(written(table, tmp_path / "a.parquet"))
    assert found.schema_arrow.field("x").metadata == {b"label": b"An x"}
    assert found.schema_arrow.field("n").type == pa.null()
    assert found.num_row_groups == 4
    assert found.read()["x"].to_numpy().tobytes() == struct.pack("320d", *values)
    statistics = found.metadata.row_group(3).column(0).statistics
    assert (str(statistics.min), statistics.max) == ("-0.0", 2)
