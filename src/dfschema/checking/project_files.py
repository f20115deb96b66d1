"""Finds and reads SQL files."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from dfschema.errors import PlanError, SourceError
from dfschema.text import printable

Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

SQL_EXTENSIONS = (".sql", ".ddl")


def as_paths(given: Paths) -> list[Path]:
    listed: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(each, str | os.PathLike) for each in listed):
        raise PlanError("a project is a path, or a list of paths")
    return [Path(each).expanduser() for each in listed]


def manifest_at(path: Path) -> Path | None:
    """dbt's manifest, given its own path, its folder's or its project's."""
    if path.suffix.lower() == ".json":
        return path
    is_dbt = (path / "dbt_project.yml").is_file()
    manifest = path / (_target_path(path) if is_dbt else "") / "manifest.json"
    if is_dbt and not manifest.is_file():
        raise SourceError(f"{printable(str(path), None)} is a dbt project: run `dbt compile` first")
    return manifest if is_dbt or (manifest.is_file() and (path / "compiled").is_dir()) else None


def _target_path(project: Path) -> str:
    settings = read_bytes(project / "dbt_project.yml").decode(errors="replace")
    found = re.search(r"""^target-path:\s*["']?([^"'#{\r\n]+)""", settings, re.MULTILINE)
    return os.environ.get("DBT_TARGET_PATH") or (found[1].strip() if found else "target")


def sql_files(paths: Sequence[Path]) -> list[Path]:
    """Each once, and sorted, so that the order in which they are given changes nothing."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise SourceError(f"Cannot read {printable(str(path), None)}: no such file or folder")
        files = list(_beneath(path)) if path.is_dir() else [path]
        if not files:
            raise SourceError(f"{printable(str(path), None)} has no .sql file")
        found |= {each.resolve(): each for each in files}
    return sorted(found.values(), key=_natural_order)


def _natural_order(path: Path) -> tuple[list[str], Path]:
    """V2 comes before V10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), each) for each in path.parts], path


def _beneath(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        folders[:] = [each for each in folders if not each.startswith(".")]
        for name in files:
            if name.lower().endswith(SQL_EXTENSIONS) and not name.startswith("."):
                yield Path(folder, name)


def read_bytes(path: str | Path) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise SourceError(f"Cannot read {printable(str(path), None)}: {error.strerror}") from error


def decode(data: bytes, origin: str) -> str:
    # Windows editors and PowerShell save UTF-16, or UTF-8 behind a byte-order mark.
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        encoding = "UTF-16" if is_utf16 else "UTF-8"
        raise SourceError(
            f"Cannot read {origin}: it is not {encoding} text (see byte {error.start + 1:,})"
        ) from error
