"""Aggregates that join strings."""

from collections.abc import Sequence

import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.errors import ExecutionError
from dfschema.functions.aggregate.entry import AggregateFunction, Aggregator, Setting, Types
from dfschema.functions.aggregate.states import collecting
from dfschema.functions.signature import Signature
from dfschema.kernels.buckets import Buckets, Groups
from dfschema.types.buffers import Mask, validity

_LARGE = pa.large_string()


def _string_agg_type(given: Types) -> Signature | None:
    if len(given) not in (1, 2):
        return None
    if not all(types.is_string(each) or types.is_null(each) for each in given[1:]):
        return None
    text = _LARGE if given[0] == _LARGE else types.VARCHAR
    return Signature([text, *given[1:]], text)


def _string_agg(separator: str | None = ",") -> Aggregator:
    def join(
        groups: Buckets, args: Sequence[pa.Array], mask: Mask | None, type: pa.DataType
    ) -> pa.Array:
        assert isinstance(groups, Groups)
        values = args[0].cast(_LARGE)
        rows, offsets = groups.members(validity(args, mask))
        is_empty = pa.array(offsets[:-1] == offsets[1:])
        lists = pa.LargeListArray.from_arrays(offsets, values.take(rows), mask=is_empty)
        try:
            return pc.binary_join(lists, pa.scalar(separator, _LARGE)).cast(type)
        except pa.ArrowInvalid:
            raise ExecutionError("The results of string_agg exceed 2 GB in one partition") from None

    return collecting(join)


FUNCTIONS = (
    AggregateFunction(
        "string_agg",
        _string_agg_type,
        _string_agg,
        aliases=("group_concat", "listagg"),
        setting=Setting("separator"),
        depends_on_order=True,
    ),
)
