"""Makes a footer of only some columns and row groups, so that pyarrow pays for no others."""

import base64
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from dfschema.kernels.runs import runs_of
from dfschema.sources.formats.parquet._footer import Footer, StoredSchema
from dfschema.sources.formats.parquet.footer import ENTRY_LIMIT, FOOTER_BYTES_LIMIT

_ARROW_SCHEMA = b"ARROW:schema"

# In Thrift's compact protocol a field starts with the step from the last id, and then its type.
_I32, _I64, _BINARY, _LIST, _STOP = 5, 6, 8, 9, b"\0"


class Splicer:
    def __init__(self, footer: Footer) -> None:
        self._footer = footer
        self._data = memoryview(footer.data)
        self._entries = [each for each in footer.entries if each[0] != _ARROW_SCHEMA]
        encoded = next((value for key, value in footer.entries if key == _ARROW_SCHEMA), None)
        stored = None if encoded is None else StoredSchema(base64.b64decode(encoded))
        self.stored = stored if stored and stored.width == len(footer.names) else None
        """The writer's Arrow schema. pyarrow ignores one that has another number of fields."""

    @cached_property
    def metadata(self) -> dict[bytes, bytes]:
        """The metadata of the file's Arrow schema."""
        if self.stored is None:
            return {key: bytes(value) for key, value in self._entries}
        return pa.ipc.read_schema(pa.py_buffer(self.stored.narrowed([]))).metadata or {}

    def declared_schema(self, positions: NDArray[np.integer] | None = None) -> pa.Schema:
        """The writer's own fields at these ascending positions, or all. There must be such."""
        assert self.stored
        runs = [(0, self.stored.width)] if positions is None else runs_of(positions).runs()
        return pa.ipc.read_schema(pa.py_buffer(self.stored.narrowed(runs)))

    def schema(self, positions: NDArray[np.integer]) -> pa.Schema:
        """The schema of the columns at these ascending positions, as pyarrow reads them."""
        return open_reader(self._spliced(positions, [])).schema_arrow.remove_metadata()

    def file_metadata(
        self, positions: NDArray[np.integer], row_groups: Sequence[int]
    ) -> pq.FileMetaData:
        """It numbers the columns and the row groups from 0, and points into the whole file."""
        return open_reader(self._spliced(positions, row_groups)).metadata

    def _spliced(self, positions: NDArray[np.integer], row_groups: Sequence[int]) -> pa.NativeFile:
        footer, runs = self._footer, runs_of(positions).runs()
        ends = np.array(runs, np.intp).reshape(-1, 2)
        starts, stops = footer.columns[ends[:, 0]], footer.columns[ends[:, 1]]
        elements = int((stops["first_element"] - starts["first_element"]).sum())
        has_leaves = starts["first_leaf"] < stops["first_leaf"]
        first_leaves, leaf_stops = starts["first_leaf"][has_leaves], stops["first_leaf"][has_leaves]
        leaves = _structs(int((leaf_stops - first_leaves).sum()))
        rows = footer.row_counts[list(row_groups)].tolist()

        pieces: list[Any] = [_field(1, _I32), _integer(2), _field(1, _LIST), _structs(elements + 1)]
        pieces += _field(4, _BINARY), _binary(b"schema"), _field(1, _I32), _integer(len(positions))
        pieces += _STOP, *self._slices(starts["start"], stops["start"])
        pieces += _field(1, _I64), _integer(min(sum(rows), 2**63 - 1))
        pieces += _field(1, _LIST), _structs(len(rows))
        for row_group, count in zip(row_groups, rows, strict=True):
            chunks = footer.chunks[row_group]
            pieces += _field(1, _LIST), leaves
            pieces += self._slices(
                chunks["described_start"][first_leaves], chunks["described_stop"][leaf_stops - 1]
            )
            pieces += _field(1, _I64), _integer(0), _field(1, _I64), _integer(count), _STOP
        entries: list[tuple[bytes, Any]] = [
            *self._entries,
            *self._arrow_schema(runs),
        ]
        pieces += _field(1, _LIST), _structs(len(entries))
        for key, value in entries:
            pieces += _field(1, _BINARY), _binary(key), _field(1, _BINARY), _binary(value), _STOP
        # pyarrow makes up for the faults of some old writers.
        pieces += _field(1, _BINARY), _binary(footer.writer or b"unknown 0.0.0"), _STOP
        length = sum(map(len, pieces)).to_bytes(4, "little")
        return pa.BufferReader(b"".join([b"PAR1", *pieces, length, b"PAR1"]))

    def _slices(self, starts: NDArray[np.int32], stops: NDArray[np.int32]) -> list[memoryview]:
        return list(map(self._data.__getitem__, map(slice, starts.tolist(), stops.tolist())))

    def _arrow_schema(self, runs: list[tuple[int, int]]) -> list[tuple[bytes, bytes]]:
        """Without it, time zones, dictionaries and large types would be lost."""
        if self.stored is None:
            return []
        schema = pa.ipc.read_schema(pa.py_buffer(self.stored.narrowed(runs))).remove_metadata()
        return [(_ARROW_SCHEMA, base64.b64encode(schema.serialize()))]


def open_reader(stream: pa.NativeFile, **options: Any) -> pq.ParquetReader:
    reader = pq.ParquetReader()
    reader.open(
        stream,
        thrift_string_size_limit=FOOTER_BYTES_LIMIT,
        thrift_container_size_limit=ENTRY_LIMIT + 1,  # The schema's root is an entry too.
        page_checksum_verification=True,
        arrow_extensions_enabled=True,
        **options,
    )
    return reader


def _field(step: int, type: int) -> bytes:
    return bytes([step << 4 | type])


def _varint(number: int) -> bytes:
    low = [number >> shift & 0x7F | 0x80 for shift in range(0, number.bit_length() or 1, 7)]
    return bytes([*low[:-1], low[-1] & 0x7F])


def _integer(number: int) -> bytes:
    return _varint(2 * number)


def _binary(data: bytes | memoryview) -> bytes:
    return _varint(len(data)) + data


def _structs(count: int) -> bytes:
    return b"\xfc" + _varint(count)
