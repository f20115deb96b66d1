"""Follows columns from table to table, through the statements that write them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeAlias

from dfschema._runs import ColumnList, ColumnSet
from dfschema.catalog.table import Table
from dfschema.checking.lineage import Tracer
from dfschema.checking.steps import File
from dfschema.schema import Column, views
from dfschema.sql.bind.statement import Write

Place: TypeAlias = tuple[str, File | None]
"""A table's name, and the file that it is private to. Its altered versions share one."""
Found: TypeAlias = Iterator[tuple[Place, Iterable[str]]]


class Flow:
    def __init__(self, write: Write, file: File) -> None:
        self._write, self._file = write, file
        self.target = self.place(write.table)

    def place(self, table: Table) -> Place:
        return table.name, self._file if table.name in self._file.private else None

    @cached_property
    def tracer(self) -> Tracer:
        return Tracer(self._write.plan)

    def names(self) -> list[str]:
        return list(_names(self._write.table, self._write.positions))

    def sources(self, names: Iterable[str], indirect: bool) -> Found:
        table, positions, plan = self._write
        outputs = positions.positions_in(_positions(table, names))
        traced = self.tracer.trace(ColumnSet(plan.ids.take(outputs)), indirect) if outputs else {}
        return ((self.place(each), _names(each, found)) for each, found in traced.items())

    def results(self, place: Place, names: Iterable[str], indirect: bool) -> Found:
        """Halves the outputs for as long as some depend on these columns, so few cost little."""
        table, positions, plan = self._write
        sought = {e: _positions(e, names) for e in self.tracer.tables() if self.place(e) == place}
        pending = [range(len(positions))] * any(sought.values())
        while pending:
            outputs = pending.pop()
            traced = self.tracer.trace(ColumnSet(plan.ids[outputs.start : outputs.stop]), indirect)
            if all(traced[each].isdisjoint(wanted) for each, wanted in sought.items()):
                continue
            if len(outputs) > 1:
                pending += outputs[: len(outputs) // 2], outputs[len(outputs) // 2 :]
            elif outputs:
                yield self.target, [views.name_at(table.schema, positions[outputs[0]])]


class Edge(NamedTuple):
    column: Column
    sources: set[Column]
    indirect: set[Column]


class Flows:
    def __init__(self) -> None:
        self._writers: dict[Place, list[Flow]] = defaultdict(list)

    def add(self, write: Write, file: File) -> None:
        flow = Flow(write, file)
        self._writers[flow.target].append(flow)

    @cached_property
    def _readers(self) -> dict[Place, list[Flow]]:
        readers: dict[Place, list[Flow]] = defaultdict(list)
        for flows in self._writers.values():
            for flow in flows:
                for place in set(map(flow.place, flow.tracer.tables())):
                    readers[place].append(flow)
        return readers

    def upstream(self, table: str, column: str, indirect: bool) -> set[Column]:
        def step(place: Place, names: set[str]) -> Found:
            for flow in self._writers.get(place, ()):
                yield from flow.sources(names, indirect)

        return _reached(table, column, step)

    def downstream(self, table: str, column: str, indirect: bool) -> set[Column]:
        def step(place: Place, names: set[str]) -> Found:
            for flow in self._readers.get(place, ()):
                yield from flow.results(place, names, indirect)

        return _reached(table, column, step)

    def edges(self, within: set[Column] | None = None) -> Iterator[Edge]:
        """Each column that is written, or each of `among`, with its sources one step back."""
        for (table, _), flows in self._writers.items():
            for name in dict.fromkeys(name for flow in flows for name in flow.names()):
                column = Column(table, name)
                if within is None or column in within:
                    direct, every = (
                        _columns(
                            found for flow in flows for found in flow.sources([name], indirect)
                        )
                        for indirect in (False, True)
                    )
                    yield Edge(column, direct - {column}, every - direct - {column})


def _reached(table: str, column: str, step: Callable[[Place, set[str]], Found]) -> set[Column]:
    seen: dict[Place, set[str]] = defaultdict(set, {(table, None): {column}})
    pending: dict[Place, set[str]] = {(table, None): {column}}
    while pending:
        for place, names in step(*pending.popitem()):
            if new := set(names) - seen[place]:
                seen[place] |= new
                pending.setdefault(place, set()).update(new)
    return _columns(seen.items()) - {Column(table, column)}


def _columns(found: Iterable[tuple[Place, Iterable[str]]]) -> set[Column]:
    return {Column(table, name) for (table, _), names in found for name in names}


def _positions(table: Table, names: Iterable[str]) -> ColumnSet:
    return ColumnSet([at for e in names for at in views.identifier_matches(table.schema, e, None)])


def _names(table: Table, positions: ColumnList) -> Iterator[str]:
    return (views.name_at(table.schema, each) for each in positions)
