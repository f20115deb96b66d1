"""Plans as text and as graphs."""

from collections.abc import Callable, Iterator, Mapping

from dfschema.errors import PlanError
from dfschema.plan.base import Plan, outline

Notes = Mapping[int, str]
"""Text to show beside some operators, by their `id`."""


def render(plan: Plan, format: str, notes: Notes | None = None) -> str:
    if format not in FORMATS:
        raise PlanError(f"format must be one of {', '.join(FORMATS)}")
    return "\n".join(FORMATS[format](plan, notes or {}))


def _text(root: Plan, notes: Notes) -> Iterator[str]:
    for indent, plan in outline(root):
        yield indent + plan.headline() + (f"  ({notes[id(plan)]})" if id(plan) in notes else "")


def mermaid_text(text: str) -> str:
    """Mermaid reads labels as HTML and Markdown, so only what is plainly inert stays as it is."""
    return "".join(c if c.isalnum() or c in " .,=" else f"#{ord(c)};" for c in text) or " "


def _mermaid(root: Plan, notes: Notes) -> Iterator[str]:
    labels, edges = _graph(root, notes)
    yield "flowchart BT"
    yield from (
        f'  n{i}["{"<br/>".join(map(mermaid_text, lines))}"]' for i, lines in enumerate(labels)
    )
    yield from (f"  n{child} --> n{parent}" for child, parent in edges)


def _dot(root: Plan, notes: Notes) -> Iterator[str]:
    def label(lines: list[str]) -> str:
        escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
        return "\\n".join(line.translate(escapes) for line in lines)

    labels, edges = _graph(root, notes)
    yield "digraph plan {"
    yield "  rankdir=BT; node [shape=box];"
    yield from (f'  n{i} [label="{label(lines)}"];' for i, lines in enumerate(labels))
    yield from (f"  n{child} -> n{parent};" for child, parent in edges)
    yield "}"


def _graph(root: Plan, notes: Notes) -> tuple[list[list[str]], list[tuple[int, int]]]:
    """The lines of each operator's label, and the edges along which rows flow."""
    plans = [plan for _, plan in outline(root)]
    numbers = {id(plan): number for number, plan in enumerate(plans)}
    labels = [
        list(filter(None, (type(plan).__name__, plan.details(), notes.get(id(plan)))))
        for plan in plans
    ]
    return labels, [(numbers[id(c)], numbers[id(plan)]) for plan in plans for c in plan.children]


FORMATS: dict[str, Callable[[Plan, Notes], Iterator[str]]] = {
    "text": _text,
    "mermaid": _mermaid,
    "dot": _dot,
}
