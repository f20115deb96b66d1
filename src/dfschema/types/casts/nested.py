"""Casts of lists, maps and structs: to each other, to text and from text."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.text import fold_case
from dfschema.types import VARCHAR, is_list, is_map, is_string, is_struct, member_types
from dfschema.types.buffers import (
    Mask,
    Rows,
    from_text_buffers,
    text_buffers,
    to_numpy,
    validity,
)
from dfschema.types.casts import _split
from dfschema.types.nested import (
    Lists,
    cells,
    fields_of,
    make_lists,
    make_structs,
    masked,
    matching_fields,
    take,
)

Cast: TypeAlias = Callable[[pa.Array, pa.DataType], pa.Array]

_NEEDS_QUOTES = r"""(?i)^$|^null$|^[\s\v]|[\s\v]$|["'(),:=\[\\\]{}]"""


def member_casts(
    source: pa.DataType, target: pa.DataType
) -> list[tuple[pa.DataType, pa.DataType]] | None:
    """The casts of members that a cast is made of, or None if there is no such cast."""
    ours, theirs = member_types(source), member_types(target)
    if is_string(source) or is_string(target):
        return [(VARCHAR, each) for each in theirs] + [(each, VARCHAR) for each in ours]
    if is_struct(source) and is_struct(target):
        places = matching_fields(source, target) or []
        pairs = zip(places, theirs, strict=False)
        return [(ours[place], each) for place, each in pairs if place is not None] or None
    if is_struct(source) and is_map(target):
        return [(VARCHAR, theirs[0]), *((each, theirs[1]) for each in ours)]
    if (is_list(source) and is_list(target)) or (is_map(source) and is_map(target)):
        return list(zip(ours, theirs, strict=True))
    return None


def convert(array: pa.Array, type: pa.DataType, cast: Cast) -> pa.Array:
    """NULL for a value that has the wrong shape. `cast` converts the members."""
    source, rows, valid = array.type, len(array), validity([array])
    if is_string(type):
        return _to_text(array, cast).cast(type)
    if is_string(source):
        return _from_text(array, type, cast)
    if is_struct(type):
        given, places = fields_of(array), matching_fields(source, type) or []
        fields = [pa.nulls(rows) if place is None else given[place] for place in places]
        return _structs(fields, rows, valid, type, cast)
    if is_struct(source):
        owners, numbers = cells(np.full(rows, len(source)))
        values = pa.concat_arrays([cast(each, type.item_type) for each in fields_of(array)])
        entries = [take(pa.array(source.names), numbers), take(values, numbers * rows + owners)]
        return _maps(np.full(rows, len(source)), entries, valid, type, cast)
    lists = Lists.of(array)
    if is_map(type):
        return _maps(lists.sizes, fields_of(lists.flat()), valid, type, cast)
    return _lists(lists.sizes, lists.flat(), valid, type, cast)


def _lists(
    sizes: Rows, values: pa.Array, valid: Mask | None, type: pa.DataType, cast: Cast
) -> pa.Array:
    if types.is_array(type):
        valid = (sizes == type.list_size) & (True if valid is None else valid)
    return make_lists(sizes, cast(values, type.value_type), valid, type)


def _maps(
    sizes: Rows, entries: Sequence[pa.Array], valid: Mask | None, type: pa.DataType, cast: Cast
) -> pa.Array:
    """NULL where a key is NULL, or comes twice."""
    keys, values = map(cast, entries, (type.key_type, type.item_type))
    owners, _ = cells(sizes)
    texts = pc.dictionary_encode(cast(keys, VARCHAR).fill_null("")).indices
    pairs = np.sort(owners * len(keys) + to_numpy(texts))
    valid = np.ones(len(sizes), np.bool_) if valid is None else valid.copy()
    valid[pairs[1:][pairs[1:] == pairs[:-1]] // max(len(keys), 1)] = False
    if (present := validity([keys])) is not None:
        valid[owners[~present]] = False
    kept = np.flatnonzero(valid[owners])
    records = make_structs(
        [take(keys, kept), take(values, kept)], len(kept), None, type.field(0).type
    )
    return make_lists(sizes * valid, records, valid, type)


def _structs(
    fields: Sequence[pa.Array], rows: int, valid: Mask | None, type: pa.DataType, cast: Cast
) -> pa.Array:
    converted = [cast(values, each.type) for values, each in zip(fields, type, strict=True)]
    return make_structs(converted, rows, valid, type)


def _to_text(array: pa.Array, cast: Cast) -> pa.Array:
    def member(values: pa.Array) -> pa.Array:
        text = cast(values, VARCHAR)
        if not (types.is_nested(values.type) or (types.is_json(values.type) and is_list(type))):
            text = pc.if_else(pc.match_substring_regex(text, _NEEDS_QUOTES), _quoted(text), text)
        return text.fill_null("NULL")

    type, valid = array.type, validity([array])
    if is_struct(type):
        fields = list(map(member, fields_of(array)))
        ends = "(", ",)" if len(fields) == 1 else ")"
        if not (types.is_tuple(type) and type.num_fields):
            names = _quoted(pa.array(type.names, pa.string()))
            fields = [_joined(name, ": ", each) for name, each in zip(names, fields, strict=True)]
            ends = "{", "}"
        body = pc.binary_join_element_wise(*fields, ", ") if fields else pa.repeat("", len(array))
        return masked(_joined(ends[0], body, ends[1]), valid)
    lists = Lists.of(array)
    if is_map(type):
        keys, values = map(member, fields_of(lists.flat()))
        texts, ends = _joined(keys, "=", values), ("{", "}")
    else:
        texts, ends = member(lists.flat()), ("[", "]")
    body = pc.binary_join(make_lists(lists.sizes, texts, valid, pa.list_(VARCHAR)), ", ")
    return _joined(ends[0], body, ends[1])


def _quoted(text: pa.Array) -> pa.Array:
    return _joined("'", pc.replace_substring_regex(text, r"['\\]", r"\\\0"), "'")


def _joined(*parts: object) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _members(text: pa.Array, opener: str, between: str = "\0") -> Lists:
    """NULL where the text is malformed."""
    counts, offsets, data, present = _split.split(
        *text_buffers(text.fill_null("")), ord(opener), ord(between)
    )
    sizes = np.maximum(counts, 0)
    members = from_text_buffers(offsets, data, VARCHAR, present)
    return Lists(np.cumsum(sizes) - sizes, sizes, members, counts >= 0)


def _from_text(text: pa.Array, type: pa.DataType, cast: Cast) -> pa.Array:
    if is_list(type):
        _, sizes, values, valid = _members(text, "[")
        return _lists(sizes, values, valid, type, cast)
    _, sizes, members, valid = _members(text, "{", "=" if is_map(type) else ":")
    keys, values = (take(members, np.arange(side, len(members), 2)) for side in (0, 1))
    if is_map(type):
        return _maps(sizes // 2, [keys, values], valid, type, cast)

    listed, owners = _members(text, "("), cells(sizes // 2)[0]
    assert valid is not None and listed.valid is not None
    names = pa.array(list(map(fold_case, type.names)), VARCHAR)
    places = to_numpy(pc.index_in(pc.ascii_lower(keys), names).fill_null(-1))
    valid[owners[places < 0]] = False
    valid |= listed.valid & (listed.sizes <= len(type))
    members, fields = pa.concat_arrays([listed.values, values]), []
    for place in range(len(type)):
        sources = np.where(place < listed.sizes, listed.starts + place, -1)
        own = np.flatnonzero(places == place)
        sources[owners[own]] = len(listed.values) + own
        fields.append(take(members, sources, valid & (sources >= 0)))
    return _structs(fields, len(text), valid, type, cast)
