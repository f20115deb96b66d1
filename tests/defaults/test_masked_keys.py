"""A key that a rule has masked, and a type that ADBC gives."""

from decimal import Decimal

import pyarrow as pa
import pytest

from dfschema import SessionContext
from dfschema.expr import Computed, call
from dfschema.logical import ColumnSet, Project, Scan, new_column
from tests.support.sessions import rows


def mask_cards(plan):  # as in docs/extending.md
    if not isinstance(plan, Scan):
        return plan
    card = plan.column("card")
    masked = new_column(card.type, "masked")
    others = plan.columns - ColumnSet([card.id])
    hidden = Project(plan, others, (Computed(masked, call("||", "****", call("right", card, 4))),))
    return Project(hidden, others, (Computed(card, masked),))


@pytest.mark.parametrize(
    "sql, expected",
    [
        ("SELECT DISTINCT card FROM pay", [("****9010",)]),
        ("SELECT count(DISTINCT card) FROM pay", [(1,)]),
        ("SELECT count(*) FROM pay a LEFT JOIN pay b USING (card)", [(4,)]),
        ("SELECT n FROM pay ORDER BY card, n DESC", [(2,), (1,)]),
    ],
)
def test_a_masked_key_is_a_key_no_longer(sql, expected):
    ctx = SessionContext()
    ctx.register("pay", {"n": [1, 2], "card": ["40009010", "51009010"]}, primary_key=["card"])
    ctx.add_rule(mask_cards, once=True)
    assert rows(ctx.sql(sql)) == expected


def test_a_numeric_from_adbc_can_be_cast():
    numeric = pa.opaque(pa.string(), "numeric", "PostgreSQL")
    ctx = SessionContext()
    ctx.register("t", pa.table({"n": pa.ExtensionArray.from_storage(numeric, pa.array(["1.50"]))}))
    assert rows(ctx.sql("SELECT n::DECIMAL(9, 2) FROM t")) == [(Decimal("1.50"),)]
