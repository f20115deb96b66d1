"""What the planner needs of a schema beyond its public methods. Not public.

Deriving a schema costs O(slices), never O(fields), and positions run from 0 to the width.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from dfschema import _index
from dfschema._index import (
    TableReference,
    as_nullable,
    as_one_chunk,
    constraints,
    identifier_matches,
    lost_nullability,
    name_at,
    positions_by_type,
    qualifier_at,
    qualifier_runs,
    retyped,
    same_names,
    same_types,
    select_runs,
    slice_count,
    type_at,
)
from dfschema.schema._spelling import nearest
from dfschema.schema.dfschema import DFSchema
from dfschema.schema.unresolved import ambiguous, field_not_found

__all__ = [
    "ambiguous",
    "as_nullable",
    "as_one_chunk",
    "concat",
    "constraints",
    "converted",
    "field_not_found",
    "from_columns",
    "from_names",
    "from_patterns",
    "identifier_matches",
    "lost_nullability",
    "name_at",
    "nearest",
    "positions_by_type",
    "qualifier_at",
    "qualifier_runs",
    "retyped",
    "same_names",
    "same_types",
    "select_runs",
    "slice_count",
    "type_at",
]


def concat(schemas: Sequence[DFSchema]) -> DFSchema:
    """`join` over any number of schemas."""
    return _index.concat(DFSchema, schemas)


def converted(
    arrow: pa.Schema, convert: Callable[[pa.Field], pa.Field], qualifier: TableReference
) -> DFSchema:
    """Each field is converted at its first use. Its type alone decides its new type."""
    return _index.converted(DFSchema, arrow, convert, qualifier)


def from_columns(
    names: list[str], types: list[pa.DataType], qualifier: TableReference | None = None
) -> DFSchema:
    """Nullable fields of these names and types. No Arrow field is made until it is asked for."""
    return _index.from_columns(DFSchema, names, types, qualifier)


def from_names(
    names: list[str],
    fetch: Callable[[int], pa.Field],
    qualifier: TableReference | None,
    metadata: Mapping[Any, Any] | None = None,
) -> DFSchema:
    """One block whose fields come from `fetch`, each at its first use."""
    return _index.from_names(DFSchema, names, fetch, qualifier, metadata)


def from_patterns(
    names: list[str],
    patterns: Sequence[pa.Field],
    numbers: list[int],
    fetch: Callable[[int], pa.Field] | None = None,
    qualifier: TableReference | None = None,
) -> DFSchema:
    """Field `i` is `patterns[numbers[i]]` renamed, or else has that type and comes from `fetch`."""
    return _index.from_patterns(DFSchema, names, patterns, numbers, fetch, qualifier)
