"""What `check` and `lineage` know before they start: the tables of -t and --schema."""

import os
from argparse import Namespace
from collections.abc import Mapping, Sequence

import pyarrow as pa

from dfschema.catalog.catalog import Catalog
from dfschema.catalog.table import Table
from dfschema.checking.diagnostics import Diagnostic, analyze, as_diagnostics, read_script
from dfschema.checking.project import Project, load_project
from dfschema.checking.project_files import SQL_EXTENSIONS
from dfschema.cli.diagnostics import pointing_into
from dfschema.cli.inputs import FILES_IN_FROM, protect, read_options
from dfschema.cli.sql_text import SQLText, read_sql
from dfschema.config import SessionConfig
from dfschema.context import SessionContext
from dfschema.errors import PlanError
from dfschema.logical.nodes import Output
from dfschema.sources.folders.patterns import has_wildcard
from dfschema.sources.paths import open_path
from dfschema.sql.bind.statement import Write
from dfschema.sql.reading import Reader
from dfschema.text import without_secrets


class Declarations:
    def __init__(self, arguments: Namespace, keeps_views: bool = False) -> None:
        self.reader = Reader(arguments.dialect or SessionConfig().dialect)
        self._arguments = arguments
        schemas = arguments.schemas
        data = {e: _name_and_path(e) for e in schemas if not e.lower().endswith(SQL_EXTENSIONS)}
        names = [FILES_IN_FROM, *arguments.tables, *(name for name, _ in data.values())]
        options = read_options(arguments, names)

        def open_file(path: str) -> Table:
            protect([path], arguments.output)
            return Table(without_secrets(path), open_path(path, options[FILES_IN_FROM]))

        self.catalog = Catalog(open_file)
        paths = [data[given][1] if given in data else given for given in schemas]
        protect([*arguments.tables.values(), *paths, *arguments.projects], arguments.output)
        for name, path in arguments.tables.items():
            self.catalog.add(Table(name, open_path(path, options[name])))
        self.faults: list[tuple[SQLText, Diagnostic]] = []
        """Those of the schemas' scripts."""
        for given in schemas:
            if given in data:
                name, path = data[given]
                self.catalog.add(Table(name, open_path(path, options[name])))
                continue
            sql = read_sql(None, given)
            errors: list[PlanError] = []
            for parsed in read_script(sql.text, self.reader, self.catalog, errors):
                analyze(parsed, self.catalog, errors, keeps_views=keeps_views)
            self.faults += [(sql, each) for each in as_diagnostics(errors, sql.text, self.reader)]

    def project(self, paths: Sequence[str] = ()) -> Project:
        return load_project(paths or self._arguments.projects, self.reader, self.catalog.copy())

    def bind(self, sql: SQLText, parameters: Mapping[str, object]) -> Output:
        """The last query, or else what the last statement writes. It need not be able to run."""
        errors: list[PlanError] = []
        plan = None
        for parsed in read_script(sql.text, self.reader, self.catalog, errors):
            result, writes = analyze(
                parsed, self.catalog, errors, keeps_views=True, parameters=parameters, run=_run
            )
            plan = result or (_as_written(writes[-1]) if writes else plan)
        with pointing_into(sql):
            if errors:
                raise errors[0]
            if plan is None:
                raise PlanError("the SQL text has no query")
        return plan


def _as_written(write: Write) -> Output:
    return Output(write.plan.input, write.plan.ids, write.table.schema.select(write.positions))


def _run(plan: Output) -> pa.Table:
    return SessionContext().query(plan).to_arrow()


def _name_and_path(given: str) -> tuple[str, str]:
    """A file or a folder is the table of its own name, unless it is given as NAME=PATH.

    A glob or a partition has the name of the folder that holds it.
    """
    name, equals, path = given.partition("=")
    exists = os.path.exists(given)
    if equals and not exists and "/" not in name:
        return name, path
    *folders, last = os.path.normpath(given).split(os.sep)
    while folders and ("=" in last or (has_wildcard(last) and not exists)):
        last = folders.pop()
    return last.partition(".")[0] or given, given
