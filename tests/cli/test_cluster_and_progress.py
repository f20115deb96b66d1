import os
import pty
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from dfschema.cli import cluster, main


@pytest.mark.thorough
def test_workers_start_and_stop():
    command = [sys.executable, "-m", "dfschema", "query", "--workers", "2", "--format", "csv"]
    done = subprocess.run([*command, "SELECT 7 AS n"], capture_output=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"n\n7\n", b"")


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch, capsys):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert main(["query", "SELECT 1", "--scheduler", address]) == 1
    assert f"Cannot reach {address}" in capsys.readouterr().err


def test_without_dask_the_error_says_how_to_get_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(["query", "SELECT 1", "--workers", "2"]) == 1
    assert "pip install '.[dask]'" in capsys.readouterr().err


SLOW_QUERY = """
import time
from dfschema import SessionContext
from dfschema.cli import commands
from tests.support.counting import Counting

commands.QUIET_SECONDS = 0
ctx = SessionContext(target_partitions=1)
ctx.register("t", Counting(range(10), hook=lambda rows: time.sleep(0.3)))
query = ctx.sql("SELECT count(*) FROM t")
print(*(batch.column(0)[0] for batch in commands._with_progress(query, False)))
"""


@pytest.mark.thorough
def test_only_a_terminal_gets_a_progress_bar(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    command, environment = [sys.executable, "-c", SLOW_QUERY], {**os.environ, "TERM": "xterm"}
    screen, terminal = pty.openpty()
    shown = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, env=environment)
    assert shown.stdout == b"10\n"
    assert b"%" in os.read(screen, 1 << 16)
    assert subprocess.run(command, capture_output=True, env=environment).stderr == b""
    os.close(screen)
    os.close(terminal)
