"""The lineage of a query or a project, as text, JSON or Mermaid."""

import json
import warnings
from collections.abc import Iterator
from typing import Any

from dfschema.checking.flows import Edge
from dfschema.checking.lineage import Lineage
from dfschema.checking.project import Project, column_edges
from dfschema.explain import mermaid_text
from dfschema.logical.nodes import Output
from dfschema.schema import Column
from dfschema.text import printable

Outputs = list[tuple[str, list[Column]]]


def render_lineage(plan: Output, format: str, has_details: bool) -> str:
    lineage, names = Lineage(plan), plan.names.names
    outputs = [(name, _ordered(lineage.direct(i))) for i, name in enumerate(names)]
    indirect = _ordered(lineage.indirect())
    details: dict[str, list[Any]] = {
        "tables": sorted(lineage.tables()),
        "indirect_by_output": [
            _names(lineage.indirect(i)) for i in range(len(names) * has_details)
        ],
        "fields_by_output": [_names(lineage.fields(i)) for i in range(len(names) * has_details)],
    }
    if format == "json":
        listed = [{"name": name, "sources": list(map(str, sources))} for name, sources in outputs]
        report = {"outputs": listed, "indirect": list(map(str, indirect))}
        return json.dumps({**report, **details} if has_details else report, indent=2)
    if format == "text" and has_details:
        columns = zip(
            names, details["fields_by_output"], details["indirect_by_output"], strict=True
        )
        rows = [
            {"column": name, "sources": fields, "indirect": rest} for name, fields, rest in columns
        ]
        tables = printable(", ".join(sorted(lineage.tables())), None)
        return f"{_listing(rows, format)}\n(tables) {tables}"
    return "\n".join((_text if format == "text" else _mermaid)(outputs, indirect))


def render_project(project: Project, column: str | None, format: str) -> str:
    """Every step of every column, or all that lies before and after one."""
    if project.diagnostics:
        count = len(project.diagnostics)
        warnings.warn(
            f"the lineage may be incomplete: `dfschema check` finds faults ({count:,})",
            stacklevel=1,
        )
    if column is None:
        edges = list(column_edges(project, None))
        listed = [
            {"column": _name(each), "sources": _names(sources), "indirect": _names(indirect)}
            for each, sources, indirect in edges
        ]
        return _graph(edges) if format == "mermaid" else _listing(listed, format)
    reached = {}
    for name, follow in ("upstream", project.upstream), ("downstream", project.downstream):
        reached[name] = follow(column)
        reached[f"{name}_indirect"] = follow(column, indirect=True) - reached[name]
    if format == "mermaid":
        return _graph(list(column_edges(project, column, set().union(*reached.values()))))
    lists = {name: _names(columns) for name, columns in reached.items()}
    if format == "json":
        return json.dumps({"column": column, **lists}, indent=2)
    lines = (
        line
        for name, names in lists.items()
        for line in [f"{name.replace('_', ', ')}:", *(f"  {each}" for each in names or ["(none)"])]
    )
    return "\n".join(printable(line, None) for line in lines)


def _names(columns: set[Column]) -> list[str]:
    return sorted(map(_name, columns))


def _name(column: Column) -> str:
    """The dots in a table's name need no quotes, and `--column` takes it so."""
    parts = column.qualifier.table.split(".") if column.qualifier else []
    return ".".join(str(Column(None, each)) for each in (*parts, column.name))


def _listing(edges: list[dict[str, Any]], format: str) -> str:
    if format == "json":
        return json.dumps({"columns": edges}, indent=2)
    lines = (
        f"{each['column']} <- {', '.join(each['sources']) or '(no column)'}"
        + f" (indirect: {', '.join(each['indirect'])})" * bool(each["indirect"])
        for each in edges
    )
    return "\n".join(printable(line, None) for line in lines)


def _graph(edges: list[Edge]) -> str:
    used = {each for column, sources, indirect in edges for each in (column, *sources, *indirect)}
    ids = {column: f"c{number}" for number, column in enumerate(_ordered(used))}
    lines = [f'  {id}["{mermaid_text(_name(column))}"]' for column, id in ids.items()]
    for column, sources, indirect in edges:
        lines += (f"  {ids[each]} --> {ids[column]}" for each in _ordered(sources))
        lines += (f"  {ids[each]} -.-> {ids[column]}" for each in _ordered(indirect))
    return "\n".join(["flowchart LR", *lines])


def _ordered(columns: set[Column]) -> list[Column]:
    return sorted(columns, key=str)


def _text(outputs: Outputs, indirect: list[Column]) -> Iterator[str]:
    for name, sources in outputs:
        yield printable(f"{name} <- {', '.join(map(str, sources)) or '(no column)'}", None)
    if indirect:
        yield printable(
            f"(only filter, join, group or order) {', '.join(map(str, indirect))}", None
        )


def _mermaid(outputs: Outputs, indirect: list[Column]) -> Iterator[str]:
    used = dict.fromkeys([*(column for _, sources in outputs for column in sources), *indirect])
    numbers = {column: number for number, column in enumerate(used)}
    yield "flowchart LR"
    yield from (f'  s{number}["{mermaid_text(str(column))}"]' for column, number in numbers.items())
    yield "  subgraph result"
    yield from (f'    o{i}["{mermaid_text(name)}"]' for i, (name, _) in enumerate(outputs))
    yield "  end"
    for position, (_, sources) in enumerate(outputs):
        yield from (f"  s{numbers[column]} --> o{position}" for column in sources)
    yield from (f"  s{numbers[column]} -.-> result" for column in indirect)
