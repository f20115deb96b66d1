"""What is known of an operator's keys and functional dependencies. NULLs count as equal."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dfschema import types
from dfschema._runs import ColumnSet
from dfschema.expr.nodes import Call, Cast, ColumnRef, Expr
from dfschema.expr.rewrite import conjuncts

# Forgetting a fact is always safe, and keeps a long chain of joins linear.
_MOST_KEYS = 4
_MOST_DETERMINATIONS = 48


class Determination(NamedTuple):
    """Rows that agree on `determinants` agree on `dependents`."""

    determinants: ColumnSet
    dependents: ColumnSet
    is_never_null: bool = False
    """Of the determinants. Then it still holds beside the rows that an outer join pads."""


class KeyFacts(NamedTuple):
    """They may name columns that have been projected away, through which others are linked."""

    keys: tuple[ColumnSet, ...] = ()
    """No two rows agree on one. An empty key means at most one row."""
    determinations: tuple[Determination, ...] = ()

    @staticmethod
    def of(keys: Iterable[ColumnSet], determinations: Iterable[Determination]) -> "KeyFacts":
        return KeyFacts(tuple(keys)[:_MOST_KEYS], tuple(determinations)[-_MOST_DETERMINATIONS:])

    def closure(self, columns: ColumnSet) -> ColumnSet:
        """`columns`, and those that they determine without being a key."""
        pending = self.determinations
        while True:
            waiting = []
            for each in pending:
                if each.determinants.issubset(columns):
                    columns |= each.dependents
                else:
                    waiting.append(each)
            if len(waiting) == len(pending):
                return columns
            pending = tuple(waiting)

    def has_key_in(self, columns: ColumnSet) -> bool:
        if not self.keys:
            return False
        known = self.closure(columns)
        return any(key.issubset(known) for key in self.keys)

    def determined(self, columns: ColumnSet, among: ColumnSet) -> ColumnSet:
        return among if self.has_key_in(columns) else self.closure(columns) & among

    def without_keys(self, columns: ColumnSet) -> tuple[Determination, ...]:
        """What still holds of rows with these columns, once they are repeated."""
        return (*self.determinations, *(Determination(key, columns) for key in self.keys))


NO_FACTS = KeyFacts()


def equalities(predicate: Expr) -> Iterator[Determination]:
    """What holds of the rows that pass."""
    for term in conjuncts(predicate):
        if type(term) is Call and term.name in ("=", "is_not_distinct_from"):
            one, other = map(_column, term.args)
            if one is not None and other is not None:
                yield Determination(one, other, term.name == "=")
                yield Determination(other, one, term.name == "=")


def _column(expr: Expr) -> ColumnSet | None:
    """Of a column, or of a cast that keeps different values apart."""
    if type(expr) is Cast and not expr.null_on_error:
        expr = expr.arg if types.is_integer(expr.type) and types.is_integer(expr.arg.type) else expr
    return expr.columns if type(expr) is ColumnRef else None
