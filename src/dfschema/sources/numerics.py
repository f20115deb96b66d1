"""A database's NUMERIC as ADBC gives it: text, under a type that says what it stands for."""

import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.sources.protocol import WHOLE_TYPES


def with_decimals(table: pa.Table) -> pa.Table:
    """Each such column that a decimal holds exactly becomes one. The others can still be cast."""
    if "type_name=numeric" not in table.schema.to_string(**WHOLE_TYPES):
        return table
    for position, field in enumerate(table.schema):
        type = field.type
        if isinstance(type, pa.OpaqueType) and type.type_name == "numeric":
            texts = table.column(position).cast(type.storage_type)
            if types.is_string(texts.type) and (numbers := _as_decimals(texts)) is not None:
                table = table.set_column(position, field.with_type(numbers.type), numbers)
    return table


def _as_decimals(texts: pa.ChunkedArray) -> "pa.ChunkedArray | None":
    parts = pc.extract_regex(texts, r"^[-+]?0*(?P<whole>\d*)\.?(?P<fraction>\d*)$")
    whole, scale = (pc.max(pc.binary_length(each)).as_py() or 0 for each in parts.flatten())
    if parts.null_count > texts.null_count or whole + scale > types.MAX_PRECISION:
        return None
    return texts.cast(pa.decimal128(max(whole + scale, 1), scale))
