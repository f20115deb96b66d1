"""Which bytes a query asks its filesystem for."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import fs

from dfschema import SourceError
from dfschema.sources.extents import KeptExtents
from dfschema.sources.files import StoredFile
from tests.support import folders, oracle


class Recording(fs.FSSpecHandler):
    def __init__(self):
        from fsspec.implementations.local import LocalFileSystem

        super().__init__(LocalFileSystem())
        self.reads = []

    def open_input_file(self, path):
        reads = self.reads

        class File(io.FileIO):
            def read(self, size=-1):
                reads.append(size)
                return super().read(size)

        return pa.PythonFile(File(path), mode="r")


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(1)
    columns = {f"c{n}": random.integers(1, 1 << 40, 4_000) for n in range(300)}
    return pa.table({"id": np.arange(4_000), "name": ["a", None, "é", "z"] * 1_000, **columns})


@pytest.fixture
def run(tmp_path, table):
    """Gives a query's rows, checked against DuckDB's, and the share of the file that it read."""
    pq.write_table(table, path := tmp_path / "t.parquet", row_group_size=1_000)
    handler = Recording()
    ctx = folders.session(str(path), 1, filesystem=fs.PyFileSystem(handler))

    def run(sql):
        handler.reads.clear()
        found = ctx.sql(sql).to_arrow()
        expected = oracle.connect({"t": table}).sql(sql).fetchall()
        oracle.assert_same_rows(found, expected, ordered=True)
        return len(handler.reads), sum(handler.reads) / path.stat().st_size

    return run


def test_neighbouring_columns_come_in_one_request(run):
    requests, share = run("SELECT * EXCLUDE name FROM t")
    assert requests <= 4 and share < 1


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT c7 FROM t",
        "FROM t LIMIT 5",
        "FROM t ORDER BY c9 LIMIT 1",
        "FROM t WHERE id * 2 = 5000",
    ],
)
def test_only_the_row_groups_and_columns_that_remain_are_read(run, sql):
    assert run(sql)[1] < 0.3


@pytest.mark.parametrize(
    "items", ["count(*), count(COLUMNS(*))", "min(COLUMNS(*)), max(COLUMNS(*)), count(name)"]
)
def test_counts_and_extremes_come_from_the_footer(run, items):
    assert run(f"SELECT {items} FROM t") == (0, 0)


def test_a_folder_answers_from_its_footers(tmp_path):
    files = {"k=1/a.parquet": {"x": [5, None], "y": [1, 2]}, "k=2/b.parquet": {"y": [7], "x": [3]}}
    root = folders.write(tmp_path, files)
    assert folders.rows(root, "SELECT min(x), max(y), count(x), count(*) FROM t") == [(3, 7, 2, 3)]
    assert folders.rows(root, "SELECT max(k), min(x) FROM t") == [(2, 3)]
    query = folders.session(root).sql("SELECT min(x) FROM t")
    assert "rows=0" in str(query.analyze())
    (root / "k=2/b.parquet").unlink()
    with pytest.raises(SourceError, match=r"b\.parquet"):
        query.to_arrow()


def test_kept_extents_hold_every_range_that_was_asked_for(tmp_path):
    random = np.random.default_rng(2)
    (path := tmp_path / "bytes").write_bytes(data := random.bytes(1 << 20))
    kept = KeptExtents(StoredFile.local(str(path)))
    for _ in range(50):
        starts = random.integers(len(data) - 9_000, size=5)
        stops = starts + random.integers(1, 9_000, size=5)
        extents = kept.holding(starts, stops)
        for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
            offset, held = max((e for e in extents if e[0] <= start), key=lambda e: e[0])
            assert bytes(held[start - offset : stop - offset]) == data[start:stop]
