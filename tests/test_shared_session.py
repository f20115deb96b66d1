"""A script's changes, and those that another thread makes while it is being bound."""

import pyarrow as pa
import pytest

from dfschema import PlanError, SessionContext
from dfschema.catalog.catalog import Catalog

TABLE = pa.table({"n": [1]})


@pytest.fixture
def before_commit(monkeypatch):
    """Runs an action at the worst moment: when the next script is bound, and not yet committed."""
    commit, actions = Catalog.commit, []

    def interrupted(catalog, copy):
        while actions:
            actions.pop()()
        return commit(catalog, copy)

    monkeypatch.setattr(Catalog, "commit", interrupted)
    return actions.append


def values(ctx, name):
    return ctx.sql(f"FROM {name}").to_arrow().column(0).to_pylist()


@pytest.mark.parametrize("script", ["CREATE VIEW v AS SELECT 1", "DROP VIEW old; SELECT 1"])
def test_a_script_loses_nothing_that_was_made_meanwhile(before_commit, script):
    ctx = SessionContext()
    ctx.sql("CREATE VIEW old AS SELECT 0")
    before_commit(lambda: (ctx.register("t", TABLE), ctx.sql("CREATE VIEW w AS SELECT 2")))
    ctx.sql(script)
    assert (values(ctx, "t"), values(ctx, "w")) == ([1], [2])


def test_a_view_does_not_replace_a_table_that_took_its_name_meanwhile(before_commit):
    ctx = SessionContext()
    before_commit(lambda: ctx.register("T", TABLE))
    with pytest.raises(PlanError, match="exists already"):
        ctx.sql("CREATE VIEW first AS SELECT 1; CREATE OR REPLACE VIEW t AS SELECT 2")
    assert values(ctx, "t") == [1]
    with pytest.raises(PlanError, match="no table named"):
        values(ctx, "first")


def test_the_later_of_two_replacements_stays(before_commit):
    ctx = SessionContext()
    before_commit(lambda: ctx.sql("CREATE OR REPLACE VIEW v AS SELECT 1"))
    ctx.sql("CREATE OR REPLACE VIEW v AS SELECT 2")
    assert values(ctx, "v") == [2]
