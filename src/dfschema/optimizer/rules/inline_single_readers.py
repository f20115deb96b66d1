"""Opens a CTE that is read only once to the other rules. Runs first."""

from collections import Counter

from dfschema.expr.templates import Definition, prune
from dfschema.logical.nodes import LogicalPlan, Project, Reuse
from dfschema.tree.walk import Recursion, post_order, run

_REUSE = Reuse.bit


def inline_single_readers(root: LogicalPlan) -> LogicalPlan:
    """Reuse(x) becomes x. Projections that then meet become one, if neither reads the other.

    Declines when `x` has another reader, or when the reader gave it new ids.
    """
    return run(_Pass(root).visit(root))


class _Pass:
    def __init__(self, root: LogicalPlan) -> None:
        order = post_order(root, lambda plan: plan.kinds & _REUSE)
        self._readers = Counter([id(plan.input) for plan in order if type(plan) is Reuse])
        self._done: dict[int, LogicalPlan] = {}

    def visit(self, given: LogicalPlan) -> Recursion[LogicalPlan]:
        if not given.kinds & _REUSE:
            return given
        if id(given) not in self._done:
            plan = self._opened(given)
            if type(plan) is Project and type(plan.input) is Reuse:
                plan = self._merged(plan)
            inputs = []
            for child in plan.children:
                inputs.append((yield self.visit(child)))
            self._done[id(given)] = plan.with_children(inputs)
        return self._done[id(given)]

    def _opened(self, plan: LogicalPlan) -> LogicalPlan:
        while type(plan) is Reuse and self._readers[id(plan.input)] == 1:
            if plan.source != plan.columns:
                break
            plan = plan.input
        return plan

    def _merged(self, top: Project) -> Project:
        input, kept, read = top.input, top.kept, top.reads()
        layers: list[Definition] = list(reversed(top.computed))
        while type(input) is Reuse and type(lower := self._opened(input)) is Project:
            if not read.issubset(lower.kept):
                break
            layers += reversed(prune(lower.computed, kept))
            input, kept, read = lower.input, kept & lower.kept, read | lower.reads()
        return top if input is top.input else Project(input, kept, tuple(reversed(layers)))
