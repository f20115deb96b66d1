"""Bad input ends in a message and an exit status, never a traceback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from dfschema.cli.diagnostics import excerpt


@pytest.mark.parametrize(
    ("argv", "complaint"),
    [
        ([], "COMMAND"),
        (["query", "SELECT 1", "-t", "t.parquet"], "NAME=PATH"),
        (["query", "SELECT 1", "-t", "t=a", "-t", "t=b"], "twice"),
        (["query", "SELECT 1", "--param", "n"], "NAME=VALUE"),
        (["query", "SELECT 1", "--param", "n=\udcff"], "UTF-8"),
        (["query", "SELECT 1", "--partitions", "0"], "positive"),
        (["query", "SELECT 1", "-f", "q.sql"], "not allowed"),
        (["query", "SELECT 1", "-o", "out.xlsx"], "cannot tell the format"),
        (["query", "SELECT 1", "-o", "out.parquet", "--format", "csv"], "contradicts"),
        (["query", "SELECT 1", "\x1b[2J"], "\\x1b[2J"),
        (["query"], "give the query"),
        (["schema", "-t", "\udcff=t.parquet"], "UTF-8"),
        (["schema"], "give a data file"),
    ],
)
def test_misuse_exits_with_2(dfschema, argv, complaint):
    outcome = dfschema(*argv, terminal=True)
    assert (outcome.status, outcome.out) == (2, "")
    assert outcome.err.startswith("usage: dfschema") and complaint in outcome.err


@pytest.mark.parametrize(
    ("argv", "complaint"),
    [
        (["query", "SELECT * FROM nowhere"], "nowhere"),
        (["query", "SELECT 'unclosed"], "syntax"),
        (["query", ""], ""),
        (["query", "SELECT $n"], "n"),
        (["query", "SELECT '\udcff'"], "not UTF-8"),
        (["query", "SELECT 1", "--dialect", "klingon"], "klingon"),
        (["query", "SELECT CAST(name AS INT) FROM t", "-t", "t=t.parquet", "--format", "csv"], ""),
        (["query", "missing.sql"], "missing.sql: No such file"),
        (["query", "-f", "latin1.sql"], "latin1.sql: it is not UTF-8"),
        (["query", "-f", "."], "Cannot read ."),
        (["explain", "SELECT 1", "-t", "t=missing.parquet"], "missing.parquet"),
        (["schema", "missing.parquet"], "missing.parquet"),
        (["schema", "empty.parquet"], "empty.parquet"),
        (["schema", "truncated.parquet"], "truncated.parquet"),
        (["schema", "\udcff.parquet"], ".parquet"),
    ],
)
def test_a_users_error_exits_with_1(dfschema, argv, complaint):
    Path("latin1.sql").write_bytes("SELECT 'é'".encode("latin-1"))
    Path("empty.parquet").touch()
    Path("truncated.parquet").write_bytes(Path("t.parquet").read_bytes()[:-20])
    outcome = dfschema(*argv)
    assert (outcome.status, outcome.out) == (1, "")
    assert outcome.err.startswith("error: ") and complaint in outcome.err


def test_an_error_points_into_the_file(dfschema):
    Path("q.sql").write_text("SELECT id,\n\tnmae\nFROM t")
    message, *place = dfschema("query", "q.sql", "-t", "t=t.parquet").err.splitlines()
    assert '"nmae"' in message and '"name"' in message
    assert place == ["  q.sql:2:2", "  2 |  nmae", "    |  ^"]


def test_a_long_line_is_clipped_around_the_caret(query):
    err = query(f"SELECT {'id, ' * 500}typo{', id' * 500} FROM t").err
    _, line, caret = err.splitlines()
    assert len(err) < 400
    assert line[caret.index("^") :].startswith("typo")


def test_the_caret_allows_for_wide_and_escaped_characters():
    assert excerpt("'語\x1b' x", 1, 6) == "  1 | '語\\x1b' x\n    |          ^"


def run_process(stdout):
    command = [sys.executable, "-m", "dfschema", "query", "SELECT 1"]
    finished = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)
    return finished.returncode, finished.stderr


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        assert run_process(pipe) == (141, "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk():
    with open("/dev/full", "wb") as full:
        status, err = run_process(full)
    assert (status, err) == (1, "error: Cannot write the output: No space left on device\n")
