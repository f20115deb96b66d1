"""The files that a command reads: how to read them, and that it never writes to them."""

from argparse import Namespace
from collections.abc import Collection, Iterable
from typing import Any

from dfschema.cli.arguments import UsageError
from dfschema.errors import PlanError
from dfschema.sinks.files import refuse_overlap
from dfschema.sources.options import TextOptions
from dfschema.sources.paths import check_option_names
from dfschema.text import quoted

FILES_IN_FROM = ""
"""Stands for them among the names of tables."""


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
    if output not in (None, "-"):
        refuse_overlap(filter(None, inputs), str(output))
