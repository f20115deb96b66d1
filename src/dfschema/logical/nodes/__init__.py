"""The logical operators, a file for each family."""

from dfschema.logical.nodes.base import LogicalPlan
from dfschema.logical.nodes.grouping import Aggregate, Expand, Window
from dfschema.logical.nodes.joins import Apply, AsofJoin, Join, Lateral
from dfschema.logical.nodes.matrices import PairMatrix, Transpose
from dfschema.logical.nodes.ordering import Limit, NumberRows, Sort
from dfschema.logical.nodes.recursion import Recursive, WorkingTable
from dfschema.logical.nodes.renumbering import Reuse, Union
from dfschema.logical.nodes.reshaping import Unnest, Unpivot
from dfschema.logical.nodes.rows import Barrier, Filter, OneRow, Output, Project, Scan

__all__ = [
    "Aggregate",
    "Apply",
    "AsofJoin",
    "Barrier",
    "Expand",
    "Filter",
    "Join",
    "Lateral",
    "Limit",
    "LogicalPlan",
    "NumberRows",
    "OneRow",
    "Output",
    "PairMatrix",
    "Project",
    "Recursive",
    "Reuse",
    "Scan",
    "Sort",
    "Transpose",
    "Union",
    "Unnest",
    "Unpivot",
    "Window",
    "WorkingTable",
]
