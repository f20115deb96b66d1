"""Estimates how many rows a logical plan gives, from row counts and the sources' statistics."""

from collections.abc import Sequence
from math import prod
from typing import Any

from dfschema.expr.nodes import And, Call, Cast, ColumnRef, Expr, InList, Literal, Or
from dfschema.expr.rewrite import conjuncts, equated
from dfschema.logical.keys import KnownKeys
from dfschema.logical.nodes.base import ColumnOrigin, LogicalPlan
from dfschema.tree.walk import post_order

UNKNOWN_SELECTIVITY = 0.3
_EQUALITY_SELECTIVITY = 0.1
_DEPTH_JUDGED = 4
_ROW_LIMIT = 1e30


class Estimates:
    """Remembers what it has worked out, so asking about every operator is linear in all."""

    def __init__(self) -> None:
        self._rows: dict[int, tuple[LogicalPlan, float]] = {}
        self._origins: dict[int, ColumnOrigin] = {}
        self.key_facts = KnownKeys().of

    def rows(self, root: LogicalPlan) -> float:
        known = self._rows
        if id(root) not in known:
            # Inputs come first, so an operator that asks about its own finds them here.
            for plan in post_order(root, lambda each: id(each) not in known):
                known[id(plan)] = plan, min(max(plan.estimate_rows(self), 1), _ROW_LIMIT)
        return known[id(root)][1]

    def selectivity(self, predicate: Expr, plan: LogicalPlan) -> float:
        """The share of the rows of `plan` that meet `predicate`."""
        return self._selectivity_of_all(conjuncts(predicate), plan, _DEPTH_JUDGED)

    def join_selectivity(
        self, terms: Sequence[Expr], left: LogicalPlan, right: LogicalPlan
    ) -> float:
        """The share of all pairs that meet `terms`.

        Keys are taken to be independent, but to have no more values together than the smaller
        table has rows, as when they are its primary key.
        """
        share, values, widest, smaller_table = 1.0, 1.0, 1.0, 1.0
        for term in terms:
            operands = equated(term, left.columns, right.columns)
            if operands is None:
                share *= UNKNOWN_SELECTIVITY
                continue
            small, large = self.origin_of(operands[0], left), self.origin_of(operands[1], right)
            if large.rows < small.rows:
                small, large = large, small
            distinct = _values_joined(small, large)
            values, widest = min(values * distinct, _ROW_LIMIT), max(widest, distinct)
            smaller_table = max(smaller_table, small.rows)
        return share / max(widest, min(values, smaller_table))

    def origin_of(self, expr: Expr, plan: LogicalPlan) -> ColumnOrigin:
        read = expr.columns
        return self.origin(read[0], plan) if len(read) == 1 else ColumnOrigin(self.rows(plan))

    def origin(self, id: int, plan: LogicalPlan) -> ColumnOrigin:
        if id not in self._origins:
            self._origins[id] = self._trace(id, plan)
        return self._origins[id]

    def _trace(self, id: int, plan: LogicalPlan) -> ColumnOrigin:
        while True:
            found = plan.column_origin(id)
            if found is None:
                return ColumnOrigin(self.rows(plan))
            if isinstance(found, ColumnOrigin):
                return found
            id, plan = found

    def _selectivity_of_all(self, terms: Sequence[Expr], plan: LogicalPlan, depth: int) -> float:
        """The two ends of a range are not independent, so they are judged together."""
        share = 1.0
        ranges: dict[int, list[float]] = {}
        for term in terms:
            bound = self._bound(term, plan)
            if bound is None:
                share *= self._selectivity(term, plan, depth)
            else:
                id, is_upper, place = bound
                ends = ranges.setdefault(id, [0.0, 1.0])
                ends[is_upper] = (min if is_upper else max)(ends[is_upper], place)
        return share * prod(max(high - low, 0.001) for low, high in ranges.values())

    def _bound(self, term: Expr, plan: LogicalPlan) -> tuple[int, bool, float] | None:
        """For `column < constant` and its kin: the column, the end, and its place from 0 to 1."""
        match term:
            case Call("<" | "<=" | ">" | ">=" as sign, (ColumnRef(id), Literal(value))):
                name: str = sign
            case Call("<" | "<=" | ">" | ">=", (Literal(value), ColumnRef(id))):
                name = str(term.function.mirror)
            case _:
                return None
        known = self.origin(id, plan).statistics
        if known is None or known.minimum is None or known.maximum is None or value is None:
            return None
        if not known.minimum < known.maximum:
            return None
        place = (float(value) - known.minimum) / (known.maximum - known.minimum)
        return (id, name.startswith("<"), place) if place == place else None

    def _selectivity(self, term: Expr, plan: LogicalPlan, depth: int) -> float:
        match term:
            case And(args) if depth:
                return self._selectivity_of_all(args, plan, depth - 1)
            case Or(args) if depth:
                return min(
                    1.0, sum(self._selectivity_of_all([arg], plan, depth - 1) for arg in args)
                )
            case Call("not", (operand,)) if depth:
                return max(1 - self._selectivity(operand, plan, depth - 1), _EQUALITY_SELECTIVITY)
            case Call("=", (subject, Literal()) | (Literal(), subject)):
                return self._selectivity_of_values(subject, 1, plan)
            case InList(subject, values):
                return self._selectivity_of_values(subject, len(values), plan)
            case Call("<>" | "is_not_null"):
                return 1 - _EQUALITY_SELECTIVITY
            case Call("=" | "is_null"):
                return _EQUALITY_SELECTIVITY
        return UNKNOWN_SELECTIVITY

    def _selectivity_of_values(self, subject: Expr, count: int, plan: LogicalPlan) -> float:
        subject = subject.arg if type(subject) is Cast else subject
        distinct = self.origin(subject.id, plan).distinct if type(subject) is ColumnRef else None
        return (
            min(count / distinct, 1.0) if distinct else min(count * _EQUALITY_SELECTIVITY / 2, 0.5)
        )


def _values_joined(small: ColumnOrigin, large: ColumnOrigin) -> float:
    """How many values the equality of two columns is spread over.

    A count that was taken from a range is too high for keys with gaps. So a column that lies within
    the range of what may be a key is taken to refer to that.
    """
    key, other = small.statistics, large.statistics
    if not (key and other and key.distinct and other.distinct):
        return small.rows
    ends: list[Any] = [key.minimum, other.minimum, other.maximum, key.maximum]
    refers = key.distinct >= small.rows and None not in ends and ends == sorted(ends)
    return key.distinct if refers else max(key.distinct, other.distinct)
