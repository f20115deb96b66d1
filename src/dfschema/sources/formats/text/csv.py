"""Scans a CSV file whose layout and types are settled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from dfschema.sources.formats.base import FileSource
from dfschema.sources.formats.text.batches import first_rows, rows_only
from dfschema.sources.formats.text.conversion import Reading, convert_columns
from dfschema.sources.formats.text.decoding import Text
from dfschema.sources.formats.text.parsing import Parser, RowRange
from dfschema.sources.protocol import ScanRequest, even_ranges


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class CsvSource(FileSource):
    schema: pa.Schema
    _text: Text
    _parser: Parser
    _blocks: Sequence[RowRange]
    _readings: Sequence[Reading]

    @property
    def num_rows(self) -> int:
        return sum(block.rows for block in self._blocks)

    def split(self, count: int) -> list["CsvSource"]:
        ranges = even_ranges([block.size for block in self._blocks], count)
        return [replace(self, _blocks=self._blocks[each.start : each.stop]) for each in ranges]

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        return first_rows(self._batches(request.columns), request.limit)

    def _batches(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        schema = pa.schema([self.schema.field(position) for position in positions])
        readings = [self._readings[position] for position in positions]
        with self._text.open() as cursor:
            for block in self._blocks:
                if not positions:
                    yield rows_only(block.rows)
                    continue
                texts = self._parser.read(cursor, block, positions)
                self._text.file.check_unchanged()
                columns = convert_columns(texts, readings, schema.names)
                yield pa.RecordBatch.from_arrays(columns, schema=schema)
