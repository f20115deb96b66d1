"""The rules, in the order in which they run."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, TypeAlias

from dfschema.logical.nodes import (
    Aggregate,
    Apply,
    Filter,
    Join,
    Lateral,
    Limit,
    LogicalPlan,
    Output,
    Reuse,
    Scan,
    Sort,
    Unpivot,
    Window,
)
from dfschema.logical.nodes.base import KEYED
from dfschema.optimizer.rules.decorrelate import decorrelate
from dfschema.optimizer.rules.drop_determined_keys import drop_determined_keys
from dfschema.optimizer.rules.drop_unseen_sorts import drop_unseen_sorts
from dfschema.optimizer.rules.group_by_distinct import group_by_distinct
from dfschema.optimizer.rules.inline_single_readers import inline_single_readers
from dfschema.optimizer.rules.limit_ranks import limit_ranks
from dfschema.optimizer.rules.prune_columns import prune_columns
from dfschema.optimizer.rules.push_down_filters import push_down_filters
from dfschema.optimizer.rules.push_down_limit import push_down_limit
from dfschema.optimizer.rules.simplify import simplify
from dfschema.tree.walk import transform

Pass: TypeAlias = Callable[[LogicalPlan], LogicalPlan]

_READING = Scan.bit | Output.bit | KEYED


def _at_each(kind: type[LogicalPlan], rule: Callable[[Any], LogicalPlan]) -> Pass:
    """Applies a rule to every operator of one kind, from the leaves up."""
    bit = kind.bit

    @wraps(rule)
    def apply(root: LogicalPlan) -> LogicalPlan:
        return transform(root, lambda p: rule(p) if type(p) is kind else p, lambda p: p.kinds & bit)

    return apply


# Each pass, with the kinds of operator without which it has nothing to do.
_PASSES: list[tuple[int, Pass]] = [
    (Reuse.bit, inline_single_readers),
    (~_READING, simplify),
    (Apply.bit | Lateral.bit, decorrelate),
    (Sort.bit | Unpivot.bit, drop_unseen_sorts),
    (Filter.bit | Join.bit, push_down_filters),
    (KEYED, drop_determined_keys),
    (Aggregate.bit, group_by_distinct),
    (Window.bit, _at_each(Filter, limit_ranks)),
    (Limit.bit, _at_each(Limit, push_down_limit)),
    # The complement takes in UNSHOWN, so a result that leaves out a column is pruned.
    (~(_READING | Filter.bit | Sort.bit | Limit.bit), prune_columns),
]


def passes(plan: LogicalPlan) -> Iterator[tuple[str, LogicalPlan]]:
    """The name of each rule that runs, and the plan after it."""
    for kinds, rewrite in _PASSES:
        if plan.kinds & kinds:
            plan = rewrite(plan)
            yield rewrite.__name__, plan
