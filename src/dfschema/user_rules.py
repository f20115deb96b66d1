"""Runs the rules that users add, and names the one that goes wrong."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from dfschema.errors import PlanError
from dfschema.logical.nodes import LogicalPlan
from dfschema.logical.nullability import with_true_nullability
from dfschema.logical.validate import validate, validate_operator
from dfschema.physical.nodes import PhysicalPlan
from dfschema.plan.base import Plan
from dfschema.plan.shapes import OutputBase
from dfschema.schema import views
from dfschema.text import printable, quoted
from dfschema.tree.walk import post_order, transform

_Plan = TypeVar("_Plan", LogicalPlan, PhysicalPlan)

PASS_LIMIT = 100
_GROWTH_LIMIT = 100


@dataclass(frozen=True, slots=True)
class UserRule:
    function: Callable[[Any], Any]
    is_physical: bool
    once: bool

    @property
    def name(self) -> str:
        return str(getattr(self.function, "__name__", type(self.function).__name__))

    def apply(self, plan: _Plan) -> _Plan:
        """Offers it each operator, from the leaves up, until a pass changes nothing."""
        given, most_operators = plan, _GROWTH_LIMIT * len(post_order(plan))
        for _ in range(PASS_LIMIT):
            rewritten = self._one_pass(plan)
            if self.once or rewritten is plan or rewritten == plan:
                return rewritten if rewritten is given else with_true_nullability(rewritten)
            plan = rewritten
            if len(post_order(plan)) > most_operators:
                break
        raise PlanError(
            f"rule {quoted(self.name)} never converges: it must return an operator unchanged "
            "once its work is done, or be added with once=True"
        )

    def _one_pass(self, plan: _Plan) -> _Plan:
        try:
            rewritten = transform(plan, self._rewrite)
            if rewritten is not plan:
                validate(rewritten)
        except Exception as error:
            cause = (
                str(error) if isinstance(error, PlanError) else f"{type(error).__name__}: {error}"
            )
            raise PlanError(f"rule {quoted(self.name)} failed: {printable(cause, 400)}") from error
        return rewritten

    def _rewrite(self, old: _Plan) -> _Plan:
        new = self.function(old)
        if new is not old:
            _check_replacement(old, new, PhysicalPlan if self.is_physical else LogicalPlan)
        return new  # type: ignore[no-any-return]


def _check_replacement(old: Plan, new: object, kind: type[Plan]) -> None:
    replaced = f"for {type(old).__name__} it returned {type(new).__name__}"
    if not isinstance(new, kind) or isinstance(old, OutputBase) != isinstance(new, OutputBase):
        raise PlanError(f"{replaced}, which cannot stand there")
    if lost := old.columns - new.columns:
        raise PlanError(f"{replaced}, which lacks column {quoted(old.ref(lost[0]).name)}")
    validate_operator(new)
    if not views.same_types(old.schema, new.fields_at(old.columns)):
        raise PlanError(f"{replaced}, which changes the type of a column")
