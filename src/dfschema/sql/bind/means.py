"""Means that are only another way to write other aggregates, with the same FILTER and OVER."""

from collections.abc import Callable
from dataclasses import replace

from dfschema.sql.syntax import tree


def _weighted(call: tree.Call, value: tree.Expression, weight: tree.Expression) -> tree.Expression:
    is_known = tree.Call("is_not_null", [value], is_implied=True).at(call)
    counted = tree.Case(None, [(is_known, weight)], tree.Number("0").at(call)).at(call)
    product = tree.Binary("*", value, weight).at(call)
    return tree.Binary("/", _like(call, "sum", product), _like(call, "sum", counted)).at(call)


def _geometric(call: tree.Call, value: tree.Expression) -> tree.Expression:
    logarithm = tree.Call("ln", [value], is_implied=True).at(call)
    return tree.Call("exp", [_like(call, "avg", logarithm)], is_implied=True).at(call)


def _like(call: tree.Call, name: str, value: tree.Expression) -> tree.Call:
    return replace(call, name=name, args=[value], qualifier=(), is_implied=True).at(call)


AGGREGATE_MACROS: dict[str, tuple[int, Callable[..., tree.Expression]]] = {
    **dict.fromkeys(("weighted_avg", "wavg"), (2, _weighted)),
    **dict.fromkeys(("geometric_mean", "geomean"), (1, _geometric)),
}
"""How many arguments each takes, and what writes it out."""
