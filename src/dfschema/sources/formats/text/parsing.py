"""Parses blocks of CSV rows, and makes columns of their cells once their types are known."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema import compute as pc
from dfschema.kernels._columns import Columns
from dfschema.kernels.runs import runs_of
from dfschema.kernels.words import Words
from dfschema.sources.formats.text import _cells
from dfschema.sources.formats.text._cells import FORMS
from dfschema.sources.formats.text.conversion import Reading, converted_block
from dfschema.sources.formats.text.decoding import BadLine, Cursor, Text
from dfschema.sources.formats.text.records import Data, Dialect, check_text, stray_quote
from dfschema.sources.formats.text.shapes import MARKERS
from dfschema.types import BIGINT, BOOLEAN, DOUBLE, VARCHAR, sql_type
from dfschema.types.buffers import from_mask
from dfschema.types.conform import conform

_FORMS_WITH = {mark: sum((mark in e) << at for at, e in enumerate(FORMS)) for mark in ".,"}


class RowRange(NamedTuple):
    """Whole rows, at a place in the file's UTF-8 text."""

    offset: int
    size: int
    rows: int


class RaggedRow(Exception):
    """Its argument is where the row starts in its block."""


class Cells(NamedTuple):
    """The columns of a block that were not skipped."""

    rows: int
    columns: NDArray[Any]
    """What each holds, as `_cells.COLUMN`."""
    numbers: NDArray[np.uint64]
    validity: pa.Buffer
    texts: pa.Array
    """A block of the columns that hold text."""
    markers: NDArray[np.uint8]
    """For each of those cells, its place in `MARKERS` from 1 on, unless it is quoted."""

    @property
    def size(self) -> int:
        return int(self.numbers.nbytes + self.texts.get_total_buffer_size())

    def holding(self, holding: int) -> Words:
        return np.flatnonzero(self.columns["holding"] == holding)

    def fit(self, reading: Reading) -> NDArray[np.bool_]:
        """Which columns hold what `reading` needs."""
        holdings, fitting = self.columns["holding"], np.ones(_cells.MIXED, np.bool_)
        fitting[_cells.INTEGERS] = not reading.spelling and reading.type in (BIGINT, DOUBLE)
        fitting[_cells.DOUBLES] = reading.type == DOUBLE
        fitting[_cells.TRUTHS] = reading.type == BOOLEAN
        other_mark = self.columns["forms"] & _FORMS_WITH["." if reading.decimal == "," else ","]
        fits: NDArray[np.bool_] = fitting[holdings] & (other_mark == 0)
        return fits

    def values(self, places: Words, reading: Reading, name: Callable[[int], str]) -> Columns:
        """Of columns that hold one kind of cell. `name` gives that of one, by its place."""
        holding, type = self.columns["holding"][places[0]], sql_type(reading.type)
        if holding == _cells.OPEN:
            return Columns.of_block(pa.nulls(self.rows, type), 1).select([(0, 1)] * len(places))
        if holding == _cells.TEXTS:
            own = self.holding(_cells.TEXTS).searchsorted(places)
            columns = _as_columns(self.texts, self.rows).select(runs_of(own))
            if type == VARCHAR and not reading.null_markers:
                return columns
            block = columns.stack()
            if reading.null_markers:
                markers = self.markers.reshape(-1, self.rows)[own].ravel()
                if (is_null := np.isin(markers, reading.null_markers)).any():
                    block = pc.if_else(from_mask(is_null), pa.nulls(len(block), block.type), block)
            block = converted_block(block, reading, lambda at: name(places[at // self.rows]))
            return _as_columns(conform(block, type), self.rows)
        cells: NDArray[Any] = self.numbers
        validity, capacity = self.validity, cells.shape[1]
        if holding == _cells.TRUTHS or (holding == _cells.INTEGERS and type == DOUBLE):
            bits = np.frombuffer(validity, np.uint8).reshape(len(cells), -1)
            cells, validity = cells[places].view(np.int64), pa.py_buffer(bits[places])
            cells = (
                cells.astype(float) if type == DOUBLE else np.packbits(cells > 0, None, "little")
            )
            places = np.arange(len(places))
        buffers = [validity, pa.py_buffer(cells)]
        block = pa.Array.from_buffers(type, 8 * validity.size, buffers)
        return _as_columns(block, capacity).slice(0, self.rows).select(runs_of(places))


def _as_columns(block: pa.Array, rows: int) -> Columns:
    return Columns.of_block(block, len(block) // rows)


@dataclass(frozen=True, slots=True)
class Parser:
    dialect: Dialect
    width: int
    null_values: Sequence[str] | None

    def parse(self, data: Data, offset: int, holdings: NDArray[np.uint8]) -> Cells:
        """`holdings` says of each column whether to skip it, keep its text, or leave that open."""
        check_text(data)
        null_values = [each.encode() for each in self.null_values or ()]
        markers = [each.encode() for each in (MARKERS if self.null_values is None else [""])]
        columns = np.zeros(self.width, _cells.COLUMN)
        columns["holding"] = holdings
        rows, numbers, validity, fault, at = _cells.read_cells(
            data, self.dialect, columns, null_values, markers
        )
        if fault == _cells.STRAY_QUOTE:
            raise BadLine(offset + at, stray_quote(data, at, self.dialect))
        if fault == _cells.RAGGED_ROW:
            raise RaggedRow(at)
        if (is_mixed := columns["holding"] == _cells.MIXED).any():
            return self.parse(data, offset, np.where(is_mixed, _cells.TEXTS, holdings))
        columns = columns[holdings != _cells.SKIPPED]
        # Markers alone may yet be text.
        columns["holding"][(columns["holding"] == _cells.OPEN) & (columns["forms"] > 0)] = (
            _cells.TEXTS
        )
        places = np.flatnonzero(columns["holding"] == _cells.TEXTS)
        texts = _cells.texts(data, self.dialect, numbers, places, rows)
        return Cells(rows, columns, numbers, validity, *texts)

    def read(self, cursor: Cursor, block: RowRange, positions: Words, holdings: Any) -> Cells:
        """Parses some columns of a block again."""
        cursor.skip(block.offset - cursor.offset)
        given = np.zeros(self.width, np.uint8)
        given[positions] = holdings
        try:
            return self.parse(cursor.peek_exactly(block.size), block.offset, given)
        except RaggedRow:
            raise ValueError("the file has changed since it was registered") from None

    def texts(
        self, text: Text, blocks: Sequence[RowRange], positions: Sequence[int]
    ) -> Iterator[list[pa.Array]]:
        """For each block, the text of these columns."""
        wanted, places = np.unique(positions, return_inverse=True)
        with text.open() as cursor:
            for block in blocks:
                cells = self.read(cursor, block, wanted, _cells.TEXTS)
                yield [cells.texts.slice(at * cells.rows, cells.rows) for at in places.tolist()]
