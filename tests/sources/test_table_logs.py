"""Files that only a log can choose among are refused."""

import pytest
from pyarrow import fs

from dfschema import SourceError
from tests.support.folders import rows, session, write

pytestmark = pytest.mark.filterwarnings("error")

LOGS = {
    "Delta Lake": "_delta_log/0.json",
    "Hudi": ".hoodie/hoodie.properties",
    "Iceberg": "metadata/00001-5f2c.metadata.json",
    "Spark": "_spark_metadata/0",
}
DATA = ["t/data/day=1/a.parquet", "t/data/day=2/a.parquet"]


def table(root, kind):
    return write(root, {f"t/{LOGS[kind]}": b'{"n": 7}', **{name: {"n": [1]} for name in DATA}})


def assert_refused(kind, source, **options):
    with pytest.raises(SourceError, match=kind):
        session(source, **options)


@pytest.mark.parametrize(
    ("kind", "path"), [("Hudi", "t"), ("Spark", "t"), *((kind, ".") for kind in LOGS)]
)
def test_a_whole_table_is_refused_by_name(tmp_path, kind, path):
    with pytest.raises(SourceError, match=kind):
        session(table(tmp_path, kind) / path)


def test_a_glob_that_takes_in_icebergs_log_is_refused_by_name(tmp_path):
    with pytest.raises(SourceError, match="Iceberg"):
        session(table(tmp_path, "Iceberg") / "t/*")


@pytest.mark.parametrize("kind", LOGS)
def test_every_way_into_a_table_is_refused(tmp_path, kind, monkeypatch):
    days = [table(tmp_path, kind) / f"t/data/day={day}" for day in (1, 2)]
    (tmp_path / "link").symlink_to(days[0])
    for source in days, tmp_path / "t/data/*/*.parquet", tmp_path / "t*/**/*.parquet":
        assert_refused(kind, source)
    monkeypatch.chdir(days[0])
    for source in days[0], tmp_path / "link", ".", "*.parquet":
        assert_refused(kind, source)
    subtree = fs.SubTreeFileSystem(str(tmp_path / "t"), fs.LocalFileSystem())
    assert_refused(kind, "data/day=1", filesystem=subtree)


@pytest.mark.parametrize("kind", LOGS)
def test_named_files_the_log_itself_and_neighbours_are_read_quietly(tmp_path, kind):
    write(table(tmp_path, kind), {"u/a.parquet": {"n": [2]}})
    assert len(rows([tmp_path / name for name in DATA])) == 2
    assert rows((tmp_path / "t" / LOGS[kind]).parent, format="jsonl") == [(7,)]
    assert rows(tmp_path / "*/a.parquet") == [(2,)]


@pytest.mark.parametrize(
    "name",
    [
        "base_0000005",
        "base_0000005_v0000012",
        "delta_0000006_0000006_0000",
        "delete_delta_0000007_0000007",
    ],
)
def test_hive_acid_folders(tmp_path, name):
    write(tmp_path, {f"day={day}/{name}/000000_0": {"n": [1]} for day in (1, 2)})
    assert_refused("Hive ACID", tmp_path)
    assert_refused("Hive ACID", tmp_path / "day=1" / name)


@pytest.mark.parametrize("name", ["base_2024", "base_20240229", "delta_2023_2024", "metadata"])
def test_folders_that_only_look_alike(tmp_path, name):
    assert rows(write(tmp_path, {f"{name}/a.parquet": {"n": [1]}})) == [(1,)]
