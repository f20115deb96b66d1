"""Computes an `Across` from whole rows, each of which becomes a group or a window partition."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from dfschema.expr.aggregate_nodes import AggregateCall, WindowCall
from dfschema.expr.templates import Across
from dfschema.functions.window.entry import WindowInput
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.kernels._columns import Columns
from dfschema.kernels.buckets import Frames, Groups
from dfschema.kernels.sorting import SortColumn
from dfschema.kernels.windows import Runs, Window
from dfschema.types.buffers import rows_equal_to, validity
from dfschema.types.nested import make_lists


def in_row_order(expr: Across, parts: Sequence[Columns]) -> Columns:
    """The columns of one operand, from those of each part. One column may stand for a part."""
    sized = zip(parts, expr.widths, strict=True)
    whole = Columns.beside(
        [e if len(e) == size else e.select([(0, 1)] * size) for e, size in sized]
    )
    return whole if expr.order is None else whole.select(expr.order)


def by_rows(call: AggregateCall, operands: Sequence[Columns]) -> pa.Array:
    """`operands` has all the columns of each input, and then of the filter."""
    width, length = len(operands[0]), operands[0].length
    inputs = [each.transposed().stack() for each in operands]
    mask = rows_equal_to(True, inputs.pop(), width * length) if call.filtered else None
    ignore_nulls = isinstance(call, WindowCall) and call.ignore_nulls
    function = WINDOW_FUNCTIONS.get(call.name)
    if function is None:
        groups = Groups.of_runs(np.array([0, width])).for_each_column(length)
        mask = validity(inputs[:1], mask) if ignore_nulls else mask
        return call.aggregator().compute(groups, inputs, mask, call.type)
    args, starts = inputs[: len(call.input_args)], np.arange(width) == 0
    keys = [
        SortColumn(values, key.descending, key.nulls_first)
        for values, key in zip(inputs[len(args) :], call.order_by, strict=True)
    ]
    whole = Frames(np.zeros(width, np.int64), np.full(width, width), width, length)
    given = WindowInput(args, lambda: whole, ignore_nulls, call.settings)
    values = function.compute(Window(Runs(starts), starts.copy), length, given, keys).gathered()
    return make_lists(np.full(length, width), values, None, pa.list_(call.type))
