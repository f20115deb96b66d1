"""Makes a `TableSource` of an object that has only some of its members."""

from collections.abc import Iterable, Sequence
from typing import Any

from dfschema.sources.batches import Scanned
from dfschema.sources.protocol import ColumnStatistics, ScanRequest, TableSource


def adapted(given: Any) -> TableSource:
    return given if isinstance(given, TableSource) else _Plain(given)


class _Plain(TableSource):
    def __init__(self, given: Any) -> None:
        self._given = given
        self.num_rows = getattr(given, "num_rows", None)
        self.is_portable = getattr(given, "is_portable", True)

    @property
    def schema(self) -> Any:
        return self._given.schema

    def scan(self, request: ScanRequest) -> Iterable[Scanned]:
        return self._given.scan(request)  # type: ignore[no-any-return]

    def statistics(self, position: int) -> ColumnStatistics:
        return (getattr(self._given, "statistics", None) or super().statistics)(position)

    def split(self, count: int) -> Sequence[TableSource]:
        return list(map(adapted, (getattr(self._given, "split", None) or super().split)(count)))
