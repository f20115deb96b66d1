"""Scans a CSV file whose layout and types are settled, from the columns that it has kept."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from dfschema._runs import ColumnList
from dfschema.errors import SourceError
from dfschema.kernels._columns import Columns
from dfschema.kernels.runs import numbers_of, runs_of
from dfschema.kernels.words import Words
from dfschema.schema import DFSchema, TableReference, views
from dfschema.sources.allowance import Lease
from dfschema.sources.batches import Scanned, no_columns, sql_field
from dfschema.sources.files import reading
from dfschema.sources.formats.base import FileSource
from dfschema.sources.formats.text import _cells
from dfschema.sources.formats.text.conversion import Reading
from dfschema.sources.formats.text.decoding import Text
from dfschema.sources.formats.text.parsing import Cells, Parser, RowRange
from dfschema.sources.formats.text.survey import Survey
from dfschema.sources.memory import WIDE_COLUMNS
from dfschema.sources.protocol import ColumnStatistics, ScanRequest, even_ranges
from dfschema.sources.statistics import combined, measured
from dfschema.types import BIGINT, BOOLEAN, DOUBLE, sql_type

PIECE_BYTES = 128 << 20
PIECE_ROWS = 1 << 16
"""Blocks of fewer rows are joined, since a batch has a price for each column."""


class Readings(NamedTuple):
    kinds: list[Reading]
    numbers: Words
    """For each column, its place in `kinds`."""

    @staticmethod
    def of(readings: Sequence[Reading]) -> "Readings":
        # By identity, since equal readings are shared and hashing a type is slow.
        ids = np.fromiter(map(id, readings), np.int64, len(readings))
        _, firsts, numbers = np.unique(ids, return_index=True, return_inverse=True)
        return Readings([readings[at] for at in firsts], numbers)


class _Piece(NamedTuple):
    blocks: Sequence[RowRange]
    kept: Columns | None = None
    leases: Sequence[Lease] = ()

    @property
    def rows(self) -> int:
        return sum(each.rows for each in self.blocks)

    def parts(self) -> "list[_Piece]":
        """What is not kept is parsed a block at a time."""
        return [_Piece([each]) for each in self.blocks] if self.kept is None else [self]

    def __reduce__(self) -> tuple[Any, ...]:
        return _Piece, (self.blocks,)  # A worker parses them again.


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class CsvSource(FileSource):
    fields: DFSchema
    """With the types that were given or inferred."""
    _text: Text
    _parser: Parser
    _readings: Readings
    _pieces: Sequence[_Piece] = ()

    is_built_in = may_be_sampled = True

    @staticmethod
    def of(survey: Survey, fields: DFSchema, readings: Readings) -> "CsvSource":
        """Takes over the cells that the survey has kept."""
        source, pieces = CsvSource(fields, survey.text, survey.parser, readings), []
        everything, kept = np.arange(len(fields)), survey.kept
        for blocks in _grouped(survey.blocks[: len(kept)], [lease.size for _, lease in kept]):
            cells, leases = zip(*kept[: len(blocks)], strict=True)
            del kept[: len(blocks)]
            pieces += [_Piece([each]) for each in blocks]
            # A value that does not fit its given type is an error only when its column is read.
            with suppress(SourceError):
                joined = Columns.end_to_end(list(source._columns(blocks, everything, cells)))
                pieces[-len(blocks) :] = [_Piece(blocks, joined, leases)]
        rest = survey.blocks[sum(len(each.blocks) for each in pieces) :]
        return replace(source, _pieces=pieces + [_Piece([each]) for each in rest])

    @property
    def schema(self) -> pa.Schema:
        return self.fields.to_arrow()

    def sql_fields(self, qualifier: TableReference) -> DFSchema:
        if all(sql_type(each.type) is each.type for each in self._readings.kinds):
            return self.fields.replace_qualifier(qualifier)
        return FileSource.sql_fields(self, qualifier)

    def as_member(self, schema: pa.Schema, spare_bytes: float) -> "CsvSource":
        return self

    @property
    def num_rows(self) -> int:
        return sum(each.rows for each in self._pieces)

    def ordered_categories(self) -> tuple[()]:
        return ()

    def statistics(self, position: int) -> ColumnStatistics:
        kept = [each.kept.column(position) for each in self._pieces if each.kept is not None]
        sample = [(sum(map(len, kept)), measured(pa.chunked_array(kept)))] if kept else []
        return combined(sql_type(views.type_at(self.fields, position)), sample, self.num_rows)

    def split(self, count: int) -> list["CsvSource"]:
        ranges = even_ranges([each.rows for each in self._pieces], count)
        return [replace(self, _pieces=self._pieces[each.start : each.stop]) for each in ranges]

    def scan(self, request: ScanRequest) -> Iterator[Scanned]:
        positions, left = numbers_of(places := ColumnList(request.columns)), request.limit
        narrow = None
        if 0 < len(positions) < WIDE_COLUMNS:
            narrow = pa.schema(sql_field(self.fields.field(at)) for at in request.columns)
        unkept = [block for each in self._pieces if each.kept is None for block in each.blocks]
        parsed = self._columns(unkept, positions)
        self._text.file.check_unchanged()
        for piece in chain.from_iterable(map(_Piece.parts, self._pieces)):
            rows = piece.rows if left is None else min(piece.rows, left)
            if not rows:
                break
            if places:
                columns = next(parsed) if piece.kept is None else piece.kept.select(places)
                columns = columns.slice(0, rows)
            self._text.file.check_unchanged()
            yield columns.to_record(narrow) if narrow else columns if places else no_columns(rows)
            left = left and left - rows

    def _columns(
        self, blocks: Sequence[RowRange], positions: Words, parsed: Sequence[Cells] = ()
    ) -> Iterator[Columns]:
        """Of each block. The file is opened only if `parsed` lacks something."""
        kinds, numbers = self._readings.kinds, self._readings.numbers[positions]
        is_plain = np.array([each.type in (BIGINT, DOUBLE, BOOLEAN) for each in kinds])
        holdings = np.where(is_plain[numbers], _cells.OPEN, _cells.TEXTS)

        def name(place: int) -> str:
            return views.name_at(self.fields, positions[place])

        with reading(self._text.file.label), ExitStack() as stack:
            cursor = cache(lambda: stack.enter_context(self._text.open()))
            for at, block in enumerate(blocks):
                cells = (
                    parsed[at]
                    if parsed
                    else self._parser.read(cursor(), block, positions, holdings)
                )
                fits = np.array(list(map(cells.fit, kinds)))[numbers, np.arange(len(numbers))]
                if not fits.all():
                    again = np.where(fits, holdings, _cells.TEXTS)
                    cells = self._parser.read(cursor(), block, positions, again)
                groups = numbers * _cells.MIXED + cells.columns["holding"][: len(numbers)]
                order = groups.argsort(kind="stable")
                pieces = [
                    cells.values(places, kinds[numbers[places[0]]], name)
                    for places in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
                ]
                yield Columns.beside(pieces).select(runs_of(order.argsort(kind="stable")))


def _grouped(blocks: Sequence[RowRange], sizes: Sequence[int]) -> Iterator[Sequence[RowRange]]:
    first = rows = size = 0
    for at, block in enumerate(blocks):
        rows, size = rows + block.rows, size + sizes[at]
        if rows >= PIECE_ROWS or size >= PIECE_BYTES or at == len(blocks) - 1:
            yield blocks[first : at + 1]
            first, rows, size = at + 1, 0, 0
