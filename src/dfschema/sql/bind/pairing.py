"""Pairs the columns of different selectors in one expression."""

from collections import Counter

import pyarrow as pa

from dfschema import compute as pc
from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import FieldNotFoundError, PlanError
from dfschema.schema import DFSchema, views
from dfschema.sql.bind.scope import Scope
from dfschema.sql.bind.selection import Selection
from dfschema.text import fold_case, quoted
from dfschema.types.buffers import from_strings


def output_fields(scope: Scope, selection: Selection) -> DFSchema:
    """For the names of the selected columns, after any RENAME."""
    fields = (selection.fields or scope).select(selection.positions).schema
    if not selection.edits:
        return fields
    names = fields.names
    for position, edit in selection.edits.items():
        names[selection.positions.index(position)] = edit.name
    return views.from_columns(names, [pa.null()] * len(names))


def rewritten(names: list[str], pattern: str | None, text: str) -> list[str] | None:
    """`text` with the groups of `pattern` in each name. None if it names one that is not there."""
    whole_name = rf"\A(?s:.*?)(?:{pattern or ''})(?s:.*)\z"
    try:
        return list(pc.replace_substring_regex(from_strings(names), whole_name, text).to_pylist())
    except pa.ArrowInvalid:
        return None


def paired(scope: Scope, first: Selection, other: Selection) -> Selection:
    """`other` in the order of its partners in `first`: by the first group of each, or by name."""
    if first.fields is other.fields and ColumnSet(first.positions) == ColumnSet(other.positions):
        return other._replace(positions=first.positions)
    fields = [output_fields(scope, each) for each in (first, other)]
    if views.same_names(*fields) and None in (first.pattern, other.pattern):
        return other
    names = keys = [each.names for each in fields]
    if first.pattern is not None and other.pattern is not None:
        left = rewritten(names[0], first.pattern, r"\1")
        right = rewritten(names[1], other.pattern, r"\1")
        keys = names if left is None or right is None else [left, right]
    if keys[0] == keys[1] and len(set(keys[0])) == len(keys[0]):
        return other
    if set(keys[0]) != set(keys[1]):
        # As in any name, case matters only where it tells two apart.
        folded = [list(map(fold_case, each)) for each in keys]
        keys = folded if all(len(set(each)) == len(each) for each in folded) else keys
    places = [{key: place for place, key in enumerate(each)} for each in keys]
    for side in (0, 1):
        if len(places[side]) < len(keys[side]):
            (key, _), *_ = Counter(keys[side]).most_common(1)
            one, last = names[side][keys[side].index(key)], names[side][places[side][key]]
            raise PlanError(
                f"COLUMNS cannot tell {quoted(one)} from {quoted(last)}, to find a partner for each"
            )
    for side in (0, 1):
        if lone := places[side].keys() - places[1 - side].keys():
            name = names[side][min(map(places[side].__getitem__, lone))]
            more = f", nor have {len(lone) - 1:,} more" * (len(lone) > 1)
            raise FieldNotFoundError(
                f"column {quoted(name)} has no partner in the other COLUMNS{more}"
            )
    order = ColumnList(list(map(places[1].__getitem__, keys[0])))
    return other._replace(positions=other.positions.take(order))
