"""Changing hidden rows and hidden values changes no result and no error of the fuzzer's queries."""

import random
import re
from contextlib import nullcontext

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from dfschema import DFSchemaError, UnsupportedError
from tests.fuzz import data
from tests.fuzz.queries import random_query
from tests.fuzz.scope import Dice
from tests.support import oracle, servers

POLICIES = ["tenant = 7", "tenant IN (SELECT tenant FROM allowed)"]
# Each fails, in some engine, on a hidden row of the second world and on no other.
TRAPS = ["{}.i * 4611686018427387 > -9223372036854775807", "abs({}.i - 9223372036853775807) > 0"]
_HUGE = -1_000_001


def world(seed):
    """It has the same visible rows as any other, of tenant 7. A mask cuts off the end of `s`."""
    tables = {}
    for (name, shown), other in zip(
        data.tables(0).items(), data.tables(seed).values(), strict=True
    ):
        hidden = other.set_column(0, "id", pc.add(other["id"], 100)).cast(shown.schema)
        if seed > 1:
            hidden = hidden.set_column(
                2, shown.schema.field("i"), pa.array([_HUGE] * len(hidden), shown["i"].type)
            )
        table = pa.concat_tables([hidden, shown])
        extra = {"tenant": [9] * len(hidden) + [7] * len(shown), "secret": [seed] * len(table)}
        table = table.set_column(3, "f", pc.if_else(pc.is_finite(table["f"]), table["f"], None))
        table = table.set_column(5, "s", pc.binary_join_element_wise(table["s"], str(seed), "   "))
        tables[name] = pa.table(
            dict(zip(table.column_names, table.columns, strict=True))
            | {key: pa.array(each, pa.int64()) for key, each in extra.items()}
        )
    return tables | {"allowed": pa.table({"tenant": [7]})}


def session(tables):
    ctx = oracle.context(tables, target_partitions=1)
    for number, name in enumerate(data.TABLE_WEIGHTS):
        masks = {"s": "substring(s, 1, 2)"}
        ctx.add_policy(name, rows=POLICIES[number % 2], masks=masks, hide=["tenant", "secret"])
    return ctx


def queries(count):
    for seed in range(count):
        sql = random_query(Dice(seed)).sql
        if found := re.search(r"FROM (?:t|u|v|stored) (r\d+) WHERE ", sql):
            trap = random.Random(seed).choice(TRAPS).format(found[1])
            sql = f"{sql[: found.end()]}{trap} AND {sql[found.end() :]}"
        yield sql


def outcomes(dialect, engine, seed, count):
    ctx = session(tables := world(seed))
    if engine:
        engine.load(tables)
    for sql in queries(count):
        try:
            query = ctx.sql(sql)
            rows = (
                engine.rows(query.to_sql(dialect)) if engine else oracle.rows_of(query.to_arrow())
            )
            yield sql, sorted(map(repr, rows))
        except UnsupportedError:
            yield sql, None
        except (DFSchemaError, servers.EngineError) as error:
            yield sql, str(error)


@pytest.mark.parametrize(
    ("dialect", "count"),
    [
        (None, 25),
        pytest.param(None, 400, marks=pytest.mark.thorough),
        *(
            pytest.param(each, 400, marks=pytest.mark.engines)
            for each in ("sqlite", "postgres", "mysql")
        ),
    ],
)
def test_what_is_hidden_changes_nothing(dialect, count):
    with servers.started(dialect, {}) if dialect else nullcontext() as engine:
        one, other = (list(outcomes(dialect, engine, seed, count)) for seed in (1, 2))
    assert [(a, b) for a, b in zip(one, other, strict=True) if a != b] == []
    assert sum(type(rows) is list for _, rows in one) > count / 4
