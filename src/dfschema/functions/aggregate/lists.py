"""Aggregates that give a list: of all the values, or of those with the least or greatest keys."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.functions.aggregate.entry import AggregateFunction, Aggregator, Setting, Types, fixed
from dfschema.functions.aggregate.states import collecting
from dfschema.functions.signature import Signature
from dfschema.kernels.buckets import Buckets, Frames, Groups
from dfschema.kernels.sorting import SortColumn, row_codes, sort_rows
from dfschema.types import BIGINT
from dfschema.types.buffers import Mask, Rows, from_numpy, validity
from dfschema.types.nested import Lists, cells, make_lists, take


def count_setting(place: int) -> Setting:
    return Setting("count", "from 1 to 999,999", lambda n: n is not None and 0 < n < 10**6, place)


def first_few(bounds: Rows, values: pa.Array, most: int, type: pa.DataType) -> pa.Array:
    """The first values of each run of `values`. NULL for an empty one."""
    sizes = np.minimum(np.diff(bounds), most)
    return make_lists(sizes, Lists(bounds[:-1], sizes, values, None).flat(), sizes > 0, type)


def _list(
    groups: Buckets, args: Sequence[pa.Array], mask: Mask | None, type: pa.DataType
) -> pa.Array:
    assert isinstance(groups, Groups)
    rows, bounds = groups.members(mask)
    return first_few(bounds, take(args[0], rows), len(rows), type)


def _list_type(given: Types) -> Signature | None:
    return Signature(given, pa.list_(given[0])) if len(given) == 1 else None


def _several_type(arity: int, given: Types) -> Signature | None:
    takes = len(given) == arity + 1 and types.is_ordered(given[-2]) and types.is_integer(given[-1])
    return Signature([*given[:-1], BIGINT], pa.list_(given[0])) if takes else None


def _several(greatest: bool, required: int, most: int) -> Aggregator:
    def compute(
        groups: Buckets, args: Sequence[pa.Array], mask: Mask | None, type: pa.DataType
    ) -> pa.Array:
        valid = validity(args[:required], mask)
        if isinstance(groups, Frames):
            sizes = np.minimum(groups.count(valid), most)
            owners, places = cells(sizes)
            if len(places):
                codes = row_codes([SortColumn(args[-1], greatest)], len(args[-1])).values
                wanted = np.arange(sizes.max()).repeat(len(sizes)).reshape(-1, len(sizes))
                places = groups.nth(codes, valid, wanted)[places, owners]
            return make_lists(sizes, take(args[0], places), sizes > 0, type)
        rows, bounds = groups.members(valid)
        owners = from_numpy(np.arange(groups.size).repeat(np.diff(bounds)), BIGINT)
        keys = SortColumn(owners), SortColumn(take(args[-1], rows), greatest)
        return first_few(bounds, take(args[0], rows[sort_rows(keys, len(rows))]), most, type)

    return collecting(compute, required=required, takes_frames=True)


def _several_function(name: str, arity: int, required: int) -> AggregateFunction:
    return AggregateFunction(
        f"{name} n",
        partial(_several_type, arity),
        partial(_several, "max" in name, required),
        setting=count_setting(arity),
        depends_on_order=arity > 1,
        ignores_nulls=bool(required),
    )


FUNCTIONS = (
    AggregateFunction(
        "list",
        _list_type,
        fixed(collecting(_list, required=0)),
        aliases=("array_agg",),
        depends_on_order=True,
        ignores_nulls=False,
    ),
    *(_several_function(name, 1, 1) for name in ("min", "max")),
    *(_several_function(name, 2, 2) for name in ("arg_min", "arg_max")),
    *(_several_function(name, 2, 0) for name in ("arg_min_nulls_last", "arg_max_nulls_last")),
)
