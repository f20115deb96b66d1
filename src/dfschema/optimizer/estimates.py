"""Guesses how many rows a logical plan gives."""

from dfschema.expr.rewrite import conjuncts, equated
from dfschema.logical import nodes
from dfschema.logical.nodes import LogicalPlan
from dfschema.logical.shapes import Side
from dfschema.tree.walk import post_order

_FILTER_SELECTIVITY = 0.3
_GROUPS_A_ROW = 0.2


class Estimates:
    """Remembers what it has worked out, so asking about every operator is linear in all."""

    def __init__(self) -> None:
        self._rows: dict[int, tuple[LogicalPlan, float]] = {}

    def rows(self, root: LogicalPlan) -> float:
        for plan in post_order(root, lambda each: id(each) not in self._rows):
            inputs = [self._rows[id(child)][1] for child in plan.children]
            self._rows[id(plan)] = plan, _rows(plan, inputs)
        return self._rows[id(root)][1]


def _rows(plan: LogicalPlan, inputs: list[float]) -> float:
    match plan:
        case nodes.Scan(table):
            return table.estimated_rows
        case nodes.Filter():
            return inputs[0] * _FILTER_SELECTIVITY
        case nodes.Aggregate(_, keys):
            return inputs[0] * _GROUPS_A_ROW if keys else 1
        case nodes.Limit(_, int(count)):
            return min(inputs[0], count)
        case nodes.Join(left, right, kind, condition):
            if not kind.shows(Side.RIGHT):
                return inputs[0]
            has_keys = any(equated(t, left.columns, right.columns) for t in conjuncts(condition))
            return max(inputs) if has_keys else inputs[0] * inputs[1]
    return sum(inputs) if inputs else 1
