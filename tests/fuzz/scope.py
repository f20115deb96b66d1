"""What a random expression may read, and the dice that choose among it."""

import random
from dataclasses import dataclass, replace
from enum import Enum


class Type(Enum):
    INTEGER = "BIGINT"
    DOUBLE = "DOUBLE"
    DECIMAL = "DECIMAL(9, 2)"
    TEXT = "VARCHAR"
    BOOLEAN = "BOOLEAN"
    DATE = "DATE"


@dataclass(frozen=True)
class Term:
    """A column, or anything that stands for one: a grouping key, an aggregate, a window."""

    sql: str
    type: Type
    is_column: bool = True
    """Whether a subquery may repeat the text and mean the same."""


@dataclass(frozen=True)
class Scope:
    local: tuple[Term, ...] = ()
    outer: tuple[Term, ...] = ()
    identity: tuple[Term, ...] = ()
    """Rows that tie on these are alike in every term."""
    allows_subqueries: bool = True

    def seen_from_subquery(self):
        return tuple(term for term in self.local if term.is_column) + self.outer

    def beside(self, other):
        return replace(
            self, local=self.local + other.local, identity=self.identity + other.identity
        )

    def uncorrelated(self):
        return replace(self, outer=())

    def without_subqueries(self):
        return replace(self, allows_subqueries=False)


class Dice(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def weighted(self, weights):
        return self.choices(list(weights), list(weights.values()))[0]

    def some(self, items, most):
        """From one to `most` different items."""
        return self.sample(items, self.randint(1, min(most, len(items))))

    def type(self):
        """Mostly integers, so that two relations usually have something to compare."""
        return self.choices(list(Type), [12, 3, 1, 2, 2, 1])[0]

    def term(self, terms, type=None):
        """One of that type, or None if there is none."""
        fitting = [term for term in terms if type in (None, term.type)]
        return self.choice(fitting) if fitting else None
