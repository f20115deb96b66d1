"""Reduces each list to a value: by any aggregate, or as a vector."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.errors import ExecutionError, PlanError, UnsupportedError
from dfschema.functions.aggregate.entry import AggregateFunction
from dfschema.functions.aggregate.registry import AGGREGATES
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.loops import row_count
from dfschema.functions.scalar.signatures import Takes, constant_of, element_of, list_of
from dfschema.functions.signature import Signature
from dfschema.kernels.buckets import Floats, Groups
from dfschema.text import quoted
from dfschema.types import DOUBLE, FLOAT, VARCHAR
from dfschema.types.arguments import Argument, Constant
from dfschema.types.buffers import Value, from_numpy, to_array, to_numpy, validity
from dfschema.types.nested import Lists, cells, masked

LIST_AGGREGATES = """any_value approx_count_distinct avg bit_and bit_or bit_xor bool_and bool_or
    count entropy first histogram kurtosis kurtosis_pop last mad max median min mode product sem
    skewness stddev_pop stddev_samp string_agg sum var_pop var_samp""".split()  # noqa: SIM905
"""Those that have a `list_` function of their own."""


def _aggregate(name: object) -> AggregateFunction:
    if not isinstance(name, str) or name.lower() not in AGGREGATES:
        raise PlanError(f"list_aggregate takes the name of an aggregate, not {quoted(str(name))}")
    return AGGREGATES[name.lower()]


def _aggregable(args: Sequence[Argument]) -> Signature | None:
    element = element_of(args[0]) if len(args) > 1 else None
    constants = [each for each in args[1:] if isinstance(each, Constant)]
    if element is None:
        return None
    if len(constants) < len(args) - 1:
        raise UnsupportedError("a list's aggregate is supported only with constant settings")
    name, *settings = constants
    function = _aggregate(name.value)
    signature = function.resolve([element, *(each.type for each in settings)])
    if signature is None or (settings and not (function.setting and function.setting.place == 1)):
        return None
    for each in settings:
        assert function.setting
        function.setting.check(function.name, each.value)
    taken, *rest = signature.arguments
    return Signature([list_of(args[0], taken), VARCHAR, *rest], signature.result)


def _list_aggregate(args: Sequence[Value], type: pa.DataType) -> Value:
    lists = Lists.of(args[0])
    name, *settings = map(constant_of, args[1:])
    groups = Groups.of_runs(np.append(0, np.cumsum(lists.sizes)))
    results = _aggregate(name).kernel(*settings).compute(groups, [lists.flat()], None, type)
    return masked(results, lists.valid)


_Sum = Callable[[Floats], Floats]


def _vectors(args: Sequence[Argument]) -> Signature | None:
    is_single = any(element_of(e) == FLOAT for e in args) and DOUBLE not in map(element_of, args)
    number = FLOAT if is_single else DOUBLE
    takes = Takes((pa.list_(DOUBLE),) * 2, DOUBLE)(args)
    return takes and Signature([list_of(each, number) for each in args], number)


def _of_vectors(
    formula: Callable[[Floats, Floats, _Sum], Floats], args: Sequence[Value], type: pa.DataType
) -> Value:
    rows, valid = row_count(args), validity(args)
    left, right = (Lists.of(masked(to_array(each, rows), valid)) for each in args)
    if (left.sizes != right.sizes).any():
        raise ExecutionError("The two vectors must have the same length")
    x, y = left.flat(), right.flat()
    if x.null_count or y.null_count:
        raise ExecutionError("A vector cannot have a NULL")
    owners, _ = cells(left.sizes)
    with np.errstate(all="ignore"):
        results = formula(to_numpy(x), to_numpy(y), partial(np.bincount, owners, minlength=rows))  # type: ignore[arg-type]
    if formula in (_similarity, _cosine_distance):
        valid = validity(args, left.sizes > 0)
    return from_numpy(results.astype("f8" if type == types.DOUBLE else "f4"), type, valid)


def _distance(x: Floats, y: Floats, total: _Sum) -> Floats:
    return np.sqrt(total((x - y) ** 2))


def _product(x: Floats, y: Floats, total: _Sum) -> Floats:
    return total(x * y)


def _negative_product(x: Floats, y: Floats, total: _Sum) -> Floats:
    return -total(x * y)


def _similarity(x: Floats, y: Floats, total: _Sum) -> Floats:
    return np.clip(total(x * y) / np.sqrt(total(x * x) * total(y * y)), -1, 1)


def _cosine_distance(x: Floats, y: Floats, total: _Sum) -> Floats:
    return 1 - _similarity(x, y, total)


def _vector_function(formula: Callable[..., Floats], *names: str) -> ScalarFunction:
    name, *aliases = (f"{kind}_{each}" for each in names for kind in ("list", "array"))
    kernel = partial(_of_vectors, formula)
    return ScalarFunction(name, _vectors, kernel, fallible=True, aliases=tuple(aliases))


FUNCTIONS = (
    ScalarFunction(
        "list_aggregate",
        _aggregable,
        _list_aggregate,
        fallible=True,
        aliases=("list_aggr", "array_aggregate", "array_aggr", "aggregate"),
    ),
    _vector_function(_distance, "distance"),
    _vector_function(_product, "inner_product", "dot_product"),
    _vector_function(_negative_product, "negative_inner_product", "negative_dot_product"),
    _vector_function(_similarity, "cosine_similarity"),
    _vector_function(_cosine_distance, "cosine_distance"),
)
