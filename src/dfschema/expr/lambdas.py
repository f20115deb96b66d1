"""The functions that run an expression on the elements of a list."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from dfschema._runs import ColumnSet
from dfschema.errors import ExecutionError
from dfschema.expr.display import Pieces, identifier, output_name
from dfschema.expr.nodes import ColumnRef, Expr, Literal
from dfschema.expr.rewrite import replace
from dfschema.expr.templates import Across, written_out
from dfschema.tree.node import node
from dfschema.tree.walk import post_order, transform
from dfschema.types import BIGINT
from dfschema.types.buffers import Rows, from_numpy, rows_equal_to
from dfschema.types.nested import Lists, cells, make_lists, masked, take

Evaluate: TypeAlias = Callable[[Expr, Mapping[int, pa.Array], int], pa.Array]

ELEMENT, POSITION, ACCUMULATED, _FIRST_CAPTURED = range(4)
"""The ids by which a body reads its parameters, and then what it captures."""


@node("*args")
class LambdaCall(Expr):
    """`list_transform`, `list_filter` or `list_reduce`.

    Its `body` is no child, and reads nothing of the row but through `args`: the list, an initial
    value if `has_initial`, and the captured columns. So no rule need know about lambdas.
    """

    name: str
    args: tuple[Expr, ...]
    body: Expr
    parameters: tuple[ColumnRef, ...]
    type: pa.DataType
    has_initial: bool = False

    def __post_init__(self) -> None:
        fallible = self.body.fallible or self.name == "list_reduce"
        self._derive((self.name, self.body), self.args, self.body.volatile, fallible)

    @staticmethod
    def closing(
        name: str,
        operands: Sequence[Expr],
        body: Expr,
        parameters: Mapping[ColumnRef, int],
        type: pa.DataType,
    ) -> "LambdaCall":
        """From a body that reads any columns. `parameters` has the role of each that is its own."""
        own_ids = ColumnSet([each.id for each in parameters])

        def opened(part: Expr) -> Expr:
            """The body is computed for single columns, so it can hold no slot."""
            is_inside = isinstance(part, Across) and not part.columns.isdisjoint(own_ids)
            return written_out(part) if is_inside else part

        body = transform(body, opened, lambda each: each.width)

        def is_captured(part: Expr) -> bool:
            """What no element changes is computed once a row, unless it may fail."""
            is_safe = isinstance(part, Across) or not (part.fallible or part.volatile)
            return (
                is_safe
                and bool(part.columns or part.correlated)
                and part.columns.isdisjoint(own_ids)
            )

        inner = post_order(body, lambda each: not is_captured(each))
        parts = [each for parent in inner for each in parent.children] if inner else [body]
        captured = dict.fromkeys(filter(is_captured, parts))
        roles: dict[Expr, int] = {each: n for n, each in enumerate(captured, _FIRST_CAPTURED)}
        roles.update(parameters.items())
        local = {e: ColumnRef(role, e.type, output_name(e)) for e, role in roles.items()}
        own = tuple(local[each] for each in parameters)
        body = replace(body, local)
        return LambdaCall(name, (*operands, *captured), body, own, type, len(operands) > 1)

    @property
    def captured(self) -> dict[int, Expr]:
        """By the id under which the body reads each."""
        return dict(enumerate(self.args[1 + self.has_initial :], _FIRST_CAPTURED))

    def capturing(self, parts: Iterable[Expr]) -> "LambdaCall":
        """With those of `parts` that the body computes as arguments, even if they may fail."""
        captured, body = self.captured, self.body
        local = {e: ColumnRef(id, e.type, output_name(e)) for id, e in captured.items()}
        blanks: dict[Expr, Expr] = {each: Literal(None, each.type) for each in local}
        for part in parts:
            if part.fallible and part.columns and not replace(part, blanks).columns:
                inside = replace(part, local)
                id = _FIRST_CAPTURED + len(captured)
                captured[id] = part
                body = replace(body, {inside: ColumnRef(id, part.type, output_name(part))})
        read = [e if id in body.columns else Literal(None, e.type) for id, e in captured.items()]
        args = (*self.args[: 1 + self.has_initial], *read)
        return LambdaCall(self.name, args, body, self.parameters, self.type, self.has_initial)

    def _pieces(self, as_written: bool) -> Pieces:
        names = ", ".join(identifier(each.name) for each in self.parameters)
        yield from (f"{self.name}(", self.args[0], f", (lambda {names}: ", self.body, ")")
        yield from (", ", self.args[1], ")") if self.has_initial else (")",)

    def compute(self, args: Sequence[pa.Array], evaluate: Evaluate) -> pa.Array:
        lists = Lists.of(args[0])
        captured = dict(enumerate(args[1 + self.has_initial :], _FIRST_CAPTURED))

        def body(rows: Rows, places: Rows, given: Mapping[int, pa.Array]) -> pa.Array:
            columns = {id: take(values, rows) for id, values in captured.items()}
            columns[POSITION] = from_numpy(places + 1, BIGINT)
            return evaluate(self.body, {**columns, **given}, len(rows))

        if self.name == "list_reduce":
            return _reduced(lists, args[1] if self.has_initial else None, body)
        (rows, places), elements = cells(lists.sizes), lists.flat()
        results = body(rows, places, {ELEMENT: elements})
        if self.name == "list_transform":
            return make_lists(lists.sizes, results, lists.valid, self.type)
        kept = np.flatnonzero(rows_equal_to(True, results, len(rows))) if len(rows) else rows
        sizes = np.bincount(rows[kept], minlength=len(lists.sizes))
        return make_lists(sizes, take(elements, kept), lists.valid, self.type)


def _reduced(
    lists: Lists,
    initial: pa.Array | None,
    body: Callable[[Rows, Rows, Mapping[int, pa.Array]], pa.Array],
) -> pa.Array:
    """A step for each place, over all the lists that are so long. The longest come first."""
    if initial is None and not lists.sizes[... if lists.valid is None else lists.valid].all():
        raise ExecutionError("list_reduce of an empty list needs an initial value")
    order = rows = np.argsort(-lists.sizes, kind="stable")
    state = lists.at(rows, np.zeros_like(rows)) if initial is None else take(initial, rows)
    finished = []
    for place in range(initial is None, int(lists.sizes.max())):
        rows = rows[lists.sizes[rows] > place]
        places = np.full(len(rows), place)
        if len(rows) < len(state):
            finished.append(pa.concat_arrays([state.slice(len(rows))]))
        given = {ACCUMULATED: state.slice(0, len(rows)), ELEMENT: lists.at(rows, places)}
        state = body(rows, places, given)
    results = pa.concat_arrays([state, *reversed(finished)])
    return masked(take(results, np.argsort(order)), lists.valid)
