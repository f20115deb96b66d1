"""Finds the terms of a predicate that a source can test against what it knows of its rows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from dfschema._runs import ColumnSet
from dfschema.expr.nodes import Call, ColumnRef, Expr, InList, Literal
from dfschema.expr.rewrite import conjuncts
from dfschema.sources.protocol import ColumnFilter, Comparison
from dfschema.types import has_bounds

_AS_WRITTEN: dict[str, Comparison] = {
    "=": "=",
    "is_not_distinct_from": "=",
    "<": "<",
    "<=": "<=",
    ">": ">",
    ">=": ">=",
}
_MIRRORED: dict[str, Comparison] = {**_AS_WRITTEN, "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class _Test(NamedTuple):
    column: ColumnRef
    operator: Comparison
    value: Any = None
    """As a literal holds it, or for `in` a list of such values."""


def testable_terms(predicate: Expr, columns: ColumnSet) -> list[Expr]:
    """The terms that `column_filters` translates."""
    return [term for term, _ in _tests(predicate, columns)]


def column_filters(predicate: Expr, columns: ColumnSet, ids: ColumnSet) -> tuple[ColumnFilter, ...]:
    """Filters that each row of `predicate` passes, for a scan of `columns` of a table's `ids`."""
    filters = []
    for _, (column, operator, value) in _tests(predicate, columns):
        if value is not None:
            value = (pa.array if operator == "in" else pa.scalar)(value, column.type)
        filters.append(ColumnFilter(ids.index(column.id), operator, value))
    return tuple(filters)


def _tests(predicate: Expr, columns: ColumnSet) -> Iterator[tuple[Expr, _Test]]:
    # A row's random value follows from its place, which skipping would change.
    for term in () if predicate.volatile else conjuncts(predicate):
        test = _as_test(term)
        if test is None or test.column.id not in columns:
            continue
        if test.value is None or has_bounds(test.column.type):
            yield term, test


def _as_test(term: Expr) -> _Test | None:
    match term:
        case Call(name, (ColumnRef() as column, Literal(value))) if value is not None:
            return _Test(column, _AS_WRITTEN[name], value) if name in _AS_WRITTEN else None
        case Call(name, (Literal(value), ColumnRef() as column)) if value is not None:
            return _Test(column, _MIRRORED[name], value) if name in _MIRRORED else None
        case InList(ColumnRef() as column, values):
            return _Test(column, "in", [each for each in values if each is not None])
        case Call("is_null", (ColumnRef() as column,)):
            return _Test(column, "is_null")
        case Call("is_not_null", (ColumnRef() as column,)):
            return _Test(column, "is_not_null")
        case Call("not", (ColumnRef() as column,)):
            return _Test(column, "=", False)
        case ColumnRef():
            return _Test(term, "=", True)
    return None
