"""The first few seeds. `python -m tests.fuzz` runs any others."""

import pytest

from tests.fuzz.batch import outcomes, report
from tests.fuzz.judge import Verdict
from tests.fuzz.templates import TemplateJudge


@pytest.mark.parametrize(
    "seeds",
    [
        range(12),
        pytest.param(range(12, 160), marks=pytest.mark.thorough),
        pytest.param(range(160, 300), marks=pytest.mark.thorough),
    ],
    ids=str,
)
def test_random_queries_give_the_rows_of_duckdb(seeds):
    judged = outcomes(seeds)
    if failures := report(judged, Verdict.FAILED):
        pytest.fail(failures, pytrace=False)
    agreed = sum(outcome.verdict is Verdict.AGREED for outcome in judged)
    assert agreed >= 0.9 * len(seeds), "DuckDB refuses too many of the queries"


@pytest.mark.parametrize(
    "seeds", [range(10), pytest.param(range(10, 300), marks=pytest.mark.thorough)], ids=str
)
def test_templates_give_what_their_columns_give(seeds):
    if failures := report(outcomes(seeds, judge=TemplateJudge), Verdict.FAILED):
        pytest.fail(failures, pytrace=False)
