"""Checks calls of named functions against DuckDB."""

import itertools
import pickle
from functools import partial

import pyarrow as pa

from dfschema.expr import build
from dfschema.expr.nodes import Expr
from tests.expr.oracle import check


def product(*arrays: pa.Array) -> list[pa.Array]:
    """Columns whose rows are every combination of the arrays' values."""
    rows = itertools.product(*(range(len(each)) for each in arrays))
    return [each.take(list(at)) for each, at in zip(arrays, zip(*rows, strict=True), strict=True)]


def pickled_call(name: str, *args: Expr) -> Expr:
    """The call as a worker of a cluster receives it."""
    return pickle.loads(pickle.dumps(build.call(name, *args)))


def check_call(name: str, *arrays: pa.Array, constants: tuple[object, ...] = ()) -> None:
    """Checks the function on every combination of the arrays' values, followed by `constants`."""
    literals = [build.literal(each) for each in constants]
    written = ", ".join([*"abc"[: len(arrays)], *map(_sql, constants)])
    call = partial(pickled_call, name)
    check(f'"{name}"({written})', lambda *columns: call(*columns, *literals), *product(*arrays))


def _sql(constant: object) -> str:
    return f"'{constant}'" if isinstance(constant, str) else str(constant)
