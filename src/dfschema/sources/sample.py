"""Some rows of a source, for estimates. A column is read when it is first asked for, and kept."""

from contextlib import suppress

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.sources.protocol import ScanRequest, TableSource, read_records
from dfschema.sources.statistics import SAMPLE_ROWS, distinct_values
from dfschema.types.buffers import to_numpy
from dfschema.types.conform import conform

_MOST_WHOLE = 2 * SAMPLE_ROWS
_MOST_READ = 1 << 19
_MOST_KEPT = 256
_PARTS = 8
_ENOUGH_REPEATS = 8


class Sample:
    """Every column has the same rows, in a random order that is always the same."""

    def __init__(self, source: TableSource) -> None:
        self._source, self._total = source, source.num_rows
        self.is_whole = self._total <= _MOST_WHOLE
        self.is_uniform = self._total <= _MOST_READ
        """If not, it is drawn from the starts of several parts."""
        self.rows = self._total if self.is_whole else SAMPLE_ROWS
        self._columns: dict[int, pa.Array | None] = {}
        self._values: dict[int, float | None] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """Only planning needs it."""
        return type(None), ()

    def column(self, position: int) -> pa.Array | None:
        """None if it cannot be read. A scan reports why."""
        if (found := self._columns.get(position, self)) is self:
            if len(self._columns) >= _MOST_KEPT:
                self._columns = {}
            found = None
            with suppress(Exception):
                found = self._read(position)
            self._columns[position] = found
        return found

    def _read(self, position: int) -> pa.Array | None:
        parts = [self._source] if self.is_uniform else self._source.split(_PARTS)
        limit = _MOST_READ // len(parts)
        pieces: list[pa.Array] = []
        for part in parts:
            records = list(read_records(part, ScanRequest([position], limit)))
            pieces += pa.Table.from_batches(records)[:limit].column(0).chunks if records else []
        if types.is_nested(type := types.sql_type(pieces[0].type)):
            return None
        values = pa.concat_arrays([conform(each, type) for each in pieces])
        return values.take(np.random.default_rng(0).choice(len(values), self.rows, replace=False))

    def joined_values(self, position: int, known: float | None) -> float | None:
        """How many even values would repeat as often as its own do: what a join sees."""
        if not self.is_uniform and known:
            return known
        if position not in self._values:
            self._values[position] = self._even_values(position) or known
        return self._values[position]

    def _even_values(self, position: int) -> float | None:
        values = self.column(position)
        if values is None or not (
            types.has_bounds(values.type) and len(values := values.drop_null())
        ):
            return None
        counts = to_numpy(pc.value_counts(values).field("counts")).astype(np.float64)
        if self.is_whole:
            return float(len(values) ** 2 / (counts @ counts))
        if (repeats := counts @ (counts - 1)) < _ENOUGH_REPEATS or not self.is_uniform:
            return distinct_values(values, self._total * len(values) / self.rows)
        return float(1 / (repeats / (len(values) * (len(values) - 1)) + 1 / self._total))
