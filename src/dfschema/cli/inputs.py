"""The files that a command reads: how to read them, and that it never writes to them."""

import os
from argparse import Namespace
from collections.abc import Callable, Collection, Iterable
from typing import Any

from dfschema.cli.arguments import UsageError
from dfschema.errors import PlanError, SourceError
from dfschema.sources.files import shown
from dfschema.sources.folders.listing import would_list
from dfschema.sources.options import TextOptions
from dfschema.sources.paths import check_option_names, open_path
from dfschema.sources.protocol import TableSource
from dfschema.text import quoted

FILES_IN_FROM = ""
"""Stands for them among the names of tables."""


def file_opener(options: dict[str, Any], output: str | None) -> Callable[[str], TableSource]:
    """Opens a path in FROM, which is an input like any other."""

    def open_file(path: str) -> TableSource:
        protect([path], output)
        return open_path(path, options)

    return open_file


def read_options(arguments: Namespace, names: Collection[str]) -> dict[str, dict[str, Any]]:
    """What `--read` says of each table. An option for one table overrides that for all."""
    options: dict[str, dict[str, Any]] = {name: {} for name in names}
    for given in sorted(arguments.reads, key=lambda given: "." in given):
        name, dot, key = given.rpartition(".")
        if not names or (dot and name not in names):
            raise UsageError(f"--read {quoted(given)} names no table that is read from files")
        value = _value(key, arguments.reads[given])
        for each in [name] if dot else names:
            options[each][key] = value
    return options


def _value(key: str, text: str) -> object:
    if key == "filesystem":
        raise UsageError("--read cannot give a filesystem: give the path as a URI")
    try:
        check_option_names({key: text})
        return text if key == "format" else TextOptions.parse_value(key, text)
    except PlanError as error:
        raise UsageError(f"--read: {error}") from error


def protect(inputs: Iterable[str | None], output: str | None) -> None:
    """Refuses an output that would replace an input, or become a part of one."""
    if output is None or output == "-" or (os.path.exists(output) and not os.path.isfile(output)):
        return
    for each in inputs:
        if each and would_list(each, output):
            relation = "is" if os.path.isfile(each) else "would be read as a part of"
            raise SourceError(
                f"Cannot write {shown(output)}: it {relation} the input {shown(each)}"
            )
