"""The splitter of nested text, on text that has been damaged at random."""

import random

import pyarrow as pa
import pytest

from tests.support import oracle

TEXTS = [
    "[1, 'a,b', [2, \"]\"], NULL]",
    "{a: [1, 2], 'b': (x, y)}",
    "{k=v, 'l\\''={m=n}}",
    "(1, x,)",
]
TYPES = ["VARCHAR[]", "VARCHAR[][]", "MAP(VARCHAR, VARCHAR)", "STRUCT(a VARCHAR, b VARCHAR)"]


def damaged(rng):
    text = list(rng.choice(TEXTS))
    for _ in range(rng.randrange(4)):
        at = rng.randrange(len(text) + 1)
        text[at : at + rng.choice([0, 1, 9])] = rng.choices("[]{}()'\"\\,:= é", k=rng.randrange(3))
    return "".join(text)


@pytest.mark.parametrize("type", TYPES)
def test_any_text_gives_a_value_that_prints_and_reads_back(type):
    rng = random.Random(type)
    ctx = oracle.context({"t": pa.table({"s": [damaged(rng) for _ in range(5_000)]})})
    found = ctx.sql(f"SELECT TRY_CAST(s AS {type}) AS a, a::VARCHAR::{type} AS b FROM t").to_arrow()
    found.validate(full=True)
    assert found["a"].to_pylist() == found["b"].to_pylist()
    assert 100 < found["a"].null_count < 4_950
