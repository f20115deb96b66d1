"""Expression nodes. Constructors trust their arguments; `expr.build` checks and coerces them."""

from collections.abc import Hashable
from dataclasses import field
from string import Formatter
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeAlias, TypeVar

import pyarrow as pa

from dfschema._runs import ColumnSet
from dfschema.expr.display import (
    Pieces,
    Printable,
    call_pieces,
    case_pieces,
    constant_text,
    describe,
    identifier,
    labelled_pieces,
    separated,
)
from dfschema.functions.scalar.entry import SHADOWING, ScalarFunction
from dfschema.text import listing, printable
from dfschema.tree.node import Node, node
from dfschema.tree.walk import post_order
from dfschema.types import BOOLEAN, type_name
from dfschema.types.arguments import Argument, Constant, Operation


class Expr(Node, Argument, Printable):
    """A typed scalar expression. It never contains a plan."""

    __slots__ = ("_columns", "_hash", "correlated", "fallible", "type", "volatile", "width")

    children: tuple["Expr", ...]
    type: pa.DataType
    volatile: bool
    """Whether two evaluations on one row may differ."""
    fallible: bool
    """Whether some row may make it raise, so that it must not see rows that a guard excludes."""
    correlated: bool
    """Whether it reads a column of an enclosing query."""
    width: int
    """How many columns it stands for if it holds a template's slot, and otherwise 0."""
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
        correlated, width = False, 0
        for child in children:
            if child.width > width:
                width = child.width
            correlated |= child.correlated
            hashes.append(child._hash)
            volatile |= child.volatile
            fallible |= child.fallible
        self.children = children
        self.correlated = correlated
        self.width = width
        self.volatile = volatile
        self.fallible = fallible
        self._hash = hash(tuple(hashes))
        self._columns = None

    @property
    def columns(self) -> ColumnSet:
        """The ids that it reads. Found on demand: at every level of a long sum it is quadratic."""
        if (columns := self._columns) is None:
            columns = self._columns = _columns_read(self)
        return columns

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Expr) and self._hash == other._hash and self._equals(other)
        )

    def __repr__(self) -> str:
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
        self.width = 0
        self._hash = self.id
        self._columns = None

    def _pieces(self, as_written: bool) -> Pieces:
        yield identifier(self.name) if as_written else f"{printable(self.name)}#{self.id}"

    def _output_name(self) -> str:
        return self.name


def _columns_read(expr: Expr) -> ColumnSet:
    if type(expr) is ColumnRef:
        return ColumnSet([expr.id])
    parts = post_order(expr)
    columns = ColumnSet([each.id for each in parts if type(each) is ColumnRef])
    if not expr.width:
        return columns
    return ColumnSet.concat([columns, *(e.columns for e in parts if e.width and not e.children)])


@node()
class OuterRef(Expr):
    """In a subquery, a column of an enclosing query. To the subquery it is a constant."""

    id: int
    type: pa.DataType = field(compare=False)
    name: str = field(compare=False)

    def __post_init__(self) -> None:
        self._derive(("outer", self.id), ())
        self.correlated = True

    def _pieces(self, as_written: bool) -> Pieces:
        yield identifier(self.name) if as_written else f"outer({printable(self.name)}#{self.id})"


@node()
class Literal(Expr, Constant):
    """A constant: None, or a hashable value that `pa.scalar(value, type)` takes.

    Dates, times, timestamps and durations are Arrow's integers, which `datetime` cannot all hold.
    Lists and structs are tuples.
    """

    value: Any = field(compare=False)
    type: pa.DataType
    written: Expr | None = field(default=None, compare=False)
    """What it was converted from. Only a literal without this adapts to its neighbour's type."""
    # Floats compare by their text, which tells the zeros apart and makes NaN equal itself.
    _identity: Hashable = field(init=False)

    def __post_init__(self) -> None:
        self._identity = repr(self.value) if type(self.value) in (float, tuple) else self.value
        self._derive(("literal", self._identity), ())

    def _pieces(self, as_written: bool) -> Pieces:
        yield self.written if as_written and self.written else constant_text(self.value, self.type)


@node()
class Spelling(Expr):
    """Text that stands for a value in a name: `now()` as what a literal was `written` as, say."""

    text: str
    type: pa.DataType

    def __post_init__(self) -> None:
        self._derive(self.text, ())

    def _pieces(self, as_written: bool) -> Pieces:
        yield self.text


@node("*args")
class Call(Expr, Operation):
    """An operator or a function. Matches by name: `case Call("=", (left, right))`."""

    __match_args__ = ("name", "args")

    function: ScalarFunction
    args: tuple[Expr, ...]
    type: pa.DataType
    name: str = field(init=False, compare=False)

    def __post_init__(self) -> None:
        function = self.function
        self.name = function.name
        self._derive(function.name, self.args, function.volatile, function.fallible)

    def _pieces(self, as_written: bool) -> Pieces:
        name, notation = self.name, self.function.notation
        if name == "struct_pack":
            labels = (f"{identifier(each.name)} := " for each in self.type)
            yield from labelled_pieces(name, labels, self.args)
        elif notation is None:
            is_quoted = as_written and self.function.is_keyword
            yield from call_pieces(
                f'"{name}"' if is_quoted else name.removeprefix(SHADOWING), self.args
            )
        elif notation.form:
            for text, place, *_ in Formatter().parse(notation.form):
                yield from (text, self.args[int(place)]) if place else (text,)
        else:
            yield notation.before
            yield from separated(
                self.args, notation.between_in_names if as_written else notation.between
            )
            yield notation.after

    def _is_operator(self) -> bool:
        return self.function.notation is not None and not self.function.notation.form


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

    def _pieces(self, as_written: bool) -> Pieces:
        if as_written and self.implicit:
            yield self.arg
        else:
            name = type_name(self.type).replace(",", ", " if as_written else ",")
            yield from ("TRY_CAST(" if self.null_on_error else "CAST(", self.arg, f" AS {name})")


@node("*args")
class And(Expr):
    """Three-valued AND. A fallible argument sees only the rows that those before it left open."""

    args: tuple[Expr, ...]

    def __post_init__(self) -> None:
        self.type = BOOLEAN
        self._derive("and", self.args)

    def _pieces(self, as_written: bool) -> Pieces:
        return separated(self.args, " AND ")

    def _is_operator(self) -> bool:
        return True


@node("*args")
class Or(Expr):
    """Three-valued OR. A fallible argument sees only the rows that those before it left open."""

    args: tuple[Expr, ...]

    def __post_init__(self) -> None:
        self.type = BOOLEAN
        self._derive("or", self.args)

    def _pieces(self, as_written: bool) -> Pieces:
        return separated(self.args, " OR ")

    def _is_operator(self) -> bool:
        return True


@node("*args")
class Case(Expr):
    """Searched CASE. `args` alternates conditions and results, and ends with the ELSE result."""

    args: tuple[Expr, ...]

    def __post_init__(self) -> None:
        self.type = self.args[-1].type
        self._derive("case", self.args)

    def _pieces(self, as_written: bool) -> Pieces:
        return case_pieces(self.args, as_written)


@node("*args")
class Coalesce(Expr):
    """The first argument that is not NULL. Those after it are not evaluated."""

    args: tuple[Expr, ...]

    def __post_init__(self) -> None:
        self.type = self.args[0].type
        self._derive("coalesce", self.args)

    def _pieces(self, as_written: bool) -> Pieces:
        return call_pieces("COALESCE", self.args)


@node("arg")
class Try(Expr):
    """NULL for each row on which its argument fails."""

    arg: Expr

    def __post_init__(self) -> None:
        self.type = self.arg.type
        self._derive("try", (self.arg,))
        self.fallible = False

    def _pieces(self, as_written: bool) -> Pieces:
        return call_pieces("TRY", [self.arg])


@node("arg")
class InList(Expr):
    """Three-valued `arg IN (values)`, for constants of the argument's type, None among them."""

    arg: Expr
    values: tuple[Any, ...]

    def __post_init__(self) -> None:
        self.type = BOOLEAN
        self._derive(("in", len(self.values)), (self.arg,))

    def _pieces(self, as_written: bool) -> Pieces:
        constants = (constant_text(each, self.arg.type) for each in self.values)
        yield from (self.arg, f" IN ({listing(constants, len(self.values))})")

    def _is_operator(self) -> bool:
        return True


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

    def _pieces(self, as_written: bool) -> Pieces:
        yield f"random({'' if self.seed is None else self.seed})"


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
