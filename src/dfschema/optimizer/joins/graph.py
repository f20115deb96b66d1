"""A tree of joins as a graph: its inputs, its terms, and its classes of equal columns."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dfschema._runs import ColumnSet
from dfschema.expr import build
from dfschema.expr.nodes import Call, ColumnRef, Expr, InList, Literal
from dfschema.expr.rewrite import casts_string, conjuncts, needs_guard
from dfschema.logical.nodes import Filter, Join, LogicalPlan
from dfschema.optimizer.predicates import implied_within, rejects_nulls
from dfschema.plan.base import NO_COLUMNS
from dfschema.plan.shapes import JoinKind

_DEPENDENT = (JoinKind.SEMI, JoinKind.ANTI, JoinKind.LEFT, JoinKind.RIGHT)


@dataclass(slots=True)
class Relation:
    plan: LogicalPlan
    kind: JoinKind = JoinKind.INNER
    """Any other makes it dependent: the right side of such a join, on `condition`."""
    condition: list[Expr] = field(default_factory=list)
    filters: list[Expr] = field(default_factory=list)
    """The terms that go into it."""


class _Guard(NamedTuple):
    """A term or a join that drops rows by some columns, once some relations are there."""

    columns: ColumnSet
    relations: int


def is_movable(plan: LogicalPlan) -> bool:
    """A semi, anti or left join filters or extends its left rows, so commutes with inner joins.

    Moved, a condition that can fail would see other rows.
    """
    if type(plan) is not Join or plan.condition.volatile:
        return False
    return plan.kind is JoinKind.INNER or (plan.kind in _DEPENDENT and not plan.condition.fallible)


def members_of(relations: int) -> Iterator[int]:
    while relations:
        yield (relations & -relations).bit_length() - 1
        relations &= relations - 1


class JoinGraph:
    """A set of relations is an integer with a bit for each."""

    def __init__(self, root: Join, above: Sequence[Expr]) -> None:
        self.relations: list[Relation] = []
        self.classes: list[dict[int, ColumnRef]] = []
        """For each set of equal columns, the one that each relation has in it."""
        self.fixed: set[int] = set()
        """The classes that equal a constant."""
        self.terms: list[tuple[int, Expr]] = []
        """The others that read several relations, each with those that it waits for."""
        terms = self._flatten(root, list(above))
        runs = sorted(
            (e[0], at) for at, r in enumerate(self.relations) for e in r.plan.columns.runs()
        )
        self._starts, self._owners = [e for e, _ in runs], [e for _, e in runs]
        self._place(terms)

    def owner(self, id: int) -> int:
        return self._owners[bisect_right(self._starts, id) - 1]

    def read_by(self, columns: ColumnSet) -> int:
        found = 0
        for start, stop in columns.runs():
            first, last = bisect_right(self._starts, start), bisect_right(self._starts, stop - 1)
            for owner in self._owners[first - 1 : last]:
                found |= 1 << owner
        return found

    def needs(self, place: int) -> int:
        """The relations that a dependent one is joined to."""
        read = ColumnSet.concat([each.columns for each in self.relations[place].condition])
        return self.read_by(read) & ~(1 << place) or 1

    def _flatten(self, root: Join, above: list[Expr]) -> dict[Expr, int]:
        """Gives the terms, the innermost first, each with the relations that were beneath it.

        The first relation is never dependent.
        """
        firsts, beneath = [0], {}
        groups: list[Sequence[Expr]] = [above]
        read, unread = NO_COLUMNS, 0
        pending: list[LogicalPlan | Relation | int] = [0, root]

        def open_group(predicate: Expr) -> None:
            pending.append(len(groups))
            groups.append(conjuncts(predicate))
            firsts.append(len(self.relations))

        while pending:
            plan = pending.pop()
            if isinstance(plan, int):
                beneath[plan] = (1 << len(self.relations)) - (1 << firsts[plan])
            elif isinstance(plan, Relation):
                self.relations.append(plan)
            elif type(plan) is Filter and not plan.predicate.volatile:
                open_group(plan.predicate)
                pending.append(plan.input)
            elif not (type(plan) is Join and is_movable(plan)):
                self.relations.append(Relation(plan))
            else:
                kind, left, right = plan.kind, plan.left, plan.right
                if kind is JoinKind.RIGHT:
                    kind, left, right = JoinKind.LEFT, right, left
                if kind is JoinKind.LEFT:
                    new = [term.columns for each in groups[unread:] for term in each]
                    read, unread = ColumnSet.concat([read, *new]), len(groups)
                    terms = () if read.isdisjoint(right.columns) else (t for e in groups for t in e)
                    if any(rejects_nulls(each, right.columns) for each in terms):
                        kind = JoinKind.INNER
                if kind is JoinKind.INNER:
                    open_group(plan.condition)
                    pending += right, left
                else:
                    pending += Relation(right, kind, list(conjuncts(plan.condition))), left
        found: dict[Expr, int] = {}
        for number, relations in beneath.items():
            found |= {term: relations for term in groups[number] if term not in found}
        return found

    def _place(self, terms: dict[Expr, int]) -> None:
        relations, dependents = self.relations, 0
        guards: list[_Guard] = []
        equalities: list[tuple[ColumnRef, ColumnRef]] = []
        for place, relation in enumerate(relations):
            if relation.kind is not JoinKind.INNER:
                dependents |= 1 << place
                terms = dict.fromkeys(self._divide_condition(relation), 0) | terms
                if relation.kind is not JoinKind.LEFT:
                    guards.append(_Guard(self._joined_on(1 << place), 1 << place))
        for term, beneath in terms.items():
            read = self.read_by(term.columns) or beneath & -beneath or 1
            awaited = read | _awaited(term, read, beneath, guards) if term.fallible else read
            if not (awaited & (awaited - 1) or read & dependents):
                relations[read.bit_length() - 1].filters.append(term)
                continue
            if not read & dependents and (pair := _equated(term)):
                equalities.append(pair)
            else:
                self.terms.append((awaited, term))
                for each in members_of(read & ~dependents if awaited == read else 0):
                    implied = not casts_string(term) and implied_within(
                        term, relations[each].plan.columns
                    )
                    relations[each].filters += [implied] if implied else []
            # A filter that is held back may be guarding any column of its table.
            columns = (
                term.columns if read & (read - 1) else relations[read.bit_length() - 1].plan.columns
            )
            guards.append(_Guard(columns | self._joined_on(read & dependents), awaited))
        self._carry_constants(self._find_classes(equalities))

    def _joined_on(self, dependents: int) -> ColumnSet:
        terms = (term for each in members_of(dependents) for term in self.relations[each].condition)
        return ColumnSet.concat([each.columns for each in terms])

    def _divide_condition(self, relation: Relation) -> list[Expr]:
        """Moves into it the terms that read only it. Gives those that only filter the left side."""
        own, staying, others = relation.plan.columns, [], []
        for term in relation.condition:
            if term.columns.issubset(own):
                relation.filters.append(term)
            elif relation.kind is JoinKind.SEMI and term.columns.isdisjoint(own):
                others.append(term)
            else:
                staying.append(term)
                relation.filters += filter(None, [implied_within(term, own)])
        relation.condition = staying
        return others

    def _find_classes(
        self, equalities: list[tuple[ColumnRef, ColumnRef]]
    ) -> dict[int, list[ColumnRef]]:
        """Gives the columns that equal each, by its id."""
        equal: dict[int, list[ColumnRef]] = {}
        for one, other in equalities:
            large, small = equal.setdefault(one.id, [one]), equal.setdefault(other.id, [other])
            if large is not small:
                large, small = (small, large) if len(large) < len(small) else (large, small)
                large += small
                equal.update((each.id, large) for each in small)
        for columns in {id(each): each for each in equal.values()}.values():
            members: dict[int, ColumnRef] = {}
            self.classes.append(members)
            for column in columns:
                first = members.setdefault(owner := self.owner(column.id), column)
                if first is not column:
                    self.relations[owner].filters.insert(0, equality(first, column))
        return equal

    def _carry_constants(self, equal: dict[int, list[ColumnRef]]) -> None:
        """A comparison of a column with constants holds of its class, and of what joins to it."""
        known: dict[int, list[Expr]] = {}
        for relation in self.relations:
            for term in relation.filters if relation.kind is JoinKind.INNER else ():
                if column := _compared_with_constants(term):
                    first = equal.get(column.id, [column])[0]
                    known.setdefault(first.id, []).append(_of(term, first))
        if not known:
            return
        for number, members in enumerate(self.classes):
            terms = list(dict.fromkeys(known.get(equal[next(iter(members.values())).id][0].id, ())))
            if any(getattr(each, "name", "") == "=" for each in terms):
                self.fixed.add(number)
            for place, column in members.items() if terms else ():
                self.relations[place].filters += (_of(each, column) for each in terms)
        for relation in self.relations:
            for pair in filter(None, map(_equated, relation.condition)):
                own, other = pair if pair[0].id in relation.plan.columns else pair[::-1]
                if own.id in relation.plan.columns:
                    terms = known.get(equal.get(other.id, [other])[0].id, [])
                    relation.filters += (_of(each, own) for each in terms)
                    known[own.id] = terms


def equality(one: ColumnRef, other: ColumnRef) -> Expr:
    return build.call("=", one, other)


def _equated(term: Expr) -> tuple[ColumnRef, ColumnRef] | None:
    if type(term) is Call and term.name == "=":
        one, other = term.args
        if type(one) is ColumnRef and type(other) is ColumnRef:
            return one, other
    return None


def _compared_with_constants(term: Expr) -> ColumnRef | None:
    is_test = type(term) is Call and term.function.mirror and type(term.args[-1]) is Literal
    column = term.children[0] if is_test or type(term) is InList else None
    return column if type(column) is ColumnRef else None


def _of(term: Expr, column: ColumnRef) -> Expr:
    return term if term.children[0] == column else term.with_children([column, *term.children[1:]])


def _awaited(term: Expr, read: int, beneath: int, guards: Iterable[_Guard]) -> int:
    """A term that can fail stays behind the earlier ones on its columns, which may guard it."""
    if casts_string(term) and not read & (read - 1):
        return beneath
    found = 0
    for columns, relations in guards if needs_guard(term) else ():
        if not (relations & ~beneath or term.columns.isdisjoint(columns)):
            found |= relations
    return found
