"""The operators that match the rows of two inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from typing import Any

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.display import describe
from dfschema.expr.nodes import TRUE, ColumnRef, Computed, Expr
from dfschema.expr.rewrite import conjuncts
from dfschema.expr.templates import defined_ids, prune
from dfschema.logical.nodes.base import (
    Dependencies,
    Estimator,
    InputOrder,
    LogicalPlan,
    RowPreserving,
    expressions_of,
)
from dfschema.logical.nodes.keys import KeyFacts, equalities, fixed_by
from dfschema.plan import shapes
from dfschema.plan.base import NO_COLUMNS, Fields, Plan, fields_of, show_computed
from dfschema.plan.shapes import SIDES, JoinKind, Side
from dfschema.tree.node import node
from dfschema.types import is_boolean


@node("left", "right")
class Join(shapes.JoinBase, LogicalPlan):
    left: LogicalPlan
    right: LogicalPlan
    kind: JoinKind
    condition: Expr = TRUE
    mark: ColumnRef | None = None
    test: Expr | None = None
    """For IN: `left value = right value`. The mark is its three-valued OR over the matches."""
    rows: float | None = field(default=None, compare=False)
    """The estimate by which its place among other joins was chosen."""

    holds_input = True

    def __post_init__(self) -> None:
        self._derive(self._joined(), self.left, self.right)

    def reads(self) -> ColumnSet:
        return self.condition.columns | (NO_COLUMNS if self.test is None else self.test.columns)

    def evaluated(self) -> Sequence[Expr]:
        return (self.condition, *(() if self.test is None else self.test.children))

    def with_expressions(self, exprs: Sequence[Any]) -> LogicalPlan:
        test = self.test and self.test.with_children(exprs[1:])
        return Join(self.left, self.right, self.kind, exprs[0], self.mark, test)

    def details(self) -> str:
        return f"{self.kind} on={describe(self.condition)}{_show_mark(self.mark, self.test)}"

    def estimate_rows(self, estimator: Estimator) -> float:
        if self.rows is not None:
            return self.rows
        kind = self.kind
        left, right = inputs = estimator.rows(self.left), estimator.rows(self.right)
        if kind in (JoinKind.MARK, JoinKind.SINGLE):
            return left
        terms = conjuncts(self.condition)
        pairs = left * right * estimator.join_selectivity(terms, self.left, self.right)
        for side in SIDES:
            if self.matches_once(side, estimator.key_facts(self.children[side])):
                pairs = min(pairs, inputs[side.other])
        if not kind.shows(Side.RIGHT):
            return min(left, pairs) if kind is JoinKind.SEMI else left / 2
        return max(pairs, *(inputs[side] * kind.keeps_unmatched(side) for side in SIDES))

    def lineage(self, needed: ColumnSet) -> Dependencies:
        values = _mark_definition(self.mark, self.test, needed)
        return Dependencies(needed, values, conditions=[self.condition])

    def key_facts(self, inputs: Sequence[KeyFacts]) -> KeyFacts:
        kind = self.kind
        if not kind.shows(Side.RIGHT) or kind is JoinKind.SINGLE:
            return inputs[0]
        keys: list[ColumnSet] = []
        determinations = []
        for side, other in (Side.LEFT, Side.RIGHT), (Side.RIGHT, Side.LEFT):
            known = inputs[side].without_keys(self.children[side].columns)
            determinations += [e for e in known if e.is_never_null or not kind.pads(side)]
            if not kind.pads(side) and self.matches_once(other, inputs[other]):
                keys += inputs[side].keys
        if kind is JoinKind.INNER:
            determinations += equalities(self.condition)
        if kind is not JoinKind.FULL:
            keys += (one | other for one in inputs[0].keys for other in inputs[1].keys)
        return KeyFacts.of(keys, determinations)

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        return self

    def filterable_columns(self) -> ColumnSet | None:
        return None if self.kind.pads(Side.LEFT) else self.left.columns

    def input_order(self) -> InputOrder:
        return InputOrder.IGNORED

    def matches_once(self, side: Side, facts: KeyFacts) -> bool:
        """Whether a row of the other side matches at most one of `side`, which has these facts."""
        if not facts.keys:
            return False
        return facts.has_key_in(fixed_by(self.condition, self.children[side.other].columns))

    def argument_faults(self) -> Iterator[str]:
        if not is_boolean(self.condition.type):
            yield "has a condition that is not BOOLEAN"


@node("left", "right")
class _Pairing(shapes.JoinBase, LogicalPlan):
    """A join that is no `Join`, since the rules for those do not hold of it."""

    left: LogicalPlan
    right: LogicalPlan
    kind: JoinKind
    condition: Expr
    mark: None = field(default=None, init=False)

    holds_input = True

    def __post_init__(self) -> None:
        self._derive(self._joined(), self.left, self.right)

    def reads(self) -> ColumnSet:
        return ColumnSet.concat([each.columns for each in self.evaluated()])

    def evaluated(self) -> Sequence[Expr]:
        return (self.condition,)

    def with_expressions(self, exprs: Sequence[Any]) -> LogicalPlan:
        return type(self)(self.left, self.right, self.kind, *exprs)

    def details(self) -> str:
        return f"{self.kind} on={describe(self.condition)}"

    def estimate_rows(self, estimator: Estimator) -> float:
        return estimator.rows(self.left)

    def lineage(self, needed: ColumnSet) -> Dependencies:
        return Dependencies(needed, conditions=self.evaluated())

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        return self

    def filterable_columns(self) -> ColumnSet | None:
        return None if self.kind.pads(Side.LEFT) else self.left.columns

    def input_order(self) -> InputOrder:
        return InputOrder.IGNORED


@node("left", "right")
class Lateral(_Pairing):
    """Joins each left row to what `right` gives for it, whose `OuterRef`s read that row."""

    def input_order(self) -> InputOrder:
        return InputOrder.OBSERVED


@node("left", "right")
class AsofJoin(_Pairing):
    """Joins the nearest right row that meets `condition` and an inequality."""

    left_value: Expr
    right_value: Expr
    comparison: str

    def evaluated(self) -> Sequence[Expr]:
        return (self.condition, self.left_value, self.right_value)

    def with_expressions(self, exprs: Sequence[Any]) -> LogicalPlan:
        return replace(self, condition=exprs[0], left_value=exprs[1], right_value=exprs[2])

    def details(self) -> str:
        nearest = f"{describe(self.left_value)} {self.comparison} {describe(self.right_value)}"
        return f"{_Pairing.details(self)} nearest={nearest}"


@node("input", "subquery")
class Apply(RowPreserving):
    """Adds to each row what `subquery` gives for it, whose `OuterRef`s read that row.

    That is either `results`, from the subquery's only row, or a `mark` as in a join.
    """

    input: LogicalPlan
    subquery: LogicalPlan
    results: tuple[Computed, ...] = ()
    mark: ColumnRef | None = None
    test: Expr | None = None

    def __post_init__(self) -> None:
        self._derive(self.input.columns | self._added().ids, self.input, self.subquery)

    def defines(self) -> ColumnList:
        return defined_ids(self.results) if self.mark is None else ColumnList([self.mark.id])

    def _added(self) -> Fields:
        return fields_of(self.results if self.mark is None else [Computed(self.mark, self.mark)])[0]

    def _origins(self) -> Sequence[Fields]:
        return [self._added(), *Plan._origins(self)]

    def reads(self) -> ColumnSet:
        return shapes.read_by(self.results) if self.test is None else self.test.columns

    def evaluated(self) -> Sequence[Expr]:
        """The operands of the test, which must stay an equality."""
        return () if self.test is None else self.test.children

    def with_expressions(self, exprs: Sequence[Any]) -> LogicalPlan:
        return self if self.test is None else replace(self, test=self.test.with_children(exprs))

    def details(self) -> str:
        return _show_mark(self.mark, self.test).lstrip() or f"compute={show_computed(self.results)}"

    def lineage(self, needed: ColumnSet) -> Dependencies:
        results = expressions_of(prune(self.results, needed))
        return Dependencies(needed, results + _mark_definition(self.mark, self.test, needed))

    def filterable_columns(self) -> ColumnSet | None:
        return None

    def input_order(self) -> InputOrder:
        return InputOrder.OBSERVED


def _mark_definition(mark: ColumnRef | None, test: Expr | None, needed: ColumnSet) -> list[Expr]:
    return [test] if mark and test and mark.id in needed else []


def _show_mark(mark: ColumnRef | None, test: Expr | None) -> str:
    shown = {"mark": mark, "test": test}
    return "".join(f" {name}={describe(expr)}" for name, expr in shown.items() if expr is not None)
