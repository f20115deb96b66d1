"""Calls of aggregates and window functions, which only operators compute."""

from collections.abc import Sequence
from dataclasses import field, replace
from typing import NamedTuple, Self

import pyarrow as pa

from dfschema.errors import PlanError
from dfschema.expr.display import Pieces, output_name, separated
from dfschema.expr.nodes import Expr, Literal
from dfschema.functions.aggregate.entry import AggregateFunction, Aggregator
from dfschema.functions.aggregate.registry import AGGREGATES
from dfschema.functions.aggregate.states import modified
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.tree.node import node


@node("value")
class OrderKey(Expr):
    """A term of the ORDER BY inside an aggregate."""

    value: Expr
    descending: bool = False
    nulls_first: bool = False

    def __post_init__(self) -> None:
        self.type = self.value.type
        self._derive(("order", self.descending), (self.value,))

    def _pieces(self, as_written: bool) -> Pieces:
        yield from (self.value, " DESC" * self.descending + " NULLS FIRST" * self.nulls_first)


@node("value")
class FrameOffset(Expr):
    """An end of a frame that differs by row. It takes the place of that `Bound`.

    Its value is a count of rows or groups after the current one, or for RANGE the key at that end.
    """

    value: Expr
    is_end: bool

    def __post_init__(self) -> None:
        self.type = self.value.type
        self._derive(("offset", self.is_end), (self.value,))

    def _pieces(self, as_written: bool) -> Pieces:
        yield self.value


@node("*operands")
class AggregateCall(Expr):
    """An aggregate. Its operands are `args`, then `order_by`, then if `filtered` the `filter`."""

    name: str
    operands: tuple[Expr, ...]
    type: pa.DataType
    distinct: bool = False
    filtered: bool = False

    def __post_init__(self) -> None:
        self._derive(self.name, self.operands)

    @property
    def function(self) -> AggregateFunction:
        return AGGREGATES[self.name]

    @property
    def args(self) -> tuple[Expr, ...]:
        operands = self.operands[:-1] if self.filtered else self.operands
        while operands and type(operands[-1]) in (OrderKey, FrameOffset):
            operands = operands[:-1]
        return operands

    @property
    def order_by(self) -> tuple[OrderKey, ...]:
        return tuple(each for each in self.operands if type(each) is OrderKey)

    @property
    def filter(self) -> Expr | None:
        return self.operands[-1] if self.filtered else None

    def with_filter(self, filter: Expr) -> Self:
        return replace(self, operands=(*self.args, *self.order_by, filter), filtered=True)

    @property
    def sees_input_order(self) -> bool:
        """Whether the order in which its rows come decides its result."""
        return self.function.depends_on_order and not self.order_by

    @property
    def input_args(self) -> tuple[Expr, ...]:
        """The arguments without a setting."""
        setting = (WINDOW_FUNCTIONS.get(self.name) or self.function).setting
        return self.args[: setting.place] if setting else self.args

    @property
    def settings(self) -> list[object]:
        return list(map(_value, self.args[len(self.input_args) :]))

    @property
    def inputs(self) -> tuple[Expr, ...]:
        """What its kernel gets of each row: the arguments without a setting, then the keys."""
        return (*self.input_args, *(key.value for key in self.order_by))

    def aggregator(self) -> Aggregator:
        function = self.function
        plain = function.kernel(*self.settings)
        required = len(self.input_args) if function.ignores_nulls else 0
        directions = [(key.descending, key.nulls_first) for key in self.order_by]
        return modified(plain, required, self.distinct, directions)

    def _pieces(self, as_written: bool) -> Pieces:
        return self._call_pieces(as_written, ")")

    def _call_pieces(self, as_written: bool, end: str) -> Pieces:
        if self.name == "count" and not self.args:
            yield "count_star()" if as_written else "count(*)"
        else:
            yield written_name(self.name) if as_written else self.name
            yield "(DISTINCT " if self.distinct else "("
            yield from separated(self.args, ", ")
            if self.order_by:
                yield from (" ORDER BY ", *separated(self.order_by, ", "))
            yield end
        if self.filter is not None:
            yield from (" FILTER (WHERE ", self.filter, ")")


def _value(setting: Expr) -> object:
    if type(setting) is not Literal:
        raise PlanError(f"an aggregate needs a literal in place of {setting!r}")
    return setting.value


def written_name(function: str) -> str:
    """An aggregate or a window function as the name of an output has it."""
    entry = AGGREGATES.get(function)
    if entry is None:
        return function
    name = entry.name.partition(" ")[0]
    return f'"{name}"' if entry.is_keyword else name


class Bound(NamedTuple):
    """An end of a frame. By default, the end of the partition."""

    rows: int | None = None
    """How far after the current row, or with GROUPS and RANGE after its group of peers."""
    value: Expr | None = None
    """For RANGE with an offset: the value of the ORDER BY key at this end."""


class Frame(NamedTuple):
    unit: str = "range"
    """`rows`, `range` or `groups`."""
    start: Bound = Bound()
    end: Bound = Bound(0)

    @property
    def is_unbounded(self) -> bool:
        return self.start == self.end == Bound()


@node("*operands")
class WindowCall(AggregateCall):
    """A window function, or an aggregate over each row's frame. `offsets` follow its `args`."""

    frame: Frame = field(default_factory=Frame)
    ignore_nulls: bool = False
    exclude: str | None = None
    """CURRENT ROW, GROUP or TIES."""

    @property
    def offsets(self) -> dict[bool, Expr]:
        """By whether it is the end."""
        return {each.is_end: each.value for each in self.operands if type(each) is FrameOffset}

    def with_offsets(self, offsets: Sequence[FrameOffset]) -> Self:
        args = self.args
        return replace(self, operands=(*args, *offsets, *self.operands[len(args) :]))

    def _pieces(self, as_written: bool) -> Pieces:
        yield from self._call_pieces(as_written, " IGNORE NULLS)" if self.ignore_nulls else ")")
        if (self.frame != Frame() or self.exclude) and not as_written:
            yield from (" ", *_frame(self))


def frame_name(call: WindowCall) -> str:
    """As the name of an output has it, inside OVER."""
    return "".join(each if isinstance(each, str) else output_name(each) for each in _frame(call))


def _frame(call: WindowCall) -> Pieces:
    (unit, start, end), offsets = call.frame, call.offsets
    yield from (f"{unit.upper()} BETWEEN ", offsets.get(False) or _bound(start, "PRECEDING"))
    yield from (" AND ", offsets.get(True) or _bound(end, "FOLLOWING"))
    if call.exclude:
        yield f" EXCLUDE {call.exclude}"


def _bound(bound: Bound, unbounded: str) -> str | Expr:
    if bound.rows is None:
        return bound.value or f"UNBOUNDED {unbounded}"
    if not bound.rows:
        return "CURRENT ROW"
    return f"{abs(bound.rows)} {'FOLLOWING' if bound.rows > 0 else 'PRECEDING'}"
