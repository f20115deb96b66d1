"""Which columns are known to be equal, or constant."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from dfschema._runs import ColumnSet
from dfschema.expr.nodes import Ordering, SortKey


@dataclass(frozen=True, slots=True)
class Equivalences:
    """Facts that hold on every row of every partition. They name only columns that a query does.

    Equal columns have one type, and are never distinct: where one is NULL, so are the others.
    """

    classes: Mapping[int, frozenset[int]] = field(default_factory=dict)
    """The class of each column that equals some other."""
    constants: frozenset[int] = frozenset()

    def equal_to(self, id: int) -> frozenset[int]:
        return self.classes.get(id) or frozenset((id,))

    def are_equal(self, left: int, right: int) -> bool:
        return left == right or right in self.classes.get(left, ())

    def representative(self, id: int, within: ColumnSet) -> int | None:
        """The column itself if it is in `among`, or else an equal one that is."""
        if id in within:
            return id
        return min((each for each in self.classes.get(id, ()) if each in within), default=None)

    def essential(self, ordering: Ordering) -> list[SortKey]:
        """`ordering` without the keys that can break no tie: constants and repeats."""
        settled = set(self.constants)
        keys = []
        for key in ordering:
            if key.column.id not in settled:
                settled |= self.equal_to(key.column.id)
                keys.append(key)
        return keys

    def adding(
        self, pairs: Iterable[tuple[int, int]] = (), constants: Iterable[int] = ()
    ) -> "Equivalences":
        classes = dict(self.classes)
        for left, right in pairs:
            merged = frozenset((left, right, *classes.get(left, ()), *classes.get(right, ())))
            classes.update(dict.fromkeys(merged, merged))
        known = {*self.constants, *constants}
        known.update(*(classes[id] for id in known if id in classes))
        return Equivalences(classes, frozenset(known))

    def beside(self, other: "Equivalences") -> "Equivalences":
        """The facts of both, which are about different columns."""
        if self is NO_EQUIVALENCES or other is NO_EQUIVALENCES:
            return other if self is NO_EQUIVALENCES else self
        return Equivalences({**self.classes, **other.classes}, self.constants | other.constants)

    def within(self, columns: ColumnSet) -> "Equivalences":
        if not self.classes and not self.constants:
            return self
        classes: dict[int, frozenset[int]] = {}
        for members in set(self.classes.values()):
            kept = frozenset(filter(columns.__contains__, members))
            if len(kept) > 1:
                classes.update(dict.fromkeys(kept, kept))
        constants = frozenset(filter(columns.__contains__, self.constants))
        return Equivalences(classes, constants) if classes or constants else NO_EQUIVALENCES

    def padded(self) -> "Equivalences":
        """What is left once an outer join adds rows of NULLs."""
        return Equivalences(self.classes) if self.constants else self


NO_EQUIVALENCES = Equivalences()
