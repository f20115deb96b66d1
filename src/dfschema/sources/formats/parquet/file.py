"""A Parquet file whose footer has been scanned: its columns, as numbers and a few patterns."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema.sources.files import StoredFile, reading
from dfschema.sources.formats.parquet.footer import Physical, read_footer
from dfschema.sources.formats.parquet.splicing import Splicer
from dfschema.sources.formats.validation import check_names


class ParquetFile:
    """Columns that the footer describes alike, names aside, are of one kind.

    pyarrow is shown the first of each kind, so the types are its own without its price for each
    column. A nested column, and one of a type that pyarrow misreads, is a kind by itself.
    """

    def __init__(self, file: StoredFile) -> None:
        self.stored = file
        self.footer = footer = read_footer(file)
        self.width = len(footer.names)
        self.writer = footer.writer.decode(errors="replace")
        self.first_leaves: NDArray[np.int32] = footer.columns["first_leaf"]
        with reading(file.label):
            self.splicer = Splicer(footer)
            described = footer.columns["kind"][:-1].astype(np.int64)
            if self.splicer.stored:
                described = described << 32 | self.splicer.stored.kinds()
            self.firsts, self.kinds = _numbered(described)
            """The position of each kind's first column, and each column's kind."""
            self.patterns: pa.Schema = self.splicer.schema(self.firsts)
            check_names(self.patterns, file.label)
        self.int96_leaves = _where(footer.leaves["physical"] == Physical.INT96)
        self.interval_leaves = _where(footer.leaves["is_interval"])

    @property
    def has_field_metadata(self) -> bool:
        """Then columns of one kind share only their type."""
        stored = self.splicer.stored
        return self.footer.has_field_ids or bool(stored and stored.has_field_metadata)

    @cached_property
    def stored_schema(self) -> pa.Schema:
        """As pyarrow reads it. Costs the width."""
        if len(self.patterns) == self.width:
            return self.patterns
        with reading(self.stored.label):
            return self.splicer.schema(np.arange(self.width))

    def stored_type(self, position: int) -> pa.DataType:
        return self.patterns.field(int(self.kinds[position])).type

    def leaves_of(self, positions: NDArray[np.integer]) -> NDArray[np.intp]:
        """Parquet numbers the leaves of nested columns, where Arrow numbers the columns."""
        starts = self.first_leaves[positions]
        counts = self.first_leaves[positions + 1] - starts
        found: NDArray[np.intp] = np.repeat(starts - (counts.cumsum() - counts), counts)
        return found + np.arange(len(found))

    def columns_of(self, leaves: Iterable[int]) -> list[int]:
        """Ascending."""
        found = self.first_leaves.searchsorted(list(leaves), side="right") - 1
        return sorted(set(found.tolist()))


def _numbered(keys: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each distinct key first is, ascending, and the place in that of each key."""
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    order = firsts.argsort()
    return firsts[order], order.argsort()[numbers]


def _where(flags: NDArray[np.bool_]) -> frozenset[int]:
    return frozenset(flags.nonzero()[0].tolist())
