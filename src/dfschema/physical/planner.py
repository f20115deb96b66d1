"""Chooses a physical operator for each logical one."""

from dfschema.logical import nodes as logical
from dfschema.physical import nodes as physical
from dfschema.physical.nodes import PhysicalPlan
from dfschema.tree.walk import fold


def plan_physically(plan: logical.LogicalPlan) -> PhysicalPlan:
    return fold(plan, _lower)


def _lower(plan: logical.LogicalPlan, inputs: list[PhysicalPlan]) -> PhysicalPlan:
    match plan:
        case logical.Scan(table, ids, columns):
            return physical.DataSourceExec(table, ids, columns)
        case logical.OneRow():
            return physical.PlaceholderRowExec()
        case logical.Filter(_, predicate):
            return physical.FilterExec(inputs[0], predicate)
        case logical.Project(_, kept, computed):
            return physical.ProjectionExec(inputs[0], kept, computed)
        case logical.Sort(_, ordering):
            return physical.SortExec(inputs[0], ordering)
        case logical.Limit(_, count, offset):
            input = inputs[0]
            if count is not None and type(input) is physical.SortExec:
                input = physical.SortExec(input.input, input.ordering, offset + count)
            return physical.GlobalLimitExec(input, count, offset)
        case logical.Output(_, ids, names):
            return physical.OutputExec(inputs[0], ids, names)
    raise TypeError(f"{type(plan).__name__} is not a logical operator")
