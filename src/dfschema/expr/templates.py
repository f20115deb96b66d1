"""One expression that stands for many columns.

A template has a `Slot` where each of its columns reads a different source. Binding, typing and
every rule see it once. Only the definitions of a projection, an aggregate or a window hold one.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import field
from functools import partial
from itertools import accumulate
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar, cast

import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import AggregateCall
from dfschema.expr.display import Pieces, call_pieces, show_columns
from dfschema.expr.nodes import TRUE, And, Call, Coalesce, ColumnRef, Computed, Expr, Literal
from dfschema.functions.scalar.registry import FUNCTIONS
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.schema import DFSchema, views
from dfschema.tree.node import node
from dfschema.tree.walk import post_order, transform
from dfschema.types import BOOLEAN, VARCHAR

_Expr = TypeVar("_Expr", bound=Expr)

CONJUNCTION = "AND"
"""What an `Across` of `bool_and` is written as if it is a condition, whose terms are never NULL."""


@node()
class Slot(Expr):
    """Two or more columns of one type. Column `i` of a template reads `ids[i]`."""

    ids: ColumnList
    type: pa.DataType = field(compare=False)
    fields: DFSchema = field(compare=False)
    """The fields of `ids`, for their names."""
    name: str = field(default="COLUMNS", compare=False)
    """What stands for each column's name in the default name of an output."""

    def __post_init__(self) -> None:
        self._derive(self.ids, ())
        self.width = len(self.ids)
        self._columns = ColumnSet(self.ids)

    def ref(self, place: int) -> ColumnRef:
        return ColumnRef(self.ids[place], self.type, views.name_at(self.fields, place))

    def at(self, places: ColumnList) -> "Slot | ColumnRef":
        if len(places) == 1:
            return self.ref(places[0])
        fields = views.select_runs(self.fields, places)
        return Slot(self.ids.take(places), self.type, fields, self.name)

    def _output_name(self) -> str:
        return self.name

    def _pieces(self, as_written: bool) -> Pieces:
        yield self.name if as_written else show_columns(self.ids, self.fields)


@node("*keys")
class Matches(Expr):
    """In the FILTER of a PIVOT's aggregate: whether a row belongs to the template's column.

    It does to column `i` if each key, as text, is not distinct from its `texts[i]`. No two columns
    have the same texts.
    """

    keys: tuple[Expr, ...]
    texts: pa.RecordBatch
    """A column for each key, and a row for each column of the template."""

    def __post_init__(self) -> None:
        self.type = BOOLEAN
        self._derive("matches", self.keys)
        self.width = self.texts.num_rows

    def ref(self, place: int) -> Expr:
        texts = (Literal(each[place].as_py(), VARCHAR) for each in self.texts.columns)
        keys = (build.coerce(key, VARCHAR) for key in self.keys)
        return build.conjoin(map(partial(build.call, "is_not_distinct_from"), keys, texts))

    def at(self, places: ColumnList) -> Expr:
        if len(places) == 1:
            return self.ref(places[0])
        runs = [self.texts[start:stop] for start, stop in places.each_run()]
        return Matches(self.keys, pa.concat_batches(runs))

    def _pieces(self, as_written: bool) -> Pieces:
        yield from (*call_pieces("", self.keys), f" IS EACH OF {self.width:,} VALUES")


@node()
class Names(Expr):
    """In an `Across`: the name of the template's column."""

    fields: DFSchema

    def __post_init__(self) -> None:
        self.type = VARCHAR
        self._derive(("names", len(self.fields)), ())
        self.width = len(self.fields)
        self._columns = ColumnSet()

    def ref(self, place: int) -> Expr:
        return Literal(views.name_at(self.fields, place), VARCHAR)

    def at(self, places: ColumnList) -> Expr:
        fields = views.select_runs(self.fields, places)
        return self.ref(places[0]) if len(places) == 1 else Names(fields)

    def _pieces(self, as_written: bool) -> Pieces:
        yield "alias(COLUMNS)"


@node("*args")
class Across(Expr):
    """For each row, an aggregate of the values of several columns.

    Of a window function, it is the list of that function's result for each column.
    The columns come in parts, each a template. Their slots are not those of a template around it.
    """

    call: AggregateCall
    """With a NULL for each input."""
    args: tuple[Expr, ...]
    """For each part in turn, the inputs of `call` and then its filter."""
    widths: tuple[int, ...]
    """How many columns each part has."""
    order: ColumnList | None = None
    """If it matters and the parts do not have it, the order in which to take their columns."""
    written: str = field(default="", compare=False)
    """The function that the query named."""

    def __post_init__(self) -> None:
        name = self.call.name
        self.type = pa.list_(self.call.type) if name in WINDOW_FUNCTIONS else self.call.type
        self._derive(("across", name), self.args, fallible=name in ("sum", "ntile"))
        self.width = min(self.width, 1)

    @staticmethod
    def of(
        parts: Sequence[tuple[ColumnList, AggregateCall]], written: str = "", in_order: bool = False
    ) -> "Across":
        """From each part's places, and its call as a template. The calls have the same types."""
        first = parts[0][1]
        blanks: list[Expr] = [Literal(None, each.type) for each in first.input_args]
        blanks += first.args[len(blanks) :]
        blanks += (key.with_children([Literal(None, key.type)]) for key in first.order_by)
        call = first.with_children(blanks + [TRUE] * first.filtered)
        args = tuple(
            e for _, own in parts for e in (*own.inputs, *own.operands[-1:] * own.filtered)
        )
        order = ColumnList.concat(places for places, _ in parts).places_in_order()
        in_order = in_order or call.name in WINDOW_FUNCTIONS or call.function.depends_on_order
        kept = order if in_order and len(order.runs()) > 1 else None
        return Across(call, args, tuple(len(places) for places, _ in parts), kept, written)

    @property
    def aggregate(self) -> str:
        return self.call.name

    @property
    def is_plain(self) -> bool:
        """Whether it is an aggregate of one input, without DISTINCT."""
        is_aggregate = self.aggregate not in WINDOW_FUNCTIONS and not self.call.distinct
        return is_aggregate and len(self.args) == len(self.widths)

    def parts(self) -> list[tuple[int, tuple[Expr, ...]]]:
        """The width and the arguments of each."""
        arity = len(self.args) // len(self.widths)
        return [
            (each, self.args[i * arity : (i + 1) * arity]) for i, each in enumerate(self.widths)
        ]

    def each_argument(self) -> Iterator[Expr]:
        """Those of each column in turn."""
        parts, firsts = self.parts(), list(accumulate(self.widths, initial=0))
        for column in self.order or range(firsts[-1]):
            at = bisect_right(firsts, column) - 1
            yield from (member(each, column - firsts[at]) for each in parts[at][1])

    def _pieces(self, as_written: bool) -> Pieces:
        if not as_written:
            return call_pieces(f"{self.aggregate}_across", self.args)
        return call_pieces(self.written or self.aggregate, self.each_argument())


@node("source")
class Elements(Expr):
    """Column `i` of a template reads the element at `places[i]` of the list of an `Across`."""

    source: Expr
    places: ColumnList
    fields: DFSchema = field(compare=False)
    """Those of the columns, for their names."""

    def __post_init__(self) -> None:
        self.type = self.source.type.value_type
        self._derive(("elements", self.places), (self.source,))
        self.width = len(self.places)

    def ref(self, place: int) -> Expr:
        return build.call("list_extract", self.source, self.places[place] + 1)

    def at(self, places: ColumnList) -> Expr:
        if len(places) == 1:
            return self.ref(places[0])
        fields = views.select_runs(self.fields, places)
        return Elements(self.source, self.places.take(places), fields)

    def _pieces(self, as_written: bool) -> Pieces:
        yield self.source


class Template(NamedTuple, Generic[_Expr]):
    """The definition of several columns. If `expr` has no slot left, they are all equal."""

    results: Slot
    """Its ids ascend."""
    expr: _Expr

    def member(self, place: int) -> Computed[_Expr]:
        return Computed(self.results.ref(place), member(self.expr, place))


Definition: TypeAlias = Computed[Any] | Template[Any]

_VARYING = Slot, Matches, Names, Elements


def _has_slots(expr: Expr) -> bool:
    return expr.width > 1


def slots(expr: Expr) -> list[Slot]:
    """The slots that vary with the template's column."""
    return [each for each in post_order(expr, _has_slots) if type(each) is Slot]


def source_fields(template: Expr) -> DFSchema:
    """The fields of the columns that it is repeated for."""
    parts = post_order(template, _has_slots)
    return next(each.fields for each in parts if isinstance(each, Slot | Names | Elements))


def _rewritten(
    expr: _Expr, rewrite: Callable[[Expr], Expr], enter: Callable[[Expr], object]
) -> _Expr:
    """An aggregate stays one, and any other expression may become any."""
    root: Expr = expr
    return cast(_Expr, transform(root, rewrite, enter))


def sliced(expr: _Expr, places: ColumnList) -> _Expr:
    """The template of only some of its columns. Of one, it is that column's expression."""
    return _rewritten(expr, lambda e: e.at(places) if isinstance(e, _VARYING) else e, _has_slots)


def member(expr: _Expr, place: int) -> _Expr:
    """The expression of one column."""
    return _rewritten(expr, lambda e: e.ref(place) if isinstance(e, _VARYING) else e, _has_slots)


def written_out(expr: _Expr) -> _Expr:
    """With an argument for each column in each `Across`. Costs those columns."""
    return _rewritten(expr, _written_out, lambda each: each.width)


def _written_out(expr: Expr) -> Expr:
    if type(expr) is not Across:
        return expr
    args = tuple(expr.each_argument())
    match expr.aggregate if expr.is_plain else None:
        case "min" | "max" as extreme:
            return Call(FUNCTIONS["least" if extreme == "min" else "greatest"], args, expr.type)
        case "any_value":
            return Coalesce(args)
        case "bool_and" if expr.written == CONJUNCTION:
            return And(args)
    return Across(expr.call, args, (1,) * sum(expr.widths), None, expr.written)


def each_column(definitions: Iterable[Definition]) -> Iterator[Computed[Any]]:
    """A plain definition for each column."""
    for column, expr in definitions:
        expr = _with_plain_parts(expr)
        if type(column) is ColumnRef:
            yield Computed(column, expr)
        else:
            assert type(column) is Slot
            yield from map(Template(column, expr).member, range(column.width))


def expand_overlapping(
    definitions: Iterable[Definition], columns: ColumnSet
) -> Iterator[Definition]:
    """The same definitions, with those that have any of `columns` in a slot written out."""
    for each in definitions:
        parts = post_order(each.expr, lambda part: part.width) if columns else ()
        if any(type(part) is Slot and not part.columns.isdisjoint(columns) for part in parts):
            yield from each_column([each])
        else:
            yield each


def _with_plain_parts(expr: Expr) -> Expr:
    """With each `Across` written out, once for all the columns."""
    return written_out(expr) if expr.width else expr


def defined_ids(definitions: Iterable[Definition]) -> ColumnList:
    columns = [column for column, _ in definitions]
    if Slot not in map(type, columns):
        return ColumnList([column.id for column in columns])  # type: ignore[union-attr]
    return ColumnList.concat(c.ids if type(c) is Slot else c.columns for c in columns)


def prune(definitions: Iterable[Definition], needed: ColumnSet) -> tuple[Definition, ...]:
    """The definitions of the `needed` columns."""
    kept: list[Definition] = []
    for each in definitions:
        if not isinstance(each, Template):
            if each.column.id in needed:
                kept.append(each)
        elif places := each.results.ids.positions_in(needed):
            whole = len(places) == each.results.width
            kept.append(
                each if whole else define(each.results.at(places), sliced(each.expr, places))
            )
    return tuple(kept)


def define(column: ColumnRef | Slot, expr: Expr) -> Definition:
    return Template(column, expr) if isinstance(column, Slot) else Computed(column, expr)


def redefined(definitions: Sequence[Definition], exprs: Sequence[Expr]) -> tuple[Definition, ...]:
    return tuple(define(each[0], expr) for each, expr in zip(definitions, exprs, strict=True))
