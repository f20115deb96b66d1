"""Where rows come from: the table-source protocol, the built-in sources and the catalog."""

from dfschema.sources.protocol import ColumnFilter, ColumnStatistics, ScanRequest, TableSource

__all__ = ["ColumnFilter", "ColumnStatistics", "ScanRequest", "TableSource"]
