"""Which files make a table, how they are opened, and what happens when one is bad."""

import gzip
import os
import pickle

import pyarrow as pa
import pytest
from pyarrow import fs

from dfschema import PlanError, SessionContext, SourceError
from dfschema.sources import ScanRequest, assembly
from dfschema.sources.adapt import as_source
from dfschema.sources.files import file_error
from dfschema.sources.formats.parquet import footer
from dfschema.sources.formats.parquet.table import ParquetTable
from dfschema.sources.protocol import read_records
from tests.support.folders import rows, session, write

FORMATS = ["parquet", "arrow", "arrows", "csv", "jsonl"]


def numbered(root, *names):
    return write(root, {name: {"n": [n]} for n, name in enumerate(names)})


def numbers(source, **options):
    return [n for (n,) in rows(source, "SELECT n FROM t", **options)]


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_by_extension_by_content_and_by_name(tmp_path, format):
    files = {f"{k}.{format.upper()}": {"n": range(k, k + 5), "s": list("abcde")} for k in (0, 5)}
    write(tmp_path, files)
    expected = list(zip(range(10), "abcde" * 2, strict=True))
    assert rows(tmp_path) == expected
    assert rows(tmp_path, "SELECT count(*) FROM t") == [(10,)]
    assert rows(tmp_path, "SELECT s FROM t LIMIT 1") == [("a",)]
    for name in files:
        (tmp_path / name).rename(tmp_path / name[0])
    assert rows(tmp_path) == rows(tmp_path, format=format) == expected
    assert rows(tmp_path / "5") == expected[5:]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("d", [0, 1, 2, 3, 4]),
        ("d/*.parquet", [0, 1]),
        ("d/p?.parquet", [0]),
        ("d/**/a.parquet", [2, 3]),
        ("d/[r-t]", [2, 3]),
        ("d/[x]/*", [4]),
        ("d/[x]/b.parquet", [4]),
        ("d/_tmp/*", [5]),
        ("d/_*/*", [5]),
        (["d/p10.parquet", "d/*.parquet"], [1, 0]),
    ],
)
def test_globs_in_every_filesystem(tmp_path, monkeypatch, path, expected):
    names = "p2", "p10", "s/a", "s/t/a", "[x]/b", "_tmp/a"
    root = numbered(tmp_path / ".hidden parent", *(f"d/{name}.parquet" for name in names))
    expected = [4, *expected[:4]] if path == "d" else expected
    mock = fs._MockFileSystem()
    mock.create_dir("d")
    fs.copy_files(str(root / "d"), "d", destination_filesystem=mock, use_threads=False)
    for filesystem in mock, fs.SubTreeFileSystem(str(root), fs.LocalFileSystem()):
        assert numbers(path, filesystem=filesystem) == expected
    monkeypatch.chdir(root)
    monkeypatch.setenv("HOME", str(root))
    assert numbers(path) == numbers(path, filesystem=fs.LocalFileSystem()) == expected
    if isinstance(path, str):
        assert numbers(f"~/{path}") == numbers(f"file://{root}/{path}") == expected


def test_markers_are_skipped_and_data_is_not(tmp_path):
    clutter = "_SUCCESS", ".a.crc", "a.crc", "_temporary/0/x.parquet", "x_$folder$", "~$a.csv"
    write(tmp_path, dict.fromkeys([*clutter, "README.md", "readme.txt", "_metadata"], b"junk"))
    numbered(tmp_path, "_k=1/readme.parquet", "_k=2/b.parquet")
    assert rows(tmp_path) == [(0, 1), (1, 2)]
    write(tmp_path, {"_k=2/_c.parquet": {"n": [2]}})
    with pytest.warns(UserWarning, match=r"skipped .*_c\.parquet"):
        assert numbers(tmp_path) == [0, 1]
    assert numbers([tmp_path / "*/[!_]*", tmp_path / "*/_*"]) == [0, 1, 2]


@pytest.mark.parametrize(
    ("data", "stray"), [("a.parquet", "b.csv"), ("a.csv", "load.py"), ("z.csv", "notes.txt")]
)
def test_a_file_of_another_kind_is_named(tmp_path, data, stray):
    write(tmp_path, {data: {"n": [1]}, stray: b"n\n2\n"})
    with pytest.raises(SourceError, match=rf"{stray}: .*{data}.*glob"):
        session(tmp_path)
    assert numbers(tmp_path / f"*{data[1:]}") == [1]


def test_text_files_may_be_compressed_or_empty(tmp_path):
    write(tmp_path, {"a.csv": b"n\n1\n", "b.csv": b"", "c.tsv.gz": gzip.compress(b"n\n2\n")})
    assert numbers(tmp_path) == [1, 2]


def test_links_are_followed_and_no_file_is_read_twice(tmp_path):
    numbered(tmp_path, "d/v1/a.parquet", "elsewhere/b.parquet", "blob")
    links = {"latest": "v1", "v1/up": "..", "w": "../elsewhere", "x": "../blob", "y": "../blob"}
    for name, target in links.items():
        (tmp_path / "d" / name).symlink_to(target)
    assert numbers(tmp_path / "d") == [0, 1, 2, 2]
    (tmp_path / "d/gone.parquet").symlink_to("nowhere")
    with pytest.raises(SourceError, match=r"gone\.parquet: No such file"):
        session(tmp_path / "d")


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("a.csv", {"delimeter": ";"}, 'Did you mean "delimiter"'),
        ("a.csv", {"sep": ";"}, 'Did you mean "delimiter"'),
        ("a.csv", {"format": "cvs"}, 'no format named "cvs"'),
        ("a.csv", {"types": {"nn": "text"}}, 'no column named "nn"'),
        ("a.csv", {"filesystem": "local"}, "must be a pyarrow FileSystem"),
        ("a.parquet", {"header": False}, "does not apply to Parquet"),
        ("a.jsonl", {"delimiter": ";"}, "does not apply to JSON Lines"),
        (pa.table({"n": [1]}), {"format": "csv"}, "applies to files"),
    ],
)
def test_no_option_is_ignored(tmp_path, monkeypatch, path, options, message):
    monkeypatch.chdir(numbered(tmp_path, "a.csv", "a.parquet", "a.jsonl"))
    with pytest.raises(PlanError, match=message):
        session(path, **options)


@pytest.mark.parametrize(
    ("path", "cause"),
    [(".", "no data files"), ("*.csv", "no file matches"), ("", "empty"), ([], "empty list")],
)
def test_nothing_to_read_is_an_error(tmp_path, monkeypatch, path, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SourceError, match=cause):
        session(path)


def test_errors_do_not_repeat_a_password():
    assert "secret" not in str(file_error("x://me:secret@host/a", "bad x://me:secret@host/a"))


@pytest.mark.parametrize("format", ["parquet", "arrow", "arrows"])
def test_a_truncated_file_among_good_ones_is_named(tmp_path, format):
    bad = numbered(tmp_path, *(f"{k}.{format}" for k in "abc")) / f"b.{format}"
    bad.write_bytes(bad.read_bytes()[:-20])
    with pytest.raises(SourceError, match=rf"b\.{format}"):
        session(tmp_path)


def test_damaged_pages_are_named(tmp_path):
    bad = numbered(tmp_path, "a.parquet", "b.parquet") / "b.parquet"
    bad.write_bytes(b"PAR1" + b"\xff" * 30 + bad.read_bytes()[34:])
    with pytest.raises(SourceError, match=r"b\.parquet"):
        rows(tmp_path)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("damage", [os.remove, lambda path: os.utime(path, (0, 0))])
def test_no_row_comes_from_a_table_that_changed(tmp_path, format, damage):
    numbered(tmp_path, *(f"{k}.{format}" for k in "abcd"))
    sessions = session(tmp_path), session(tmp_path, partitions=1)
    damage(tmp_path / f"d.{format}")
    for ctx in sessions:
        for sql in "SELECT * FROM t", "SELECT * FROM t LIMIT 1", "SELECT count(*) FROM t":
            with pytest.raises(SourceError, match=rf"d\.{format}: (No such|.*changed)"):
                next(ctx.sql(sql).to_batches())


def test_a_file_gone_from_another_filesystem_is_named(tmp_path):
    filesystem = fs.SubTreeFileSystem(str(numbered(tmp_path, "a.pq", "b.pq")), fs.LocalFileSystem())
    ctx = session("*.pq", filesystem=filesystem)
    filesystem.delete_file("b.pq")
    with pytest.raises(SourceError, match=r"b\.pq: No such file"):
        ctx.sql("SELECT * FROM t LIMIT 1").to_arrow()


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="counts file descriptors")
def test_no_file_stays_open(tmp_path):
    numbered(tmp_path, *(f"{k}.parquet" for k in range(150)))
    before, ctx = len(os.listdir("/dev/fd")), session(tmp_path)
    for path in tmp_path.iterdir():
        ctx.register(path.name, path)
    assert ctx.sql("SELECT n FROM t").to_arrow()["n"].to_pylist() == list(range(150))
    assert len(os.listdir("/dev/fd")) <= before


def test_planning_reads_no_footer_even_when_few_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(assembly, "KEPT_FOOTER_BYTES", 0)
    ctx = session(numbered(tmp_path, *(f"{k}.parquet" for k in range(12))))
    opened, original = [], ParquetTable.__init__
    monkeypatch.setattr(
        ParquetTable, "__init__", lambda *args: opened.append(args) or original(*args)
    )
    query = ctx.sql("SELECT n FROM t WHERE n > 9")
    query.physical_plan()
    assert not opened
    assert query.to_arrow()["n"].to_pylist() == [10, 11]
    assert len(opened) == 12 - assembly.SAMPLE_FILES


def test_files_with_one_schema_share_it(tmp_path):
    source = as_source("t", numbered(tmp_path, "a.arrow", "b.arrow", "c.arrow"))
    assert {id(each.source.schema) for each in source.members} == {id(source.schema)}


def test_a_large_file_is_split_and_a_part_travels_alone(tmp_path):
    wide = {f"c{k}": [0] for k in range(500)}
    write(tmp_path, {"large.parquet": {"n": range(90)}}, row_group_size=10)
    source = as_source("t", write(tmp_path, {"small.parquet": {"n": [90], **wide}}))
    assert source.statistics(0)[:2] == (0, 90)
    parts = source.split(3)
    assert [each.num_rows for each in parts] == [30, 30, 31]
    sent = [pickle.dumps(p.select([0], pa.schema({"n": pa.int64()}))) for p in parts]
    assert b"small" not in sent[0] and max(map(len, sent)) < 3000
    batches = [
        batch for each in sent for batch in read_records(pickle.loads(each), ScanRequest([0]))
    ]
    assert pa.Table.from_batches(batches)["n"].to_pylist() == list(range(91))


def test_a_footer_past_the_limits_is_refused(tmp_path, monkeypatch):
    path = write(tmp_path, {"t.parquet": {f"c{k}": [k] for k in range(50)}}) / "t.parquet"
    monkeypatch.setattr(footer, "ENTRY_LIMIT", 50)
    assert rows(path, "SELECT c49 FROM t") == [(49,)]
    monkeypatch.setattr(footer, "ENTRY_LIMIT", 49)
    with pytest.raises(SourceError, match="limit of 49 columns"):
        SessionContext().register("t", path)
    monkeypatch.setattr("dfschema.sources.formats.parquet.footer.FOOTER_BYTES_LIMIT", 1000)
    with pytest.raises(SourceError, match="its footer takes"):
        SessionContext().register("t", path)
