"""A registered table: its schema, declared order and statistics."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from dfschema._runs import ColumnSet
from dfschema.errors import PlanError, SourceError
from dfschema.expr.nodes import ColumnRef, Ordering, SortKey
from dfschema.schema import TableReference, views
from dfschema.sources.categoricals import EnumSource
from dfschema.sources.plain import adapted
from dfschema.sources.protocol import ColumnStatistics, TableSource
from dfschema.sources.sample import Sample
from dfschema.text import printable, quoted
from dfschema.types import is_ordered

UNKNOWN_ROWS = 1_000_000
"""The guess for a source that does not say: enough to be partitioned, too many to broadcast."""

SortedBy: TypeAlias = Sequence[str | Sequence[str]]
_DIRECTIONS: dict[tuple[str, ...], tuple[bool, bool]] = {
    (): (False, False),
    **{(order,): (order == "descending", False) for order in ("ascending", "descending")},
    **{
        (order, nulls): (order == "descending", nulls == "at_start")
        for order in ("ascending", "descending")
        for nulls in ("at_start", "at_end")
    },
}


class Table:
    """A source under a name. Whatever costs its width is paid here, once, and kept."""

    is_registered = True
    """False for the rows of a VALUES or of a cache."""
    is_temporary = False
    """Whether SQL made it, and so may replace or drop it."""
    path: str | None = None
    """For a path in FROM, that path. Its name is the same without any password."""
    local_paths: tuple[str, ...] = ()
    """The absolute paths and globs of its files on this machine, which no query may write to."""
    has_enums = False
    hidden = ColumnSet()
    """Under a policy, the positions that the table's other columns had. A scan skips their ids."""
    sample: Sample | None = None
    keys: tuple[ColumnSet, ...] = ()
    """The positions of each set of columns that is never NULL, and never repeats."""

    def __init__(self, name: str, source: TableSource, sorted_by: SortedBy = ()) -> None:
        self.name = name
        self.source = source
        self.schema = source.sql_fields(TableReference(name))
        self.has_enums = isinstance(source, EnumSource)
        rows = getattr(source, "num_rows", None)
        self.estimated_rows: float = UNKNOWN_ROWS if rows is None else rows
        if source.may_be_sampled and rows:
            self.sample = Sample(source)
        keys: Sequence[Any] = sorted_by if isinstance(sorted_by, list | tuple) else [sorted_by]
        self.sorted_by = [self._sort_key(key) for key in keys]
        self._parts: dict[int, tuple[TableSource, ...]] = {1: (source,)}
        self._statistics: dict[int, ColumnStatistics] = {}

    def positions_of(self, key: Sequence[str] | str) -> ColumnSet:
        names = [key] if isinstance(key, str) else key
        if not (isinstance(names, list | tuple) and names and all(type(e) is str for e in names)):
            raise PlanError("a key must be the name of a column, or a list of them")
        return ColumnSet([self.schema.resolve(name) for name in names])

    def declare_key(self, positions: ColumnSet, is_primary: bool) -> None:
        """A unique column that may be NULL is no key."""
        if is_primary or not any(self.schema.field(each).nullable for each in positions):
            self.keys += (positions,)

    def _sort_key(self, key: str | Sequence[str]) -> tuple[int, bool, bool]:
        """The column's position, whether it descends, and whether its NULLs come first."""
        match [key] if isinstance(key, str) else key:
            case [str(name), *rest] if tuple(rest) in _DIRECTIONS:
                position = self.schema.resolve(name)
                if not is_ordered(views.type_at(self.schema, position)):
                    raise PlanError(f"column {quoted(name)} has a type without an order")
                return position, *_DIRECTIONS[tuple(rest)]
        raise PlanError(
            "a key of sorted_by is a name, or "
            "(name, 'ascending' or 'descending'[, 'at_start' or 'at_end'])"
        )

    def ordering(self, ids: ColumnSet) -> Ordering:
        """The declared order, over the ids of one scan."""
        schema = self.schema
        return tuple(
            SortKey(
                ColumnRef(ids[i], views.type_at(schema, i), views.name_at(schema, i)), *direction
            )
            for i, *direction in self.sorted_by
        )

    def narrowed(self, source: TableSource, positions: list[int]) -> "Table":
        """This table with only the columns at `positions`, which are those of `source`."""
        table = Table(self.name, source)
        table.estimated_rows = self.estimated_rows
        for position, descending, nulls_first in self.sorted_by:
            if position not in positions:
                break
            table.sorted_by.append((positions.index(position), descending, nulls_first))
        return table

    def parts(self, count: int) -> tuple[TableSource, ...]:
        """The source in at most `count` pieces."""
        if count not in self._parts:
            try:
                self._parts[count] = tuple(map(adapted, self.source.split(count))) or (self.source,)
            except Exception as error:
                cause = printable(f"{type(error).__name__}: {error}", 300)
                raise SourceError(f"cannot split table {quoted(self.name)}: {cause}") from error
        return self._parts[count]

    def statistics(self, position: int) -> ColumnStatistics:
        """What the source knows of one column, which may be nothing. It is asked once."""
        if position not in self._statistics:
            found = None
            # Estimates can do without, and a scan reports what is wrong with a source.
            with suppress(Exception):
                found = self.source.statistics(position)
            found = found or ColumnStatistics()
            if ColumnSet([position]) in self.keys:
                found = found._replace(distinct=max(self.estimated_rows, 1))
            self._statistics[position] = found
        return self._statistics[position]
