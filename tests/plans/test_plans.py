"""Plans as text. A case is SQL, a line `---- logical|optimized|physical`, and that plan.

`UPDATE_PLANS=1 pytest tests/plans` rewrites the files, for review in the diff.
"""

import ast
import os
import re
from pathlib import Path

import pytest

from tests.support import oracle, tables

CASE = re.compile(r"(?P<head>(?P<sql>.*?)\n---- (?P<phase>\w+)(?P<options>[^\n]*)).*", re.DOTALL)


def replanned(case):
    parts = CASE.fullmatch(case)
    pairs = (option.split("=") for option in parts["options"].split())
    options = {"target_partitions": 4, "min_partition_rows": 1}
    options |= {name: ast.literal_eval(value) for name, value in pairs}
    ctx = oracle.context({**tables.standard(), "wide": tables.wide_schema(1000)}, **options)
    ctx.register("sorted", tables.standard()["t"].sort_by("k"), sorted_by=["k"])
    return f"{parts['head']}\n{getattr(ctx.sql(parts['sql']), parts['phase'] + '_plan')()}"


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*.txt")), ids=lambda p: p.stem)
def test_plans(path):
    cases = path.read_text(encoding="utf-8").strip().split("\n\n")
    found = "\n\n".join(map(replanned, cases)) + "\n"
    if os.environ.get("UPDATE_PLANS"):
        path.write_text(found, encoding="utf-8")
    assert found == path.read_text(encoding="utf-8")
