"""Drops the columns that nothing reads, down to the scans. Runs last."""

from typing import TypeVar

from dfschema._runs import ColumnSet
from dfschema.expr.nodes import Computed, Expr
from dfschema.logical.nodes import (
    Aggregate,
    Expand,
    Join,
    Limit,
    LogicalPlan,
    Project,
    Reuse,
    Scan,
    Sort,
    Union,
    Unpivot,
    Window,
)
from dfschema.plan.base import NO_COLUMNS
from dfschema.tree.walk import post_order

_Expr = TypeVar("_Expr", bound=Expr)

# These hold their input in memory, or have it sent between partitions.
_HOLDERS = (Expand, Join, Limit, Reuse, Sort, Window)


def prune_columns(root: LogicalPlan) -> LogicalPlan:
    """Project([a], Scan(a, b, c)) becomes Scan(a).

    Demand flows down: an operator needs of its inputs what its readers need of it, and what it
    reads itself. A shared input serves all its readers. Ids outlive pruning, so no expression
    changes.
    """
    order = post_order(root)
    demand = {id(root): root.columns}
    narrowed: dict[int, LogicalPlan] = {}
    for plan in reversed(order):
        needed = demand[id(plan)]
        narrow = narrowed[id(plan)] = plan if needed == plan.columns else _narrow(plan, needed)
        needed = narrow.reads() if type(plan) is Reuse else needed | narrow.reads()
        for child in plan.children:
            demand[id(child)] = demand.get(id(child), NO_COLUMNS) | (needed & child.columns)

    trimmed: dict[int, LogicalPlan] = {}
    for plan in order:
        inputs = [narrowed[id(child)] for child in plan.children]
        if isinstance(plan, _HOLDERS):
            for place, child in enumerate(plan.children):
                if id(child) not in trimmed:
                    trimmed[id(child)] = _only(inputs[place], demand[id(child)])
                inputs[place] = trimmed[id(child)]
        narrowed[id(plan)] = _unless_idle(narrowed[id(plan)].with_children(inputs))
    return narrowed[id(root)]


def _narrow(plan: LogicalPlan, needed: ColumnSet) -> LogicalPlan:
    """`plan`, over the same inputs, without the work that only unneeded columns take."""
    match plan:
        case Scan(table, ids, _, limit):
            return Scan(table, ids, needed, limit)
        case Project(input, kept, computed):
            return Project(input, kept & needed, _among(computed, needed))
        case Aggregate(input, keys, aggregates, families):
            families = tuple(f.among(needed) for f in families if not f.results.isdisjoint(needed))
            return Aggregate(input, keys, _among(aggregates, needed), families)
        case Window(input, window, calls, limit):
            if limit is None and needed.issubset(input.columns):
                return Project(input, needed)
            return Window(input, window, _among(calls, needed), limit)
        case Unpivot(input, kept, name, labels, values, sources):
            read = [place for place, value in enumerate(values) if value.id in needed]
            values, sources = tuple(values[i] for i in read), tuple(sources[i] for i in read)
            return Unpivot(input, kept & needed, name, labels, values, sources)
        case Union(inputs, sources, columns):
            positions = columns.positions_of(needed)
            kept_sources = tuple(ids.take(positions) for ids in sources)
            return Union(inputs, kept_sources, needed, plan.fields_at(needed))
        case Reuse(input, source, columns):
            return Reuse(input, ColumnSet(source.take(columns.positions_of(needed))), needed)
    return plan


def _among(computed: tuple[Computed[_Expr], ...], needed: ColumnSet) -> tuple[Computed[_Expr], ...]:
    return tuple(each for each in computed if each.column.id in needed)


def _only(plan: LogicalPlan, needed: ColumnSet) -> LogicalPlan:
    """A sort stays directly beneath its limit, and needs its keys until then."""
    return plan if plan.columns == needed or type(plan) is Sort else Project(plan, needed)


def _unless_idle(plan: LogicalPlan) -> LogicalPlan:
    if type(plan) is Project and plan.columns == plan.input.columns:
        return plan.input
    return plan
