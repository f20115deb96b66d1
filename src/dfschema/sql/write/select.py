"""One SELECT while it is being written: its clauses, and the text that stands for each column."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dfschema._runs import ColumnList, ColumnSet
from dfschema.plan.base import NO_COLUMNS
from dfschema.schema import DFSchema, views
from dfschema.sql.write.text import EACH, LINE, QUALIFIER, Level, Text, name


@dataclass(slots=True, eq=False)
class Source:
    """An item of FROM. Its names differ by more than case."""

    alias: str
    names: DFSchema
    starred: ColumnSet = NO_COLUMNS
    """The positions that `alias.*` may stand for. A table may have more columns than we know."""

    @property
    def prefix(self) -> str:
        return f"{QUALIFIER}{self.alias}.{QUALIFIER}"

    def column(self, position: int) -> str:
        return self.prefix + name(views.name_at(self.names, position))


class Span(NamedTuple):
    """Columns that are each one expression of a column of `source`."""

    ids: ColumnSet
    source: Source
    positions: ColumnList
    pattern: Text = Text(EACH)

    def positions_of(self, ids: ColumnList) -> ColumnList:
        return self.positions.take(self.ids.positions_of(ids))

    def at(self, position: int) -> Text:
        return self.pattern._replace(
            sql=self.pattern.sql.replace(EACH, self.source.column(position))
        )


class OrderTerm(NamedTuple):
    value: Text
    direction: str
    id: int


@dataclass(slots=True)
class Select:
    columns: ColumnSet = NO_COLUMNS
    """The columns that may still be read."""
    sources: list[Source] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    values: dict[int, Text] = field(default_factory=dict)
    labels: dict[int, str] = field(default_factory=dict)
    """The names of `values`."""
    span_labels: dict[ColumnSet, DFSchema] = field(default_factory=dict)
    """The labels of the spans that are computed."""
    first: str = ""
    joins: list[tuple[str, str]] = field(default_factory=list)
    """The words of each, and what follows them."""
    where: list[Text] = field(default_factory=list)
    group_by: list[str] | None = None
    having: list[Text] = field(default_factory=list)
    order: list[OrderTerm] = field(default_factory=list)
    limit: str = ""
    is_distinct: bool = False
    has_window: bool = False
    has_subquery: bool = False
    is_volatile: bool = False
    """Whether a value must be computed just once."""
    branches: list[str] = field(default_factory=list)
    """If all that it does is read a UNION ALL, those of that."""
    depth: int = 0

    @property
    def picks_rows(self) -> bool:
        """Whether a filter could not be added."""
        return bool(self.limit) or self.is_distinct or self.has_window

    @property
    def is_rows(self) -> bool:
        """Whether it is only FROM and WHERE, with values of single rows."""
        return not (self.picks_rows or self.is_volatile) and self.group_by is None

    @property
    def computed(self) -> ColumnSet:
        return ColumnSet.concat([self.values, *self.span_labels])

    def span_of(self, id: int) -> Span | None:
        return next((each for each in reversed(self.spans) if id in each.ids), None)

    def find(self, id: int) -> Text | None:
        if id in self.values:
            return self.values[id]
        span = self.span_of(id)
        return span and span.at(span.positions[span.ids.index(id)])

    def whole_span(self, ids: ColumnList) -> Span | None:
        span, distinct = self.span_of(ids[0]), ColumnSet(ids)
        is_whole = (
            span and distinct.issubset(span.ids) and distinct.isdisjoint(ColumnSet(self.values))
        )
        return span if is_whole else None

    def define(self, id: int, value: Text, label: str) -> None:
        self.values[id], self.labels[id] = value, label

    def absorb(self, other: "Select") -> None:
        """Takes the columns of the right side of a join."""
        self.sources += other.sources
        self.spans += other.spans
        self.values |= other.values
        self.labels |= other.labels
        self.span_labels |= other.span_labels
        self.has_subquery |= other.has_subquery
        self.depth = max(self.depth, other.depth)
        self.order, self.branches = [], []

    def tables(self, has_commas: bool) -> str:
        is_list = has_commas and all(words == "CROSS JOIN" for words, _ in self.joins)
        return self.first + "".join(
            f", {rest}" if is_list else f"{LINE}{words} {rest}" for words, rest in self.joins
        )

    def clauses(self) -> Iterator[str]:
        """The clauses between the select list and ORDER BY."""
        if self.first:
            yield f"FROM {self.tables(has_commas=True)}"
        if self.where:
            yield f"WHERE {conjunction(self.where)}"
        if self.group_by:
            yield f"GROUP BY {', '.join(self.group_by)}"
        if self.having:
            yield f"HAVING {conjunction(self.having)}"


def conjunction(terms: list[Text]) -> str:
    if len(terms) < 2:
        return terms[0].sql if terms else "TRUE"
    return f"{LINE}  AND ".join(each.within(Level.NOT) for each in terms)
