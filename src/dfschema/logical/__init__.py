"""Logical plans: what a query computes, over column ids."""

from dfschema._runs import ColumnList, ColumnSet
from dfschema.logical.builder import PlanBuilder
from dfschema.logical.ids import new_column
from dfschema.logical.nodes import (
    Aggregate,
    Apply,
    Barrier,
    Expand,
    Filter,
    Join,
    Limit,
    LogicalPlan,
    OneRow,
    Output,
    PairMatrix,
    Project,
    Reuse,
    Scan,
    Sort,
    Transpose,
    Union,
    Unpivot,
    Window,
)
from dfschema.plan.shapes import JoinKind

__all__ = [
    "Aggregate",
    "Apply",
    "Barrier",
    "ColumnList",
    "ColumnSet",
    "Expand",
    "Filter",
    "Join",
    "JoinKind",
    "Limit",
    "LogicalPlan",
    "OneRow",
    "Output",
    "PairMatrix",
    "PlanBuilder",
    "Project",
    "Reuse",
    "Scan",
    "Sort",
    "Transpose",
    "Union",
    "Unpivot",
    "Window",
    "new_column",
]
