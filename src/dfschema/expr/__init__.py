"""Typed expressions over column ids: their nodes, and constructors that check and coerce."""

from dfschema.expr.aggregate_nodes import AggregateCall, WindowCall
from dfschema.expr.aggregates import aggregate_call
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

__all__ = [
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
    "SortKey",
    "WindowCall",
    "aggregate_call",
    "call",
    "case",
    "cast",
    "coalesce",
    "conjoin",
    "disjoin",
    "in_list",
    "literal",
]
