"""The base of the logical operators: the questions that passes ask of each."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from itertools import count
from operator import is_
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

from dfschema._runs import ColumnSet
from dfschema.errors import PlanError
from dfschema.expr.nodes import ColumnRef, Expr
from dfschema.expr.templates import Definition
from dfschema.logical.nodes.keys import NO_FACTS, KeyFacts
from dfschema.plan.base import NO_COLUMNS, Plan
from dfschema.sources import ColumnStatistics

_Expr = TypeVar("_Expr", bound=Expr)
_BITS = count()
KEYED = 1 << next(_BITS)
"""A bit of `kinds`, for a plan in which some operator makes a key. It saves looking for one."""
UNSHOWN = 1 << next(_BITS)
"""Another, for a result that does not show every column of its input."""
ENUMS = 1 << next(_BITS)
"""Another, for a plan that scans a table with an ENUM column."""


class InputOrder(Enum):
    """What the order of an operator's input rows means to it."""

    IGNORED = auto()
    """Its result promises nothing that depends on that order."""
    KEPT = auto()
    """It gives the same rows in any order, and leaves them in that order."""
    OBSERVED = auto()
    """Which rows or values it gives may depend on that order."""


class Dependencies(NamedTuple):
    """What some of an operator's columns take from its inputs."""

    columns: ColumnSet
    """The columns that they copy. Ids that no input has are ignored."""
    values: Sequence[Expr] = ()
    """The expressions that compute them."""
    keys: ColumnSet = NO_COLUMNS
    """The columns that group or order their rows."""
    conditions: Sequence[Expr] = ()
    """The expressions that pick or match their rows."""


class ColumnOrigin(NamedTuple):
    """What is known of a column where it is made."""

    rows: float
    statistics: ColumnStatistics | None = None

    @property
    def distinct(self) -> float | None:
        return None if self.statistics is None else self.statistics.distinct


class Estimator(Protocol):
    """What an operator may ask about its inputs while it estimates its row count."""

    def rows(self, plan: "LogicalPlan", /) -> float: ...

    def origin(self, id: int, plan: "LogicalPlan", /) -> ColumnOrigin: ...

    def key_facts(self, plan: "LogicalPlan", /) -> KeyFacts: ...

    def selectivity(self, predicate: Expr, plan: "LogicalPlan", /) -> float: ...

    def join_selectivity(
        self, terms: Sequence[Expr], left: "LogicalPlan", right: "LogicalPlan", /
    ) -> float: ...


class LogicalPlan(Plan):
    """A logical operator. Passes know an operator only by what its class answers here.

    A question has a default only where that is right for every operator. The others raise.
    """

    __slots__ = ("kinds",)

    bit: ClassVar[int]
    """This class's bit in `kinds`."""
    holds_input: ClassVar[bool] = False
    """Whether its input is held in memory or sent between partitions, and so worth narrowing."""
    computes_aggregates: ClassVar[bool] = False
    """Whether its expressions are aggregate or window calls, which no others may be."""

    children: tuple["LogicalPlan", ...]
    kinds: int
    """A bit for each kind of operator in it, so that a rule can skip what holds nothing for it."""

    def __init_subclass__(cls) -> None:
        cls.bit = 1 << next(_BITS)

    def _derive(self, columns: ColumnSet, *children: "LogicalPlan") -> None:
        kinds = self.bit
        for child in children:
            kinds |= child.kinds
        self.kinds = kinds
        self.columns = columns
        self.children = children
        self._schema = None

    def evaluated(self) -> Sequence[Expr]:
        """The expressions that it evaluates itself. A template is one."""
        return ()

    def with_expressions(self, exprs: Sequence[Any]) -> "LogicalPlan":
        return self

    def map_expressions(self, rewrite: Callable[[Expr], Expr]) -> "LogicalPlan":
        old = self.evaluated()
        new = list(map(rewrite, old))
        return self if all(map(is_, old, new)) else self.with_expressions(new)

    def estimate_rows(self, estimator: Estimator) -> float:
        raise self._unanswered("estimate_rows")

    def column_origin(self, id: int) -> "ColumnOrigin | tuple[int, LogicalPlan] | None":
        """A column's statistics, or the id and the input to ask, or None if it is computed here."""
        return next(((id, child) for child in self.children if id in child.columns), None)

    def lineage(self, needed: ColumnSet) -> Dependencies:
        raise self._unanswered("lineage")

    def key_facts(self, inputs: Sequence[KeyFacts]) -> KeyFacts:
        return NO_FACTS

    def pruned(self, needed: ColumnSet) -> "LogicalPlan":
        """Itself, over the same inputs, without the work that only unneeded columns take."""
        raise self._unanswered("pruned")

    def input_demand(self, needed: ColumnSet) -> ColumnSet:
        """The columns that its inputs must give, for it to give `needed`."""
        return needed | self.reads()

    def filterable_columns(self) -> ColumnSet | None:
        """A filter that reads only these may move to its first input. None stops every filter."""
        raise self._unanswered("filterable_columns")

    def passes_limit(self) -> bool:
        """Whether a limit may move beneath it: it gives one row for each, whatever the others."""
        return False

    def input_order(self) -> InputOrder:
        raise self._unanswered("input_order")

    def per_outer_value(self, copies: Sequence[ColumnRef]) -> "LogicalPlan":
        """Itself, working apart for each value of `copies`, and passing them on.

        Decorrelation has added those columns to its first input, to hold the outer query's values.
        """
        raise self._unanswered("per_outer_value")

    def _unanswered(self, method: str) -> PlanError:
        return PlanError(f"operator {type(self).__name__} does not define {method}()")


class RowPreserving(LogicalPlan):
    """An operator that gives one row for each row of its first input, with the same keys."""

    __slots__ = ()

    def estimate_rows(self, estimator: Estimator) -> float:
        return estimator.rows(self.children[0])

    def key_facts(self, inputs: Sequence[KeyFacts]) -> KeyFacts:
        return inputs[0]

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        return self


def expressions_of(definitions: Sequence[Definition]) -> list[Expr]:
    return [expr for _, expr in definitions]
