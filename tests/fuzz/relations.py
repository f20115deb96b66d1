"""Random FROM clauses."""

from dataclasses import replace

from tests.fuzz.data import COLUMNS, TABLE_WEIGHTS
from tests.fuzz.scope import Scope, Term, Type

_JOINS = {"INNER": 5, "LEFT": 6, "RIGHT": 2, "FULL": 3, "SEMI": 1, "ANTI": 1, "CROSS": 1}


class Relations:
    """Each method returns SQL, and the scope that it brings."""

    def __init__(self, dice, queries):
        self.dice, self.queries = dice, queries

    def from_clause(self, outer):
        """Also returns conditions for WHERE, which join what commas separate."""
        sql, scope = self._joins(outer)
        conditions = []
        while self.queries.tables_left > 0 and self.dice.chance(0.4 if conditions else 0.15):
            other_sql, other = self._joins(outer)
            both = scope.beside(other)
            conditions.append(self.queries.expressions.link(scope.local, other.local, both))
            sql, scope = f"{sql}, {other_sql}", both
        return sql, scope, conditions

    def table(self, outer):
        self.queries.tables_left -= 1
        alias = self.queries.fresh("r")
        columns = tuple(Term(f"{alias}.{name}", type) for name, type in COLUMNS.items())
        return f"{self.dice.weighted(TABLE_WEIGHTS)} {alias}", Scope(columns, outer, columns[:1])

    def _joins(self, outer):
        dice = self.dice
        if self.queries.tables_left > 1 and dice.chance(0.04):
            sql, scope = self._join_using(outer)
        else:
            sql, scope = self._item(outer)
        while self.queries.tables_left > 0 and dice.chance(0.3):
            if dice.chance(0.2):
                sql, scope = dice.choice([self._lateral, self._unnested, self._asof])(sql, scope)
                continue
            other_sql, other = self._item(outer)
            if self.queries.tables_left > 0 and dice.chance(0.15):
                other_sql, other = self._join(other_sql, other, *self._item(outer))
                other_sql = f"({other_sql})"
            sql, scope = self._join(sql, scope, other_sql, other)
        return sql, scope

    def _join(self, left_sql, left, right_sql, right):
        dice, expressions = self.dice, self.queries.expressions
        kind, both = dice.weighted(_JOINS), left.beside(right)
        sql = f"{left_sql} {kind} JOIN {right_sql}"
        if kind == "CROSS":
            return sql, both
        visible = both if kind == "INNER" or dice.chance(0.3) else both.without_subqueries()
        if dice.chance(0.7):
            visible = visible.uncorrelated()
        conditions = (
            [expressions.link(left.local, right.local, visible)] if dice.chance(0.93) else []
        )
        if not conditions or dice.chance(0.4):
            # A filter on one side is the one that tempts a rule to push it down.
            side = dice.choice([left, right, both])
            conditions.append(expressions.predicate(replace(visible, local=side.local)))
        return f"{sql} ON {' AND '.join(conditions)}", left if kind in ("SEMI", "ANTI") else both

    def _lateral(self, sql, left):
        outputs = self.queries.outputs()
        query = self.queries.query(outputs, left.seen_from_subquery())
        right_sql, right = self._aliased(f"({query.sql})", outputs, left.outer)
        kind = self.dice.choice(["INNER", "LEFT"])
        return f"{sql} {kind} JOIN LATERAL {right_sql} ON true", left.beside(right)

    def _unnested(self, sql, left):
        dice, (element,) = self.dice, self.queries.outputs([Type.INTEGER])
        values = self.queries.expressions.list_of(Type.INTEGER, left.without_subqueries())
        call = dice.choice([f"unnest({values})", f"range(({values})[1] % 3)"])
        right_sql, right = self._aliased(call, [element], left.outer)
        kind = dice.choice(["INNER", "INNER", "LEFT"])
        return f"{sql} {kind} JOIN {right_sql}({element.sql}) ON true", left.beside(right)

    def _asof(self, sql, left):
        """By the right side's id, so that one row is the nearest."""
        dice, (right_sql, right) = self.dice, self.table(left.outer)
        value = dice.term(left.local, Type.INTEGER)
        condition = f"{value.sql} {dice.choice(['<', '<=', '>', '>='])} {right.identity[0].sql}"
        key = dice.term(right.local)
        if dice.chance(0.6) and (other := dice.term(left.local, key.type)):
            condition += f" AND {other.sql} = {key.sql}"
        kind = dice.choice(["INNER", "LEFT", "RIGHT", "FULL"])
        return f"{sql} ASOF {kind} JOIN {right_sql} ON {condition}", left.beside(right)

    def _join_using(self, outer):
        (left_sql, left), (right_sql, right) = self.table(outer), self.table(outer)
        kind = self.dice.choice(["INNER", "LEFT", "RIGHT", "FULL"])
        names = ", ".join(self.dice.some(list(COLUMNS), 2))
        return f"{left_sql} {kind} JOIN {right_sql} USING ({names})", left.beside(right)

    def _item(self, outer):
        dice, queries = self.dice, self.queries
        if queries.ctes and dice.chance(0.55):
            queries.tables_left -= 1
            return self._aliased(*dice.choice(queries.ctes), outer)
        if dice.chance(0.05):
            return self._values(outer)
        if queries.may_nest() and dice.chance(0.3):
            outputs = queries.outputs()
            query = queries.query(outputs, outer if dice.chance(0.6) else ())
            return self._aliased(f"({query.sql})", outputs, outer)
        return self.table(outer)

    def _values(self, outer):
        self.queries.tables_left -= 1
        outputs = self.queries.outputs()
        rows = ", ".join(
            f"({', '.join(self.queries.expressions.literal(output.type) for output in outputs)})"
            for _ in range(self.dice.randint(1, 4))
        )
        sql, scope = self._aliased(f"(VALUES {rows})", outputs, outer)
        return f"{sql}({', '.join(output.sql for output in outputs)})", scope

    def _aliased(self, sql, outputs, outer):
        alias = self.queries.fresh("r")
        columns = tuple(Term(f"{alias}.{output.sql}", output.type) for output in outputs)
        return f"{sql} {alias}", Scope(columns, outer, columns)
