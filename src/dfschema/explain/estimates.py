"""The rows that each physical operator is expected to give."""

from dfschema.config import SessionConfig
from dfschema.logical.nodes import Aggregate, LogicalPlan
from dfschema.physical.lowering import Planner
from dfschema.physical.nodes import AggregateExec, PhysicalPlan
from dfschema.physical.planner import LOWERINGS
from dfschema.plan.base import Plan
from dfschema.tree.walk import fold, post_order


class RowEstimates:
    """Planning keeps no link to the logical operators, so they are known again by their columns."""

    def __init__(self, logical: LogicalPlan, config: SessionConfig) -> None:
        planner = Planner(logical, config)
        self._rows: dict[object, float] = {}
        self._groups: dict[object, float] = {}

        def lower(plan: LogicalPlan, inputs: list[PhysicalPlan]) -> PhysicalPlan:
            lowered = LOWERINGS[type(plan)](plan, inputs, planner)
            for key in _keys(lowered):
                self._rows.setdefault(key, planner.estimates.rows(plan))
            if type(plan) is Aggregate:
                self._groups[plan.keys] = planner.estimates.rows(plan)
            return lowered

        fold(logical, lower)

    def __call__(self, root: PhysicalPlan) -> dict[int, int]:
        """By `id`. One that only moves or sorts rows has those of its input."""
        found: dict[int, int] = {}
        for plan in post_order(root):
            given = found[id(plan.children[0])] if plan.children else plan.properties.rows
            rows = next((self._rows[key] for key in _keys(plan) if key in self._rows), given)
            if type(plan) is AggregateExec and plan.mode.name == "PARTIAL":
                groups = self._groups.get(plan.keys, given)
                rows = min(given, groups * plan.partitions)
            elif (fetch := getattr(plan, "fetch", None)) is not None:
                rows = min(rows, fetch * plan.partitions)
            found[id(plan)] = round(rows)
        return found


def _keys(plan: Plan) -> list[object]:
    return [(type(plan), plan.columns, plan.details()), (type(plan), plan.columns)]
