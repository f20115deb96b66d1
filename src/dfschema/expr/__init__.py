"""Typed expressions over column ids: their nodes, and constructors that check and coerce."""

from dfschema.expr.aggregate_nodes import AggregateCall, WindowCall
from dfschema.expr.aggregates import aggregate_call, window_call
from dfschema.expr.build import call, case, cast, coalesce, conjoin, disjoin, in_list, literal
from dfschema.expr.nodes import (
    And,
    Call,
    Case,
    Cast,
    Coalesce,
    ColumnRef,
    Computed,
    Expr,
    InList,
    Literal,
    Or,
    OuterRef,
    Random,
    SortKey,
)
from dfschema.expr.templates import Across, Slot, Template, each_column

__all__ = [
    "Across",
    "AggregateCall",
    "And",
    "Call",
    "Case",
    "Cast",
    "Coalesce",
    "ColumnRef",
    "Computed",
    "Expr",
    "InList",
    "Literal",
    "Or",
    "OuterRef",
    "Random",
    "Slot",
    "SortKey",
    "Template",
    "WindowCall",
    "aggregate_call",
    "call",
    "case",
    "cast",
    "coalesce",
    "conjoin",
    "disjoin",
    "each_column",
    "in_list",
    "literal",
    "window_call",
]
