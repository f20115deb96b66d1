"""The base of the physical operators."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeAlias

from dfschema._runs import ColumnSet
from dfschema.physical.lowering import Planner
from dfschema.physical.properties import ANYTHING, Properties, Requirement
from dfschema.plan.base import Plan


class PhysicalPlan(Plan):
    """An operator that gives its rows in one or more partitions."""

    __slots__ = ("has_needs", "properties", "sorts")

    children: tuple["PhysicalPlan", ...]
    properties: Properties
    has_needs: bool
    """Whether any operator in it has a requirement, or is there to meet one."""
    sorts: int
    """The most on any path to a leaf. By these two, rules skip what holds nothing for them."""

    is_passive: ClassVar[bool]
    """Whether it takes its inputs as they come."""

    def __init_subclass__(cls) -> None:
        cls.is_passive = cls.requirements is PhysicalPlan.requirements

    def _derive(
        self, columns: ColumnSet, properties: Properties, *children: "PhysicalPlan"
    ) -> None:
        self.columns = columns
        self.properties = properties
        self.children = children
        self._schema = None
        has_needs, sorts = not self.is_passive, 0
        for child in children:
            has_needs |= child.has_needs
            sorts = child.sorts if child.sorts > sorts else sorts
        self.has_needs, self.sorts = has_needs, sorts

    @property
    def partitions(self) -> int:
        return self.properties.partitions

    def requirements(self) -> Sequence[Requirement]:
        """What it needs of each input. This depends on the operator alone, never on the inputs."""
        return [ANYTHING] * len(self.children)


Lowering: TypeAlias = Callable[[Any, list[PhysicalPlan], Planner], PhysicalPlan]
"""Makes the physical form of a logical operator, given those of its inputs."""


class Enforcer(PhysicalPlan):
    """A sort or an exchange: it moves rows about, and drops none unless it has a `fetch`."""

    __slots__ = ()

    input: PhysicalPlan
    inserted: bool
    """Whether a rule put it there, in which case the plan means the same without it."""

    def __init_subclass__(cls) -> None:
        cls.is_passive = False


def show_fetch(fetch: int | None) -> str:
    return "" if fetch is None else f" fetch={fetch}"


def at_most(properties: Properties, rows: int | None) -> Properties:
    """For an operator that keeps at most `rows` of each partition."""
    if rows is None:
        return properties
    return properties._replace(rows=min(properties.rows, rows * properties.partitions))
