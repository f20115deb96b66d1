"""A function whose meaning is an expression of its arguments, as a dialect's functions are."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field

import pyarrow as pa

from dfschema.errors import UnsupportedError
from dfschema.expr.evaluate import Evaluator
from dfschema.expr.nodes import Call, ColumnRef, Expr
from dfschema.expr.rewrite import substitute
from dfschema.functions.scalar.entry import SHADOWING, Notation, ScalarFunction
from dfschema.functions.scalar.loops import row_count
from dfschema.tree.walk import post_order
from dfschema.types.buffers import Value, to_array


@dataclass(frozen=True, slots=True)
class Body:
    """The kernel of such a function."""

    expr: Expr
    parameters: tuple[Expr, ...]
    """A column for each argument, or the constant that `expr` has in its place."""
    dialect: str
    form: str | None
    """The call in that dialect's syntax, with a field for each argument."""
    refusal: UnsupportedError | None = field(default=None, compare=False)
    """Why the call is opaque: it has no meaning here, and can only be written back."""

    def __call__(self, args: Sequence[Value], type: pa.DataType) -> Value:
        if self.refusal:
            raise copy(self.refusal)
        rows = row_count(args)
        columns = {id: to_array(each, rows) for id, each in self.by_id(args).items()}
        return Evaluator().evaluate(self.expr, columns, rows)

    def by_id(self, args: Sequence[Value]) -> dict[int, Value]:
        pairs = zip(self.parameters, args, strict=True)
        return {own.id: arg for own, arg in pairs if type(own) is ColumnRef}


def defined_call(
    name: str, body: Body, args: Sequence[Expr], notation: Notation | None, volatile: bool = False
) -> Call:
    function = ScalarFunction(
        SHADOWING + name,
        _no_signature,
        body,
        strict=False,
        fallible=body.expr.fallible or body.refusal is not None,
        volatile=volatile,
        notation=notation,
        form=body.form,
    )
    return Call(function, tuple(args), body.expr.type)


def _no_signature(args: object) -> None:
    return None


def body_of(expr: Expr) -> Body | None:
    kernel = expr.function.kernel if type(expr) is Call else None
    return kernel if type(kernel) is Body else None


def is_defined_cast(expr: Expr) -> bool:
    return type(expr) is Call and expr.name == f"{SHADOWING}cast"


def inlined(call: Expr) -> Expr | None:
    """The body of a defined function in place of its call, unless it would repeat some work."""
    if (body := body_of(call)) is None or body.refusal:
        return None
    args = body.by_id(call.children)
    children = (child for each in post_order(body.expr) for child in each.children)
    uses = Counter(each.id for each in children if type(each) is ColumnRef)
    if any(uses[id] > 1 and (arg.children or arg.volatile) for id, arg in args.items()):
        return None
    return substitute(body.expr, args)
