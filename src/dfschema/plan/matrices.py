"""What the logical and physical operators that give a row for each column share."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.display import describe
from dfschema.expr.nodes import ColumnRef
from dfschema.plan.base import NO_COLUMNS, Fields, Plan, fields_of_columns, show_ids
from dfschema.schema import DFSchema


class MatrixBase(Plan):
    __slots__ = ()

    sources: ColumnList
    """Columns of the input, of one type. The result has a row for each, in this order."""
    labels: tuple[str, ...]
    """What `name` holds in each row."""
    name: ColumnRef
    results: ColumnSet
    fields: DFSchema
    """Those of `results`."""

    def defines(self) -> ColumnSet:
        return self.name.columns | self.results

    def _origins(self) -> Sequence[Fields]:
        return [fields_of_columns([self.name]), Fields(self.results, self.fields)]

    def _details(self, first: str) -> str:
        rows = f" rows={show_ids(self.sources, self.children[0])}" if self.results else ""
        return f"{first}{rows} name={describe(self.name)} columns={show_ids(self.results, self)}"

    def column_faults(self) -> Iterator[str]:
        if len(self.labels) != len(self.sources) or len(self.fields) != len(self.results):
            yield "lacks a label for some source, or a field for some result"


class TransposeBase(MatrixBase):
    __slots__ = ()

    key: ColumnRef
    texts: pa.Array
    """For each of `results`, the key of the row that it holds."""

    def reads(self) -> ColumnSet:
        return ColumnSet(self.sources) | self.key.columns if self.results else NO_COLUMNS

    def details(self) -> str:
        return self._details(f"on={describe(self.key)}" if self.results else "").lstrip()


class PairMatrixBase(MatrixBase):
    __slots__ = ()

    function: str
    """`corr` or `covar_samp`."""
    partners: ColumnList
    """For each of `results`, the source that it pairs with that of each row."""

    def reads(self) -> ColumnSet:
        return ColumnSet(self.sources) if self.results else NO_COLUMNS

    def details(self) -> str:
        return self._details(self.function)
