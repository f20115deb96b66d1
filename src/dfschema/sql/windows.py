"""Binds the window functions of one query block."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlglot import exp

from dfschema.errors import GroupingError, PlanError, UnsupportedError
from dfschema.expr import aggregates, build, types
from dfschema.expr.display import frame_name
from dfschema.expr.functions import FUNCTIONS
from dfschema.expr.nodes import (
    Bound,
    ColumnRef,
    Computed,
    Expr,
    Frame,
    Literal,
    SortKey,
    WindowCall,
)
from dfschema.expr.rewrite import replace
from dfschema.logical.nodes import LogicalPlan, Window
from dfschema.logical.shapes import WindowKeys
from dfschema.sources.catalog import fold_case
from dfschema.sql.calls import read_call, unknown_function
from dfschema.sql.keys import KeyColumns
from dfschema.sql.statement import Statement
from dfschema.sql.syntax import allow_only, identifier
from dfschema.text import quoted

if TYPE_CHECKING:
    from dfschema.sql.expressions import ExpressionBinder

_PARTS = ("partition_by", "order", "spec")


class OrderTerm(NamedTuple):
    value: Expr
    descending: bool
    nulls_first: bool


class _Use(NamedTuple):
    """One OVER clause, before its keys have columns."""

    result: ColumnRef
    call: WindowCall
    partition_by: list[Expr]
    order_by: list[OrderTerm]
    node: exp.Expr


def direction_of(term: exp.Expr) -> tuple[bool, bool]:
    allow_only(term, ("this", "desc", "nulls_first"))
    return bool(term.args.get("desc")), bool(term.args.get("nulls_first"))


class Windows:
    """A window function binds to the column that will hold its result."""

    def __init__(self, statement: Statement, definitions: Sequence[exp.Expr] = ()) -> None:
        self._statement = statement
        self._uses: list[_Use] = []
        self.results: set[int] = set()
        self._named: dict[str, dict[str, Any]] = {}
        for definition in definitions:
            name = identifier(definition.this)
            if fold_case(name) in self._named:
                raise statement.locate(
                    PlanError(f"window {quoted(name)} is defined twice"), definition
                )
            self._named[fold_case(name)] = self._parts(definition)

    def __bool__(self) -> bool:
        return bool(self._uses)

    def expressions(self) -> Iterator[Expr]:
        for use in self._uses:
            yield from (use.call, *use.partition_by, *(term.value for term in use.order_by))

    def is_windowed(self, expr: Expr) -> bool:
        return bool(self.results) and not self.results.isdisjoint(expr.columns)

    def _parts(self, node: exp.Expr) -> dict[str, Any]:
        """The parts of a window, with those of the named one that it builds on."""
        allow_only(node, ("this", "alias", "over", *_PARTS))
        parts = {key: node.args[key] for key in _PARTS if node.args.get(key)}
        if not node.args.get("alias"):
            return parts
        name = identifier(node.args["alias"])
        if fold_case(name) not in self._named:
            raise PlanError(f"no window named {quoted(name)}")
        base = self._named[fold_case(name)]
        if base.keys() & parts.keys():
            raise PlanError(f"a window can add to {quoted(name)}, but not replace a part of it")
        return base | parts

    def bind(self, node: exp.Expr, binder: "ExpressionBinder") -> ColumnRef:
        syntax, parts = read_call(node.this), self._parts(node)
        name = syntax.name
        if not (aggregates.is_aggregate(name) or name in aggregates.WINDOW_FUNCTIONS):
            if name in FUNCTIONS:
                raise PlanError(f"{name} is neither an aggregate nor a window function")
            raise unknown_function(name)
        partition_by = [binder.bind(key) for key in parts.get("partition_by", ())]
        terms = parts["order"].expressions if "order" in parts else ()
        order_by = [OrderTerm(binder.bind(term.this), *direction_of(term)) for term in terms]
        call = aggregates.window_call(
            name,
            [binder.bind(arg) for arg in syntax.args],
            _frame(parts["spec"], order_by, binder) if "spec" in parts else Frame(),
            distinct=syntax.distinct,
            where=None if syntax.where is None else binder.condition(syntax.where),
            ignore_nulls=syntax.ignore_nulls,
        )
        if any(map(self.is_windowed, [call, *partition_by, *(term.value for term in order_by)])):
            raise GroupingError("window functions cannot be nested")
        name = _name(call, partition_by, order_by, binder.name_of)
        result = self._statement.ids.column(call.type, name)
        self._uses.append(_Use(result, call, partition_by, order_by, node))
        self.results.add(result.id)
        return result

    def plan(self, input: LogicalPlan, prepare: Callable[[Expr, exp.Expr], Expr]) -> LogicalPlan:
        """One operator for each distinct window, in the order of the text.

        `OVER ()` comes first, so that it sees the rows before another window has sorted them.
        """
        keys = KeyColumns(self._statement.ids, "A window")
        windows: dict[WindowKeys, list[Computed[WindowCall]]] = {}
        partitionings: dict[frozenset[ColumnRef], tuple[ColumnRef, ...]] = {}
        for result, call, partition_by, order_by, node in self._uses:
            listed = dict.fromkeys(keys.column(prepare(key, node)) for key in partition_by)
            # PARTITION BY a, b and b, a can share a sort.
            columns = partitionings.setdefault(frozenset(listed), tuple(listed))
            ordering = tuple(
                SortKey(keys.column(prepare(key, node)), *rest) for key, *rest in order_by
            )
            operands = tuple(prepare(operand, node) for operand in call.operands)
            frame = call.frame
            if ordering:
                frame = _over_key(frame, order_by[0].value, ordering[0].column)
            call = WindowCall(
                call.name,
                operands,
                call.type,
                call.distinct,
                call.filtered,
                frame,
                call.ignore_nulls,
            )
            windows.setdefault(WindowKeys(columns, ordering), []).append(Computed(result, call))
        plan = keys.add_to(input)
        for window in sorted(windows, key=any):
            plan = Window(plan, window, tuple(windows[window]))
        return plan


def _name(
    call: WindowCall,
    partition_by: list[Expr],
    order_by: list[OrderTerm],
    name_of: Callable[[Expr], str],
) -> str:
    clauses = []
    if partition_by:
        clauses.append("PARTITION BY " + ", ".join(map(name_of, partition_by[:8])))
    if order_by:
        terms = (name_of(term.value) + " DESC" * term.descending for term in order_by[:8])
        clauses.append("ORDER BY " + ", ".join(terms))
    if call.frame != Frame():
        clauses.append(frame_name(call.frame))
    return f"{name_of(call)} OVER ({' '.join(clauses)})"


def _over_key(frame: Frame, key: Expr, column: ColumnRef) -> Frame:
    """`frame`, with the limits of its RANGE computed from the column that now holds `key`."""
    start, end = (
        bound if bound.value is None else Bound(value=replace(bound.value, {key: column}))
        for bound in (frame.start, frame.end)
    )
    return Frame(frame.unit, start, end)


def _frame(spec: exp.Expr, order_by: list[OrderTerm], binder: "ExpressionBinder") -> Frame:
    allow_only(spec, ("kind", "start", "start_side", "end", "end_side", "exclude"))
    if (exclude := spec.args.get("exclude")) and exclude.name.upper() != "NO OTHERS":
        raise UnsupportedError("EXCLUDE is not supported in a window frame")
    unit = str(spec.args["kind"]).lower()
    bounds, places = [], []
    for end in ("start", "end"):
        amount = spec.args.get(end) or "CURRENT ROW"
        side = str(spec.args.get(f"{end}_side") or "").upper()
        sign = {"PRECEDING": -1, "FOLLOWING": 1}.get(side, 0)
        if (amount == "CURRENT ROW") == bool(sign):
            raise PlanError("an end of a frame is CURRENT ROW, or is PRECEDING or FOLLOWING")
        if isinstance(amount, str):
            bounds.append(Bound() if sign else Bound(0))
            places.append(2 * sign)
        else:
            bounds.append(
                _offset(unit, binder.constant(amount, "a frame's offset"), sign, order_by)
            )
            places.append(sign)
    if places[0] > min(places[1], 1) or places[1] < -1:
        raise PlanError("a frame cannot start after it ends")
    return Frame(unit, *bounds)


def _offset(unit: str, amount: Literal, sign: int, order_by: list[OrderTerm]) -> Bound:
    is_number = types.is_numeric(amount.type)
    parts = amount.value if types.is_interval(amount.type) else [amount.value] * is_number
    if amount.value is None or not all(part >= 0 for part in parts):
        raise PlanError("a frame's offset cannot be negative or NULL")
    if unit != "range":
        if not types.is_integer(amount.type):
            raise PlanError(f"the offset of a {unit.upper()} frame must be an integer")
        return Bound(sign * amount.value)
    if len(order_by) != 1:
        raise PlanError("a RANGE frame with an offset needs exactly one ORDER BY key")
    ((key, descending, _),) = order_by
    if types.is_time(key.type):
        # A time would wrap at midnight, so the limit is an instant on or around the epoch's day.
        key = build.call("+", Literal(0, types.DATE), key)
    return Bound(value=build.call("+" if (sign > 0) != descending else "-", key, amount))
