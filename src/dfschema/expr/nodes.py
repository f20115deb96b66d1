"""Expression nodes. Constructors trust their arguments; `expr.build` checks and coerces them."""

from collections.abc import Hashable
from dataclasses import field
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeAlias, TypeVar

import pyarrow as pa

from dfschema._runs import ColumnSet
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.tree.node import Node, node
from dfschema.tree.walk import post_order
from dfschema.types import BOOLEAN
from dfschema.types.arguments import Argument, Constant, Operation


class Expr(Node, Argument):
    """A typed scalar expression. It never contains a plan."""

    __slots__ = ("_columns", "_hash", "correlated", "fallible", "type", "volatile")

    children: tuple["Expr", ...]
    type: pa.DataType
    volatile: bool
    """Whether two evaluations on one row may differ."""
    fallible: bool
    """Whether some row may make it raise, so that it must not see rows that a guard excludes."""
    correlated: bool
    """Whether it reads a column of an enclosing query."""
    _columns: ColumnSet | None
    _hash: int

    def _derive(
        self,
        tag: Hashable,
        children: tuple["Expr", ...],
        volatile: bool = False,
        fallible: bool = False,
    ) -> None:
        hashes: list[Hashable] = [tag]
        correlated = False
        for child in children:
            correlated |= child.correlated
            hashes.append(child._hash)
            volatile |= child.volatile
            fallible |= child.fallible
        self.children = children
        self.correlated = correlated
        self.volatile = volatile
        self.fallible = fallible
        self._hash = hash(tuple(hashes))
        self._columns = None

    @property
    def columns(self) -> ColumnSet:
        """The ids that it reads. Found on demand: at every level of a long sum it is quadratic."""
        if self._columns is None:
            self._columns = ColumnSet([e.id for e in post_order(self) if type(e) is ColumnRef])
        return self._columns

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Expr) and self._hash == other._hash and self._equals(other)
        )

    def __repr__(self) -> str:
        from dfschema.expr.display import describe

        return describe(self)


@node()
class ColumnRef(Expr):
    """The column with this id. The name is for display alone."""

    id: int
    type: pa.DataType = field(compare=False)
    name: str = field(compare=False)

    def __post_init__(self) -> None:
        self.children = ()
        self.volatile = self.fallible = self.correlated = False
        self._hash = self.id
        self._columns = None


@node()
class OuterRef(Expr):
    """In a subquery, a column of an enclosing query. To the subquery it is a constant."""

    id: int
    type: pa.DataType = field(compare=False)
    name: str = field(compare=False)

    def __post_init__(self) -> None:
        self._derive(("outer", self.id), ())
        self.correlated = True


@node()
class Literal(Expr, Constant):
    """A constant: None, or a hashable value that `pa.scalar(value, type)` takes.

    Dates, times, timestamps and durations are Arrow's integers, which `datetime` cannot all hold.
    """

    value: Any = field(compare=False)
    type: pa.DataType
    written: Expr | None = field(default=None, compare=False)
    """What it was converted from. Only a literal without this adapts to its neighbour's type."""
    # Floats compare by their text, which tells the zeros apart and makes NaN equal itself.
    _identity: Hashable = field(init=False)

    def __post_init__(self) -> None:
        self._identity = repr(self.value) if type(self.value) is float else self.value
        self._derive(("literal", self._identity), ())


@node()
class Spelling(Expr):
    """Text that stands for a value in a name: `now()` as what a literal was `written` as, say."""

    text: str
    type: pa.DataType

    def __post_init__(self) -> None:
        self._derive(self.text, ())


@node("*args")
class Call(Expr, Operation):
    """An operator or a function. Matches by name: `case Call("=", (left, right))`."""

    __match_args__ = ("name", "args")

    function: ScalarFunction
    args: tuple[Expr, ...]
    type: pa.DataType

    def __post_init__(self) -> None:
        function = self.function
        self._derive(function.name, self.args, function.volatile, function.fallible)

    @property
    def name(self) -> str:
        return self.function.name


@node("arg")
class Cast(Expr):
    """CAST, or with `null_on_error` TRY_CAST. `implicit` marks those that coercion inserted."""

    arg: Expr
    type: pa.DataType
    null_on_error: bool = False
    fallible_cast: bool = field(default=True, compare=False)
    """False when every value of the argument's type converts."""
    implicit: bool = field(default=False, compare=False)

    def __post_init__(self) -> None:
        fallible = self.fallible_cast and not self.null_on_error
        self._derive(("cast", self.type.id), (self.arg,), fallible=fallible)


@node("*args")
class And(Expr):
    """Three-valued AND. A fallible argument sees only the rows that those before it left open."""

    args: tuple[Expr, ...]

    def __post_init__(self) -> None:
        self.type = BOOLEAN
        self._derive("and", self.args)


@node("*args")
class Or(Expr):
    """Three-valued OR. A fallible argument sees only the rows that those before it left open."""

    args: tuple[Expr, ...]

    def __post_init__(self) -> None:
        self.type = BOOLEAN
        self._derive("or", self.args)


@node("*args")
class Case(Expr):
    """Searched CASE. `args` alternates conditions and results, and ends with the ELSE result."""

    args: tuple[Expr, ...]

    def __post_init__(self) -> None:
        self.type = self.args[-1].type
        self._derive("case", self.args)


@node("*args")
class Coalesce(Expr):
    """The first argument that is not NULL. Those after it are not evaluated."""

    args: tuple[Expr, ...]

    def __post_init__(self) -> None:
        self.type = self.args[0].type
        self._derive("coalesce", self.args)


@node("arg")
class InList(Expr):
    """Three-valued `arg IN (values)`, for constants of the argument's type, None among them."""

    arg: Expr
    values: tuple[Any, ...]

    def __post_init__(self) -> None:
        self.type = BOOLEAN
        self._derive(("in", len(self.values)), (self.arg,))


@node()
class Random(Expr):
    """`random()`. A row's value follows from `seed`, its partition and its place in it.

    Without a seed, each run draws one. `site` then tells apart the calls of one query.
    """

    seed: int | None
    site: int = 0

    def __post_init__(self) -> None:
        self.type = pa.float64()
        self._derive(("random", self.seed, self.site), (), volatile=True)


@node("*operands")
class AggregateCall(Expr):
    """An aggregate, which only an operator computes. If `filtered`, FILTER is the last operand."""

    name: str
    operands: tuple[Expr, ...]
    type: pa.DataType
    distinct: bool = False
    filtered: bool = False

    def __post_init__(self) -> None:
        self._derive(self.name, self.operands)

    @property
    def args(self) -> tuple[Expr, ...]:
        return self.operands[:-1] if self.filtered else self.operands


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


@node("*operands")
class WindowCall(AggregateCall):
    """A window function, or an aggregate over each row's frame."""

    frame: Frame = field(default_factory=Frame)
    ignore_nulls: bool = False


class SortKey(NamedTuple):
    column: ColumnRef
    descending: bool = False
    nulls_first: bool = False


Ordering: TypeAlias = tuple[SortKey, ...]


if TYPE_CHECKING:
    # Before Python 3.13, only this one takes a default.
    import typing_extensions

    _Definition = typing_extensions.TypeVar("_Definition", bound=Expr, default=Expr, covariant=True)
else:
    _Definition = TypeVar("_Definition")


class Computed(NamedTuple, Generic[_Definition]):
    """The definition of a column."""

    column: ColumnRef
    expr: _Definition


TRUE = Literal(True, BOOLEAN)
FALSE = Literal(False, BOOLEAN)
NULL = Literal(None, pa.null())
