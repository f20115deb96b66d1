"""Turns a join graph back into a tree, in the order that gives the fewest rows."""

from dataclasses import replace

from dfschema.expr.build import conjoin
from dfschema.expr.nodes import Expr
from dfschema.logical.nodes import Filter, Join, LogicalPlan
from dfschema.optimizer.estimates import Estimates
from dfschema.optimizer.joins._search import Part
from dfschema.optimizer.joins.graph import JoinGraph, equality, members_of
from dfschema.optimizer.joins.sizes import search_of
from dfschema.plan.shapes import JoinKind
from dfschema.tree.walk import Recursion, run


def ordered(graph: JoinGraph, estimates: Estimates) -> LogicalPlan:
    """Each relation's plan has its filters already. Two relations need no estimate."""
    tree = _Tree(graph)
    if len(graph.relations) == 2:
        return tree.joined(graph.relations[0].plan, 1, graph.relations[1].plan, 2, None)
    return run(tree.of(search_of(graph, estimates).best()))


class _Tree:
    def __init__(self, graph: JoinGraph) -> None:
        self._graph = graph
        self._classes = [(sum(1 << each for each in members), members) for members in graph.classes]

    def of(self, part: Part) -> Recursion[LogicalPlan]:
        one, other = part.left, part.right
        if one is None or other is None:
            return self._graph.relations[part.members.bit_length() - 1].plan
        is_later = one.members & -one.members > other.members & -other.members
        if self._is_dependent(one) or (is_later and not self._is_dependent(other)):
            one, other = other, one
        left = yield self.of(one)
        right = yield self.of(other)
        return self.joined(left, one.members, right, other.members, part.rows)

    def _is_dependent(self, part: Part) -> bool:
        last = self._graph.relations[part.members.bit_length() - 1]
        return part.left is None and last.kind is not JoinKind.INNER

    def joined(
        self, left: LogicalPlan, one: int, right: LogicalPlan, other: int, rows: float | None
    ) -> LogicalPlan:
        graph, both = self._graph, one | other
        new = [(read, term) for read, term in graph.terms if not read & ~both and read & other]
        last = graph.relations[other.bit_length() - 1]
        if other & (other - 1) or last.kind is JoinKind.INNER:
            keys: list[Expr] = [
                equality(
                    columns[next(members_of(members & one))],
                    columns[next(members_of(members & other))],
                )
                for members, columns in self._classes
                if members & one and members & other
            ]
            ready = [term for read, term in new if read & one]
            return Join(left, right, JoinKind.INNER, conjoin(keys + ready), rows=rows)
        ready = [term for _, term in new]
        join = Join(left, right, last.kind, conjoin(last.condition), rows=rows)
        return Filter(replace(join, rows=None), conjoin(ready)) if ready else join
