"""What each command does."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

import pyarrow as pa

from dfschema.catalog.table import Table
from dfschema.cli.arguments import UsageError
from dfschema.cli.check import check_files
from dfschema.cli.cluster import connected
from dfschema.cli.columns import Search, describe, describe_drift
from dfschema.cli.declarations import Declarations
from dfschema.cli.diagnostics import pointing_into
from dfschema.cli.inputs import FILES_IN_FROM, protect, read_options
from dfschema.cli.lineage import render_lineage, render_project
from dfschema.cli.output import RowWriter, row_output, write_text
from dfschema.cli.sql_text import names_sql_file, read_sql
from dfschema.config import SessionConfig
from dfschema.context import SessionContext
from dfschema.display.progress import ProgressBar
from dfschema.kernels._columns import Columns
from dfschema.query import Query
from dfschema.schema import DFSchema
from dfschema.sinks.files import WriteOptions
from dfschema.sources.paths import drift_at, open_path

QUIET_SECONDS = 1.0
_STARTS_LIKE_SQL = re.compile(
    r"\s*(\(|--|/\*|(select|with|from|values|(un)?pivot|transpose|summarize|describe)[\s(*])",
    re.IGNORECASE,
)


def run_query(arguments: Namespace) -> None:
    _write_rows(arguments, _bound_query(arguments))


def profile_columns(arguments: Namespace) -> None:
    _write_rows(arguments, _summary(arguments))


def _write_rows(arguments: Namespace, bound: AbstractContextManager[Query]) -> None:
    write = _row_writer(arguments)
    prints_rows = arguments.output in (None, "-") and bool(sys.stdout and sys.stdout.isatty())
    with bound as query:
        batches = _with_progress(query, prints_rows)
        with closing(batches):
            write(query.schema, batches)


def _with_progress(query: Query, prints_rows: bool) -> Generator[Columns]:
    """The result. If its rows go to the same terminal, the bar makes way for the first of them."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield from query._blocks()
        return
    with ProgressBar(QUIET_SECONDS) as bar:
        for batch in query._blocks(bar):
            if prints_rows:
                bar.close()
            yield batch


def explain_query(arguments: Namespace) -> None:
    if arguments.format == "sql" and (arguments.analyze or arguments.verbose):
        raise UsageError("--format sql shows neither --analyze nor --verbose")
    if arguments.analyze and arguments.verbose:
        raise UsageError("give --analyze or --verbose, and not both")
    with _bound_query(arguments) as query:
        if arguments.analyze:
            write_text(arguments.output, query.analyze().explain(arguments.format))
        else:
            write_text(arguments.output, query.explain(arguments.format, verbose=arguments.verbose))


def show_lineage(arguments: Namespace) -> None:
    if arguments.projects:
        if arguments.sql is not None or arguments.file is not None:
            raise UsageError("give --project or a query, and not both")
        text = render_project(Declarations(arguments).project(), arguments.column, arguments.format)
    elif arguments.column is not None:
        raise UsageError("--column needs --project")
    else:
        sql = read_sql(arguments.sql, arguments.file)
        protect([sql.path], arguments.output)
        plan = Declarations(arguments, keeps_views=True).bind(sql, arguments.params)
        text = render_lineage(plan, arguments.format, arguments.details)
    write_text(arguments.output, text)


def list_columns(arguments: Namespace) -> None:
    write = _row_writer(arguments)
    listing = _column_listing(arguments, Search.of(arguments.match, arguments.type))
    write(
        DFSchema.from_arrow(listing.schema),
        map(Columns.of_record, filter(len, listing.to_batches())),
    )


def _row_writer(arguments: Namespace) -> RowWriter:
    limit = SessionConfig(memory_limit=arguments.memory_limit).memory_bytes
    options = WriteOptions.of(arguments.escape_formulas, limit)
    return row_output(arguments.output, arguments.format, arguments.max_rows, options)


def _column_listing(arguments: Namespace, search: Search) -> pa.Table:
    subject, tables = arguments.sql, arguments.tables
    if arguments.file is not None or (subject not in (None, *tables) and _is_sql(subject)):
        if arguments.drift:
            raise UsageError("--drift compares files: give it a folder or a glob, not a query")
        with _bound_query(arguments) as query:
            return describe(query.schema, search)
    if subject is not None:
        tables = {subject: subject, **tables}
    if not tables:
        raise UsageError("give a data file, a query or -t NAME=PATH")
    options = read_options(arguments, tables)
    protect(tables.values(), arguments.output)

    def columns_of(name: str) -> pa.Table:
        if arguments.drift:
            return describe_drift(drift_at(tables[name], options[name]), search)
        return describe(Table(name, open_path(tables[name], options[name])).schema, search)

    if subject is not None:
        return columns_of(subject)
    return pa.concat_tables(
        columns.add_column(0, "table", pa.repeat(name, columns.num_rows))
        for name, columns in zip(tables, map(columns_of, tables), strict=True)
    )


COMMANDS: dict[str, Callable[[Namespace], None]] = {
    "query": run_query,
    "explain": explain_query,
    "schema": list_columns,
    "profile": profile_columns,
    "check": check_files,
    "lineage": show_lineage,
}


@contextmanager
def _bound_query(arguments: Namespace) -> Iterator[Query]:
    """The command's query. Errors raised while it is in use point into its text."""
    sql = read_sql(arguments.sql, arguments.file)
    options = read_options(arguments, [FILES_IN_FROM, *arguments.tables])
    protect([sql.path, *arguments.tables.values()], arguments.output)
    with connected(arguments.workers, arguments.scheduler) as client:
        context = _open_session(arguments, client)
        context.read_options, context.output = options[FILES_IN_FROM], arguments.output
        for name, path in arguments.tables.items():
            context.register(name, path, **options[name])
        with pointing_into(sql):
            yield context.sql(sql.text, params=arguments.params)


@contextmanager
def _summary(arguments: Namespace) -> Iterator[Query]:
    tables = {arguments.path: arguments.path, **arguments.tables}
    options = read_options(arguments, tables)
    protect(tables.values(), arguments.output)
    with connected(arguments.workers, arguments.scheduler) as client:
        context = _open_session(arguments, client)
        context.register("profiled", tables[arguments.path], **options[arguments.path])
        yield context.sql(
            "SELECT column_name, null_percentage, * EXCLUDE (column_name, null_percentage) "
            "FROM (SUMMARIZE profiled)"
        )


class _Session(SessionContext):
    """Opens the files in FROM as the command line says."""

    read_options: dict[str, Any]
    output: str | None

    def _open_file(self, path: str, **options: Any) -> Table:
        protect([path], self.output)
        return super()._open_file(path, **self.read_options)


def _open_session(arguments: Namespace, client: object) -> _Session:
    options = {
        "target_partitions": arguments.partitions,
        "partitions_per_task": arguments.partitions_per_task,
        "memory_limit": arguments.memory_limit,
        "dialect": arguments.dialect,
        "semantics": arguments.semantics,
        "client": client,
        "allow_files": True,
    }
    return _Session(**{key: value for key, value in options.items() if value is not None})


def _is_sql(subject: str) -> bool:
    if subject == "-" or names_sql_file(subject):
        return True
    return bool(_STARTS_LIKE_SQL.match(subject)) and not os.path.exists(subject)
