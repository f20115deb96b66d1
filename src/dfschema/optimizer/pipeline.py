"""The rules, in the order in which they run."""

from collections.abc import Callable
from typing import Any

from dfschema.logical.nodes import KINDS, Filter, Limit, LogicalPlan, Reuse, Sort, Window
from dfschema.optimizer.rules.drop_unseen_sorts import drop_unseen_sorts
from dfschema.optimizer.rules.inline_single_readers import inline_single_readers
from dfschema.optimizer.rules.limit_ranks import limit_ranks
from dfschema.optimizer.rules.prune_columns import prune_columns
from dfschema.optimizer.rules.push_down_limit import push_down_limit
from dfschema.tree.walk import transform

Pass = Callable[[LogicalPlan], LogicalPlan]


def _at_each(kind: type[LogicalPlan], rule: Callable[[Any], LogicalPlan]) -> Pass:
    """Applies a rule to every operator of one kind, from the leaves up."""
    bit = KINDS[kind]
    return lambda root: transform(
        root, lambda plan: rule(plan) if type(plan) is kind else plan, lambda plan: plan.kinds & bit
    )


# Each pass, with the kind of operator without which it has nothing to do.
_PASSES: list[tuple[type[LogicalPlan] | None, Pass]] = [
    (Reuse, inline_single_readers),
    (Sort, drop_unseen_sorts),
    (Window, _at_each(Filter, limit_ranks)),
    (Limit, _at_each(Limit, push_down_limit)),
    (None, prune_columns),
]


def optimize(plan: LogicalPlan) -> LogicalPlan:
    for kind, rewrite in _PASSES:
        if kind is None or plan.kinds & KINDS[kind]:
            plan = rewrite(plan)
    return plan
