"""A function of a date's part that varies by row, as in `date_trunc(unit, day)`."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from dfschema.errors import DFSchemaError, PlanError
from dfschema.expr import build
from dfschema.expr.defined import Body, defined_call
from dfschema.expr.evaluate import evaluate_constant
from dfschema.expr.nodes import ColumnRef, Expr, Literal
from dfschema.types import DOUBLE, VARCHAR, is_string, without_enums
from dfschema.types.casts.units import PARTS

_EXTRACTS = ("date_part", "datepart")
_NAMES = frozenset(
    {*_EXTRACTS, "date_trunc", "datetrunc", "date_diff", "datediff", "date_sub", "datesub"}
)


def by_part(name: str, args: Sequence[Expr]) -> Expr | None:
    """A CASE with a call for each part. None unless the call needs one."""
    if name not in _NAMES or not args or type(args[0]) is Literal:
        return None
    if not is_string(without_enums(args[0].type)):
        return None
    if not (args[0].columns or args[0].correlated or args[0].volatile):
        with suppress(DFSchemaError):
            return build.call(name, evaluate_constant(args[0]), *args[1:])
    own = [e if type(e) is Literal else ColumnRef(id, e.type, "") for id, e in enumerate(args)]
    part, spellings = build.call("lower", build.coerce(own[0], VARCHAR)), defaultdict(list)
    for spelling, meant in PARTS.items():
        spellings[meant].append(spelling)
    branches = []
    for meant, listed in spellings.items():
        with suppress(PlanError):
            call = build.call(name, meant, *own[1:])
            value = build.coerce(call, DOUBLE) if name in _EXTRACTS else call
            branches.append((build.in_list(part, listed), value))
    if not branches:
        return build.call(name, "year", *args[1:])
    is_given = build.conjoin(build.call("is_not_null", each) for each in own)
    fault = build.call("error", build.call("concat", f"{name} cannot take the part '", own[0], "'"))
    form = f"{name}({', '.join(f'{{{id}}}' for id in range(len(args)))})"
    body = Body(build.case([*branches, (is_given, fault)]), tuple(own), "duckdb", form)
    return defined_call(name, body, args, None)
