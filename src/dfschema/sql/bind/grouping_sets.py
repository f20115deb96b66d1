"""Reads GROUP BY into the sets of keys that it groups by."""

from collections.abc import Callable, Iterable
from itertools import product
from math import prod

from dfschema._runs import ColumnSet
from dfschema.errors import PlanError
from dfschema.plan.base import NO_COLUMNS
from dfschema.sql.syntax import tree

SET_LIMIT = 4096
KeyBinder = Callable[[tree.Expression], ColumnSet]


def grouping_sets(items: Iterable[tree.Expression], bind_key: KeyBinder) -> list[ColumnSet]:
    """Each way to take one set from every item."""
    return _combinations([_sets(item, bind_key) for item in items])


def _sets(item: tree.Expression, bind_key: KeyBinder) -> list[ColumnSet]:
    match item:
        case tree.Row(members):
            return grouping_sets(members, bind_key)
        case tree.GroupingSets("SETS", members):
            return [each for member in members for each in _sets(member, bind_key)]
        case tree.GroupingSets(kind, members):
            units = [ColumnSet.concat(_sets(member, bind_key)) for member in members]
            if kind == "CUBE":
                return _combinations([[unit, NO_COLUMNS] for unit in units])
            return [ColumnSet.concat(units[:size]) for size in range(len(units), -1, -1)]
    return [bind_key(item)]


def _combinations(choices: list[list[ColumnSet]]) -> list[ColumnSet]:
    if prod(map(len, choices)) > SET_LIMIT:
        raise PlanError(f"GROUP BY has more than {SET_LIMIT:,} grouping sets")
    return list(map(ColumnSet.concat, product(*choices)))
