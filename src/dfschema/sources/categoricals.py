"""Reads ordered categoricals as ENUMs. An Arrow type says that one is ordered, but not how."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import pyarrow as pa

from dfschema import compute as pc
from dfschema._runs import ColumnSet
from dfschema.errors import SourceError
from dfschema.sources.batches import SourceBatch
from dfschema.sources.plain import adapted
from dfschema.sources.protocol import (
    ColumnFilter,
    ColumnStatistics,
    ScanRequest,
    Statistic,
    TableSource,
    read_batches,
)
from dfschema.text import quoted
from dfschema.types import VARCHAR
from dfschema.types.enums import EnumType, enum_of, from_text

_Categories = tuple[str, ...] | None


def with_enums(source: TableSource) -> TableSource:
    """It reads the categories. A column stays text if they ascend, or have no one order."""
    lists: dict[str, set[_Categories]] = {}
    for name, given in source.ordered_categories():
        categories = None if given is None else tuple(e for e in given.to_pylist() if e is not None)
        lists.setdefault(name, set()).add(categories)
    types = {each: _enum(each) for each in set(map(frozenset, lists.values()))}
    found = {
        name: type for name, each in lists.items() if (type := types[frozenset(each)]) is not None
    }
    if not found:
        return source
    fields = [f.with_type(found[f.name]) if f.name in found else f for f in source.schema]
    enums = {at: found[each.name] for at, each in enumerate(fields) if each.name in found}
    return EnumSource(source, enums, pa.schema(fields))


def _enum(lists: frozenset[_Categories]) -> EnumType | None:
    """Writers may leave out unused categories, so the order may follow only from all the lists."""
    sorter, pairs = TopologicalSorter[str](), set[tuple[str, str]]()
    for each in lists:
        if each is None:
            return None
        for place, category in enumerate(each):
            sorter.add(category, *each[max(place - 1, 0) : place])
        pairs |= set(pairwise(each))
    try:
        order = list(sorter.static_order())
    except CycleError:
        return None
    return enum_of(order) if pairs >= set(pairwise(order)) and order != sorted(order) else None


class EnumSource(TableSource):
    def __init__(self, source: TableSource, enums: dict[int, EnumType], schema: pa.Schema) -> None:
        self._source, self._enums, self.schema = source, enums, schema
        self.num_rows = getattr(source, "num_rows", None)
        self.is_portable, self.has_summaries = source.is_portable, source.has_summaries

    def statistics(self, position: int) -> ColumnStatistics:
        if position in self._enums:
            return ColumnStatistics(distinct=len(self._enums[position].categories))
        return self._source.statistics(position)

    def summary(self, statistic: Statistic, positions: Sequence[int]) -> list[pa.Array] | None:
        is_enum = bool(positions) and positions[0] in self._enums
        return None if is_enum else self._source.summary(statistic, positions)

    def check_unchanged(self, filters: Sequence[ColumnFilter] = ()) -> None:
        self._source.check_unchanged(self._without_enums(filters))

    def split(self, count: int) -> list["EnumSource"]:
        return [EnumSource(adapted(e), self._enums, self.schema) for e in self._source.split(count)]

    def scan(self, request: ScanRequest) -> Iterator[SourceBatch]:
        columns, enums = request.columns, self._enums
        own = {place: enums[at] for place, at in enumerate(columns) if at in enums}
        request = replace(request, filters=self._without_enums(request.filters))
        for each in read_batches(self._source, request):
            if own:
                each = each.read(ColumnSet(own), lambda at: self.schema.field(columns[at]))
                arrays, fields = each.record.columns, list(each.record.schema)
                for at, place in enumerate(ColumnSet(range(len(columns))) - each.places):
                    if place in own:
                        arrays[at] = _as_enum(arrays[at], own[place], fields[at].name)
                        fields[at] = fields[at].with_type(own[place])
                each = each._replace(record=pa.record_batch(arrays, pa.schema(fields)))
            yield each

    def _without_enums(self, filters: Sequence[ColumnFilter]) -> tuple[ColumnFilter, ...]:
        """The source's bounds are in the order of text."""
        return tuple(each for each in filters if each.position not in self._enums)


def _as_enum(array: pa.Array, type: EnumType, name: str) -> pa.Array:
    encoded = array if pa.types.is_dictionary(array.type) else pc.dictionary_encode(array)
    values = from_text(encoded.dictionary.cast(VARCHAR), type).take(encoded.indices)
    if values.null_count > pc.is_null(array).true_count:
        raise SourceError(f"column {quoted(name)} has a value that is not among its categories")
    return values
