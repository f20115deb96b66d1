"""Follows columns from table to table, through the statements that write them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeAlias

from dfschema._runs import ColumnList, ColumnSet
from dfschema.catalog.catalog import Catalog
from dfschema.catalog.table import Table
from dfschema.checking.lineage import Tracer
from dfschema.checking.steps import File
from dfschema.schema import Column, views
from dfschema.sql.bind.statement import Write
from dfschema.types import is_null

Place: TypeAlias = tuple[str, File | None]
"""A table's name, and the file that it is private to. Its altered versions share one."""
Found: TypeAlias = Iterator[tuple[Place, Iterable[str]]]
UNKNOWN_COLUMNS = "*"
"""Stands for the columns of a table that nothing lists."""


class Flow:
    def __init__(self, write: Write, file: File) -> None:
        self._write, self._file, self.text = write, file, file.text
        self.target, self.is_former = self.place(write.table), write.is_former

    def place(self, table: Table) -> Place:
        return table.name, self._file if table.name in self._file.private else None

    @cached_property
    def tracer(self) -> Tracer:
        return Tracer(self._write.plan)

    def names(self) -> list[str]:
        return list(_names(self._write.table, self._write.positions))

    def places(self) -> Iterable[Place]:
        return set(map(self.place, self.tracer.tables()))

    def definition(self, name: str) -> list[object]:
        """Equal for two versions of a column if it is computed in the same way."""
        table, positions, plan, _ = self._write
        outputs = positions.positions_in(_positions(table, [name]))
        return self.tracer.definition(ColumnSet(plan.ids.take(outputs))) if outputs else []

    def sources(self, names: Iterable[str], indirect: bool) -> Found:
        table, positions, plan, _ = self._write
        outputs = positions.positions_in(_positions(table, names))
        traced = self.tracer.trace(ColumnSet(plan.ids.take(outputs)), indirect) if outputs else {}
        return ((self.place(each), _names(each, found)) for each, found in traced.items())

    def results(self, place: Place, names: Iterable[str], indirect: bool) -> Found:
        """Halves the outputs for as long as some depend on these columns, so few cost little."""
        table, positions, plan, _ = self._write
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


class WholeFlow:
    """For what cannot be traced: each of some columns may come from any of `read`."""

    is_former = False

    def __init__(self, table: Table, columns: list[str], read: dict[Place, list[str]]) -> None:
        self.target: Place = table.name, None
        self._columns, self._read = columns, read
        self._all = names_of(table)

    def names(self) -> list[str]:
        return self._columns

    def places(self) -> Iterable[Place]:
        return self._read

    def sources(self, names: Iterable[str], indirect: bool) -> Found:
        if not set(names).isdisjoint(self._all if indirect else self._columns):
            yield from self._read.items()

    def results(self, place: Place, names: Iterable[str], indirect: bool) -> Found:
        if not set(names).isdisjoint(self._read[place]):
            yield self.target, self._all if indirect else self._columns


def names_of(table: Table) -> list[str]:
    return [*table.schema.names, *[UNKNOWN_COLUMNS] * getattr(table, "is_partial", False)]


class Edge(NamedTuple):
    column: Column
    sources: set[Column]
    indirect: set[Column]


class Flows:
    def __init__(self) -> None:
        self._writers: dict[Place, list[Flow | WholeFlow]] = defaultdict(list)
        self._former: set[Column] = set()

    def add(self, write: Write, file: File) -> None:
        flow = Flow(write, file)
        self._writers[flow.target].append(flow)
        if write.is_former:
            self._former.update(Column(write.table.name, each) for each in flow.names())

    def keep_names_in(self, catalog: Catalog) -> None:
        """A column's former name is not downstream of it, unless another column has taken it."""
        for column in list(self._former):
            table = catalog.find(str(column.qualifier and column.qualifier.table))
            if isinstance(table, Table) and _positions(table, [column.name]):
                self._former.remove(column)

    def add_opaque(self, files: Iterable[File], catalog: Catalog) -> None:
        """A model that is not SQL may use any column of its inputs, and give any."""

        def table(name: str) -> Table | None:
            return found if isinstance(found := catalog.find(name), Table) else None

        pending = []
        for name, inputs in filter(None, (each.opaque for each in files)):
            if model := table(name):
                tables = filter(None, map(table, inputs))
                read: dict[Place, list[str]] = {
                    (each.name, None): names_of(each) for each in tables
                }
                self._writers[name, None].append(WholeFlow(model, names_of(model), read))
                pending.append(model)
        readers = self._find_readers() if pending else {}
        for source in pending:
            flows = (
                readers.pop((source.name, None), []) if UNKNOWN_COLUMNS in names_of(source) else []
            )
            for reader in filter(None, (table(each.target[0]) for each in flows)):
                # What was computed from an unknown column has no type.
                untyped = [e.name for e in reader.schema.to_arrow() if is_null(e.type)]
                columns = untyped + names_of(reader)[len(reader.schema) :]
                flow = WholeFlow(reader, columns, {(source.name, None): [UNKNOWN_COLUMNS]})
                self._writers[flow.target].append(flow)
                pending.append(reader)

    def writers(self, table: str) -> list[Flow]:
        return [
            each
            for each in self._writers.get((table, None), ())
            if type(each) is Flow and not each.is_former
        ]

    @cached_property
    def _readers(self) -> dict[Place, list[Flow | WholeFlow]]:
        return self._find_readers()

    def _find_readers(self) -> dict[Place, list[Flow | WholeFlow]]:
        readers: dict[Place, list[Flow | WholeFlow]] = defaultdict(list)
        for flows in self._writers.values():
            for flow in flows:
                for place in flow.places():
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

        found = _reached(table, column, step)
        former = found & self._former
        return found - (former and former & self.upstream(table, column, False))

    def edges(self, within: set[Column] | None = None) -> Iterator[Edge]:
        """Each column that is written, or each of `among`, with its sources one step back."""
        for (table, _), every_flow in self._writers.items():
            flows = [each for each in every_flow if not each.is_former]
            for name in dict.fromkeys(name for flow in flows for name in flow.names()):
                column = Column(table, name)
                if within is None or column in within:
                    direct, every = (
                        _columns(found for e in flows for found in e.sources([name], indirect))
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
