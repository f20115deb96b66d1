"""A table of several files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema._runs import ColumnList, ColumnSet
from dfschema.kernels.runs import numbers_of, runs_of
from dfschema.sources.batches import SourceBatch, sql_field
from dfschema.sources.files import StoredFile, file_error, in_parallel, reading
from dfschema.sources.folders import partitions
from dfschema.sources.folders.drift import Layout
from dfschema.sources.folders.widening import Inexact, narrowed, widened
from dfschema.sources.protocol import (
    ColumnFilter,
    ColumnStatistics,
    ScanRequest,
    Statistic,
    TableSource,
    even_ranges,
    read_batches,
)
from dfschema.sources.statistics import combined, measured
from dfschema.text import printable, quoted
from dfschema.types import is_string, sql_type, type_name


class Member(NamedTuple):
    """A file, or a piece of one."""

    file: StoredFile
    source: TableSource
    """One that has `num_rows`."""
    layout: Layout


@dataclass(frozen=True, slots=True, eq=False)
class FolderSource(TableSource):
    schema: pa.Schema
    members: Sequence[Member]
    keys: dict[int, pa.Array]
    """By the position of each partition column, its value for each member."""
    sample: Sequence[Member] = ()
    """The members that are asked for statistics, so that planning does not visit them all."""
    whole: "FolderSource | None" = None
    """In the first part of a table, the table."""

    @property
    def has_summaries(self) -> bool:  # type: ignore[override]
        return self.members[0].source.has_summaries

    @property
    def num_rows(self) -> int:
        return sum(each.source.num_rows for each in self.members)

    may_be_sampled = True

    def statistics(self, position: int) -> ColumnStatistics:
        if position in self.keys:
            return measured(pa.chunked_array([self.keys[position]]))
        type = sql_type(self.schema.field(position).type)
        found = []
        for _, source, layout in self.sample:
            stored = layout.locate([position])
            if not stored:
                found.append((source.num_rows, ColumnStatistics(null_share=1.0)))
            elif not (
                position in layout.narrower and pa.types.is_temporal(type)  # In other ticks.
            ):
                found.append((source.num_rows, source.statistics(stored[0])))
        return combined(type, found, self.num_rows)

    def summary(self, statistic: Statistic, positions: Sequence[int]) -> list[pa.Array] | None:
        """Only of columns that every file stores, and with the table's type."""
        (self.whole or self).check_unchanged()
        wanted, places, blocks = list(positions), {}, []
        for layout in {each.layout for each in self.members}:
            stored = layout.locate(wanted)
            if len(stored) < len(wanted) or not {*self.keys, *layout.narrower}.isdisjoint(wanted):
                return None
            places[layout] = list(map(stored.__getitem__, range(len(wanted))))
        for _, source, layout in self.members:
            if (found := source.summary(statistic, places[layout])) is None:
                return None
            blocks += found
        return blocks

    def ordered_categories(self) -> Iterator[tuple[str, pa.Array | None]]:
        names = {name for each in self.sample for name, _ in each.source.ordered_categories()}
        for each in self.members if names else ():
            found = list(each.source.ordered_categories())
            plain = names.intersection(each.source.schema.names) - {name for name, _ in found}
            yield from (*(pair for pair in found if pair[0] in names), *((e, None) for e in plain))

    def split(self, count: int) -> list["FolderSource"]:
        """Between files, and within those that hold more than a part's share of the rows."""
        share = max(self.num_rows // count, 1)
        pieces: list[tuple[int, Member]] = []
        for number, member in enumerate(self.members):
            source = member.source
            if source.num_rows > share:
                cuts = source.split(-(-2 * source.num_rows // share))
                pieces += [(number, member._replace(source=each)) for each in cuts]
            else:
                pieces.append((number, member))
        parts: list[FolderSource] = []
        for each in even_ranges([member.source.num_rows for _, member in pieces], count):
            numbers, members = zip(*pieces[each.start : each.stop], strict=True)
            keys = {position: values.take(list(numbers)) for position, values in self.keys.items()}
            parts.append(FolderSource(self.schema, members, keys, whole=None if parts else self))
        return parts

    def select(self, positions: Sequence[int], schema: pa.Schema) -> "FolderSource":
        """Only these columns, and no other part's files: what a worker needs, and no more."""
        layouts = {each: each.select(positions) for each in {m.layout for m in self.members}}
        return FolderSource(
            schema,
            [each._replace(layout=layouts[each.layout]) for each in self.members],
            {n: self.keys[at] for n, at in enumerate(positions) if at in self.keys},
        )

    def scan(self, request: ScanRequest) -> Iterator[SourceBatch]:
        # Parts are consumed in order, so by this check no row comes out of a table that changed.
        (self.whole or self).check_unchanged(request.filters)
        keys = {n: self.keys[at] for n, at in enumerate(request.columns) if at in self.keys}
        readers: dict[Layout, _Reader] = {}
        rows = 0
        for number in self._unpruned(request.filters):
            member = self.members[number]
            if member.layout not in readers:
                readers[member.layout] = _Reader(member.layout, self, request)
            constants = {n: values[number] for n, values in keys.items()}
            for batch in readers[member.layout].read(member, constants):
                yield batch
                rows += batch.record.num_rows
                if request.limit is not None and rows >= request.limit:
                    return

    def check_unchanged(self, filters: Sequence[ColumnFilter] = ()) -> None:
        """Checks only the files that partition keys do not rule out."""
        files = [self.members[number].file for number in self._unpruned(filters)]
        if files and files[0].filesystem is not None:
            in_parallel(StoredFile.check_unchanged, files)
        else:
            for each in files:
                each.check_unchanged()

    def _unpruned(self, filters: Sequence[ColumnFilter]) -> Iterator[int]:
        tests = [
            partitions.may_pass(self.keys[f.position], f)
            for f in filters
            if f.position in self.keys
        ]
        numbers = range(len(self.members))
        return compress(numbers, map(all, zip(*tests, strict=True))) if tests else iter(numbers)


class _Split(NamedTuple):
    """Where the columns of a file's batches go, when some of them are deferred."""

    deferred_places: ColumnSet
    deferred_order: ColumnList
    record_places: list[int]
    """In the result, of the columns that the file's record batches have."""
    fitted_places: list[int]
    """The places of the fitted columns and of those that the file lacks, ascending."""
    schema: pa.Schema


class _Reader:
    """Puts a request in the terms of one layout, and the batches of its files in the table's."""

    def __init__(self, layout: Layout, table: FolderSource, request: ScanRequest) -> None:
        self._schema, self._positions, keys = table.schema, request.columns, table.keys
        stored = layout.locate(request.columns)
        self._outputs = np.array(sorted(stored, key=stored.__getitem__), np.intp)
        """For each column that is read, its place in the result."""
        self._splits: dict[ColumnSet, _Split] = {}
        self._is_ruled_out = False
        filters = []
        for each in (each for each in request.filters if each.position not in keys):
            found, type = layout.locate([each.position]), layout.narrower.get(each.position)
            if not found or (type is not None and pa.types.is_null(type)):
                self._is_ruled_out |= each.operator != "is_null"
            elif own := each if type is None else narrowed(each, type):
                filters.append(own._replace(position=found[0]))
        self._request = replace(request, columns=sorted(stored.values()), filters=tuple(filters))
        fitted = set(layout.locate([*keys, *layout.narrower]).values())
        self._fitted_places = ColumnSet(
            [n for n, at in enumerate(self._request.columns) if at in fitted] if fitted else ()
        )
        """The positions of columns that must be widened or checked, and so read at once."""

    def read(self, member: Member, constants: dict[int, pa.Scalar]) -> Iterator[SourceBatch]:
        if self._is_ruled_out:
            return
        for batch in read_batches(member.source, self._request):
            record, places, deferred = batch = batch.read(self._fitted_places, self._field_at)
            if places not in self._splits:
                self._splits[places] = self._split(places)
            split = self._splits[places]
            with reading(member.file.label):
                fitted = self._fitted(record, split, constants, member.file.label)
            ordered = None if deferred is None else batch.select(split.deferred_order)
            yield SourceBatch(fitted, split.deferred_places, ordered)

    def _field_at(self, place: int) -> pa.Field:
        return self._schema.field(self._positions[self._outputs[place]])

    def _split(self, places: ColumnSet) -> _Split:
        deferred = self._outputs[numbers_of(places)]
        order = deferred.argsort()
        fitted = np.delete(np.arange(len(self._positions)), deferred).tolist()
        return _Split(
            ColumnSet(runs_of(deferred[order])),
            runs_of(order),
            np.delete(self._outputs, numbers_of(places)).tolist(),
            fitted,
            pa.schema(sql_field(self._schema.field(self._positions[n])) for n in fitted),
        )

    def _fitted(
        self, batch: pa.RecordBatch, split: _Split, constants: dict[int, pa.Scalar], label: str
    ) -> pa.RecordBatch:
        is_in_order = split.record_places == split.fitted_places
        if is_in_order and not constants and batch.schema.equals(split.schema):
            return batch
        read = dict(zip(split.record_places, batch.columns, strict=True))
        arrays = []
        for n, field in zip(split.fitted_places, split.schema, strict=True):
            try:
                array = widened(read[n], field.type) if n in read else None
            except Inexact as error:
                raise file_error(
                    label,
                    f"column {quoted(field.name)} has the value {error.value}, which "
                    f"{type_name(error.type)}, its type across the files, cannot hold exactly",
                ) from None
            if n in constants:
                if array is not None and not pa.types.is_null(read[n].type):
                    _check_agreement(array, constants[n], field.name, label)
                array = pa.repeat(constants[n], batch.num_rows)
            arrays.append(pa.nulls(batch.num_rows, field.type) if array is None else array)
        return pa.RecordBatch.from_arrays(arrays, schema=split.schema)


def _shown(value: pa.Scalar) -> str:
    if not value.is_valid:
        return "NULL"
    return quoted(str(value)) if is_string(value.type) else printable(str(value))


def _check_agreement(stored: pa.Array, key: pa.Scalar, name: str, label: str) -> None:
    if isinstance(stored, pa.ExtensionArray):  # pyarrow cannot hash a UUID, but can its bytes.
        values = stored.type.wrap_array(pc.unique(stored.storage))
    else:
        values = pc.unique(stored)
    for value in values:
        if not value.equals(key):
            found, given = map(_shown, (value, key))
            raise file_error(
                label, f"column {quoted(name)} has the value {found}, but its folder says {given}"
            )
