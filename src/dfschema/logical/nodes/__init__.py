"""The logical operators, a file for each family."""

from dfschema.logical.nodes.base import LogicalPlan
from dfschema.logical.nodes.grouping import Aggregate, Expand, Window
from dfschema.logical.nodes.joins import Apply, Join
from dfschema.logical.nodes.ordering import Limit, Sort
from dfschema.logical.nodes.renumbering import Reuse, Union
from dfschema.logical.nodes.reshaping import Unpivot
from dfschema.logical.nodes.rows import Filter, OneRow, Output, Project, Scan

__all__ = [
    "Aggregate",
    "Apply",
    "Expand",
    "Filter",
    "Join",
    "Limit",
    "LogicalPlan",
    "OneRow",
    "Output",
    "Project",
    "Reuse",
    "Scan",
    "Sort",
    "Union",
    "Unpivot",
    "Window",
]
