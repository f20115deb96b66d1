"""Reads GROUP BY into the sets of keys that it groups by."""

from collections.abc import Callable, Iterable
from itertools import product
from math import prod

from sqlglot import exp

from dfschema._runs import ColumnSet
from dfschema.errors import PlanError
from dfschema.logical.plan import NO_COLUMNS
from dfschema.sql.syntax import without_parentheses

SET_LIMIT = 4096
KeyBinder = Callable[[exp.Expr], ColumnSet]


def grouping_sets(items: Iterable[exp.Expr], bind_key: KeyBinder) -> list[ColumnSet]:
    """Each way to take one set from every item."""
    return _combinations([_sets(item, bind_key) for item in items])


def _sets(item: exp.Expr, bind_key: KeyBinder) -> list[ColumnSet]:
    item = without_parentheses(item)
    match item:
        case exp.Tuple():
            return grouping_sets(item.expressions, bind_key)
        case exp.GroupingSets():
            return [each for inner in item.expressions for each in _sets(inner, bind_key)]
        case exp.Rollup() | exp.Cube():
            units = [ColumnSet.concat(_sets(inner, bind_key)) for inner in item.expressions]
            if type(item) is exp.Cube:
                return _combinations([[unit, NO_COLUMNS] for unit in units])
            return [ColumnSet.concat(units[:size]) for size in range(len(units), -1, -1)]
    return [bind_key(item)]


def _combinations(choices: list[list[ColumnSet]]) -> list[ColumnSet]:
    if prod(map(len, choices)) > SET_LIMIT:
        raise PlanError(f"GROUP BY has more than {SET_LIMIT:,} grouping sets")
    return list(map(ColumnSet.concat, product(*choices)))
