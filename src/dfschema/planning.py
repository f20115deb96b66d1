"""Every step from a bound plan to one that runs, in order."""

from collections.abc import Iterator, Sequence

from dfschema.config import SessionConfig
from dfschema.logical.barriers import with_barriers
from dfschema.logical.nodes import LogicalPlan
from dfschema.optimizer.pipeline import passes
from dfschema.physical.nodes import PhysicalPlan
from dfschema.physical.planner import PHYSICAL_RULES, choose_operators
from dfschema.stages.pipeline import STAGE_RULES
from dfschema.user_rules import UserRule


def logical_steps(
    plan: LogicalPlan, rules: Sequence[UserRule]
) -> Iterator[tuple[str, LogicalPlan]]:
    """Users' rules come first: they see every column, and what they add is optimized too."""
    given = plan
    for rule in rules:
        if not rule.is_physical:
            plan = rule.apply(plan)
            yield rule.name, plan
    if plan is not given:
        plan = with_barriers(given, plan)
        yield with_barriers.__name__, plan
    yield from passes(plan)


def with_rules(plan: LogicalPlan, rules: Sequence[UserRule]) -> LogicalPlan:
    """After users' logical rules alone."""
    given = plan
    for rule in rules:
        plan = plan if rule.is_physical else rule.apply(plan)
    return with_barriers(given, plan)


def physical_steps(
    logical: LogicalPlan, rules: Sequence[UserRule], config: SessionConfig
) -> Iterator[tuple[str, PhysicalPlan]]:
    """Users' rules come before the exchanges and sorts, so that their operators get theirs."""
    plan = choose_operators(logical, config)
    yield "choose_operators", plan
    for rule in rules:
        if rule.is_physical:
            plan = rule.apply(plan)
            yield rule.name, plan
    for built_in in (*PHYSICAL_RULES, *STAGE_RULES):
        plan = built_in(plan, config)
        yield built_in.__name__, plan
