"""Random scalar, IN, EXISTS, ANY and ALL subqueries, most of them correlated."""

from dataclasses import replace

from tests.fuzz.expressions import COMPARISONS
from tests.fuzz.scope import Type


class Subqueries:
    def __init__(self, dice, queries):
        self.dice, self.queries = dice, queries

    def are_allowed(self, scope):
        return scope.allows_subqueries and self.queries.tables_left > 0

    def predicate(self, scope):
        dice, queries = self.dice, self.queries
        maybe_not = dice.choice(["", "NOT "])
        type = dice.term(scope.local).type if scope.local and dice.chance(0.5) else Type.INTEGER
        operand = queries.expressions.value(type, scope.without_subqueries(), int(dice.chance(0.2)))
        form = dice.weighted({"EXISTS": 3, "IN": 3, "ANY": 1.5, "ALL": 1.5, "scalar": 3})
        if form == "scalar":
            return f"({operand} {dice.choice(COMPARISONS)} {self.scalar(type, scope)})"
        rows = queries.query(queries.outputs([type]), self._outer(scope)).sql
        if form == "EXISTS":
            return f"({maybe_not}EXISTS ({rows}))"
        if form == "IN":
            test = f"({operand} {maybe_not}IN ({rows}))"
        else:
            test = f"({operand} {dice.choice(COMPARISONS)} {form} ({rows}))"
        # Only these tell NULL from FALSE in a filter.
        return dice.choice([test] * 5 + [f"(NOT {test})", f"({test} IS {maybe_not}NULL)"])

    def scalar(self, type, scope):
        """Each form has at most one row."""
        queries = self.queries
        outputs, outer = queries.outputs([type]), self._outer(scope)
        match self.dice.weighted({"total": 10, "first": 4, "lookup": 2, "group": 2, "bare": 1}):
            case "total":
                sql = queries.select(outputs, outer, shape="total").sql
            case "first":
                rows = queries.query(outputs, outer, may_sort=False).sql
                order = queries.expressions.sorted_by(["1"])
                sql = f"{rows} ORDER BY {order} LIMIT 1{self.dice.choice(['', '', ' OFFSET 1'])}"
            case "lookup":
                sql = self._pinned(type, outer, grouped=False)
            case "group":
                sql = self._pinned(type, outer, grouped=True)
            case "bare":
                sql = queries.without_from(outputs, outer).sql
        return f"({sql})"

    def _pinned(self, type, outer, *, grouped):
        """The row with one id, or the group with one key. With no such group, COUNT is NULL."""
        queries = self.queries
        table, scope = queries.relations.table(outer)
        key = self.dice.term(scope.local) if grouped else scope.identity[0]
        match = self.dice.term(outer, key.type)
        pin = f"{key.sql} = {match.sql if match else queries.expressions.literal(key.type)}"
        if not grouped:
            return f"SELECT {queries.expressions.value(type, scope)} FROM {table} WHERE {pin}"
        call = queries.calls.aggregate(type, replace(scope, allows_subqueries=False))
        return f"SELECT {call.sql} FROM {table} WHERE {pin} GROUP BY {key.sql}"

    def _outer(self, scope):
        return scope.seen_from_subquery() if self.dice.chance(0.8) else ()
