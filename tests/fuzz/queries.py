"""Random queries with one right answer. Whatever sorts or cuts rows sorts by every output."""

from dataclasses import replace
from itertools import count
from typing import NamedTuple

from tests.fuzz.calls import Calls
from tests.fuzz.expressions import Expressions
from tests.fuzz.relations import Relations
from tests.fuzz.scope import Scope, Term, Type
from tests.fuzz.subqueries import Subqueries

_SHAPES = {"plain": 12, "grouped": 4, "total": 1.5, "grouping sets": 1.5}
_MOST_NESTING = 4


class Query(NamedTuple):
    sql: str
    ordered: bool = False


def random_query(dice):
    queries = Queries(dice, tables=dice.choice([2, 2, 3, 3, 3, 4, 4, 5]))
    return queries.query(queries.outputs(), outer=())


class Queries:
    """`outputs` are the columns that a query must give, and `outer` those that it may read."""

    def __init__(self, dice, tables):
        self.dice = dice
        self.tables_left = tables
        """Bounds the size of a query: once it is spent, nothing optional reads another table."""
        self.ctes = []
        self._nesting = 0
        self._numbers = count(1)
        self.expressions = Expressions(dice, Subqueries(dice, self))
        self.calls = Calls(dice, self.expressions)
        self.relations = Relations(dice, self)

    def fresh(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def outputs(self, types=None):
        types = types or [Type.INTEGER, *(self.dice.type() for _ in range(self.dice.randint(0, 3)))]
        return [Term(self.fresh("c"), type) for type in types]

    def may_nest(self):
        return self.tables_left > 0 and self._nesting < _MOST_NESTING

    def query(self, outputs, outer, *, may_sort=True):
        forms = {"select": 16}
        if self.may_nest():
            forms |= {"set operation": 2.5, "with": 2 if self._nesting == 0 else 0.4}
        self._nesting += 1
        match self.dice.weighted(forms):
            case "select":
                query = self.select(outputs, outer, may_sort=may_sort)
            case "set operation":
                query = self._set_operation(outputs, outer, may_sort)
            case "with":
                query = self._with(outputs, outer, may_sort)
        self._nesting -= 1
        return query

    def select(self, outputs, outer, *, shape=None, may_sort=False):
        dice, expressions = self.dice, self.expressions
        shape = shape or dice.weighted(_SHAPES)
        if shape == "grouping sets":
            outer = ()
        source, scope, conditions = self.relations.from_clause(outer)
        clauses = [f"FROM {source}", self._where(scope, conditions)]
        if shape != "plain":
            group_by, scope = self._grouping(shape, scope, outputs)
            clauses.append(group_by)
            if dice.chance(0.2 if shape == "total" else 0.45):
                clauses.append(f"HAVING {self._filter(scope, correlation=0.2)}")
        if shape != "total" and dice.chance(0.16):
            qualify, scope = self._windows(scope, outputs)
            clauses.append(qualify)
        values = [expressions.value(output.type, scope) for output in outputs]
        if shape == "total" and not _reads_any(values[0], scope.local):
            # With no aggregate in its text, the query would have a row for each row of its input.
            values[0] = scope.local[0].sql
        items = _select_list(values, outputs)

        names = [output.sql for output in outputs]
        distinct, keys = "", None
        if may_sort and dice.chance(0.05):
            keys = dice.some(names, 2)
            distinct = f"DISTINCT ON ({', '.join(keys)}) "
        elif dice.chance(0.1):
            distinct = "DISTINCT "
        if may_sort and keys is None and dice.chance(0.22):
            keys = [] if distinct or dice.chance(0.4) else [self._sort_key(scope)]
        if keys is not None:
            clauses.append(self._order_and_limit(keys, outputs))
        return Query(
            f"SELECT {distinct}{items} {' '.join(filter(None, clauses))}", keys is not None
        )

    def without_from(self, outputs, outer):
        scope = Scope(outer, allows_subqueries=False)
        items = _select_list([self.expressions.value(o.type, scope) for o in outputs], outputs)
        where = f" WHERE {self.expressions.predicate(scope)}" if self.dice.chance(0.3) else ""
        return Query(f"SELECT {items}{where}")

    def _where(self, scope, conditions):
        if scope.outer or self.dice.chance(0.65):
            conditions = [*conditions, self._filter(scope, correlation=0.85)]
        return f"WHERE {' AND '.join(conditions)}" if conditions else ""

    def _filter(self, scope, correlation):
        dice, expressions = self.dice, self.expressions
        if not (scope.outer and dice.chance(correlation)):
            return expressions.predicate(scope, dice.choice([0, 1, 1, 2]))
        link = expressions.link(scope.local, scope.outer, scope)
        if dice.chance(0.5):
            return link
        return f"({link} {dice.choice(['AND', 'AND', 'OR'])} {expressions.predicate(scope, 0)})"

    def _grouping(self, shape, scope, outputs):
        """The GROUP BY clause, and the scope of what follows it."""
        dice = self.dice
        types = [*(output.type for output in outputs), Type.INTEGER]
        calls = tuple(self.calls.aggregate(type, scope) for type in types)
        if shape == "total":
            return "", Scope(calls, scope.outer)
        keys = tuple(dict.fromkeys(self.expressions.key(scope) for _ in range(dice.randint(1, 3))))
        names = [key.sql for key in keys]
        clause = ", ".join(names)
        if shape == "grouping sets":
            clause = self._grouping_sets(names)
            mask = f"grouping({', '.join(dice.some(names, 3))})"
            calls += (Term(mask, Type.INTEGER, is_column=False),)
        identity = keys if shape == "grouped" else keys + calls
        return f"GROUP BY {clause}", Scope(keys + calls, scope.outer, identity)

    def _grouping_sets(self, names):
        dice = self.dice
        form = dice.choice(["ROLLUP", "CUBE", "GROUPING SETS"])
        plain = names[:1] if len(names) > 1 and dice.chance(0.3) else []
        members = names[len(plain) :]
        if form == "GROUPING SETS":
            sets = [
                members,
                *(dice.sample(names, dice.randrange(len(names) + 1)) for _ in range(2)),
            ]
            members = [f"({', '.join(keys)})" for keys in dice.sample(sets, len(sets))]
        return ", ".join([*plain, f"{form} ({', '.join(members)})"])

    def _windows(self, scope, outputs):
        """The QUALIFY clause if any, and the scope with windows in it."""
        dice, calls = self.dice, self.calls
        inputs = scope.without_subqueries()
        first = dice.choice([calls.window, calls.positional_window])(outputs[0].type, inputs)
        second = calls.window(dice.choice(outputs).type, inputs)
        # Fewer other terms make it likely that the windows are read.
        scope = replace(scope, local=(*dice.some(scope.local, 4), first, first, second))
        if dice.chance(0.6):
            return "", scope
        operator = dice.choice(["<=", "<=", "=", "<", ">"])
        test = f"{first.sql} {operator} {self.expressions.literal(first.type)}"
        if dice.chance(0.3):
            test += f" {dice.choice(['AND', 'OR'])} {self.expressions.predicate(inputs, 0)}"
        return f"QUALIFY {test}", scope

    def _sort_key(self, scope):
        subqueries = self.expressions.subqueries
        if not subqueries.are_allowed(scope) or self.dice.chance(0.3):
            return self.expressions.key(scope).sql
        if self.dice.chance(0.3):
            return subqueries.predicate(scope)
        return subqueries.scalar(self.dice.type(), scope)

    def _order_and_limit(self, keys, outputs):
        dice = self.dice
        rest = [
            dice.choice([output.sql, str(position)])
            for position, output in enumerate(outputs, 1)
            if output.sql not in keys
        ]
        dice.shuffle(rest)
        clause = f"ORDER BY {self.expressions.sorted_by(keys + rest)}"
        if dice.chance(0.75):
            clause += f" LIMIT {dice.choice([0, 1, 1, 2, 2, 3, 3, 5, 5, 8, 8, 20])}"
        return clause + (f" OFFSET {dice.randint(0, 3)}" if dice.chance(0.25) else "")

    def _set_operation(self, outputs, outer, may_sort):
        dice = self.dice
        sql = f"({self.query(outputs, outer).sql})"
        # INTERSECT binds tighter than the others, so a chain tests precedence too.
        for _ in range(dice.choice([1, 1, 1, 2])):
            operator = dice.choice(["UNION", "UNION", "UNION", "INTERSECT", "EXCEPT"])
            by_name = operator == "UNION" and dice.chance(0.25)
            operator += dice.choice(["", " ALL"]) + (" BY NAME" if by_name else "")
            columns = dice.some(outputs, len(outputs)) if by_name else outputs
            branch = self.without_from if dice.chance(0.1) else self.query
            sql += f" {operator} ({branch(columns, outer if dice.chance(0.7) else ()).sql})"
            if by_name:
                break
        if may_sort and dice.chance(0.25):
            return Query(f"{sql} {self._order_and_limit([], outputs)}", ordered=True)
        return Query(sql)

    def _with(self, outputs, outer, may_sort):
        name, columns = self.fresh("w"), self.outputs()
        definition = self.query(columns, outer=())
        recursive = "RECURSIVE " * self.dice.chance(0.3)
        if recursive:
            definition = Query(self._recursion(name, columns, definition.sql))
        self.ctes.append((name, columns))
        # Leaves room to read it twice.
        self.tables_left = max(self.tables_left, 2 + (self._nesting == 1))
        body = self.select(outputs, outer, may_sort=may_sort)
        self.ctes.pop()
        return Query(f"WITH {recursive}{name} AS ({definition.sql}) {body.sql}", body.ordered)

    def _recursion(self, name, columns, anchor):
        """The first column counts the steps."""
        counter, *others = (each.sql for each in columns)
        source, scope = self.relations.table(())
        step = (
            f"SELECT {', '.join([f'{counter} + 1', *others])} FROM {name} SEMI JOIN {source} "
            f"ON {counter} = {self.dice.term(scope.local, Type.INTEGER).sql} WHERE {counter} < 6"
        )
        return f"({anchor}) UNION{self.dice.choice(['', ' ALL'])} {step}"


def _select_list(values, outputs):
    return ", ".join(f"{sql} AS {output.sql}" for sql, output in zip(values, outputs, strict=True))


def _reads_any(sql, calls):
    """Looks only ahead of any subquery, where the same text would be another call."""
    return any(call.sql in sql.partition("SELECT")[0] for call in calls)
