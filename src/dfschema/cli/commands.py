"""What each command does."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager

import pyarrow as pa

from dfschema.cli.arguments import UsageError
from dfschema.cli.check import check_files
from dfschema.cli.cluster import connected
from dfschema.cli.diagnostics import pointing_into
from dfschema.cli.lineage import render_lineage
from dfschema.cli.output import row_output, write_text
from dfschema.cli.progress import batches_with_progress
from dfschema.cli.sql_text import names_sql_file, read_sql
from dfschema.context import SessionContext
from dfschema.query import Query
from dfschema.schema import DFSchema

_STARTS_LIKE_SQL = re.compile(r"\s*(\(|--|/\*|(select|with|from|values)[\s(*])", re.IGNORECASE)


def run_query(arguments: Namespace) -> None:
    write = row_output(arguments.output, arguments.format, arguments.max_rows)
    prints_rows = arguments.output in (None, "-") and bool(sys.stdout and sys.stdout.isatty())
    with _bound_query(arguments) as query:
        batches = batches_with_progress(query, prints_rows)
        with closing(batches):
            write(query.schema, batches)


def explain_query(arguments: Namespace) -> None:
    if arguments.analyze and arguments.verbose:
        raise UsageError("give --analyze or --verbose, and not both")
    with _bound_query(arguments) as query:
        if arguments.analyze:
            write_text(arguments.output, query.analyze().explain(arguments.format))
        else:
            write_text(arguments.output, query.explain(arguments.format, verbose=arguments.verbose))


def show_lineage(arguments: Namespace) -> None:
    with _bound_query(arguments) as query:
        write_text(arguments.output, render_lineage(query, arguments.format))


def list_columns(arguments: Namespace) -> None:
    write = row_output(arguments.output, arguments.format, arguments.max_rows)
    subject = arguments.sql
    if subject is None and arguments.file is None:
        if not arguments.tables:
            raise UsageError("give a data file, a query or -t NAME=PATH")
        listing = pa.concat_tables(_describe_tables(arguments.tables.items()))
    elif subject in arguments.tables:
        listing = _describe(_file_schema(arguments.tables[subject]))
    elif subject is None or _is_sql(subject):
        with _bound_query(arguments) as query:
            listing = _describe(query.schema)
    else:
        listing = _describe(_file_schema(subject))
    write(DFSchema.from_arrow(listing.schema), listing.to_batches())


COMMANDS: dict[str, Callable[[Namespace], None]] = {
    "query": run_query,
    "explain": explain_query,
    "schema": list_columns,
    "check": check_files,
    "lineage": show_lineage,
}


@contextmanager
def _bound_query(arguments: Namespace) -> Iterator[Query]:
    """The command's query. Errors raised while it is in use point into its text."""
    sql = read_sql(arguments.sql, arguments.file)
    with connected(arguments.workers, arguments.scheduler) as client:
        context = _open_session(arguments, client)
        with pointing_into(sql):
            yield context.sql(sql.text, params=arguments.params)


def _open_session(arguments: Namespace, client: object) -> SessionContext:
    options = {
        "target_partitions": arguments.partitions,
        "partitions_per_task": arguments.partitions_per_task,
        "dialect": arguments.dialect,
        "client": client,
    }
    context = SessionContext(**{key: value for key, value in options.items() if value is not None})
    for name, path in arguments.tables.items():
        context.register(name, path)
    return context


def _is_sql(subject: str) -> bool:
    if subject == "-" or names_sql_file(subject):
        return True
    return bool(_STARTS_LIKE_SQL.match(subject)) and not os.path.exists(subject)


def _file_schema(path: str) -> DFSchema:
    context = SessionContext()
    context.register("t", path)
    return context.sql("SELECT * FROM t").schema


def _describe_tables(tables: Iterable[tuple[str, str]]) -> Iterator[pa.Table]:
    for name, path in tables:
        columns = _describe(_file_schema(path))
        yield columns.add_column(0, "table", pa.repeat(name, columns.num_rows))


def _describe(schema: DFSchema) -> pa.Table:
    """One row for each column of `schema`."""
    fields = list(schema.to_arrow())
    return pa.table(
        {
            "column": pa.array([field.name for field in fields], pa.string()),
            "type": pa.array([str(field.type) for field in fields], pa.string()),
            "nullable": pa.array([field.nullable for field in fields], pa.bool_()),
        }
    )
