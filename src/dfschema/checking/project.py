"""Checks and traces many SQL files together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from pathlib import Path

from dfschema._runs import ColumnList
from dfschema.catalog.catalog import Catalog, View, last_part
from dfschema.catalog.declared import DeclaredTable
from dfschema.catalog.table import Table
from dfschema.checking.changes import ColumnChange, changes
from dfschema.checking.dbt import read_manifest
from dfschema.checking.diagnostics import (
    Diagnostic,
    analyze,
    as_diagnostics,
    read_script,
    unknown_table,
)
from dfschema.checking.flows import Edge, Flows
from dfschema.checking.histories import in_versions, undo_line, version_of
from dfschema.checking.project_files import (
    Paths,
    as_paths,
    decode,
    manifest_at,
    read_bytes,
    sql_files,
)
from dfschema.checking.steps import File, History, Planner, Step, in_order, mentioned_tables
from dfschema.errors import PlanError, SourceError
from dfschema.schema import Column, DFSchema
from dfschema.sql.bind.dependents import Breakage
from dfschema.sql.bind.statement import Write
from dfschema.sql.engines import dialect_named
from dfschema.sql.namespace import Namespace
from dfschema.sql.reading import Reader
from dfschema.sql.syntax import tree
from dfschema.sql.syntax.script import Parsed
from dfschema.sql.syntax.statements import Create, Declare, Use
from dfschema.text import fold_case, quoted


class Project:
    """What `SessionContext.load_project` returns."""

    def __init__(
        self,
        files: Sequence[File],
        base: Catalog,
        reader: Reader,
        histories: Sequence[History] = (),
    ) -> None:
        self._catalog, self._flows = base, Flows()
        self._namespace = Namespace(dialect_named(reader.dialect))
        self._breakages: dict[File, list[Breakage]] = defaultdict(list)
        for file in files:
            declarations = (node for node, _ in file.script if type(node) is Declare)
            base.declared |= {fold_case(each.name): each.kind for each in declarations}
        planner = Planner(files, base, histories)
        names = [*base.names(), *planner.chains]
        for step in in_order(planner.steps):
            catalog = _VisibleTables(step, base, names)
            if step.history:
                self._apply(step.history, catalog)
                step.defines += set(catalog.own_names()).difference(step.defines, step.needs)
            else:
                self._bind(step.parsed, step.file, catalog)
            left = *step.defines, *step.reaches
            step.results = {name: catalog.ending_as(name).get(name) for name in left}
            for name in step.defines if step.history else ():
                planner.chains[name] = planner.chains[name] or [step]
        for name, chain in planner.chains.items():
            _put(base, name, chain[-1].results.get(name))
        for file, breakages in self._breakages.items():
            file.errors += (each.error for each in breakages if each.lasts_in(base))
        self._flows.keep_names_in(base)
        self._flows.add_opaque(files, base)
        self.diagnostics: list[Diagnostic] = [
            each
            for file in files
            for each in as_diagnostics(file.errors, file.text, reader, file.path)
        ]
        """Every independent fault, by file and then by place."""

    def _apply(self, history: History, catalog: "_VisibleTables") -> None:
        """What undoes a version is checked against what that leaves, and then forgotten."""
        for files in history:
            undoing: list[Step] = []
            for step in _in_version_order(files):
                node, origin = step.parsed
                line = step.file.undo_line
                if line is not None and origin.place(node.start)[0] >= line:
                    undoing.append(step)
                else:
                    self._bind(step.parsed, step.file, catalog)
            undone = copy(catalog)
            undone._entries = dict(catalog._entries) if undoing else {}
            for step in undoing:
                analyze(step.parsed, undone, step.file.errors)
            for node, _ in (each for file in files for each in file.script):
                if type(node) is Create and node.is_temporary:
                    _put(catalog, node.parts[-1], None)

    def _bind(self, parsed: Parsed, file: File, catalog: Catalog) -> None:
        result, writes = analyze(parsed, catalog, file.errors, breakages=self._breakages[file])
        if result is not None and file.is_named:
            table = DeclaredTable(Path(file.path).name, result.names)
            writes.append(Write(table, ColumnList(range(len(result.ids))), result))
        for write in writes:
            self._flows.add(write, file)
            if file.adds_columns and type(write.table) is DeclaredTable:
                write.table.is_partial = True

    def diff(self, older: "Project") -> list[ColumnChange]:
        """The columns of `older` that are dropped, retyped or computed otherwise here."""
        if not isinstance(older, Project):
            raise PlanError(f"diff takes a Project, not {type(older).__name__}")
        return list(
            changes((older._catalog, older._flows), (self._catalog, self._flows), self._namespace)
        )

    def tables(self) -> list[str]:
        """The names of its tables and views, and of those that it is given, sorted."""
        return sorted(self._catalog.names())

    def schema(self, table: str) -> DFSchema:
        """The columns of a table or view, with its keys. A type that nothing tells is NULL's."""
        found = self._table(table)
        return found.schema.with_functional_dependencies((key, None) for key in found.keys)

    def upstream(self, column: Column | str, indirect: bool = False) -> set[Column]:
        """The columns that it is computed from, through every step.

        With `indirect`, also those that only filter, join, group or order its rows.
        """
        return self._flows.upstream(*self._column(column), indirect)

    def downstream(self, column: Column | str, indirect: bool = False) -> set[Column]:
        """The columns that have it `upstream`. With `indirect`, those that break without it."""
        return self._flows.downstream(*self._column(column), indirect)

    def _table(self, name: str) -> Table:
        """The last parts of a name are enough, if only one table has them."""
        entries = self._catalog.ending_as(name)
        ending = [each for each in entries if fold_case(each).endswith(f".{fold_case(name)}")]
        found = self._namespace.resolve(tuple(name.split(".")), entries, guesses=True)
        if found is None and len(ending) != 1:
            raise self._catalog.not_found(name)
        table = entries[found or ending[0]]
        if not isinstance(table, Table):
            raise PlanError(f"{quoted(name)} is a view of the session, and not of the project")
        return table

    def _column(self, column: Column | str) -> tuple[str, str]:
        column = Column.parse(column) if isinstance(column, str) else column
        if not isinstance(column, Column) or column.qualifier is None:
            raise PlanError('a column of a project needs its table, as in "orders.total"')
        qualifier = column.qualifier
        parts = filter(None, (qualifier.catalog, qualifier.schema, qualifier.table))
        table = self._table(".".join(parts))
        position = table.schema.resolve(column.name, case_sensitive=False)
        return table.name, table.schema.field(position).name

    def __repr__(self) -> str:
        return f"<Project of {len(self.tables()):,} tables, {len(self.diagnostics):,} diagnostics>"


def column_edges(
    project: Project, column: str | None, reached: Iterable[Column] = ()
) -> Iterator[Edge]:
    """All the single steps, or those among `column` and the columns `reached` from it."""
    within = None if column is None else {Column(*project._column(column)), *reached}
    for each in project._flows.edges(within):
        yield (
            each
            if within is None
            else Edge(each.column, each.sources & within, each.indirect & within)
        )


class _VisibleTables(Catalog):
    """Only the tables that one statement names, as they are when its turn comes."""

    def __init__(self, step: Step, base: Catalog, names: list[str]) -> None:
        super().__init__(base.open_file)
        self.functions, self.declared = base.functions, base.declared
        self.providers, self._base, self._names = base.providers, base, names
        for name, (source, _) in step.needs.items():
            # In a cycle it has not been bound yet.
            unknown = DeclaredTable(name, DFSchema.empty(), is_partial=True)
            if source is not step:
                _put(self, name, source.results.get(name, unknown))
            else:
                self.providers = [*self.providers, lambda _, table=unknown: table]  # type: ignore[misc]

    def ending_as(self, name: str) -> Mapping[str, Table | View]:
        own = self._entries.get(last_part(name))
        return self._base.ending_as(name) if own is None else own

    def names(self) -> list[str]:
        return self._names

    def own_names(self) -> list[str]:
        return super().names()


def _in_version_order(files: Sequence[File]) -> Iterator[Step]:
    """The files of one version come in any order. Each waits for those that create its tables."""
    steps = {f: [Step(f, e, mentioned_tables(e.statement)) for e in f.script] for f in files}
    creators = {
        last_part(node.parts[-1]): file
        for file in reversed(files)
        for node, _ in file.script
        if type(node) is Create and file.undo_line != 1
    }
    firsts = {
        file: Step(file, own[0].parsed, [], history=[files]) for file, own in steps.items() if own
    }
    for file, first in firsts.items():
        for table in (table for step in steps[file] for table in step.mentions):
            name = last_part(table.parts[-1])
            if creators.get(name, file) is not file:
                first.needs[name] = firsts[creators[name]], table
    return (step for first in in_order(firsts.values()) for step in steps[first.file])


def _put(catalog: Catalog, name: str, entry: Table | View | None) -> None:
    if entry is not None:
        catalog.add(entry)
    elif old := catalog.ending_as(name).get(name):
        catalog.remove(old)


def load_project(given: Paths, reader: Reader, base: Catalog) -> Project:
    paths = as_paths(given)
    manifest = manifest_at(paths[0]) if len(paths) == 1 else None
    if manifest is not None:
        files, reader = read_manifest(manifest, reader, base)
        return Project(files, base, reader)
    files = [_read(path, reader, base) for path in sql_files(paths)]
    if not any(file.script or file.errors for file in files):
        raise SourceError("the project's files have no statement, so nothing was checked")
    versions = in_versions(version_of(file.path, paths) for file in files)
    histories = [[[files[at] for at in places] for places in each] for each in versions]
    for own in (own for history in histories for own in history):
        for file in own:
            file.undo_line = undo_line(file.path, file.text, is_paired=len(own) > 1)
    _name_lone_queries(files, base, Namespace(dialect_named(reader.dialect)))
    return Project(files, base, reader, histories)


def _read(path: Path, reader: Reader, base: Catalog) -> File:
    file, data = File(str(path), [], []), b""
    try:
        data = read_bytes(path)
        file.text = decode(data, "the file")
        file.script = read_script(file.text, reader, base, file.errors)
    except SourceError as error:
        file.errors.append(PlanError(str(error)))
        # Its tables still exist for the other files.
        file.script = read_script(data.decode("latin-1"), reader, base, [])
    return file


def _name_lone_queries(files: Sequence[File], base: Catalog, namespace: Namespace) -> None:
    """A file of one query is a view with the file's name, unless that name is taken."""
    taken = Counter(last_part(Path(file.path).stem) for file in files)
    for file in files:
        taken.update(last_part(node.parts[-1]) for node, _ in file.script if type(node) is Create)
    for file in files:
        name = Path(file.path).stem
        if file.undo_line or taken[last_part(name)] > 1 or base.ending_as(name) or "." in name:
            continue
        match [each for each in file.script if type(each.statement) is not Use]:
            case [] if file.errors:
                file.script = [unknown_table(name, namespace)]
            case [Parsed(tree.Query() as query, origin)]:
                if all(last_part(e.parts[-1]) != last_part(name) for e in mentioned_tables(query)):
                    name = (origin.rules.fold or str)(name)
                    file.script = [Parsed(Create("VIEW", (name,), (), query).at(query), origin)]
