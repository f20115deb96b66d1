import io
import sys
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dfschema.cli import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str


class Stream(io.TextIOWrapper):
    def __init__(self, data=b"", terminal=False, encoding="utf-8"):
        super().__init__(io.BytesIO(data), encoding=encoding)
        self.terminal = terminal

    def isatty(self):
        return self.terminal

    def text(self):
        self.flush()
        return self.buffer.getvalue().decode()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working directory, which holds t.parquet."""
    monkeypatch.chdir(tmp_path)
    pq.write_table(pa.table({"id": [1, 2, 3], "name": ["ann", "", None]}), "t.parquet")
    return tmp_path


@pytest.fixture
def dfschema(monkeypatch):
    """Runs the command in this process, piped or on a colourless terminal of 80 columns."""
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "dumb")

    def run(*argv, stdin=b"", terminal=False, encoding="utf-8"):
        out, err = Stream(terminal=terminal, encoding=encoding), Stream()
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", Stream(stdin, terminal))
            patch.setattr(sys, "stdout", out)
            patch.setattr(sys, "stderr", err)
            status = main(argv)
        return Outcome(status, out.text(), err.text())

    return run


@pytest.fixture
def query(dfschema):
    """Runs `dfschema query` with t.parquet as t, first replacing its rows with `table`."""

    def run(sql, *options, table=None, **streams):
        if table is not None:
            pq.write_table(pa.table(table), "t.parquet")
        return dfschema("query", sql, "-t", "t=t.parquet", *options, **streams)

    return run
