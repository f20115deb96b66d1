"""Programs that follow the manual keep working, as docs/compatibility.md promises."""

import runpy
from pathlib import Path

import pytest

PROGRAMS = sorted(Path(__file__).parent.glob("programs/*.py"))


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_a_program_that_follows_the_manual_runs(program):
    runpy.run_path(str(program), run_name="__main__")
