"""A PostgreSQL of its own for the tests, on 127.0.0.1."""

import csv
import io
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

_NULL = "<null>"


def missing(engine):
    (pytest.fail if os.environ.get("DFSCHEMA_NEEDS_ENGINES") else pytest.skip)(f"no {engine}")


def _programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if found[-1] is None:
        missing("PostgreSQL")
    return Path(found[-1]).parent


class Server:
    def __init__(self, programs, port):
        self._programs, self.port = programs, port
        self._address = ["-h", "127.0.0.1", "-p", str(port), "-U", "postgres"]

    def _run(self, program, *options, text=None):
        command = [self._programs / program, *self._address, *options]
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    def rows(self, sql):
        """As text, with None for NULL."""
        options = "-X", "-q", "-t", "--csv", "-P", f"null={_NULL}", "-v", "ON_ERROR_STOP=1"
        lines = csv.reader(io.StringIO(self._run("psql", *options, text=sql)))
        return [tuple(None if each == _NULL else each for each in row) for row in lines]

    def dump(self):
        return self._run("pg_dump", "--schema-only")


@contextmanager
def started(locale=("--locale=C.UTF-8",)):
    programs = _programs()
    # It refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        if user:
            shutil.chown(folder, user)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()

        def run(program, *options):
            command = [programs / program, "-D", "data", *options]
            subprocess.run(command, cwd=folder, user=user, check=True, capture_output=True)

        run("initdb", "-U", "postgres", "-A", "trust", "--no-sync", "-E", "UTF8", *locale)
        settings = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off"
        run("pg_ctl", "-w", "-l", "log", "-o", settings, "start")
        try:
            yield Server(programs, port)
        finally:
            run("pg_ctl", "-w", "-m", "immediate", "stop")
