"""A source narrowed to the columns that a scan reads."""

from collections.abc import Iterable
from dataclasses import replace

import pyarrow as pa

from dfschema.sources.folders.source import FolderSource
from dfschema.sources.protocol import ScanRequest, TableSource


class SelectedSource:
    """Some columns of another source. A scan reads them all."""

    def __init__(self, source: TableSource, positions: list[int], schema: pa.Schema) -> None:
        self.schema = schema
        if isinstance(source, FolderSource):
            source, positions = source.select(positions), list(range(len(positions)))
        self._source = source
        self._positions = positions

    def scan(self, request: ScanRequest) -> Iterable[pa.RecordBatch]:
        positions = self._positions
        filters = tuple(
            each._replace(position=positions[each.position]) for each in request.filters
        )
        return self._source.scan(replace(request, columns=positions, filters=filters))
