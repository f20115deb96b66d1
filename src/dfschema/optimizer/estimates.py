"""Estimates how many rows a logical plan gives, from row counts and the sources' statistics."""

from collections.abc import Sequence
from math import prod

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
        if id(root) not in self._rows:
            # Inputs come first, so an operator that asks about its own finds them here.
            for plan in post_order(root, lambda each: id(each) not in self._rows):
                self._rows[id(plan)] = plan, min(max(plan.estimate_rows(self), 1), _ROW_LIMIT)
        return self._rows[id(root)][1]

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
            one, other = map(self._origin_of, operands, (left, right))
            rows = min(one.rows, other.rows)
            distinct = _values_joined(*sorted((one, other), key=lambda each: each.rows))
            values, widest = min(values * distinct, _ROW_LIMIT), max(widest, distinct)
            smaller_table = max(smaller_table, rows)
        return share / max(widest, min(values, smaller_table))

    def _origin_of(self, expr: Expr, plan: LogicalPlan) -> ColumnOrigin:
        if len(expr.columns) == 1:
            return self.origin(expr.columns[0], plan)
        return ColumnOrigin(self.rows(plan))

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
    if not (small.statistics and large.statistics and small.distinct and large.distinct):
        return small.rows
    ends = (
        small.statistics.minimum,
        large.statistics.minimum,
        large.statistics.maximum,
        small.statistics.maximum,
    )
    known = [each for each in ends if each is not None]
    refers = small.distinct >= small.rows and len(known) == len(ends) and known == sorted(known)
    return small.distinct if refers else max(small.distinct, large.distinct)
