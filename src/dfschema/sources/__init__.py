"""Where rows come from: the base class of sources, and the built-in ones."""

from dfschema.kernels._columns import Columns
from dfschema.sources.batches import LateColumns, SourceBatch
from dfschema.sources.protocol import ColumnFilter, ColumnStatistics, ScanRequest, TableSource

__all__ = [
    "ColumnFilter",
    "ColumnStatistics",
    "Columns",
    "LateColumns",
    "ScanRequest",
    "SourceBatch",
    "TableSource",
]
