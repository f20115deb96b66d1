"""Names for groups of types, by which users pick columns."""

from collections.abc import Callable
from typing import TypeAlias

import pyarrow as pa

from dfschema import types

TypeTest: TypeAlias = Callable[[pa.DataType], bool]

FAMILIES: dict[str, TypeTest] = {
    "numeric": types.is_numeric,
    "integer": types.is_integer,
    "float": types.is_float,
    "decimal": pa.types.is_decimal,
    "boolean": types.is_boolean,
    "string": lambda type: types.is_string(type) or types.is_enum(type),
    "binary": types.is_binary,
    "temporal": lambda type: types.is_temporal(type) or types.is_interval(type),
    "timestamp": types.is_timestamp,
    "nested": pa.types.is_nested,
}


def type_test(name: str) -> TypeTest | None:
    """The test of the family with this name, if there is one."""
    return FAMILIES.get(name.strip().lower())
