"""Functional dependencies among a schema's fields, as runs of positions."""

from collections.abc import Iterable
from typing import NamedTuple

from dfschema._index import Column, SchemaBase
from dfschema._runs import ColumnList, ColumnSet

Fields = Iterable[Column | str | int] | Column | str | int


class FunctionalDependency(NamedTuple):
    """Rows that agree on the fields at `determinants` agree on those at `dependents`."""

    determinants: ColumnSet
    dependents: ColumnSet


Dependencies = tuple[FunctionalDependency, ...]


def normalized(pairs: Iterable[tuple[ColumnSet, ColumnSet]]) -> Dependencies:
    """One for each set of determinants, in a fixed order, so that equal claims compare equal."""
    merged: dict[ColumnSet, ColumnSet] = {}
    for determinants, dependents in pairs:
        merged[determinants] = merged.get(determinants, determinants) | dependents
    order = sorted(merged, key=ColumnSet.runs)
    return tuple(FunctionalDependency(each, merged[each]) for each in order)


def declared(schema: SchemaBase, pairs: Iterable[tuple[Fields, Fields | None]]) -> Dependencies:
    found = []
    for pair in pairs:
        if not (isinstance(pair, tuple | list) and len(pair) == 2):
            raise TypeError("expected (determinants, dependents) pairs")
        dependents = range(len(schema)) if pair[1] is None else pair[1]
        found.append((_positions(schema, pair[0]), _positions(schema, dependents)))
    return normalized(found)


def _positions(schema: SchemaBase, fields: Fields) -> ColumnSet:
    if isinstance(fields, range) and fields.step == 1 and fields:
        fields = ColumnSet.from_runs([(fields.start, fields.stop)])
    if not isinstance(fields, ColumnList):
        listed = [fields] if isinstance(fields, Column | str | int) else fields
        named = (Column(None, each) if isinstance(each, str) else each for each in listed)
        fields = [schema.index_of_column(e) if isinstance(e, Column) else e for e in named]
    positions = ColumnSet(fields)
    if positions and positions[-1] >= len(schema):
        raise IndexError(f"position {positions[-1]} is out of range for {len(schema)} fields")
    return positions


def selected(dependencies: Dependencies, positions: ColumnList) -> Dependencies:
    """Among the fields at `positions`. Of a determinant that is taken twice, the first counts."""
    kept = ColumnSet(positions)
    found = []
    for determinants, dependents in dependencies:
        if determinants.issubset(kept):
            places = positions.positions_in(determinants)
            if len(places) > len(determinants):
                places = ColumnSet(map(positions.index, determinants))
            found.append((places, positions.positions_in(dependents)))
    return normalized(found)


def shifted(dependencies: Dependencies, offset: int) -> Dependencies:
    def moved(positions: ColumnSet) -> ColumnSet:
        return ColumnSet.from_runs((a + offset, b + offset) for a, b in positions.runs())

    return tuple(FunctionalDependency(*map(moved, each)) for each in dependencies)
