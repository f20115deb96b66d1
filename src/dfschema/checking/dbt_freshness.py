"""Finds the files of a dbt project that have changed since dbt wrote its manifest."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from dfschema.checking.project_files import read_bytes
from dfschema.checking.steps import File
from dfschema.errors import PlanError

_COMPILED = ("model", "snapshot", "analysis", "test")


def outdated(manifest: Any, root: Path) -> Iterator[File]:
    """Each with its fault. It compares their text, since a checkout changes their times."""
    project = manifest["metadata"].get("project_name")
    disabled = [node for listed in (manifest.get("disabled") or {}).values() for node in listed]
    nodes = [*manifest["nodes"].values(), *disabled, *manifest.get("macros", {}).values()]
    own = [each for each in nodes if project in (None, each.get("package_name", project))]
    known = {root / each["original_file_path"].replace("\\", "/"): each for each in own}
    folders = {root / "models"}
    for node in own:
        written = Path(node["original_file_path"].replace("\\", "/"))
        path, kind = root / written, node["resource_type"]
        if written.suffix not in (".sql", ".py") or not (root / written.parts[0]).is_dir():
            continue
        if kind in _COMPILED:
            folders.add(root / written.parts[0])
        if not path.is_file():
            yield _stale(path, "is gone")
        elif not _is_current(node, read_bytes(path).decode("utf-8-sig", "replace")):
            yield _stale(path, "has changed")
    # dbt passes over what this file lists.
    for folder in () if (root / ".dbtignore").exists() else sorted(folders):
        for path in sorted(folder.rglob("[!.#~]*.sql")):
            if path not in known and "fixtures" not in path.parts:
                yield _stale(path, "is new")


def _is_current(node: Any, text: str) -> bool:
    code, spaced = node.get("raw_code") or node.get("macro_sql"), " ".join(text.split())
    if code:
        is_whole_file = node["resource_type"] in ("model", "analysis")
        return (
            " ".join(code.split()) == spaced if is_whole_file else " ".join(code.split()) in spaced
        )
    checksum = node.get("checksum", {})
    digests = (sha256(each.encode()).hexdigest() for each in (text, text.strip(), spaced))
    return checksum.get("name") != "sha256" or checksum["checksum"] in digests


def _stale(path: Path, state: str) -> File:
    error = PlanError(f"this file {state} since the manifest was written: run `dbt compile`")
    return File(str(path), [], [error])
