"""A rule that gives one column id two meanings is refused, by name."""

from dataclasses import replace

import pyarrow as pa
import pytest

from dfschema import PlanError, SessionContext
from dfschema.expr import Computed, aggregate_call, literal
from dfschema.logical import (
    Aggregate,
    ColumnList,
    ColumnSet,
    Join,
    JoinKind,
    OneRow,
    Project,
    Scan,
    Unpivot,
    Window,
    new_column,
)
from dfschema.physical import CustomExec, DataSourceExec, Operator, ProjectionExec

STARS = literal("***")


def only(column):
    return ColumnSet([column.id])


def adding(scan, column):
    operator = Operator()
    operator.adds = [column]
    return CustomExec(scan, operator)


def run(kind, rewrite, sql="SELECT * FROM t"):
    def mask(plan):
        return rewrite(plan, plan.column("note")) if isinstance(plan, kind) else plan

    ctx = SessionContext()
    ctx.register("t", pa.table({"note": ["secret"], "n": [1], "ok": [False]}))
    ctx.add_rule(mask, physical=kind is DataSourceExec, once=True)
    return ctx.sql(sql).to_arrow()


@pytest.mark.parametrize(
    ("kind", "rewrite"),
    [
        (Scan, lambda p, c: Project(p, p.columns, (Computed(c, STARS),))),
        (Scan, lambda p, c: Project(p, p.columns - only(c), (Computed(c, STARS),))),
        (
            Scan,
            lambda p, c: Aggregate(p, p.columns, (Computed(c, aggregate_call("max", [STARS])),)),
        ),
        (Scan, lambda p, c: Unpivot(p, p.columns, c, ("***",), (), ())),
        (Scan, lambda p, c: Join(p, OneRow(), JoinKind.MARK, mark=p.column("ok"))),
        (DataSourceExec, lambda p, c: ProjectionExec(p, p.columns, (Computed(c, STARS),))),
        (DataSourceExec, adding),
    ],
)
def test_a_column_of_the_input_is_not_computed_again(kind, rewrite):
    with pytest.raises(PlanError, match=r'rule "mask" failed.*exist already'):
        run(kind, rewrite)


def test_a_window_does_not_compute_a_column_of_its_input():
    def rewrite(plan, _):
        return replace(plan, calls=(*plan.calls, Computed(plan.column("n"), plan.calls[0].expr)))

    with pytest.raises(PlanError, match=r'rule "mask" failed.*exist already, such as "n"'):
        run(Window, rewrite, "SELECT *, row_number() OVER () FROM t")


def test_a_new_column_has_one_definition():
    column = new_column(STARS.type, "x")
    twice = (Computed(column, STARS), Computed(column, literal("?")))
    with pytest.raises(PlanError, match=r'rule "mask" failed.*twice'):
        run(Scan, lambda plan, _: Project(plan, plan.columns, twice))


def test_a_scan_has_an_id_for_each_column():
    def rewrite(plan, _):
        return replace(plan, ids=ColumnSet(plan.ids + ColumnList([99])))

    with pytest.raises(PlanError, match=r'rule "mask" failed.*an id for each column'):
        run(Scan, rewrite)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT note FROM t WHERE note <> 'secret' ORDER BY note",
        "SELECT max(note) FROM t JOIN t u USING (note)",
        "SELECT (SELECT max(note) FROM t u WHERE u.note = t.note) FROM t",
        "WITH c AS (FROM t) SELECT note FROM c UNION SELECT note FROM c",
    ],
)
def test_a_mask_that_drops_the_original_first_hides_it_everywhere(sql):
    def rewrite(plan, note):
        masked, others = new_column(note.type, "masked"), plan.columns - only(note)
        hidden = Project(plan, others, (Computed(masked, STARS),))
        return Project(hidden, others, (Computed(note, masked),))

    assert run(Scan, rewrite, sql).column(0).to_pylist() == ["***"]
