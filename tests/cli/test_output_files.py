"""`-o` writes a whole file or leaves things as they were."""

import json
import os
import signal
import stat
from pathlib import Path
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dfschema import DFSchema, ExecutionError, Query
from dfschema.cli.output import row_output
from dfschema.sinks.files import WriteOptions
from dfschema.sources import Columns

ALL = "SELECT * FROM t"
ROWS = [{"id": 1, "name": "ann"}, {"id": 2, "name": ""}, {"id": 3, "name": None}]
READERS = {
    "out.parquet": lambda path: pq.read_table(path).to_pylist(),
    "out.ARROW": lambda path: pa.ipc.open_file(path).read_all().to_pylist(),
    "out.json": lambda path: json.loads(Path(path).read_bytes()),
    "out.jsonl": lambda path: list(map(json.loads, Path(path).read_bytes().splitlines())),
}


def save(path, *batches):
    row_output(path, None, 1, WriteOptions())(
        DFSchema.from_arrow(batches[0].schema), map(Columns.of_record, batches)
    )


@pytest.mark.parametrize("path", READERS)
def test_the_extension_chooses_the_format(query, path):
    outcome = query(ALL, "-o", path)
    assert (outcome.status, outcome.out, outcome.err) == (0, "", "")
    assert READERS[path](path) == ROWS
    query("SELECT * FROM t WHERE id > 9", "-o", path)
    assert READERS[path](path) == []


@pytest.mark.parametrize("options", [["out.csv"], ["out.txt", "--format", "csv"]])
def test_csv(query, options):
    query(ALL, "-o", *options)
    assert Path(options[0]).read_bytes() == b'id,name\n1,ann\n2,""\n3,\n'


@pytest.mark.parametrize("path", [*READERS, "out.csv"])
@pytest.mark.parametrize(
    ("mishap", "status"), [(ExecutionError("overflow"), 1), (KeyboardInterrupt(), 130), (None, 143)]
)
def test_failing_midway_leaves_the_old_file(query, monkeypatch, path, mishap, status):
    blocks = Query._blocks

    def fail_after_the_rows(self):
        yield from blocks(self)
        if mishap is None:
            signal.raise_signal(signal.SIGTERM)
        raise mishap

    monkeypatch.setattr(Query, "_blocks", fail_after_the_rows)
    Path(path).write_text("old")
    assert query(ALL, "-o", path).status == status
    assert Path(path).read_text() == "old"
    assert sorted(os.listdir()) == [path, "t.parquet"]


def test_a_failed_query_creates_nothing(query):
    assert query("SELECT CAST(name AS INT) FROM t", "-o", "out.csv").status == 1
    assert os.listdir() == ["t.parquet"]


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("t.parquet", "t.parquet"),
        ("t.parquet", "link.parquet"),
        ("link.parquet", "data/../t.parquet"),
        ("data", "data/new.csv"),
        ("data", "t.parquet"),
        ("data/", "door/new.parquet"),
        ("**/*.parquet", "data/new.parquet"),
    ],
)
def test_inputs_are_never_written_to(dfschema, folder, source, output):
    os.mkdir("data")
    os.symlink("t.parquet", "link.parquet")
    os.symlink("../t.parquet", "data/a.parquet")
    os.symlink("data", "door")
    for command in ("query", ALL), ("schema",):
        outcome = dfschema(*command, "-t", f"t={source}", "-o", output)
        assert outcome.status == 1 and "the input" in outcome.err
    assert dfschema("check", ALL, "--schema", source, "-o", output).status == 1
    assert pq.read_table("t.parquet").to_pylist() == ROWS and os.listdir("data") == ["a.parquet"]


def test_the_output_may_be_beside_the_inputs(dfschema):
    assert dfschema("query", ALL, "-t", "t=*.parquet", "-o", "out.csv").status == 0


def test_permissions_follow_the_umask_then_the_old_file(query):
    previous = os.umask(0o027)
    try:
        query(ALL, "-o", "out.csv")
    finally:
        os.umask(previous)
    assert stat.S_IMODE(os.stat("out.csv").st_mode) == 0o640
    os.chmod("out.csv", 0o604)
    query(ALL, "-o", "out.csv")
    assert stat.S_IMODE(os.stat("out.csv").st_mode) == 0o604


def test_a_link_stays_a_link(query):
    os.symlink("real.csv", "link.csv")
    query("SELECT 1 AS a", "-o", "link.csv")
    assert os.path.islink("link.csv") and Path("real.csv").read_text() == "a\n1\n"


def test_a_named_pipe_is_written_through(query):
    os.mkfifo("pipe.csv")
    with open(os.open("pipe.csv", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        query("SELECT 1 AS a", "-o", "pipe.csv")
        assert reader.read() == "a\n1\n"


@pytest.mark.parametrize("path", ["missing/out.csv", "folder.csv", "t.parquet/out.csv"])
def test_an_unwritable_output_is_named(query, path):
    os.mkdir("folder.csv")
    outcome = query(ALL, "-o", path)
    assert outcome.status == 1 and outcome.err.startswith(f"error: Cannot write {path}: ")


def test_parquet_renames_repeated_columns_and_arrow_keeps_them(query):
    query("SELECT 1 AS a, 2 AS a", "-o", "out.parquet")
    assert pq.read_table("out.parquet").to_pylist() == [{"a": 1, "a_1": 2}]
    query("SELECT 1 AS a, 2 AS a", "-o", "out.arrow")
    assert pa.ipc.open_file("out.arrow").schema.names == ["a", "a"]


def test_small_batches_share_a_row_group():
    save("out.parquet", *[pa.record_batch({"a": [1]})] * 50)
    metadata = pq.read_metadata("out.parquet")
    assert (metadata.num_rows, metadata.num_row_groups) == (50, 1)


def test_months_are_refused_in_parquet():
    batch = pa.record_batch({"a": pa.array([(1, 2, 3)], pa.month_day_nano_interval())})
    with pytest.raises(ExecutionError, match="months"):
        save("out.parquet", batch)
    assert os.listdir() == ["t.parquet"]


def test_uuids_json_and_infinities_in_every_format(query):
    id = UUID(int=2**127 + 5)
    table = pa.table(
        {
            "u": pa.array([id.bytes], pa.uuid()),
            "j": pa.array(["[1]"], pa.json_()),
            "d": pa.array([2**31 - 1], pa.date32()),
            "ts": pa.array([1 - 2**63], pa.timestamp("us", "UTC")),
        }
    )
    texts = [str(id), "[1]", "infinity", "-infinity"]
    assert query("FROM t", table=table).out.split()[-4:] == texts
    assert all(each in query("FROM t", terminal=True).out for each in texts[:3])
    assert query("FROM t", "--format", "csv").out.split()[1].split(",") == texts
    assert list(json.loads(query("FROM t", "--format", "jsonl").out).values()) == texts
    assert query("FROM t", "-o", "o.parquet").status == query("FROM t", "-o", "o.arrow").status == 0
    assert pq.read_table("o.parquet") == pa.ipc.open_file("o.arrow").read_all() == table
