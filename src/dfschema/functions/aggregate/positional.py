"""Aggregates that choose a row by its place in the order."""

from dataclasses import replace
from typing import Any

import pyarrow as pa

from dfschema.functions.aggregate.entry import AggregateFunction, Pick, fixed
from dfschema.functions.aggregate.states import least_rows, picking
from dfschema.functions.signature import any_one
from dfschema.kernels.buckets import Buckets
from dfschema.kernels.words import Words
from dfschema.types.buffers import Mask, validity


def _first(buckets: Buckets, values: pa.Array, mask: Mask | None, places: Words) -> pa.Array:
    return least_rows(buckets, places, mask)


def _last(buckets: Buckets, values: pa.Array, mask: Mask | None, places: Words) -> pa.Array:
    return least_rows(buckets, ~places, mask)


def _first_present(
    buckets: Buckets, values: pa.Array, mask: Mask | None, places: Words
) -> pa.Array:
    return least_rows(buckets, places, validity([values], mask))


def _positional(name: str, pick: Pick, **properties: Any) -> AggregateFunction:
    kernel = fixed(picking(pick))
    return AggregateFunction(
        name, any_one, kernel, depends_on_order=True, ignores_repeats=True, **properties
    )


FUNCTIONS = (
    # It stands for one of another engine. Its argument is the opaque call.
    replace(_positional("foreign aggregate", _first, ignores_nulls=False), ignores_repeats=False),
    _positional("any_value", _first_present),
    _positional("first", _first, aliases=("arbitrary",), ignores_nulls=False, is_keyword=True),
    _positional("last", _last, ignores_nulls=False, is_keyword=True),
)
