"""A query's lineage as text, JSON or Mermaid."""

import json
from collections.abc import Iterator

from dfschema.explain import mermaid_text
from dfschema.query import Query
from dfschema.schema import Column
from dfschema.text import printable

Outputs = list[tuple[str, list[Column]]]


def render_lineage(query: Query, format: str) -> str:
    lineage = query.lineage()
    outputs = [(name, _ordered(lineage.direct(i))) for i, name in enumerate(query.schema.names)]
    indirect = _ordered(lineage.indirect())
    return "\n".join({"text": _text, "json": _json, "mermaid": _mermaid}[format](outputs, indirect))


def _ordered(columns: set[Column]) -> list[Column]:
    return sorted(columns, key=str)


def _text(outputs: Outputs, indirect: list[Column]) -> Iterator[str]:
    for name, sources in outputs:
        yield printable(f"{name} <- {', '.join(map(str, sources)) or '(no column)'}", None)
    if indirect:
        yield printable(
            f"(only filter, join, group or order) {', '.join(map(str, indirect))}", None
        )


def _json(outputs: Outputs, indirect: list[Column]) -> Iterator[str]:
    listed = [{"name": name, "sources": list(map(str, sources))} for name, sources in outputs]
    yield json.dumps({"outputs": listed, "indirect": list(map(str, indirect))}, indent=2)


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
