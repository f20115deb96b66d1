"""Reads ordered categoricals as ENUMs. An Arrow type says that one is ordered, but not how."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa

from dfschema import compute as pc
from dfschema.errors import SourceError
from dfschema.sources.protocol import ColumnStatistics, ScanRequest, TableSource
from dfschema.sources.wide import Scanned, WideSource, scan_lazily
from dfschema.text import quoted
from dfschema.types import VARCHAR, sql_type
from dfschema.types.casts import cast_array
from dfschema.types.conform import conform
from dfschema.types.enums import EnumType, enum_of, from_text


def with_enums(source: TableSource) -> TableSource:
    """It reads the categories. Those that ascend need no type of their own."""
    lists: dict[str, set[tuple[str, ...]]] = {}
    unsorted = set()
    for name, categories in ordered_categories(source):
        plain = conform(categories, sql_type(categories.type)).drop_null()
        lists.setdefault(name, set()).add(tuple(cast_array(plain, VARCHAR).to_pylist()))
        if not plain.equals(plain.sort()):
            unsorted.add(name)
    enums = {
        position: enum_of(_merged(name, lists[name]))
        for name in unsorted
        for position in source.schema.get_all_field_indices(name)
    }
    return EnumSource(source, enums) if enums else source


def is_ordered_categorical(type: pa.DataType) -> bool:
    return bool(pa.types.is_dictionary(type) and type.ordered and not type.value_type.num_fields)


def ordered_categories(source: Any) -> Iterator[tuple[str, pa.Array]]:
    if hasattr(source, "ordered_categories"):
        yield from source.ordered_categories()
    elif "ordered=1" in source.schema.to_string(show_schema_metadata=False, element_size_limit=999):
        types = enumerate(source.schema.types)
        yield from scanned_categories(source, [at for at, e in types if is_ordered_categorical(e)])


def scanned_categories(
    source: TableSource, positions: list[int], limit: int | None = None
) -> Iterator[tuple[str, pa.Array]]:
    for batch in source.scan(ScanRequest(positions, limit)) if positions else ():
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            if pa.types.is_dictionary(column.type):
                yield name, column.dictionary


def _merged(name: str, lists: set[tuple[str, ...]]) -> tuple[str, ...]:
    """The longest, if it has the others in their order. Some writers leave out unused ones."""
    longest = max(lists, key=len)
    for each in lists:
        rest = iter(longest)
        if not all(category in rest for category in each):
            raise SourceError(
                f"column {quoted(name)} is an ordered categorical, "
                "but its parts do not agree on the order of its categories"
            )
    return tuple(dict.fromkeys(longest))


class EnumSource(WideSource):
    def __init__(self, source: Any, enums: dict[int, EnumType], schema: pa.Schema = None) -> None:
        self._source, self._enums = source, enums
        self.num_rows = getattr(source, "num_rows", None)
        self.is_portable = getattr(source, "is_portable", True)
        if schema is None:
            fields = (f.with_type(enums.get(at, f.type)) for at, f in enumerate(source.schema))
            schema = pa.schema(fields)
        self.schema = schema

    def statistics(self, position: int) -> ColumnStatistics:
        if position in self._enums:
            return ColumnStatistics(distinct=len(self._enums[position].categories))
        return self._source.statistics(position)  # type: ignore[no-any-return]

    def split(self, count: int) -> list["EnumSource"]:
        parts = self._source.split(count) if hasattr(self._source, "split") else ()
        return [EnumSource(each, self._enums, self.schema) for each in parts]

    def scan_lazily(self, request: ScanRequest, eager: Collection[int] = ()) -> Iterator[Scanned]:
        enums = self._enums
        own = {place: enums[at] for place, at in enumerate(request.columns) if at in enums}
        # The source's bounds are in the order of text.
        filters = tuple(each for each in request.filters if each.position not in enums)
        eager = [*eager, *(at for at in request.columns if at in enums)]
        for each in scan_lazily(self._source, replace(request, filters=filters), eager):
            arrays, fields = each.record.columns, list(each.record.schema)
            read = (place for place in range(len(request.columns)) if place not in each.places)
            for at, place in enumerate(read):
                if place in own:
                    arrays[at] = _as_enum(arrays[at], own[place], fields[at].name)
                    fields[at] = fields[at].with_type(own[place])
            record = pa.record_batch(arrays, pa.schema(fields)) if own else each.record
            yield each._replace(record=record)


def _as_enum(array: pa.Array, type: EnumType, name: str) -> pa.Array:
    encoded = array if pa.types.is_dictionary(array.type) else pc.dictionary_encode(array)
    entries = conform(encoded.dictionary, sql_type(encoded.type))
    values = from_text(cast_array(entries, VARCHAR), type).take(encoded.indices)
    if values.null_count > pc.is_null(array).true_count:
        raise SourceError(f"column {quoted(name)} has a value that is not among its categories")
    return values
