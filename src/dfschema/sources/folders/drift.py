"""One schema for files whose schemas differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema.errors import SourceError
from dfschema.schema import DFSchema
from dfschema.sources.files import file_error, shown
from dfschema.sources.folders.matching import Matched, RepeatedName, match_names
from dfschema.sources.folders.widening import widest, without_nanoseconds
from dfschema.text import printable, quoted
from dfschema.types import VARCHAR, sql_type, type_name


class Variant(NamedTuple):
    """A schema, and the files that have it."""

    schema: DFSchema
    files: list[int]
    """Their numbers, ascending."""


class Occurrence(NamedTuple):
    """The variants that have a column in one form."""

    field: pa.Field
    variants: list[int]


@dataclass(frozen=True, slots=True, eq=False)
class Layout:
    """Where the files of one variant keep the table's columns."""

    columns: NDArray[np.intp]
    """The positions in the table that they have, ascending."""
    stored: NDArray[np.intp]
    """The position of each of those in the files."""
    narrower: dict[int, pa.DataType]
    """By position in the table, the SQL types that are not the table's."""

    def locate(self, positions: Sequence[int]) -> dict[int, int]:
        """From the index of each of `positions` that the files have, to its position in them."""
        wanted = np.asarray(positions, np.intp)
        at = np.searchsorted(self.columns, wanted)
        found = np.flatnonzero(np.searchsorted(self.columns, wanted, side="right") > at)
        return dict(zip(found.tolist(), self.stored[at[found]].tolist(), strict=True))

    def select(self, positions: Sequence[int]) -> Self:
        """The layout for a table of only these columns."""
        found = self.locate(positions)
        narrower = {n: self.narrower[at] for n, at in enumerate(positions) if at in self.narrower}
        columns, stored = (np.fromiter(each, np.intp) for each in (found, found.values()))
        return type(self)(columns, stored, narrower)


def match_columns(lists: Sequence[list[str]], labels: Sequence[str]) -> Matched:
    """`labels` names a file that has each list of columns."""
    try:
        return match_names(lists)
    except RepeatedName as error:
        raise file_error(
            labels[error.number],
            f"it has two columns named {quoted(error.name)}, "
            "so they cannot be matched with those of files that have other columns",
        ) from None


class Drift:
    """The columns of several variants, matched by name. Costs the sum of their widths."""

    def __init__(
        self,
        variants: Sequence[Variant],
        labels: list[str],
        settled: Sequence[pa.DataType | None] = (),
        exceeds_nanoseconds: Callable[[int, int], bool] | None = None,
    ) -> None:
        self.variants = variants
        self.labels = labels
        """One for each file."""
        self._settled = settled
        """The table's types, where those of the variants are only guesses."""
        self._exceeds_nanoseconds = exceeds_nanoseconds
        """Asks a file, by its number, whether the column at a position in it has far dates."""
        self.names, self.positions = match_columns(
            [list(each.schema.names) for each in variants],
            [labels[each.files[0]] for each in variants],
        )

    @property
    def has_guessed_types(self) -> bool:
        """As in CSV, where a column whose guesses conflict is text."""
        return bool(self._settled)

    @cached_property
    def columns(self) -> list[list[Occurrence]]:
        """For each column, the names, types and nullabilities that it has."""
        columns: list[list[Occurrence]] = [[] for _ in self.names]
        for number, (variant, places) in enumerate(zip(self.variants, self.positions, strict=True)):
            for field, place in zip(variant.schema.to_arrow(), places, strict=True):
                for each in columns[place]:
                    if each.field.equals(field):
                        each.variants.append(number)
                        break
                else:
                    columns[place].append(Occurrence(field, [number]))
        return columns

    def type_of(self, position: int) -> pa.DataType | None:
        """None if the column's types conflict."""
        type = widest([sql_type(each.field.type) for each in self.columns[position]])
        if self._settled and (type is not None or self._settled[position] != VARCHAR):
            return self._settled[position]
        return type if type is None else self._holding_far_dates(position, type)

    def _holding_far_dates(self, position: int, type: pa.DataType) -> pa.DataType:
        """Nanoseconds are sure to fail on a far date, and microseconds may well hold the rest."""
        found = self.columns[position]
        if self._exceeds_nanoseconds is None or len(found) == 1 or "[ns]" not in str(type):
            return type
        for field, numbers in (each for each in found if each.field.type != type):
            for variant in map(self.variants.__getitem__, numbers):
                stored = variant.schema.to_arrow().get_field_index(field.name)
                if any(self._exceeds_nanoseconds(file, stored) for file in variant.files):
                    return without_nanoseconds(type)
        return type

    def unified(self) -> tuple[pa.Schema, list[Layout]]:
        """The table's schema, and the layout of each variant."""
        narrower: list[dict[int, pa.DataType]] = [{} for _ in self.variants]
        if len(self.variants) == 1:
            schema = self.variants[0].schema.to_arrow()
        else:
            schema = pa.schema(self._field(n, narrower) for n in range(len(self.names)))
        columns = [np.asarray(places, np.intp) for places in self.positions]
        return schema, list(map(Layout, map(np.sort, columns), map(np.argsort, columns), narrower))

    def _field(self, position: int, narrower: list[dict[int, pa.DataType]]) -> pa.Field:
        found = self.columns[position]
        field = found[0].field
        if len(found) > 1:
            type = self.type_of(position)
            if type is None:
                raise self._conflict(position)
            for each in found:
                if (own := sql_type(each.field.type)) != type:
                    for number in each.variants:
                        narrower[number][position] = own
            field = field.with_type(type).with_nullable(any(each.field.nullable for each in found))
        is_everywhere = sum(len(each.variants) for each in found) == len(self.variants)
        return field if is_everywhere else field.with_nullable(True)

    def _conflict(self, position: int) -> SourceError:
        found = self.columns[position]
        pairs = combinations(found, 2)
        clashes = (p for p in pairs if widest([sql_type(each.field.type) for each in p]) is None)
        pair = next(clashes, (found[0], found[-1]))
        names = [type_name(each.field.type) for each in pair]
        if names[0] == names[1] or "…" in "".join(names):
            names = [printable(str(each.field.type), 150) for each in pair]
        one, other = (shown(self.labels[self.variants[each.variants[0]].files[0]]) for each in pair)
        return SourceError(
            f"column {quoted(self.names[position])} is {names[0]} in {one} "
            f"but {names[1]} in {other}, and no type holds both"
        )
