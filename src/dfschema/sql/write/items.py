"""Writes a select list, with a star or a selector for each long stretch of one table."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dfschema._runs import ColumnList, ColumnSet
from dfschema.schema import DFSchema, views
from dfschema.sql.engines.record import Dialect
from dfschema.sql.write.select import Select, Source, Span
from dfschema.sql.write.text import EACH, Text, name

_SAME_NAME = "\\0"


class _Stretch(NamedTuple):
    """Outputs for consecutive columns of one source. An edit is one with its own expression."""

    span: Span
    start: int
    stop: int
    affixes: tuple[str, str] = ("", "")
    """What the outputs have before and after the columns' names."""
    edit: Text | None = None

    def follows(self, other: "_Stretch") -> bool:
        own = self.span.source, self.span.pattern, self.affixes
        return (
            own == (other.span.source, other.span.pattern, other.affixes)
            and self.start >= other.stop
        )


def star(
    source: Source, positions: ColumnSet, target: Dialect, edited: Iterable[int] = ()
) -> str | None:
    """None if a list of those columns would be better, or is all that the target has."""
    excluded = ColumnSet(range(len(source.names))) - positions
    if source.starred.isdisjoint(positions - ColumnSet(edited)) or len(positions) < max(
        2, 2 * len(excluded)
    ):
        return None
    if not excluded:
        return f"{source.prefix}*"
    names = ", ".join(name(views.name_at(source.names, each)) for each in excluded)
    return f"{source.prefix}* EXCLUDE ({names})" if target.has("EXCLUDE") else None


class Items:
    def __init__(self, select: Select, ids: ColumnList, names: DFSchema, target: Dialect) -> None:
        self._select, self._target = select, target
        self.texts: list[str] = []
        self.hides_a_column = False
        """Whether an alias is also the name of a column that means something else."""
        group: list[_Stretch] = []
        for piece in self._pieces(ids, names):
            if group and not (isinstance(piece, _Stretch) and piece.follows(group[-1])):
                self._add(group)
                group = []
            if isinstance(piece, _Stretch):
                group.append(piece)
            else:
                self.texts.append(piece)
        if group:
            self._add(group)

    def _pieces(self, ids: ColumnList, names: DFSchema) -> Iterator[_Stretch | str]:
        select, single, done = self._select, ColumnSet(self._select.values), 0
        for id, stop in ids.each_run():
            while id < stop:
                span = None if id in single else select.span_of(id)
                if span is None:
                    yield self._single(select.values[id], views.name_at(names, done))
                    count = 1
                else:
                    _, end = next(((span.ids - single) & ColumnSet(range(id, stop))).each_run())
                    start, last = next(span.positions_of(ColumnList(range(id, end))).each_run())
                    count = last - start
                    yield from self._named(
                        span, start, views.select_runs(names, [(done, done + count)])
                    )
                id, done = id + count, done + count

    def _named(self, span: Span, start: int, names: DFSchema) -> Iterator[_Stretch | str]:
        """Halves the columns until those that have new names are alone."""
        count, source = len(names), span.source
        own = views.select_runs(source.names, [(start, start + count)])
        if views.same_names(own, names):
            yield _Stretch(span, start, start + count)
        elif count == 1:
            yield self._single(span.at(start), views.name_at(names, 0))
        elif affixes := _affixes(own, names):
            yield _Stretch(span, start, start + count, affixes)
        else:
            yield from self._named(span, start, names[: count // 2])
            yield from self._named(span, start + count // 2, names[count // 2 :])

    def _single(self, value: Text, alias: str) -> _Stretch | str:
        """With the name of a column, it may take that one's place in a star."""
        for source in self._select.sources:
            for position in views.identifier_matches(source.names, alias, None):
                self.hides_a_column |= value.sql != source.column(position)
                if views.name_at(source.names, position) == alias:
                    span = Span(ColumnSet(), source, ColumnList())
                    return _Stretch(span, position, position + 1, edit=value)
        return f"{value.sql} AS {name(alias)}"

    def _add(self, group: list[_Stretch]) -> None:
        span, (before, after), target = group[0].span, group[0].affixes, self._target
        source, is_plain = span.source, span.pattern.sql == EACH and not (before or after)
        self.hides_a_column |= not is_plain
        edits = {
            each.start: each.edit
            for each in group
            if each.edit is not None and each.edit.sql != source.column(each.start)
        }
        positions = ColumnSet.from_runs((each.start, each.stop) for each in group)
        is_writable = target.is_duckdb or (is_plain and (not edits or target.has("REPLACE")))
        whole = (
            star(source, positions, target, edits)
            if is_writable and len(positions) > 2 * len(edits)
            else None
        )
        if whole is None:
            for position in positions:
                value, own = (
                    edits.get(position) or span.at(position),
                    views.name_at(source.names, position),
                )
                self.texts.append(
                    value.sql
                    + f" AS {name(before + own + after)}" * (not is_plain or position in edits)
                )
        elif is_plain:
            replaced = (
                f"{v.sql} AS {name(views.name_at(source.names, at))}" for at, v in edits.items()
            )
            self.texts.append(whole + f" REPLACE ({', '.join(replaced)})" * bool(edits))
        else:
            selector = span.pattern.sql.replace(EACH, f"COLUMNS({whole})")
            self.texts.append(f"{selector} AS {name(before + _SAME_NAME + after)}")


def _affixes(own: DFSchema, names: DFSchema) -> tuple[str, str] | None:
    before, found, after = views.name_at(names, 0).rpartition(views.name_at(own, 0))
    if not found or not (before or after) or "\\" in before + after:
        return None
    return (before, after) if names.names == [before + e + after for e in own.names] else None
