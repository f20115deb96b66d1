"""A Parquet file whose footer has been scanned: its columns, as numbers and a few patterns."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema.sources.files import StoredFile, file_error, reading
from dfschema.sources.formats.parquet._footer import Shape, Trait
from dfschema.sources.formats.parquet._pages import has_bit_packed_levels
from dfschema.sources.formats.parquet.footer import ENCRYPTED, Physical, read_footer
from dfschema.sources.formats.parquet.splicing import Splicer
from dfschema.sources.formats.parquet.writer_faults import (
    Correction,
    as_declared,
    corrections,
    unsound_statistics,
)
from dfschema.sources.formats.validation import check_names

_BIT_PACKED = 1 << 4
_PROBED_BYTES = 4 << 20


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
        self.corrections = corrections(footer) | self._as_declared()
        """By leaf, for those that pyarrow misreads. INT96 takes more than these."""
        self.unsound_statistics = unsound_statistics(footer, self.splicer, self.writer)
        if self.unsound_statistics is not None:
            footer.chunks["statistics"][self.unsound_statistics] = 0
        if self.corrections:
            footer.chunks["statistics"][:, list(self.corrections)] = 0

    def _as_declared(self) -> dict[int, Correction]:
        found: dict[int, Correction] = {}
        if not self.splicer.stored or self.writer.startswith("parquet-cpp"):
            return found
        with reading(self.stored.label):
            declared = self.splicer.declared_schema(self.firsts)
        for kind, (read, meant) in enumerate(zip(self.patterns, declared, strict=True)):
            for place, each in enumerate(as_declared(read.type, meant.type)):
                if each is not None:
                    leaves = self.first_leaves[:-1][self.kinds == kind] + place
                    found |= dict.fromkeys(leaves.tolist(), each)
        return found

    @property
    def misread_leaves(self) -> frozenset[int]:
        return self.int96_leaves.union(self.corrections)

    def check_readable(self, chunks: NDArray[Any], leaves: NDArray[np.intp]) -> None:
        """Refuses chunks, a row for each row group, from which pyarrow would give wrong values."""
        if (chunks["traits"] & Trait.ENCRYPTED).any():
            raise file_error(self.stored.label, ENCRYPTED)
        if not all(map(self._names_itself, chunks[chunks["traits"] & Trait.IN_ANOTHER_FILE > 0])):
            cause = "its columns are stored in other files. Register those instead"
            raise file_error(self.stored.label, cause)
        # parquet-mr lists this encoding for the levels that it leaves out, so only a page can tell.
        has_levels = self.footer.leaves["shape"][leaves] != Shape.REQUIRED
        listed = chunks[(chunks["encodings"] & _BIT_PACKED > 0) & has_levels]
        if len(listed) and not self.writer.startswith("impala"):
            start, size = listed[listed["size"].argmin()][["start", "size"]].item()
            with self.stored.open() as stream:
                data = stream.read_at(min(size, _PROBED_BYTES, self.stored.version.size), start)
            if has_bit_packed_levels(data):
                cause = "its levels have the obsolete BIT_PACKED encoding"
                raise file_error(self.stored.label, cause)

    def _names_itself(self, chunk: np.void) -> bool:
        """Whether the `file_path` that a chunk starts with is this file's."""
        described = self.footer.data[chunk["described_start"] : chunk["described_stop"]]
        path = described[2 : 2 + described[1]].decode(errors="replace")
        return f"/{self.stored.path}".endswith(f"/{path}")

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
