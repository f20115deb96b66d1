"""Random typed expressions that cannot fail and that round nowhere.

Integers stay far from overflow, and every double is a small multiple of a power of two, so a sum
is the same in any order. Nothing divides by a double or prints one, which would tell 0.0 from -0.0.
"""

from tests.fuzz.scope import Term, Type

LITERALS = {
    Type.INTEGER: ["0", "1", "1", "2", "2", "3", "4", "5", "(-2)", "40"],
    Type.DOUBLE: ["0e0", "'-0.0'::DOUBLE", "0.5e0", "1e0", "3.25e0", "(-2.5e0)", "'nan'::DOUBLE"],
    Type.DECIMAL: ["0.00", "0.35", "2.00", "(-1.50)", "0.355"],
    Type.TEXT: ["''", "'a'", "'A'", "'ab'", "'é'", "'a string of some size'"],
    Type.BOOLEAN: ["TRUE", "FALSE"],
    Type.DATE: ["DATE '2024-01-31'", "DATE '2024-02-29'", "DATE '1970-01-01'"],
}
NUMBERS = (Type.INTEGER, Type.DOUBLE, Type.DECIMAL)
COMPARISONS = ["=", "=", "<>", "<", "<=", ">", ">="]
_NULL_SAFE = ["IS DISTINCT FROM", "IS NOT DISTINCT FROM"]


class Expressions:
    def __init__(self, dice, subqueries):
        self.dice, self.subqueries = dice, subqueries

    def literal(self, type):
        if self.dice.chance(0.06):
            return f"NULL::{type.value}"
        return self.dice.choice(LITERALS[type])

    def value(self, type, scope, depth=1):
        dice = self.dice
        if type is Type.BOOLEAN and depth and dice.chance(0.7):
            return self.predicate(scope, depth - 1)
        if depth and self.subqueries.are_allowed(scope) and dice.chance(0.2):
            return self.subqueries.scalar(type, scope)
        if not depth or dice.chance(0.55):
            terms = scope.outer if scope.outer and dice.chance(0.12) else scope.local
            term = dice.term(terms, type)
            return term.sql if term and dice.chance(0.92) else self.literal(type)
        one, other = (self.value(type, scope, depth - 1) for _ in range(2))
        match dice.randrange(7):
            case 6:
                values = self.list_of(type, scope)
                forms = [f"({values})[{dice.choice([1, 2, -1])}]", f"list_max({values})"]
                return dice.choice([*forms, f"({{'a': {one}, 'b': {other}}}).b"])
            case 0:
                return f"coalesce({one}, {other})"
            case 1:
                return f"nullif({one}, {other})"
            case 2 | 3:
                otherwise = f" ELSE {other}" if dice.chance(0.7) else ""
                return f"CASE WHEN {self.predicate(scope, depth - 1)} THEN {one}{otherwise} END"
        if type in NUMBERS:
            return f"({one} {dice.choice('+-')} {other})"
        return self.derived(Term(one, type)).sql

    def list_of(self, type, scope):
        dice = self.dice
        first, *rest = (self.value(type, scope, 0) for _ in range(dice.randint(2, 4)))
        values = f"[{', '.join(rest)}]"
        forms = [
            f"list_append({values}, {first})",
            f"list_filter({values}, lambda e: e IS DISTINCT FROM {first})",
            f"list_transform({values}, lambda e: coalesce(e, {first}))",
            f"list_sort({values})[:2]",
        ]
        return dice.choice([values, *forms])

    def derived(self, term):
        """A function of one term. Some of them give a value for NULL, which rules must notice."""
        sql, type = term.sql, term.type
        forms = {
            Type.INTEGER: [f"({sql} + 1)", f"({sql} % 3)", f"({sql} * 2)", f"abs({sql})"],
            Type.DOUBLE: [f"(-{sql})", f"({sql} * 2)", f"({sql} * 0)", f"({sql} + 1)"],
            Type.DECIMAL: [f"(-{sql})", f"({sql} + 1)"],
            Type.TEXT: [f"({sql} || 'b')"],
            Type.BOOLEAN: [f"(NOT {sql})", f"({sql} IS NULL)"],
            Type.DATE: [],
        }
        filled = f"coalesce({sql}, {self.literal(type)})"
        return Term(self.dice.choice([*forms[type], filled]), type, is_column=False)

    def key(self, scope):
        """Something to group, partition or sort by: never a literal, which would be a position."""
        term = self.dice.term(scope.local)
        return self.derived(term) if self.dice.chance(0.2) else term

    def sorted_by(self, keys):
        directions = ["", "", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]
        return ", ".join(key + self.dice.choice(directions) for key in keys)

    def predicate(self, scope, depth=1):
        """Leans toward being true, so that few results are empty."""
        dice = self.dice
        if not depth or dice.chance(0.4):
            if self.subqueries.are_allowed(scope) and dice.chance(0.5):
                return self.subqueries.predicate(scope)
            return self._test(scope)
        one, other = (self.predicate(scope, depth - 1) for _ in range(2))
        match dice.randrange(10):
            case 0 | 1:
                return f"({one} AND {other})"
            case 2:
                return f"(NOT ({one} {dice.choice(['AND', 'AND', 'OR'])} {other}))"
            case 3:
                return f"(CASE WHEN {one} THEN {other} ELSE {self._test(scope)} END)"
            case 4:
                return f"(({one} OR {other}) IS {dice.choice(['TRUE', 'NOT TRUE', 'NOT FALSE'])})"
            case 5:
                return self._with_common_factor(self._test(scope), scope)
        return f"({one} OR {other})"

    def link(self, one, other, scope):
        """A condition between two lists of terms: a join's, or a correlation."""
        dice = self.dice
        match dice.randrange(12):
            case 0 | 1:
                return self._compared(one, other, dice.choice(COMPARISONS[2:]))
            case 2:
                return self._compared(one, other, dice.choice(_NULL_SAFE))
            case 3 | 4:
                second = self._compared(one, other, dice.choice(COMPARISONS))
                return f"({self._compared(one, other, '=')} {dice.choice(['AND', 'OR'])} {second})"
            case 5:
                return self._with_common_factor(self._compared(one, other, "="), scope)
        return self._compared(one, other, "=")

    def _compared(self, one, other, operator):
        dice = self.dice
        types = [type for type in Type if dice.term(one, type) and dice.term(other, type)]
        if not types:
            return f"(({dice.term(one).sql} IS NULL) {operator} ({dice.term(other).sql} IS NULL))"
        type = types[0] if dice.chance(0.6) else dice.choice(types)
        other_type = dice.choice(NUMBERS[:2]) if type is Type.INTEGER and dice.chance(0.1) else type
        sides = [dice.term(one, type), dice.term(other, other_type) or dice.term(other, type)]
        dice.shuffle(sides)
        left, right = (self.derived(side) if dice.chance(0.12) else side for side in sides)
        return f"({left.sql} {operator} {right.sql})"

    def _with_common_factor(self, factor, scope):
        """An OR whose branches share a conjunct; or all but one do, or one has nothing else."""
        branches = [f"({factor} AND {self._test(scope)})" for _ in range(2)]
        branches += self.dice.choice([[], [], [factor], [self._test(scope)]])
        self.dice.shuffle(branches)
        return f"({' OR '.join(branches)})"

    def _test(self, scope):
        dice = self.dice
        term = dice.term(scope.outer if scope.outer and dice.chance(0.12) else scope.local)
        if term is None or dice.chance(0.04):
            type = dice.type()
            term = Term(self.literal(type), type)
        if dice.chance(0.2):
            term = self.derived(term)
        sql, type, maybe_not = term.sql, term.type, dice.choice(["", "NOT "])
        match dice.randrange(10):
            case 0 | 1:
                return f"({sql} IS {maybe_not}NULL)"
            case 2:
                items = ", ".join(self.literal(type) for _ in range(dice.randint(1, 4)))
                return f"({sql} {maybe_not}IN ({items}))"
            case 3:
                low, high = self.literal(type), self.value(type, scope, 0)
                return f"({sql} {maybe_not}BETWEEN {low} AND {high})"
            case 4:
                return f"({sql} {dice.choice(_NULL_SAFE)} {self.value(type, scope, 0)})"
            case 7 if dice.chance(0.3):
                one, other = (self.list_of(type, scope) for _ in range(2))
                return f"(({sql}, {one}) {dice.choice(COMPARISONS)} ({sql}, {other}))"
            case 5 | 6 if type is Type.BOOLEAN:
                return f"({maybe_not}{sql})"
            case 5 | 6:
                return f"({sql} {dice.choice(COMPARISONS)} {self.value(type, scope, 0)})"
        return f"({sql} {dice.choice(COMPARISONS[1:])} {self.literal(type)})"
