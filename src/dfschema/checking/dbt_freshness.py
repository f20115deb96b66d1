"""Finds the files of a dbt project that have changed since dbt wrote its manifest."""

import re
from collections.abc import Iterator
from fnmatch import fnmatch
from hashlib import sha256
from pathlib import Path
from typing import Any

from dfschema.checking.project_files import read_bytes
from dfschema.checking.steps import File
from dfschema.errors import PlanError

_COMPILED = ("model", "snapshot", "analysis", "test")
_SNAPSHOT = re.compile(r"\{%-?\s*snapshot\b[^%]*%\}(.*?)\{%-?\s*endsnapshot", re.DOTALL)


def outdated(manifest: Any, root: Path) -> Iterator[File]:
    """Each with its fault. It compares their text, since a checkout changes their times."""
    project = manifest["metadata"].get("project_name")
    disabled = [node for listed in (manifest.get("disabled") or {}).values() for node in listed]
    nodes = [*manifest["nodes"].values(), *disabled, *manifest.get("macros", {}).values()]
    own = [each for each in nodes if project in (None, each.get("package_name", project))]
    known: set[Path] = set()
    folders = {root / "models", root / "snapshots"}
    has_sources = (root / "dbt_project.yml").exists()
    for node in own:
        written = Path(node["original_file_path"].replace("\\", "/"))
        path, kind = root / written, node["resource_type"]
        known.add(path)
        if written.suffix not in (".sql", ".py"):
            continue
        # A manifest may be given without its project.
        if not ((has_sources and "checksum" in node) or (root / written.parts[0]).is_dir()):
            continue
        if kind in _COMPILED:
            folders.add(root / written.parts[0])
        if not path.is_file():
            yield _stale(path, "is gone")
        elif not _is_current(node, read_bytes(path).decode("utf-8-sig", "replace")):
            yield _stale(path, "has changed")
    yield from (_stale(path, "is new") for path in _sources(root, folders) if path not in known)


def _sources(root: Path, folders: set[Path]) -> Iterator[Path]:
    """The files that dbt would compile."""
    ignored = [*_ignored(root / ".dbtignore"), "test*/fixtures"]
    patterns = [*ignored, *(f"{each}/*" for each in ignored)]
    for path in sorted(each for folder in folders for each in folder.rglob("[!.#~]*.*")):
        parts = path.relative_to(root).parts
        tails = ["/".join(parts[at:]) for at in range(len(parts))]
        is_source = path.suffix == ".sql" or (path.suffix, parts[0]) == (".py", "models")
        if is_source and not any(fnmatch(tail, each) for tail in tails for each in patterns):
            yield path


def _ignored(path: Path) -> list[str]:
    lines = read_bytes(path).decode("utf-8-sig", "replace").splitlines() if path.is_file() else []
    return [each.strip().replace("**/", "").strip("/") for each in lines]


def _trimmed(text: str) -> str:
    return "\n".join(filter(None, map(str.strip, text.splitlines())))


def _is_current(node: Any, text: str) -> bool:
    code = _trimmed(node.get("raw_code") or node.get("macro_sql") or "")
    if code and node["resource_type"] == "snapshot":
        return code in map(_trimmed, _SNAPSHOT.findall(text) or [text])
    if code:
        return code in _trimmed(text) if "macro_sql" in node else code == _trimmed(text)
    checksum = node.get("checksum", {})
    forms = text, text.strip(), " ".join(text.split())
    digests = (sha256(each.encode()).hexdigest() for each in forms)
    return checksum.get("name") != "sha256" or checksum["checksum"] in digests


def _stale(path: Path, state: str) -> File:
    error = PlanError(f"this file {state} since the manifest was written: run `dbt compile`")
    return File(str(path), [], [error])
