"""Reads a dbt project from the manifest.json and catalog.json that dbt has written."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from dfschema.catalog.catalog import Catalog
from dfschema.catalog.declared import DeclaredTable
from dfschema.checking.dbt_freshness import outdated
from dfschema.checking.diagnostics import read_script
from dfschema.checking.project_files import decode, read_bytes
from dfschema.checking.steps import File
from dfschema.errors import PlanError, SourceError
from dfschema.schema import DFSchema
from dfschema.sql.bind.declarations import declared_field
from dfschema.sql.engines import dialect_named
from dfschema.sql.reading import Reader
from dfschema.sql.syntax import tree
from dfschema.sql.syntax.script import Parsed
from dfschema.sql.syntax.statements import Create
from dfschema.text import printable

_DIALECTS = {"sqlserver": "tsql", "fabric": "tsql", "synapse": "tsql"}
_QUERIES = ("model", "snapshot", "test", "analysis")


def read_manifest(path: Path, reader: Reader, base: Catalog) -> tuple[list[File], Reader]:
    """Adds its sources and seeds to `base`. The default dialect yields to that of its adapter."""
    try:
        manifest, beside = _load(path), path.with_name("catalog.json")
        catalog = _load(beside) if beside.exists() else {"nodes": {}, "sources": {}}
        adapter = manifest["metadata"].get("adapter_type") or reader.dialect
        if dialect_named(reader.dialect).is_duckdb:
            reader = Reader(_DIALECTS.get(adapter, adapter))
        described = catalog["nodes"] | catalog["sources"]
        nodes = manifest["nodes"] | manifest["sources"]
        above = (each for each in path.resolve().parents if (each / "dbt_project.yml").is_file())
        depth = next((path.resolve().parents.index(each) for each in above), 1)
        root = Path(os.path.normpath(path.parent.joinpath(*[".."] * depth)))
        for function in manifest.get("functions", {}).values():
            is_aggregate = function.get("config", {}).get("type") == "aggregate"
            base.declared[_parts(function)[-1].lower()] = (
                "AGGREGATE" if is_aggregate else "FUNCTION"
            )
        return [*_files(nodes, described, root, reader, base), *outdated(manifest, root)], reader
    except (AttributeError, KeyError, TypeError) as error:
        shown = printable(str(path), None)
        raise SourceError(f"{shown} and its catalog.json are not as dbt writes them") from error


def _load(path: Path) -> Any:
    shown = printable(str(path), None)
    try:
        return json.loads(decode(read_bytes(path), shown))
    except (ValueError, RecursionError) as error:
        raise SourceError(f"Cannot read {shown}: it is not JSON") from error


def _files(
    nodes: dict[str, Any], described: dict[str, Any], root: Path, reader: Reader, base: Catalog
) -> Iterator[File]:
    for id, node in nodes.items():
        kind, built_as = node["resource_type"], node.get("config", {}).get("materialized")
        # dbt copies an ephemeral model into those that read it.
        if kind not in (*_QUERIES, "seed", "source") or built_as == "ephemeral":
            continue
        parts, code = _parts(node), node.get("compiled_code") or node.get("compiled_sql")
        # A public model of another project has no file.
        is_own = kind in _QUERIES and bool(node["original_file_path"])
        is_sql = is_own and node.get("language", "sql") == "sql"
        path = str(root / (node.get("compiled_path") or node["original_file_path"]))
        file = File(path, [], [], code or "", is_named=kind == "analysis")
        if is_sql and code:
            header = read_script(node.get("config", {}).get("sql_header") or "", reader, base, [])
            muted = (Parsed(each, origin._replace(is_muted=True)) for each, origin in header)
            file.script = [*muted, *read_script(code, reader, base, file.errors)]
        elif is_sql and (kind in ("model", "snapshot") or _is_singular_test(node)):
            file.errors.append(PlanError(f"this {kind} has not been compiled: run `dbt compile`"))
        elif is_own and kind == "model":
            file.opaque = ".".join(parts), list(_inputs(node, nodes))
        yield file
        if kind in ("test", "analysis"):
            continue
        match file.script:
            case [*before, Parsed(tree.Query() as query, origin)]:
                create = Create("TABLE", parts, (), query, or_replace=True).at(query)
                file.script = [*before, Parsed(create, origin)]
                file.adds_columns = kind == "snapshot"
                # An incremental model reads what its last run left.
                if built_as != "incremental":
                    continue
        base.add(_table(".".join(parts), described.get(id), node, reader))


def _is_singular_test(node: Any) -> bool:
    return bool(node["resource_type"] == "test" and node["original_file_path"].endswith(".sql"))


def _parts(node: Any) -> tuple[str, ...]:
    last = node.get("identifier") or node.get("alias") or node["name"]
    return tuple(filter(None, (node.get("database"), node.get("schema"), last)))


def _inputs(node: Any, nodes: dict[str, Any]) -> Iterator[str]:
    """The tables that a model depends on, through ephemeral models."""
    ids = list(node.get("depends_on", {}).get("nodes", ()))
    for each in (nodes[id] for id in ids if id in nodes):
        if each.get("config", {}).get("materialized") == "ephemeral":
            ids += [id for id in each.get("depends_on", {}).get("nodes", ()) if id not in ids]
        else:
            yield ".".join(_parts(each))


def _table(name: str, described: Any, node: Any, reader: Reader) -> DeclaredTable:
    """Without the catalog, the columns that the project documents need not be all."""
    if described:
        columns = sorted(described["columns"].values(), key=lambda each: each["index"])
    else:
        columns = list(node.get("columns", {}).values())
    names = {each["name"] for each in columns}
    members = (
        tree.Member(e["name"], reader.declared_type(e.get("type") or e.get("data_type") or ""))
        for e in columns
        # BigQuery lists a struct's fields beside it.
        if "." not in e["name"] or e["name"].partition(".")[0] not in names
    )
    schema = DFSchema.from_arrow(pa.schema(map(declared_field, members)))
    return DeclaredTable(name, schema, is_partial=not described)
