"""Joins."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, NamedTuple

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.build import conjoin
from dfschema.expr.display import describe, output_name
from dfschema.expr.nodes import Call, ColumnRef, Computed, Expr, SortKey
from dfschema.expr.rewrite import compared, conjuncts, equated
from dfschema.logical import nodes as logical
from dfschema.physical.lowering import Planner
from dfschema.physical.nodes.base import Lowering, PhysicalPlan
from dfschema.physical.nodes.rows import ProjectionExec
from dfschema.physical.properties import NO_KEYS, SINGLE, Properties, Requirement
from dfschema.plan import shapes
from dfschema.plan.base import NO_COLUMNS
from dfschema.plan.shapes import SIDES, JoinKind, Side
from dfschema.text import listing
from dfschema.tree.node import node

_MOST_ROWS = 1e18
_INTACT_SIDES = {
    kind: [side for side in SIDES if kind.shows(side) and not kind.pads(side)] for kind in JoinKind
}


class JoinKey(NamedTuple):
    """Two columns of one type that must be equal."""

    left: ColumnRef
    right: ColumnRef
    nulls_match: bool = False

    def column(self, side: Side) -> ColumnRef:
        return self.right if side else self.left

    def __str__(self) -> str:
        sign = "IS NOT DISTINCT FROM" if self.nulls_match else "="
        return f"{describe(self.left)} {sign} {describe(self.right)}"


class JoinBound(NamedTuple):
    """`left < right` or its kin, for two columns of one type."""

    left: ColumnRef
    comparison: str
    right: ColumnRef

    def column(self, side: Side) -> ColumnRef:
        return self.right if side else self.left

    def __str__(self) -> str:
        return f"{describe(self.left)} {self.comparison} {describe(self.right)}"


@node("left", "right")
class JoinExec(shapes.JoinBase, PhysicalPlan):
    """Holds the `build` side in memory, and streams the other past it, keeping that one's order.

    With `broadcast`, every partition of the streamed side meets the whole build side. Otherwise
    each meets the build side's partition of the same number, so the two must be aligned.
    """

    left: PhysicalPlan
    right: PhysicalPlan
    kind: JoinKind
    keys: tuple[JoinKey, ...] = ()
    residual: Expr | None = None
    """What a pair of rows must satisfy besides the keys."""
    build: Side = Side.RIGHT
    broadcast: bool = False
    mark: ColumnRef | None = None
    null_aware: bool = False
    """For the mark of IN: the last key is the test, and a NULL in it leaves the mark unknown."""
    bounds: tuple[JoinBound, ...] = ()
    """If there are any, the build side is sorted by the first and searched by all."""
    paired: bool = False
    """Whether its inputs were cut to fit: a large partition in pieces, each beside a copy."""

    needs_sorted_inputs: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self._derive(self._joined(), self._properties(), self.left, self.right)

    def key_ids(self, side: Side) -> list[int]:
        return [key.column(side).id for key in self.keys]

    def requirements(self) -> Sequence[Requirement]:
        if self.broadcast:
            streamed = Requirement(parallel=True)
            return [streamed, SINGLE] if self.build is Side.RIGHT else [SINGLE, streamed]
        return [self._partitioned(side) for side in SIDES]

    def _partitioned(self, side: Side) -> Requirement:
        sorted_by = [SortKey(key.column(side)) for key in self.keys if self.needs_sorted_inputs]
        keys = ColumnList(self.key_ids(side))
        if self.paired:
            return Requirement(ordering=tuple(sorted_by))
        return Requirement(single=not keys, keys=keys, ordering=tuple(sorted_by))

    def is_aligned(self, left: Properties, right: Properties) -> bool:
        """Whether inputs laid out so have equal keys in partitions of the same number."""
        if left.partitions != right.partitions:
            return False
        if left.partitions == 1 or self.paired:
            return True
        ours, theirs = (
            left.hashed_as(self.key_ids(Side.LEFT)),
            right.hashed_as(self.key_ids(Side.RIGHT)),
        )
        if ours is None or theirs is None or len(ours) != len(theirs):
            return False
        return all(set(one) & set(other) for one, other in zip(ours, theirs, strict=True))

    def _properties(self) -> Properties:
        kind, streamed = self.kind, self.build.other
        inputs = left, right = self.left.properties, self.right.properties
        # A padded side has NULLs in every partition, and anywhere in the order.
        intact = _INTACT_SIDES[kind]
        facts = left.equivalences if Side.LEFT in intact else left.equivalences.padded()
        if Side.RIGHT in intact:
            facts = facts.beside(right.equivalences)
        elif kind.shows(Side.RIGHT):
            facts = facts.beside(right.equivalences.padded())
        if kind is JoinKind.INNER and self.keys:
            facts = facts.adding([(key.left.id, key.right.id) for key in self.keys])

        partitions, _, hash_keys, ordering, _ = inputs[streamed]
        if streamed not in intact:
            is_laid_out = self.build in intact and not self.broadcast
            hash_keys, ordering = inputs[self.build].hash_keys if is_laid_out else NO_KEYS, ()
        return Properties(partitions, self._rows(left.rows, right.rows), hash_keys, ordering, facts)

    def _rows(self, left: float, right: float) -> float:
        if self.kind is JoinKind.SINGLE or not self.kind.shows(Side.RIGHT):
            return left
        return max(left, right) if self.keys else min(left * max(right, 1), _MOST_ROWS)

    def reads(self) -> ColumnSet:
        keys = ColumnSet(self.key_ids(Side.LEFT) + self.key_ids(Side.RIGHT))
        keys |= ColumnSet([bound.column(side).id for bound in self.bounds for side in SIDES])
        return keys | (NO_COLUMNS if self.residual is None else self.residual.columns)

    def details(self) -> str:
        text = f"{self.kind} mode={'Broadcast' if self.broadcast else 'Partitioned'}"
        text += f" build={self.build.name.lower()}"
        text += " paired" * self.paired
        if self.keys:
            text += f" on=[{listing(map(str, self.keys), len(self.keys))}]"
        if self.bounds:
            text += f" search=[{listing(map(str, self.bounds), len(self.bounds))}]"
        if self.mark is not None:
            text += f" mark={describe(self.mark)}" + " null_aware" * self.null_aware
        return text + ("" if self.residual is None else f" filter={describe(self.residual)}")


class HashJoinExec(JoinExec):
    """Finds the rows with equal keys in a hash table."""

    __slots__ = ()


class SortMergeJoinExec(JoinExec):
    """Finds the rows with equal keys by advancing through both sorted inputs."""

    __slots__ = ()
    needs_sorted_inputs = True


class NestedLoopJoinExec(JoinExec):
    """Has no keys. It tries every pair, but for those that a search by its `bounds` rules out."""

    __slots__ = ()


class AsofJoinExec(JoinExec):
    """Builds the right side, and gives each left row only its nearest match by the one bound."""

    __slots__ = ()

    def _rows(self, left: float, right: float) -> float:
        return left + right * self.kind.keeps_unmatched(Side.RIGHT)


class CrossJoinExec(JoinExec):
    """Has no condition at all."""

    __slots__ = ()


class _Inputs:
    """Keys are computed beneath the exchange: the hash of `k` says nothing of `CAST(k)`."""

    def __init__(self, inputs: list[PhysicalPlan], planner: Planner) -> None:
        self._inputs = inputs
        self._planner = planner
        self._computed: tuple[list[Computed], list[Computed]] = [], []

    def columns(self, operands: Sequence[Expr]) -> Iterator[ColumnRef]:
        """For an operand of each side."""
        for expr, computed in zip(operands, self._computed, strict=True):
            if type(expr) is not ColumnRef:
                computed.append(
                    Computed(self._planner.ids.column(expr.type, output_name(expr)), expr)
                )
                expr = computed[-1].column
            yield expr

    def split(self, condition: Expr) -> tuple[list[JoinKey], list[Expr]]:
        """The keys of a condition, and its other terms."""
        keys, rest = [], []
        for term in conjuncts(condition):
            if operands := equated(term, *(each.columns for each in self._inputs)):
                one, other = self.columns(operands)
                keys.append(JoinKey(one, other, type(term) is Call and term.name != "="))
            else:
                rest.append(term)
        return keys, rest

    def bounds(self, terms: Sequence[Expr]) -> list[JoinBound]:
        """Their operands are computed for every row, so none is taken that may be guarded."""
        found: dict[tuple[Expr, str, Expr], None] = {}
        for place, term in enumerate(terms):
            bound = compared(term, *(each.columns for each in self._inputs))
            if bound and (not term.fallible or len(found) == place):
                found[bound] = None
        pairs = [(self.columns((one, other)), sign) for one, sign, other in found]
        return [JoinBound(one, sign, other) for (one, other), sign in pairs]

    def plans(self) -> list[PhysicalPlan]:
        return [
            ProjectionExec(input, input.columns, tuple(added)) if added else input
            for input, added in zip(self._inputs, self._computed, strict=True)
        ]


def lower_join(plan: logical.Join, inputs: list[PhysicalPlan], planner: Planner) -> PhysicalPlan:
    sides = _Inputs(inputs, planner)
    keys, rest = sides.split(plan.condition)
    if plan.test is not None:
        one, other = sides.columns(plan.test.children)
        keys.append(JoinKey(one, other))
    bounds = [] if keys else sides.bounds(rest)
    operator, build, broadcast = _join_strategy(planner, plan, bool(keys), bool(rest))
    if broadcast and _is_searched_better(plan, bounds, build.other, planner):
        build = build.other
    left, right = sides.plans()
    residual, null_aware = conjoin(rest) if rest else None, plan.test is not None
    return operator(
        left,
        right,
        plan.kind,
        tuple(keys),
        residual,
        build,
        broadcast,
        plan.mark,
        null_aware,
        tuple(bounds),
    )


def _is_searched_better(
    plan: logical.Join, bounds: list[JoinBound], side: Side, planner: Planner
) -> bool:
    """Points that lie in a span are found exactly, and spans that hold a point only roughly."""
    if len(bounds) < 2 or plan.kind.stands_alone(side):
        return False
    rows = [planner.estimates.rows(each) for each in plan.children]
    return bounds[0].column(side) == bounds[1].column(side) and rows[side] <= 10 * rows[side.other]


def _lower_asof(
    plan: logical.AsofJoin, inputs: list[PhysicalPlan], planner: Planner
) -> PhysicalPlan:
    sides = _Inputs(inputs, planner)
    keys, rest = sides.split(plan.condition)
    one, other = sides.columns((plan.left_value, plan.right_value))
    is_small = planner.estimates.rows(plan.right) <= planner.config.broadcast_join_rows
    left, right = sides.plans()
    return AsofJoinExec(
        left,
        right,
        plan.kind,
        tuple(keys),
        conjoin(rest) if rest else None,
        broadcast=(is_small or not keys) and not plan.kind.stands_alone(Side.RIGHT),
        bounds=(JoinBound(one, plan.comparison, other),),
    )


def _join_strategy(
    planner: Planner, plan: logical.Join, has_keys: bool, has_residual: bool
) -> tuple[type[JoinExec], Side, bool]:
    """The operator, the side to build, and whether to broadcast it."""
    if plan.test is not None:
        # Whether a row is NOT IN depends on the NULLs of the whole subquery.
        return HashJoinExec, Side.RIGHT, True
    if has_keys and planner.config.prefer_sort_merge_join:
        build = Side.LEFT if plan.kind is JoinKind.RIGHT else Side.RIGHT
        return SortMergeJoinExec, build, False
    rows = [planner.estimates.rows(each) for each in plan.children]
    smaller = Side.LEFT if rows[Side.LEFT] < rows[Side.RIGHT] else Side.RIGHT
    if plan.kind in (JoinKind.MARK, JoinKind.SINGLE):
        smaller = Side.RIGHT
    copyable = [side for side in (smaller, smaller.other) if not plan.kind.stands_alone(side)]
    if not has_keys:
        is_cross = plan.kind is JoinKind.INNER and not has_residual
        operator = CrossJoinExec if is_cross else NestedLoopJoinExec
        return (operator, copyable[0], True) if copyable else (operator, smaller, False)
    most = planner.config.broadcast_join_rows
    if most and copyable and rows[copyable[0]] <= most:
        return HashJoinExec, copyable[0], True
    return HashJoinExec, smaller, False


LOWERINGS: dict[type, Lowering] = {
    logical.AsofJoin: _lower_asof,
}
