"""Spells Arrow values of every type as text and as JSON, exactly.

Values never pass through Python's own types, which round nanoseconds, stop at the year 9999 and
drop repeated keys.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from json.encoder import encode_basestring as json_string
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from dfschema._runs import ColumnSet
from dfschema.errors import ExecutionError
from dfschema.kernels._columns import Columns
from dfschema.schema import DFSchema, views
from dfschema.sinks.formulas import FormulaEscaper
from dfschema.text import quoted
from dfschema.types import HUGEINT, VARCHAR, sql_type
from dfschema.types.casts import cast_array, iso
from dfschema.types.conform import conform

T = TypeVar("T")

# JSON has no such numbers, and null would pass them off as missing.
_JSON_OF_NON_FINITE = {text: json_string(text) for text in ("NaN", "Infinity", "-Infinity")}
_STRING_TYPES = (pa.string(), pa.large_string(), pa.string_view())
_BINARY_TYPES = {
    type.id for type in (pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(1))
}


def as_text(array: pa.Array) -> list[str | None]:
    """Each value as text, and None for NULL. Nested values are JSON."""
    texts: list[str | None] = text_of(array).to_pylist()
    return texts


def text_of(array: pa.Array) -> pa.Array:
    array = _decoded(array)
    type = array.type
    if pa.types.is_floating(type) or pa.types.is_decimal(type) or pa.types.is_temporal(type):
        return iso.to_text(conform(array, sql_type(type)))
    if isinstance(type, pa.UuidType):
        return cast_array(array, VARCHAR)
    if type.id in _BINARY_TYPES:
        texts = [None if data is None else "\\x" + data.hex() for data in array.to_pylist()]
    elif pa.types.is_union(type):
        texts = [as_text(member)[0] for member in _union_members(array)]
    elif pa.types.is_nested(type):
        texts = [None if text == "null" else text for text in as_json(array)]
    else:
        return array.cast(VARCHAR)
    return pa.array(texts, VARCHAR)


def as_inert_text(escaper: FormulaEscaper, array: pa.Array) -> pa.Array:
    """As `text_of`, but no string is a formula to a spreadsheet. Other values keep their signs."""
    array = _decoded(array)
    if pa.types.is_union(array.type):
        return pa.concat_arrays([as_inert_text(escaper, each) for each in _union_members(array)])
    return escaper.escape(text_of(array)) if array.type in _STRING_TYPES else text_of(array)


def is_json_string(type: pa.DataType) -> bool:
    """Whether JSON has its values as their text in quotes."""
    if isinstance(type, pa.BaseExtensionType):
        return isinstance(type, pa.UuidType)
    is_encoded = pa.types.is_dictionary(type) or pa.types.is_run_end_encoded(type)
    return not (
        is_number(type) or pa.types.is_boolean(type) or pa.types.is_nested(type) or is_encoded
    )


def as_json(array: pa.Array) -> list[str]:
    """Each value as a JSON text."""
    array = _decoded(array)
    type = array.type
    if is_number(type) or pa.types.is_boolean(type):
        return [_JSON_OF_NON_FINITE.get(text, text) if text else "null" for text in as_text(array)]
    if pa.types.is_union(type):
        return [as_json(member)[0] for member in _union_members(array)]
    if pa.types.is_struct(type):
        names = [field.name for field in type]
        objects = json_objects(names, list(map(as_json, array.flatten())), len(array))
        is_valid = array.is_valid().to_pylist()
        return [text if valid else "null" for text, valid in zip(objects, is_valid, strict=True)]
    if pa.types.is_map(type):
        # A list of entries, since keys may repeat and need not be strings.
        entry = pa.struct([type.key_field, type.item_field])
        return as_json(array.cast(pa.list_(entry)))
    if pa.types.is_nested(type):
        items = iter(as_json(array.flatten()))
        return [
            "null" if length is None else f"[{','.join(islice(items, length))}]"
            for length in pc.list_value_length(array).to_pylist()
        ]
    return ["null" if text is None else json_string(text) for text in as_text(array)]


def json_objects(names: Sequence[str], columns: Sequence[list[str]], count: int) -> list[str]:
    """`count` objects, from columns of JSON texts."""
    if not names:
        return ["{}"] * count
    keys = (json_string(name).replace("%", "%%") for name in distinct_names(names))
    template = "{" + ",".join(f"{key}:%s" for key in keys) + "}"
    return [template % row for row in zip(*columns, strict=True)]


def spell_columns(
    spell: Callable[[pa.Array], list[T]], schema: DFSchema, columns: Columns
) -> list[list[T]]:
    """`spell` of each column, a block at a time. An error, such as bad UTF-8, names its column."""
    spelled: list[list[T]] = [[]] * len(schema)
    for _, positions in views.positions_by_type(schema, HUGEINT):
        try:
            texts = spell(columns.select(positions).stack())
        except (UnicodeDecodeError, pa.ArrowException) as error:
            for at in positions if len(positions) > 1 else ():
                spell_columns(spell, schema[at : at + 1], columns.select([(at, at + 1)]))
            name = quoted(views.name_at(schema, positions[0]))
            raise ExecutionError(f"Cannot write column {name} as text: {error}") from error
        for number, at in enumerate(positions):
            spelled[at] = texts[number * columns.length : (number + 1) * columns.length]
    return spelled


def large_strings(schema: DFSchema) -> ColumnSet:
    by_type = views.positions_by_type(schema, HUGEINT)
    return ColumnSet.concat(own for type, own in by_type if pa.types.is_large_string(type))


def with_short_offsets(columns: Columns, large: ColumnSet) -> Columns:
    """With plain strings, which compiled loops read, for those at the positions `large`."""
    if not large:
        return columns
    rest = ColumnSet(range(len(columns))) - large
    texts = Columns.of_block(columns.select(large).stack().cast(VARCHAR), len(large))
    return Columns.beside([columns.select(rest), texts]).select((rest + large).places_in_order())


def distinct_names(names: Sequence[str]) -> list[str]:
    """`a, a, a` becomes `a, a_1, a_2`, skipping suffixes that other columns have."""
    if len(taken := set(names)) == len(names):
        return list(names)
    last_suffix: dict[str, int] = {}
    distinct = []
    for name in names:
        if name not in last_suffix:
            last_suffix[name] = 0
            distinct.append(name)
            continue
        candidate = name
        while candidate in taken:
            last_suffix[name] += 1
            candidate = f"{name}_{last_suffix[name]}"
        taken.add(candidate)
        distinct.append(candidate)
    return distinct


def is_number(type: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(type) or pa.types.is_floating(type) or pa.types.is_decimal(type)
    )


def _decoded(array: pa.Array) -> pa.Array:
    """The same values without the encodings and extension types that wrap them."""
    while True:
        match array.type:
            case pa.DictionaryType():
                array = array.dictionary_decode()
            case pa.RunEndEncodedType():
                array = pc.run_end_decode(array)
            case pa.UuidType():
                return array
            case pa.Bool8Type():
                return array.storage.cast(pa.bool_())
            case pa.BaseExtensionType():
                array = array.storage
            case _:
                return array


def _union_members(array: pa.Array) -> Iterable[pa.Array]:
    """Each value of a union, as an array of its own type."""
    return (pa.repeat(item.value, 1) if item.is_valid else pa.nulls(1) for item in array)
