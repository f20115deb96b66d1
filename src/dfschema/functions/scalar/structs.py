"""Reads the fields of structs."""

from collections.abc import Sequence

import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.errors import AmbiguousReferenceError, FieldNotFoundError, UnsupportedError
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.signature import Signature
from dfschema.schema.views import nearest
from dfschema.text import quoted
from dfschema.types.arguments import Argument, Constant
from dfschema.types.buffers import Value, to_array
from dfschema.types.conform import conform


def _position(struct: pa.DataType, name: str) -> int:
    """The exact spelling wins. Otherwise the case of ASCII letters is ignored."""
    found: list[int] = struct.get_all_field_indices(name)
    if not found:
        folded = name.encode().lower()
        found = [i for i, each in enumerate(struct.names) if each.encode().lower() == folded]
    if not found:
        raise FieldNotFoundError(
            f"{types.type_name(struct)} has no field named {quoted(name)}",
            suggestions=lambda: nearest(name, struct.names),
        )
    if len(found) > 1:
        raise AmbiguousReferenceError(f"Several fields of the struct are named {quoted(name)}")
    return found[0]


def _field(args: Sequence[Argument]) -> Signature | None:
    if len(args) != 2 or not pa.types.is_struct(args[0].type):
        return None
    struct, name = args
    if not (isinstance(name, Constant) and types.is_string(name.type) and name.value is not None):
        raise UnsupportedError("A struct's field can be chosen only by a constant name")
    field = struct.type.field(_position(struct.type, name.value))
    return Signature((struct.type, name.type), types.sql_type(field.type))


def _extract(args: Sequence[Value], type: pa.DataType) -> Value:
    structs, name = args[0], to_array(args[1])[0].as_py()
    position = _position(structs.type, name)
    if isinstance(structs, pa.StructArray):
        # A compute call visits every field, which would make `s.*` quadratic.
        return conform(structs._flattened_field(position), type)
    return conform(pc.struct_field(structs, [position]), type)


FUNCTIONS = (ScalarFunction("struct_extract", _field, _extract),)
