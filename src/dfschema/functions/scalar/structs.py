"""Makes structs, and reads their fields."""

from collections.abc import Sequence

import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.errors import AmbiguousReferenceError, FieldNotFoundError, UnsupportedError
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.loops import row_count
from dfschema.functions.signature import Signature
from dfschema.schema.views import nearest
from dfschema.text import quoted
from dfschema.types.arguments import Argument, Constant
from dfschema.types.buffers import Value, to_array
from dfschema.types.conform import conform
from dfschema.types.nested import make_structs


def _position(struct: pa.DataType, name: str | int) -> int:
    """By a number from 1, or a name. The exact spelling wins, and else case is ignored."""
    if isinstance(name, int):
        if not 1 <= name <= len(struct):
            raise FieldNotFoundError(f"{types.type_name(struct)} has no field number {name}")
        return name - 1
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
    if not (isinstance(name, Constant) and type(name.value) in (str, int)):
        raise UnsupportedError("A struct's field can be chosen only by a constant name or number")
    field = struct.type.field(_position(struct.type, name.value))
    return Signature((struct.type, name.type), types.sql_type(field.type))


def _extract(args: Sequence[Value], type: pa.DataType) -> Value:
    structs, name = args[0], to_array(args[1])[0].as_py()
    position = _position(structs.type, name)
    if isinstance(structs, pa.StructArray):
        # A compute call visits every field, which would make `s.*` quadratic.
        return conform(structs._flattened_field(position), type)
    return conform(pc.struct_field(structs, [position]), type)


def _tuple(args: Sequence[Argument]) -> Signature:
    members = [each.type for each in args]
    return Signature(members, types.tuple_of(members))


def _pack(args: Sequence[Value], type: pa.DataType) -> Value:
    rows = row_count(args) if args else 1
    return make_structs([to_array(each, rows) for each in args], rows, None, type)


FUNCTIONS = (
    ScalarFunction("struct_extract", _field, _extract, aliases=("struct_extract_at",)),
    ScalarFunction("row", _tuple, _pack, strict=False, is_keyword=True),
    # Its type has the names of the fields, which `build.struct` gives.
    ScalarFunction("struct_pack", _tuple, _pack, strict=False),
)
