"""Binds an expression that holds `COLUMNS(…)` once for each of those columns."""

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from dfschema.errors import PlanError, TypeMismatchError, UnsupportedError
from dfschema.expr.nodes import ColumnRef, Expr
from dfschema.expr.types import is_numeric
from dfschema.sql.selection import Selection, is_selector, select
from dfschema.text import quoted

if TYPE_CHECKING:
    from dfschema.sql.expressions import ExpressionBinder

_BACKSLASH_CODE = re.compile(r"\\(.?)", re.DOTALL)


class Expanded(NamedTuple):
    exprs: list[Expr]
    selection: Selection | None = None
    """None for an expression without COLUMNS, which has one value."""


class Expansion:
    """Binding finds the selector, so an expression without one pays for no search."""

    def __init__(self, binder: "ExpressionBinder") -> None:
        self._binder = binder
        self._is_allowed = False
        self._selection: Selection | None = None
        self._selectors: set[int] = set()
        self._columns: list[Expr] = []
        self._current = 0
        self._subqueries: dict[int, Expr] = {}

    def bind(self, node: exp.Expr, bind: Callable[[exp.Expr], Expr] | None = None) -> Expanded:
        """`node` for each column of its selector. A selector on its own gives the columns."""
        binder = self._binder
        if bind is None and is_selector(node):
            selection = select(binder, node)
            return Expanded(self._values(selection), selection)
        bind, faults = bind or binder.bind, binder.statement.faults
        self._is_allowed = True
        try:
            exprs = [bind(node)]
            while len(exprs) < len(self._columns) and binder.statement.faults == faults:
                self._current = len(exprs)
                exprs.append(bind(node))
            return Expanded(exprs, self._selection)
        finally:
            self._is_allowed = False
            self._subqueries.clear()
            if self._selectors:
                self._selection, self._selectors, self._columns, self._current = None, set(), [], 0

    @property
    def column(self) -> Expr | None:
        """The one that is being bound for."""
        return self._columns[self._current] if self._columns else None

    def current(self, node: exp.Expr) -> Expr:
        """What a `COLUMNS(…)` stands for this time round."""
        if not self._is_allowed:
            raise PlanError(
                "COLUMNS is allowed only in SELECT, WHERE, ORDER BY, DISTINCT ON and UNPIVOT, "
                "and not inside another"
            )
        if id(node) not in self._selectors:
            selection, columns = self._resolve(node)
            if self._selection is None:
                self._selection, self._columns = selection, columns
            elif columns != self._columns:
                raise PlanError("every COLUMNS in one expression must select the same columns")
            self._selectors.add(id(node))
        return self._columns[self._current]

    def subquery(self, node: exp.Expr, bind: Callable[[exp.Expr], Expr]) -> Expr:
        """It is the same for every column, and so is bound and computed once."""
        if not self._is_allowed:
            return bind(node)
        if id(node) not in self._subqueries:
            self._subqueries[id(node)] = bind(node)
        return self._subqueries[id(node)]

    def arguments(self, nodes: Iterable[exp.Expr]) -> list[Expr]:
        """Binds a list, in which `*COLUMNS(…)` or `UNPACK(COLUMNS(…))` is all of its columns."""
        exprs: list[Expr] = []
        for node in nodes:
            if type(node) is not exp.Anonymous or node.name.lower() != "unpack":
                exprs.append(self._binder.bind(node))
            elif len(node.expressions) == 1:
                exprs += self.apart(node.expressions[0])
            else:
                raise PlanError("UNPACK takes one expression with COLUMNS")
        return exprs

    def apart(self, node: exp.Expr, bind: Callable[[exp.Expr], Expr] | None = None) -> list[Expr]:
        """As `bind`, for a part whose selector has nothing to do with any around it."""
        inner = self._binder.expansion = Expansion(self._binder)
        try:
            return inner.bind(node, bind).exprs
        finally:
            self._binder.expansion = self

    def _resolve(self, node: exp.Expr) -> tuple[Selection, list[Expr]]:
        self._is_allowed = False
        try:
            selection = select(self._binder, node)
            return selection, self._values(selection)
        finally:
            self._is_allowed = True

    def _values(self, selection: Selection) -> list[Expr]:
        values: list[Expr] = list(self._binder.scope.refs(selection.positions))
        for position, entry in selection.edits.items():
            if entry.arg_key == "replace":
                values[selection.positions.index(position)] = self._binder.bind(entry.this)
        return values


def blame(error: PlanError, column: Expr) -> PlanError:
    """Tells an error of types which column it arose for, since the query does not name it."""
    if isinstance(error, TypeMismatchError | UnsupportedError) and type(column) is ColumnRef:
        message = f"{error.message}, for column {quoted(column.name)}"
        hint = ": COLUMNS(…, type := 'numeric') selects by type"
        error.args = (message if is_numeric(column.type) else message + hint,)
    return error


def output_names(binder: "ExpressionBinder", selection: Selection, alias: str | None) -> list[str]:
    r"""The columns' own, or `alias` with `\0` as that name and `\1` to `\9` as its groups."""
    names = binder.scope.select(selection.positions).schema.names
    for position, entry in selection.edits.items():
        names[selection.positions.index(position)] = entry.alias
    if alias is None:
        return names
    for code in _BACKSLASH_CODE.findall(alias):
        if code not in ("\\", *("0" if selection.pattern is None else "0123456789")):
            raise PlanError(
                rf"in the alias {quoted(alias)}, a backslash must come before another, "
                "before 0, or before the number of a group in the pattern of COLUMNS"
            )
    whole_name = rf"\A(?s:.*?)(?:{selection.pattern or ''})(?s:.*)\z"
    try:
        renamed = pc.replace_substring_regex(pa.array(names, pa.string()), whole_name, alias)
    except pa.ArrowInvalid:
        raise PlanError(f"the alias {quoted(alias)} names a group that the pattern lacks") from None
    return [new or old for new, old in zip(renamed.to_pylist(), names, strict=True)]
