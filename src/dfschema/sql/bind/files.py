"""Binds a file, a folder or a glob in FROM."""

import os
import re

from dfschema.catalog.table import Table
from dfschema.errors import SourceError, TableNotFoundError
from dfschema.logical.nodes import Scan
from dfschema.sql.bind.scope import Relation, Scope
from dfschema.sql.bind.statement import Statement
from dfschema.text import quoted, without_secrets

_DATA_FILE = re.compile(
    r"(?i)\.(parquet|arrow|feather|ipc|xlsx|sav|dta|sas7bdat|(csv|tsv|jsonl?|ndjson)(\.gz|\.zst)?)\Z"
)


def looks_like_file(name: str) -> bool:
    """Whether an identifier that names no table is taken for a path."""
    return _DATA_FILE.search(name) is not None


def file_alias(path: str) -> str:
    """What qualifies its columns: the file's name up to the first dot."""
    path = without_secrets(path)
    return os.path.basename(path.rstrip("/")).partition(".")[0] or path


def bind_file(statement: Statement, path: str) -> Relation:
    table = statement.files.get(path) or _open(statement, path)
    ids = statement.ids.take(len(table.schema))
    return Relation(Scan(table, ids, ids), Scope(table.schema, ids).aliased(file_alias(path), ()))


def _open(statement: Statement, path: str) -> Table:
    open_file = statement.catalog.open_file
    if open_file is None:
        raise TableNotFoundError(
            f"no table named {quoted(path)}: "
            "to read a file in FROM, use SessionContext(allow_files=True)"
        )
    try:
        table = statement.files[path] = open_file(path)
        table.path = path
    except SourceError as error:
        if not statement.is_check:
            raise
        raise TableNotFoundError(str(error)) from error  # A check reports it, and goes on.
    return table
