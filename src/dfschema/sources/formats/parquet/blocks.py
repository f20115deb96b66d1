"""The columns that we decode ourselves: which they are, and their reading in strips."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema._runs import ColumnList
from dfschema.kernels._columns import Columns
from dfschema.kernels.runs import numbers_of, runs_of
from dfschema.memory_limits import available_cores
from dfschema.sources.batches import LateColumns
from dfschema.sources.extents import Extent, KeptExtents, read_extents
from dfschema.sources.files import file_error, in_parallel, reading
from dfschema.sources.formats.parquet._footer import Shape, Trait
from dfschema.sources.formats.parquet._pages import Damaged, decode
from dfschema.sources.formats.parquet.file import ParquetFile
from dfschema.sources.formats.parquet.footer import Physical
from dfschema.sources.formats.validation import check_text
from dfschema.text import quoted
from dfschema.types import VARCHAR, sql_type

STRIP_CELLS = 1 << 19
STRIPS_WORTH_THREADS = 4
_FEW_STRINGS = 256

_CODECS = np.isin(np.arange(256), [0, 1, 2, 6])  # None, Snappy, gzip and Zstandard.
_ENCODINGS = 0b1_0001_1101  # PLAIN, PLAIN_DICTIONARY, RLE, BIT_PACKED and RLE_DICTIONARY.
# Before 1.2.9, parquet-mr left a header out of a chunk's size. Before 2.0, parquet-cpp marked
# compressed pages as not so. Impala 1 packed levels in a way of its own.
_FAULTY_WRITER = re.compile(
    r"parquet-mr(?! version (1\.([3-9]|\d\d)|[2-9]))|parquet-cpp version [01]\.|impala version 1\."
)
_STORED_SIZES = {
    Physical.BOOLEAN: 1,
    Physical.INT32: 4,
    Physical.INT64: 8,
    Physical.FLOAT: 4,
    Physical.DOUBLE: 8,
}


class Form(NamedTuple):
    """How values of one type are stored."""

    type: pa.DataType
    physical: int
    stored_size: int
    size: int


def _form(type: pa.DataType, physical: int, length: int) -> Form | None:
    if physical == Physical.BYTE_ARRAY:
        is_text = sql_type(type) == VARCHAR and not getattr(type, "ordered", False)
        return Form(VARCHAR, physical, 4, 4) if is_text else None
    stored_size = _STORED_SIZES.get(physical)  # type: ignore[call-overload]
    if pa.types.is_decimal128(type):
        stored_size = length if physical == Physical.FIXED_BYTES else stored_size
        return Form(type, physical, stored_size, 16) if 0 < (stored_size or 0) <= 16 else None
    if stored_size is None or not pa.types.is_primitive(type) or sql_type(type) != type:
        return None
    size = 0 if pa.types.is_null(type) else max(type.bit_width // 8, 1)
    is_narrowed = physical == Physical.INT32 and pa.types.is_integer(type) and size < 4
    return Form(type, physical, stored_size, size) if size == stored_size or is_narrowed else None


class Decodable:
    """Which of a file's columns have a form that we decode. The footer alone decides."""

    def __init__(self, file: ParquetFile) -> None:
        self.file = file
        numbers: dict[Form, int] = {}
        by_kind = np.full(len(file.firsts), -1)
        leaves, firsts = file.footer.leaves, file.first_leaves[file.firsts]
        has_one_leaf = file.first_leaves[file.firsts + 1] - firsts == 1
        for kind in () if _FAULTY_WRITER.match(file.writer) else has_one_leaf.nonzero()[0].tolist():
            length, physical, shape, _ = leaves[firsts[kind]].item()
            type = file.patterns.field(kind).type
            if shape != Shape.NESTED and (form := _form(type, physical, length)):
                by_kind[kind] = numbers.setdefault(form, len(numbers))
        self.forms = list(numbers)
        self.form_numbers: NDArray[np.int64] = by_kind[file.kinds]
        """For each column, its place in `forms`, or -1."""
        self.form_numbers[file.columns_of(file.corrections)] = -1

    def mask(
        self, positions: NDArray[np.intp], row_groups: Sequence[int], most_codes: int = 1 << 62
    ) -> NDArray[np.bool_]:
        """Whether we decode each of these columns in all these row groups.

        Strings are ours if they have few values, and if they are no more than `most_codes` columns.
        """
        footer = self.file.footer
        found: NDArray[np.bool_] = self.form_numbers[positions] >= 0
        physical = footer.leaves["physical"][self.file.first_leaves[positions[found]]]
        is_text = physical == Physical.BYTE_ARRAY
        chunks = footer.chunks[row_groups].take(self.file.first_leaves[positions[found]], axis=1)
        encodings, starts = chunks["encodings"], chunks["start"]
        is_usual = (
            _CODECS[chunks["codec"]] & (encodings != 0) & (encodings | _ENCODINGS == _ENCODINGS)
        )
        is_usual &= (
            chunks["traits"] | int(Trait.HAS_DICTIONARY) == Trait.DESCRIBED | Trait.HAS_DICTIONARY
        )
        is_usual &= chunks["values"] == footer.row_counts[row_groups, None]
        is_usual &= (starts >= 0) & (chunks["size"] >= 0)
        is_usual &= chunks["size"] <= self.file.stored.version.size - starts
        # A plain string takes four bytes for its length alone.
        is_repetitive = chunks["plain_size"] < 4 * np.maximum(chunks["values"], _FEW_STRINGS)
        is_usual &= ~is_text | (is_repetitive & (is_text.sum() <= most_codes))
        found[found] = is_usual.all(axis=0)
        return found


class Window(NamedTuple):
    row_group: int
    rows: range


@dataclass(slots=True)
class LateChunks(LateColumns):
    """Some decodable columns, in consecutive windows."""

    decodable: Decodable
    positions: NDArray[np.intp]
    windows: Sequence[Window]
    kept: KeptExtents | None
    """The bytes of a row group that is read in several windows."""

    def __post_init__(self) -> None:
        self.length = sum(len(each.rows) for each in self.windows)
        self.is_remote = self.decodable.file.stored.filesystem is not None

    def read(self, places: ColumnList, rows: NDArray[np.int64] | None) -> Columns:
        file, windows, wanted = (
            self.decodable.file,
            self.windows,
            self.positions[numbers_of(places)],
        )
        if rows is not None:
            windows, rows = _around(windows, rows)
        row_groups = [each.row_group for each in windows]
        order = wanted.argsort(kind="stable")
        positions = wanted[order]
        chunks = file.footer.chunks[row_groups].take(file.first_leaves[positions], axis=1)
        # A page is decompressed whole, however few of its rows are wanted.
        cells = int(np.minimum(file.footer.row_counts[row_groups], STRIP_CELLS).sum())
        step = max(STRIP_CELLS // (cells + 64 * len(windows) + 1), 1)

        def read_strip(start: int) -> list[tuple[NDArray[np.intp], Columns]]:
            own = chunks[:, start : start + step]
            extents = fetch(*_ends(own))
            numbers = self.decodable.form_numbers[positions[start : start + step]]
            pieces = []
            for number in set(numbers.tolist()):
                places = (numbers == number).nonzero()[0]
                block = self._block(
                    extents, own.take(places, 1), windows, rows, positions[start + places]
                )
                pieces.append((start + places, block))
            return pieces

        starts = range(0, len(order), step)
        with reading(file.stored.label), self._fetching(chunks) as fetch:
            if len(starts) < STRIPS_WORTH_THREADS:
                strips = list(map(read_strip, starts))
            else:
                strips = in_parallel(read_strip, starts, available_cores())
        read, pieces = zip(*(piece for strip in strips for piece in strip), strict=True)
        if len(order) == 1:
            return pieces[0]  # type: ignore[no-any-return]
        arranged = order[np.concatenate(read)].argsort(kind="stable")
        return Columns.beside(list(pieces)).select(runs_of(arranged))

    @contextmanager
    def _fetching(self, chunks: NDArray[Any]) -> Iterator[Callable[..., list[Extent]]]:
        """Gives what reads the bytes of any of `chunks`."""
        file, kept = self.decodable.file.stored, self.kept
        if file.filesystem is not None:
            # All at once, since a request for each strip would cost more than its work.
            kept = kept or KeptExtents(file)
            kept.holding(*_ends(chunks))
        if kept:
            yield kept.holding
            return
        try:
            with file.open() as stream:
                yield partial(read_extents, file, stream)
        finally:
            # A change explains any damage that was met, and voids any rows.
            file.check_unchanged()

    def _block(
        self,
        extents: list[Extent],
        chunks: NDArray[Any],
        windows: Sequence[Window],
        rows: NDArray[np.int64] | None,
        positions: NDArray[np.intp],
    ) -> Columns:
        file = self.decodable.file
        type, physical, stored_size, size = self.decodable.forms[
            self.decodable.form_numbers[positions[0]]
        ]
        optional = file.footer.leaves["shape"][file.first_leaves[positions]] == int(Shape.OPTIONAL)
        ranges = [each.rows for each in windows]
        try:
            validity, values, strings = decode(
                extents, chunks, ranges, optional, physical, stored_size, size, rows
            )
        except Damaged as error:
            cause, column = error.args
            if column >= 0 or len(positions) == 1:
                name = quoted(file.footer.names[positions[column]])
                cause = f"column {name} is damaged: {cause}"
            raise file_error(file.stored.label, cause) from None
        if pa.types.is_boolean(type):
            values = pa.py_buffer(np.packbits(np.frombuffer(values, np.uint8), bitorder="little"))
        cells = len(positions) * (sum(map(len, ranges)) if rows is None else len(rows))
        if strings is None:
            block = pa.Array.from_buffers(type, cells, [validity, values])
            return Columns.of_block(block, len(positions))
        if not _is_utf8(strings):
            for at in range(len(positions)) if len(positions) > 1 else ():
                self._block(extents, chunks.take([at], 1), windows, rows, positions[at : at + 1])
            names = [file.footer.names[positions[0]]]
            check_text(pa.record_batch([strings], names), file.stored.label)
        codes = pa.Array.from_buffers(pa.int32(), cells, [validity, values])
        return Columns.of_codes(codes, strings, len(positions))


def _is_utf8(strings: pa.Array) -> bool:
    try:
        strings.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _ends(chunks: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    starts = chunks["start"].ravel()
    return starts, starts + chunks["size"].ravel()


def _around(
    windows: Sequence[Window], rows: NDArray[np.int64]
) -> tuple[list[Window], NDArray[np.int64]]:
    """The least part of each window that has its share of `rows`, and their places in those."""
    firsts = np.cumsum([0, *(len(each.rows) for each in windows)])
    cuts = rows.searchsorted(firsts)
    parts, moved, done = [], rows.copy(), 0
    for number in (cuts[:-1] < cuts[1:]).nonzero()[0].tolist():
        own = moved[cuts[number] : cuts[number + 1]]
        start, stop = int(own[0] - firsts[number]), int(own[-1] - firsts[number]) + 1
        row_group, whole = windows[number]
        parts.append(Window(row_group, whole[start:stop]))
        own += done - own[0]
        done += stop - start
    return parts, moved
