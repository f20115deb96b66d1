"""A source narrowed to the columns that a scan reads."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import pyarrow as pa

from dfschema.sources.folders.source import FolderSource
from dfschema.sources.protocol import ScanRequest, TableSource
from dfschema.sources.wide import Scanned, WideSource, scan_lazily


class SelectedSource(WideSource):
    """Some columns of another source. A scan reads them all."""

    def __init__(self, source: TableSource, positions: list[int], schema: pa.Schema) -> None:
        self.schema = schema
        if isinstance(source, FolderSource):
            source, positions = source.select(positions), list(range(len(positions)))
        self._source = source
        self._positions = positions

    def scan_lazily(self, request: ScanRequest, eager: Collection[int] = ()) -> Iterator[Scanned]:
        positions = self._positions
        filters = tuple(
            each._replace(position=positions[each.position]) for each in request.filters
        )
        own = replace(request, columns=positions, filters=filters)
        return scan_lazily(self._source, own, [positions[each] for each in eager])
