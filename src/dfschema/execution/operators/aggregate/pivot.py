"""Finds the column of a PIVOT that each row belongs to, in one look-up however many there are."""

import numpy as np
import pyarrow as pa

from dfschema.execution.batches.batch import Batch
from dfschema.execution.operators.strips import Strips
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import AggregateCall
from dfschema.expr.nodes import ColumnRef, Expr
from dfschema.expr.rewrite import conjuncts
from dfschema.expr.templates import Matches
from dfschema.kernels.keys import KeyTable, Numbers
from dfschema.types import VARCHAR, is_string
from dfschema.types.casts import cast_array


class PivotLookup:
    """The FILTER of a template in which only a `Matches` varies from column to column."""

    def __init__(self, matches: Matches, others: list[Expr]) -> None:
        self._keys = matches.keys
        self._columns = KeyTable()
        self._columns.insert(matches.texts.columns)
        self.filter = build.conjoin(others) if others else None

    @staticmethod
    def of(call: AggregateCall) -> "PivotLookup | None":
        if call.filter is None or any(each.width > 1 for each in call.inputs):
            return None
        terms = conjuncts(call.filter)
        match [each for each in terms if each.width > 1]:
            case [Matches() as matches]:
                return PivotLookup(matches, [each for each in terms if each is not matches])
        return None

    def places(self, batch: Batch, strips: Strips) -> Numbers:
        """Each row's column, or -1."""
        keys = (
            batch.encoded(key.id) if type(key) is ColumnRef else strips.column(key, batch)
            for key in self._keys
        )
        return self._columns.find(list(map(_as_text, keys)))


def _as_text(key: pa.Array) -> pa.Array:
    """Each value is printed once."""
    if is_string(key.type) or type(key) is pa.DictionaryArray:
        return key
    numbers, firsts = KeyTable().insert([key])
    texts = cast_array(key.take(firsts), VARCHAR)
    missing = np.asarray(key.is_null()) if key.null_count else None
    return pa.DictionaryArray.from_arrays(numbers, texts, mask=missing, safe=False)
