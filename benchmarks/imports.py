"""What importing dfschema costs in a new process, beyond importing pyarrow."""

import os
import subprocess
import sys

from benchmarks.report import milliseconds, print_table

STATEMENTS = (
    "import dfschema",
    "from dfschema import DFSchema",
    "from dfschema import SessionContext",
)
_TIMED = "import pyarrow, time; t = time.perf_counter(); {}; print(time.perf_counter() - t)"


def seconds_beyond_pyarrow(statement: str, rounds: int = 7) -> float:
    command = [sys.executable, "-c", _TIMED.format(statement)]
    # An installed package has its bytecode, which the first round writes.
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    return min(float(subprocess.check_output(command, env=env)) for _ in range(rounds))


if __name__ == "__main__":
    rows = [(each, milliseconds(seconds_beyond_pyarrow(each))) for each in STATEMENTS]
    print_table(("after import pyarrow", "ms"), rows)
