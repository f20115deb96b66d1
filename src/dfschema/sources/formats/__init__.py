"""Tells a file's format, and opens it as a source."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from dfschema.errors import PlanError
from dfschema.schema import views
from dfschema.sources.allowance import Allowance
from dfschema.sources.files import StoredFile, file_error, in_parallel, reading, shown
from dfschema.sources.formats.base import Opener
from dfschema.sources.formats.ipc import FEATHER_V1_MAGIC, FILE_MAGIC, STREAM_MAGIC
from dfschema.sources.options import TEXT_OPTIONS, TextOptions
from dfschema.text import quoted

_COMPRESSED = re.compile(r"(?i)\.(gz|zst|bz2|lz4)\Z")
_CSV_OPTIONS = tuple(each for each in TEXT_OPTIONS if each != "sheet")


class Format(NamedTuple):
    title: str
    extensions: tuple[str, ...]
    """Each is also a name for it."""
    module: str
    """Its `opener` takes the files of a table and their options. It is imported when needed."""
    options: tuple[str, ...] = ()

    @property
    def is_text(self) -> bool:
        return self.module.startswith("text.")

    def opener(self, files: Sequence[StoredFile], options: TextOptions) -> Opener:
        for each in files if len(files) == 1 or not self.is_text else ():
            if not each.version.size:
                raise file_error(each.label, "the file is empty")
        opener: Opener = import_module(f"{__name__}.{self.module}").opener(files, options)
        return opener


PARQUET = Format("Parquet", ("parquet", "parq", "pq"), "parquet.source")
ARROW = Format("Arrow IPC", ("arrow", "arrows", "feather", "ipc"), "ipc")
CSV = Format("CSV", ("csv", "tsv", "txt"), "text.pooling", _CSV_OPTIONS)
JSON_LINES = Format(
    "JSON Lines",
    ("jsonl", "ndjson", "json"),
    "text.json_lines",
    ("encoding", "date_format", "types"),
)
WORKBOOK = Format(
    "Excel",
    ("xlsx", "xlsm", "xlsb", "xls", "ods"),
    "workbooks",
    tuple(each for each in TEXT_OPTIONS if each not in ("encoding", "delimiter", "quote")),
)
LABELLED = Format(
    "SPSS, Stata or SAS", ("sav", "zsav", "dta", "sas7bdat", "xpt"), "labelled", ("encoding",)
)
_FORMATS = PARQUET, ARROW, CSV, JSON_LINES, WORKBOOK, LABELLED
_NAMED = {name: each for each in _FORMATS for name in each.extensions}
_NAMED |= {"excel": WORKBOOK, **dict.fromkeys(("spss", "stata", "sas"), LABELLED)}


def format_named(name: object) -> Format:
    if isinstance(name, str) and name.lower() in _NAMED:
        return _NAMED[name.lower()]
    raise PlanError(
        f"no format named {quoted(str(name))}: "
        "the formats are parquet, arrow, csv, jsonl, excel, spss, stata and sas",
        suggestions=views.nearest(str(name), list(_NAMED)),
    )


def format_of_name(path: str) -> Format | None:
    format = _NAMED.get(_extension(path))
    return None if format and _COMPRESSED.search(path) and not format.is_text else format


def common_format(files: Sequence[StoredFile]) -> Format:
    """By their extensions, or else by what they hold. A table has one format."""
    unnamed = [each for each in files if format_of_name(each.path) is None]
    sniffed = dict(zip(unnamed, in_parallel(_format_of_content, unnamed), strict=True))
    kinds: dict[tuple[Format, str], list[StoredFile]] = {}
    for file in [each for each in files if each.version.size] or files[:1]:
        format, extension = format_of_name(file.path) or sniffed[file], _extension(file.path)
        # Any text passes for CSV, a script or a note too, so only its name can vouch for it.
        is_doubtful = format is CSV and extension not in ("csv", "tsv")
        kinds.setdefault((format, f".{extension}" if is_doubtful else ""), []).append(file)
    usual, *others = sorted(kinds, key=lambda kind: (bool(kind[1]), -len(kinds[kind])))
    if others:
        raise file_error(
            kinds[others[0]][0].label,
            f"it is not the same kind of file as {shown(kinds[usual][0].label)} "
            f"({usual[0].title}). Choose the table's files with a glob, or give their format",
        )
    return usual[0]


def checked_options(
    format: Format, options: Mapping[str, Any], allowance: Allowance
) -> TextOptions:
    for name in options:
        if name not in format.options:
            raise PlanError(f"the option {quoted(name)} does not apply to {format.title} files")
    return TextOptions(**options, allowance=allowance)


def _extension(path: str) -> str:
    return posixpath.splitext(_COMPRESSED.sub("", path.lower()))[1][1:]


def _format_of_content(file: StoredFile) -> Format:
    with reading(file.label), file.open() as stream:
        start = stream.read(len(FILE_MAGIC))
    # A header may start with the same letters, but then text follows.
    if start.startswith((b"PAR1", b"PARE")) and not re.match(rb"[\s -~]", start[4:]):
        return PARQUET
    if start.startswith((FILE_MAGIC, STREAM_MAGIC, FEATHER_V1_MAGIC + b"\0")):
        return ARROW
    from dfschema.sources.formats.text.json_lines import looks_like_json_lines

    return JSON_LINES if start and looks_like_json_lines(file) else CSV
