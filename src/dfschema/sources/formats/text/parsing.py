"""Splits blocks of CSV rows into columns of text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv as arrow_csv

from dfschema.sources.formats.text.batches import arrow_stream
from dfschema.sources.formats.text.decoding import Cursor
from dfschema.sources.formats.text.rows import Dialect, Rows


class RowRange(NamedTuple):
    """Whole rows, at a place in the file's UTF-8 text."""

    offset: int
    size: int
    rows: int
    is_tidy: bool
    footer_rows: int


@dataclass(frozen=True, slots=True)
class Parser:
    """Gives the fields of tidy rows as strings."""

    dialect: Dialect
    width: int
    null_values: Sequence[str]
    keeps_empty_rows: bool

    def tidy(self, rows: Rows, drop_last: int) -> bytes:
        null_row = self.dialect.delimiter.encode() * (self.width - 1)
        return rows.tidied(drop_last, null_row if self.keeps_empty_rows else None)

    def parse(self, data: bytes, positions: Sequence[int] = ()) -> list[pa.Array]:
        """The columns at `positions`, or all."""
        table = arrow_csv.read_csv(
            arrow_stream(data),
            arrow_csv.ReadOptions(
                column_names=list(map(str, range(self.width))),
                block_size=len(data) + 1,
                use_threads=False,
            ),
            arrow_csv.ParseOptions(
                delimiter=self.dialect.delimiter,
                quote_char=self.dialect.quote or False,
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                default_column_type=pa.string(),
                include_columns=list(map(str, positions)),
                null_values=["", *self.null_values],
                strings_can_be_null=True,
                quoted_strings_can_be_null=self.dialect.quotes_all,
            ),
        )
        columns: list[pa.Array] = table.combine_chunks().to_batches()[0].columns
        return columns

    def read(self, cursor: Cursor, block: RowRange, positions: Sequence[int]) -> list[pa.Array]:
        cursor.skip(block.offset - cursor.offset)
        data = cursor.peek(block.size)
        if not block.is_tidy:
            data = self.tidy(
                Rows(self.dialect, self.dialect.split_at_quotes(data)), block.footer_rows
            )
        return self.parse(data, positions)
