"""The first few seeds. `python -m tests.fuzz` runs any others."""

import pytest

from tests.fuzz.batch import outcomes, report
from tests.fuzz.judge import Verdict

SEEDS_PER_TEST = 100


@pytest.mark.parametrize(
    "first", [0, *(pytest.param(n, marks=pytest.mark.thorough) for n in (100, 200))]
)
def test_random_queries_give_the_rows_of_duckdb(first):
    judged = outcomes(range(first, first + SEEDS_PER_TEST))
    if failures := report(judged, Verdict.FAILED):
        pytest.fail(failures, pytrace=False)
    agreed = sum(outcome.verdict is Verdict.AGREED for outcome in judged)
    assert agreed >= 0.9 * SEEDS_PER_TEST, "DuckDB refuses too many of the queries"
