"""Where rows come from: the table-source protocol and the built-in sources."""

from dfschema.sources.protocol import ColumnFilter, ColumnStatistics, ScanRequest, TableSource

__all__ = ["ColumnFilter", "ColumnStatistics", "ScanRequest", "TableSource"]
