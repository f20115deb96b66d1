"""Text that comes from no table has the engine's default collation, which may ignore case."""

from collections.abc import Iterable

from dfschema import types
from dfschema.errors import UnsupportedError
from dfschema.expr.nodes import ColumnRef, Computed, Expr, Literal
from dfschema.expr.templates import Definition
from dfschema.sql.bind.context import Clause
from dfschema.sql.bind.dialect.entries import apply
from dfschema.sql.bind.dialect.kinds import is_stored
from dfschema.sql.bind.statement import Statement
from dfschema.sql.syntax import tree
from dfschema.text import quoted
from dfschema.tree.walk import post_order


def note_labels(statement: Statement, definitions: Iterable[Definition]) -> None:
    labels = statement.labels
    for each in definitions:
        if type(each) is Computed and _is_label(statement, each.expr):
            found = labels[each.column.id] = set()
            for part in post_order(each.expr, lambda e: types.is_string(e.type)):
                if type(part) is Literal and isinstance(part.value, str):
                    found.add(part.value)
                elif type(part) is ColumnRef:
                    found |= labels.get(part.id, set())


def note_union(
    statement: Statement, result: Iterable[int], branches: Iterable[Iterable[int]]
) -> None:
    labels = statement.labels
    for id, *sources in zip(result, *branches, strict=False):
        if all(each in labels for each in sources):
            labels[id] = set().union(*map(labels.__getitem__, sources))


def require_distinct_labels(statement: Statement, ids: Iterable[int]) -> None:
    """We group by bytes, which is the same unless two constants are equal to the engine."""
    for id in filter(statement.labels.__contains__, ids):
        seen: dict[str, str] = {}
        for text in sorted(statement.labels[id]):
            if (twin := seen.setdefault(text.casefold(), text)) != text:
                pair = f"{quoted(twin)} and {quoted(text)}"
                raise UnsupportedError(f"grouping {pair} without regard to case is not supported")


def sort_key(clause: Clause, value: Expr, node: tree.Node) -> Expr | None:
    is_label = value.columns and _is_label(clause.statement, value)
    return apply(clause, "_folded_key", [value], node) if is_label else None


def compared_keys(clause: Clause, pair: list[Expr], node: tree.Node) -> list[Expr]:
    """What stands for the sides of a comparison with a subquery."""
    if not all(types.is_string(each.type) for each in pair):
        return pair
    name = "_folded_key" if all(_is_label(clause.statement, e) for e in pair) else "_stored_key"
    return [apply(clause, name, [each], node) for each in pair]


def _is_label(statement: Statement, value: Expr) -> bool:
    return types.is_string(value.type) and not is_stored(value, statement.labels)
