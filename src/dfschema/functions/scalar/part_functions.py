"""Functions whose first argument names a part of a date, as in `date_trunc('month', day)`."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import TypeAlias

import pyarrow as pa

from dfschema import types
from dfschema.errors import PlanError, TypeMismatchError, UnsupportedError
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.overloads import Overload, Overloads
from dfschema.functions.signature import Signature
from dfschema.schema.views import nearest
from dfschema.text import quoted
from dfschema.types.arguments import Argument, Constant
from dfschema.types.buffers import Value, to_array
from dfschema.types.casts.units import PARTS

_Forms: TypeAlias = Callable[[str], Iterable[Overload]]


def part_function(name: str, forms: _Forms, *, fallible: bool = True) -> ScalarFunction:
    """`forms` gives, for a part, the forms that the other arguments may take."""
    resolve, run = partial(_resolve, name, forms), partial(_run, name, forms)
    return ScalarFunction(name, resolve, run, fallible=fallible)


@cache
def _overloads(name: str, forms: _Forms, part: str) -> Overloads:
    return Overloads(name, *forms(part))


def _resolve(name: str, forms: _Forms, args: Sequence[Argument]) -> Signature | None:
    if not args or not (types.is_string(args[0].type) or types.is_null(args[0].type)):
        return None
    if not isinstance(args[0], Constant):
        raise UnsupportedError(f"{name} is supported only with a literal as its part")
    spelling = "second" if args[0].value is None else args[0].value.lower()
    if spelling not in PARTS:
        raise PlanError(
            f"{quoted(spelling)} is not a part of a date",
            suggestions=lambda: nearest(spelling, list(PARTS)),
        )
    signature = _overloads(name, forms, PARTS[spelling]).resolve(args[1:])
    if signature is None:
        given = " and ".join(types.type_name(each.type) for each in args[1:3]) or "nothing"
        raise TypeMismatchError(f"{name} cannot take the {PARTS[spelling]} of {given}")
    return Signature((types.VARCHAR, *signature.arguments), signature.result)


def _run(name: str, forms: _Forms, args: Sequence[Value], type: pa.DataType) -> Value:
    spelling = to_array(args[0])[0].as_py()
    return _overloads(name, forms, PARTS[spelling.lower()]).run(args[1:], type)
