"""Opens the files at a path as one table."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from dfschema.errors import PlanError
from dfschema.schema import views
from dfschema.sources import formats
from dfschema.sources.allowance import Allowance
from dfschema.sources.assembly import FileSet, drift_of, open_folder
from dfschema.sources.files import in_parallel, shown
from dfschema.sources.folders.drift import Drift
from dfschema.sources.folders.listing import list_files
from dfschema.sources.logged_tables import open_at
from dfschema.sources.options import TEXT_OPTIONS
from dfschema.sources.protocol import TableSource
from dfschema.text import listing, quoted

OPTIONS = ("filesystem", "format", *TEXT_OPTIONS)
# What pandas, Polars and DuckDB call them.
_OTHERS_NAMES = {
    **dict.fromkeys(("sep", "delim", "separator"), "delimiter"),
    **dict.fromkeys(("dtype", "dtypes", "schema", "column_types"), "types"),
    **dict.fromkeys(("na_values", "nullstr"), "null_values"),
    "has_header": "header",
    "skip": "skip_rows",
    "sheet_name": "sheet",
}

Path: TypeAlias = str | os.PathLike[str]


def open_path(
    path: Path | Sequence[Path], options: Mapping[str, Any], allowance: Allowance | None = None
) -> TableSource:
    given = os.fsdecode(path) if isinstance(path, str | os.PathLike) else None
    may_be_logged = options.keys() <= {"filesystem"}
    if given and may_be_logged and (table := open_at(given, options.get("filesystem"))):
        return table
    found = _find(path, options, allowance or Allowance(0))
    if len(found.files) == 1 and not found.files[0].partitions:
        source: TableSource = found.format.opener([found.files[0].file], found.options)(0)
    else:
        source = open_folder(found)
    if found.options.types:
        # Checked here, since one file of several may well lack a column.
        names = source.schema.names
        for name in sorted(found.options.types.keys() - set(names)):
            raise PlanError(
                f"types: no column named {quoted(name)}", suggestions=views.nearest(name, names)
            )
    return source


def drift_at(path: Path, options: Mapping[str, Any]) -> Drift:
    """How the schemas of the files differ, whether or not they can be one table."""
    return drift_of(_find(path, options, Allowance(0)))


def check_option_names(options: Mapping[str, Any]) -> None:
    for name in options:
        if name not in OPTIONS:
            meant = _OTHERS_NAMES.get(name)
            raise PlanError(
                f"no option named {quoted(name)}",
                suggestions=[meant] if meant else views.nearest(name, [*OPTIONS, "sorted_by"]),
            )


def _find(path: Path | Sequence[Path], options: Mapping[str, Any], allowance: Allowance) -> FileSet:
    check_option_names(options)
    text_options = dict(options)
    filesystem, name = text_options.pop("filesystem", None), text_options.pop("format", None)
    named = None if name is None else formats.format_named(name)
    given = os.fsdecode(path) if isinstance(path, str | os.PathLike) else [*map(os.fsdecode, path)]
    files, passed_over = list_files(given, filesystem)
    format = named or formats.common_format([each.file for each in files])
    if doubtful := [each for each in passed_over if formats.format_of_name(each) is format]:
        names = listing(map(shown, doubtful), len(doubtful), limit=3)
        advice = "A glob such as _* reads names that start with an underscore"
        warnings.warn(f"skipped {names}. {advice}", stacklevel=5)
    if format.is_text and len(files) > 1:
        from dfschema.sources.formats.text.decoding import is_blank

        # Spark, Hive and pandas leave such a file for a task that had no rows.
        blank = in_parallel(is_blank, [each.file for each in files])
        files = [each for each, skip in zip(files, blank, strict=True) if not skip] or files[:1]
    if format is not formats.PARQUET:
        for each in (each.file for each in files if each.file.version.is_blind):
            each.rely_on(0)
    return FileSet(files, format, formats.checked_options(format, text_options, allowance))
