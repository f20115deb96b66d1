"""Every dialect's record beside its engine, and our own functions beside DuckDB.

The slowest try only some calls of each function. Run as programs, their modules try all.
"""

import pytest

from dfschema import SessionContext, UnsupportedError
from dfschema.errors import SQLSyntaxError
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from tests.engines import compare, registry, written
from tests.engines.calls import calls
from tests.engines.samples import samples
from tests.support import engines

UNCONFIRMED = ["bigquery", "snowflake", "tsql", "trino", "oracle"]
# No sample has their type, or some dialect lacks the syntax in which we call them.
NOT_GENERATED = {
    "map_keys",
    "map_values",
    "if",
    "op_trim_both",
    "op_trim_leading",
    "op_trim_trailing",
}


def assert_none(differences):
    if listed := "\n".join(differences):
        pytest.fail(listed, pytrace=False)


@pytest.mark.engines
@pytest.mark.parametrize("dialect", engines.NAMES[::-1])
def test_every_entry_means_what_the_engine_does(dialect):
    assert_none(compare.differences(dialect, stride=3 if dialect == "spark" else 1))


@pytest.mark.engines
@pytest.mark.parametrize("dialect", engines.NAMES)
def test_written_queries_mean_the_same_in_the_engine(dialect):
    outcomes = list(written.outcomes(dialect, range(200 if dialect == "spark" else 1_000)))
    assert_none(each for each in outcomes if each not in ("agreed", "refused"))
    assert outcomes.count("agreed") > len(outcomes) / 4


@pytest.mark.engines
@pytest.mark.parametrize("part", range(4))
def test_every_function_means_what_duckdb_s_does(part):
    assert_none(registry.differences((), part, 4, stride=2))


@pytest.mark.thorough
@pytest.mark.parametrize("dialect", UNCONFIRMED)
def test_every_entry_without_an_engine_runs(dialect):
    """Only values are left to the manuals."""
    comparison, pending = compare.Comparison(dialect, None), set()

    def is_plain(name):
        return not (name.startswith(("table_", "percentile")) or name in WINDOW_FUNCTIONS)

    def special(name, call):
        return comparison.query(name, call)[0].replace("WHERE @", "")

    ctx, ran = SessionContext(dialect=dialect), set()
    ctx.register("samples", samples(dialect).slice(0, 1))
    for name, call in calls(dialect):
        pending.add(name)
        try:
            ctx.sql(
                f"SELECT {call} FROM samples" if is_plain(name) else special(name, call)
            ).explain()
            ran.add(name)
        except (UnsupportedError, SQLSyntaxError):
            pass
    assert pending - ran <= compare.never_supported(dialect) | NOT_GENERATED
