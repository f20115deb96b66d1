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
_MOST_TRIED = 32
_EQUALITIES = ("=", "is_not_distinct_from")


class Dependency(NamedTuple):
    """Rows that agree on `determinants` agree on `dependents`."""

    determinants: ColumnSet
    dependents: ColumnSet
    is_never_null: bool = False
    """Whether the determinants are never NULL, so that it survives an outer join's padding."""


class KeyFacts(NamedTuple):
    """They may name columns that have been projected away, through which others are linked."""

    keys: tuple[ColumnSet, ...] = ()
    """No two rows agree on one. An empty key means at most one row."""
    determinations: tuple[Dependency, ...] = ()

    @staticmethod
    def of(keys: Iterable[ColumnSet], determinations: Iterable[Dependency]) -> "KeyFacts":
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

    def determined(self, columns: ColumnSet, within: ColumnSet) -> ColumnSet:
        return within if self.has_key_in(columns) else self.closure(columns) & within

    def reduced(self, columns: ColumnSet) -> ColumnSet:
        """Some of `columns`, and at least one, that determine the others."""
        determinants = (each.determinants for each in self.determinations)
        leading = columns & ColumnSet.concat([*self.keys, *determinants])
        kept = (columns - self.determined(leading, columns)) | leading
        for id in reversed(list(leading[:_MOST_TRIED])):
            if self.determined(kept - (one := ColumnSet([id])), one):
                kept -= one
        return kept or ColumnSet(columns[:1])

    def keys_within(self, columns: ColumnSet) -> list[ColumnSet]:
        """An empty key is left out, since it says nothing of any column."""
        if not all(self.keys) or not self.has_key_in(columns):
            return []
        found = set(map(self.reduced, [e for e in self.keys if e.issubset(columns)] or [columns]))
        return [key for key in found if not any(e != key and e.issubset(key) for e in found)]

    def forgetting(self, columns: ColumnSet) -> "KeyFacts":
        """What still holds once `columns` have been given other values."""
        return KeyFacts(
            tuple(key for key in self.keys if key.isdisjoint(columns)),
            tuple(
                each._replace(dependents=each.dependents - columns)
                for each in self.determinations
                if each.determinants.isdisjoint(columns)
            ),
        )

    def without_keys(self, columns: ColumnSet) -> tuple[Dependency, ...]:
        """What still holds of rows with these columns, once they are repeated."""
        return (*self.determinations, *(Dependency(key, columns) for key in self.keys))


NO_FACTS = KeyFacts()


def equalities(predicate: Expr) -> Iterator[Dependency]:
    """What holds of the rows that pass."""
    for term in conjuncts(predicate):
        if type(term) is Call and term.name in _EQUALITIES:
            one, other = map(_column, term.args)
            if one is not None and other is not None:
                yield Dependency(one, other, term.name == "=")
                yield Dependency(other, one, term.name == "=")


def fixed_by(predicate: Expr, known: ColumnSet) -> ColumnSet:
    """The columns that have one value among the rows that pass, given one row of `known`."""
    fixed = []
    for term in conjuncts(predicate):
        if type(term) is Call and term.name in _EQUALITIES and not term.volatile:
            for one, other in term.args, term.args[::-1]:
                if other.columns.issubset(known) and (column := _column(one)):
                    fixed.append(column)
    return ColumnSet.concat(fixed)


def _column(expr: Expr) -> ColumnSet | None:
    """The id of a column, also under a cast that keeps different values apart."""
    if type(expr) is Cast and not expr.null_on_error:
        expr = expr.arg if types.is_integer(expr.type) and types.is_integer(expr.arg.type) else expr
    return expr.columns if type(expr) is ColumnRef else None
