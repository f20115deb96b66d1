"""How an operator's rows are laid out, and how an operator needs its input to be."""

from collections.abc import Sequence
from typing import NamedTuple

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.nodes import ColumnRef, Ordering
from dfschema.physical.equivalences import NO_EQUIVALENCES, Equivalences

NO_KEYS = ColumnList()


class Requirement(NamedTuple):
    """What an operator needs of one input."""

    single: bool = False
    """All rows in one partition."""
    keys: ColumnList = NO_KEYS
    """Rows that are equal in these columns in the same partition."""
    ordering: Ordering = ()
    """Each partition sorted so."""
    fetch: int | None = None
    """A hint: the operator reads no more than this many rows of a partition."""
    parallel: bool = False
    """A hint: the operator does enough for each row to be worth spreading its input."""


ANYTHING = Requirement()
SINGLE = Requirement(single=True)


def grouped_by(keys: ColumnList, ordering: Ordering = ()) -> Requirement:
    """Without keys all rows are one group."""
    return Requirement(single=not keys, keys=keys, ordering=ordering)


class Properties(NamedTuple):
    """What is known of an operator's output."""

    partitions: int
    rows: float
    """A rough count, from above. It only decides whether spreading the rows is worthwhile."""
    hash_keys: ColumnList = NO_KEYS
    """If there are any, a row's partition follows from the hash of these, in this order."""
    ordering: Ordering = ()
    """The order within each partition."""
    equivalences: Equivalences = NO_EQUIVALENCES

    def is_distributed_for(self, need: Requirement) -> bool:
        if self.partitions == 1 or not (need.single or need.keys):
            return True
        if need.single or not self.hash_keys:
            return False
        # Rows that agree on all the keys agree on any subset of them, and on constants.
        keys, facts = ColumnSet(need.keys), self.equivalences
        return all(
            id in facts.constants or facts.representative(id, keys) is not None
            for id in ColumnSet(self.hash_keys) - keys
        )

    def is_sorted_by(self, ordering: Ordering) -> bool:
        return not ordering or self.presorted(ordering) == len(ordering)

    def presorted(self, ordering: Ordering) -> int:
        """How many of the leading keys of `ordering` the rows are sorted by already."""
        facts = self.equivalences
        if not (self.ordering or facts.constants):
            return 0
        actual = facts.essential(self.ordering)
        for position, wanted in enumerate(facts.essential(ordering)):
            if not (
                position < len(actual)
                and facts.are_equal(wanted.column.id, actual[position].column.id)
                and wanted[1:] == actual[position][1:]
            ):
                return ordering.index(wanted) if position else 0
        return len(ordering)

    def within(self, columns: ColumnSet) -> "Properties":
        """What is still known of only these columns. An equal column stands in for a lost one."""
        facts = self.equivalences
        if facts is NO_EQUIVALENCES and not (self.ordering or self.hash_keys):
            return self
        ordering = []
        for key in facts.essential(self.ordering):
            id = facts.representative(key.column.id, columns)
            if id is None:
                break
            ordering.append(key._replace(column=ColumnRef(id, key.column.type, key.column.name)))
        return Properties(
            self.partitions,
            self.rows,
            _representatives(self.hash_keys, columns, facts),
            tuple(ordering),
            facts.within(columns),
        )

    def hashed_as(self, keys: Sequence[int]) -> list[list[int]] | None:
        """For each hash key, the positions in `keys` that equal it. None if some key has none."""
        places = [
            [position for position, key in enumerate(keys) if self.equivalences.are_equal(id, key)]
            for id in self.hash_keys
        ]
        return places if places and all(places) else None


def _representatives(ids: ColumnList, columns: ColumnSet, facts: Equivalences) -> ColumnList:
    """None at all unless each has one: a hash of fewer columns is another hash."""
    if not ids or ColumnSet(ids).issubset(columns):
        return ids
    found = []
    for id in ids:
        representative = facts.representative(id, columns)
        if representative is None:
            return NO_KEYS
        found.append(representative)
    return ColumnList(found)
