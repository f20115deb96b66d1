"""Damaged and oversized files give rows or an error that names them."""

import subprocess
import sys

import pytest

from dfschema.sources.formats.parquet.footer import ENTRY_LIMIT, FOOTER_BYTES_LIMIT
from dfschema.sources.formats.parquet.splicing import _structs
from tests.parquet import mutation

UNDER_A_CAP = """
import resource, sys, dfschema
from dfschema.sources.formats.parquet import source
used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + (200 << 20),) * 2)
try:
    dfschema.SessionContext().register("t", sys.argv[1])
except dfschema.SourceError as error:
    print(error)
"""


@pytest.mark.parametrize(
    "seed", [*range(16), *(pytest.param(n, marks=pytest.mark.thorough) for n in range(16, 120))]
)
def test_mutations(tmp_path, seed):
    assert mutation.check_seed(seed, tmp_path) > 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("start", "length", "cause"),
    [
        (b"\x29" + _structs(ENTRY_LIMIT + 2), 2 * ENTRY_LIMIT, "limit of 1,000,000"),
        (b"\x49" + _structs(ENTRY_LIMIT + 1), 2 * ENTRY_LIMIT, "limit of 1,000,000"),
        (b"", FOOTER_BYTES_LIMIT + 1, "limit of 512 MiB"),
    ],
    ids=["columns", "row groups", "bytes"],
)
def test_limits_are_refused_in_little_memory(tmp_path, start, length, cause):
    with open(path := tmp_path / "t.parquet", "wb") as file:
        file.write(b"PAR1" + start)
        file.seek(4 + length)
        file.write(length.to_bytes(4, "little") + b"PAR1")
    command = [sys.executable, "-c", UNDER_A_CAP, path]
    assert cause in subprocess.run(command, capture_output=True, text=True, check=True).stdout
