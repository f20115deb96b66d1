"""Many columns at once, for a `PlanBuilder`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import PlanError
from dfschema.expr.nodes import Expr
from dfschema.expr.templates import Definition, Slot, define
from dfschema.kernels.runs import runs_of
from dfschema.logical.ids import BY_HAND
from dfschema.schema import DFSchema, views
from dfschema.text import printable, quoted
from dfschema.types.families import FAMILIES, type_test


@dataclass(frozen=True, slots=True, eq=False)
class Selector:
    """Some columns, or with `map` an expression of each."""

    ids: ColumnList
    fields: DFSchema
    function: Callable[[Expr], Expr] | None = None
    name: str = "{}"

    def map(self, function: Callable[[Expr], Expr], name: str = "{}") -> "Selector":
        """`function` is called once for each type. In `name`, `{}` is the source's name."""
        inner = self.function
        composed = function if inner is None else lambda each: function(inner(each))
        return replace(self, function=composed, name=name.replace("{}", self.name))

    def definitions(self) -> tuple[list[Definition], ColumnList, DFSchema]:
        """A template for each type, and the ids and fields of the results in the columns' order."""
        if self.function is None:
            return [], self.ids, self.fields
        named = self.fields
        if self.name != "{}":
            names = [self.name.replace("{}", each) for each in named.names]
            named = views.from_columns(names, [types.NULL_TYPE] * len(names))
        ids, definitions, pieces = BY_HAND.take(len(self.ids)), [], []
        for type, places in views.positions_by_type(self.fields, types.HUGEINT):
            expr = self.function(Slot(self.ids, type, self.fields).at(places))
            if not isinstance(expr, Expr):
                raise PlanError(f"map needs an expression, not {expr.__class__.__name__}")
            fields = views.retyped(named, expr.type)
            definitions.append(define(Slot(ids, expr.type, fields).at(places), expr))
            pieces += [(run, fields) for run in places.each_run()]
        pieces.sort(key=lambda piece: piece[0])
        return definitions, ids, views.concat([views.select_runs(f, [run]) for run, f in pieces])


def selected(
    fields: DFSchema, pattern: str | None, type: str | pa.DataType | None, exclude: Iterable[int]
) -> ColumnSet:
    """The positions of the columns whose names contain a match, and that have that type."""
    positions = ColumnSet(range(len(fields))) - ColumnSet(exclude)
    if type is not None:
        test = type_test(type) if isinstance(type, str) else types.sql_type(type).equals
        if test is None:
            raise PlanError(f"no family of types is named {quoted(type)}", suggestions=FAMILIES)
        by_type = views.positions_by_type(fields, types.HUGEINT)
        positions &= ColumnSet.concat([own for type, own in by_type if test(type)])
    if pattern is not None:
        try:
            found = pc.match_substring_regex(pa.array(fields.names, pa.string()), pattern)
        except pa.ArrowInvalid as error:
            raise PlanError(printable(str(error), 200)) from None
        positions &= ColumnSet(runs_of(np.flatnonzero(found)))
    if not positions:
        raise PlanError("the selector matches no column")
    return positions
