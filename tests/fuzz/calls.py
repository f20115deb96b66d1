"""Random aggregate and window calls whose values do not depend on the order of tied rows."""

from tests.fuzz.expressions import NUMBERS
from tests.fuzz.scope import Term, Type


class Calls:
    def __init__(self, dice, expressions):
        self.dice, self.expressions = dice, expressions

    def aggregate(self, type, scope, over=""):
        dice = self.dice
        argument = self._argument(type, scope)
        distinct = "DISTINCT " if dice.chance(0.2) else ""
        suffix = over
        if dice.chance(0.15):
            suffix = f" FILTER (WHERE {self._filter(scope)}){over}"
        if type is Type.INTEGER and dice.chance(0.5):
            counted = "*" if dice.chance(0.5) else distinct + self._argument(dice.type(), scope)
            sql = f"count({counted}){suffix}"
        elif type is Type.BOOLEAN and dice.chance(0.3):
            # A mean is rounded, so it is only compared, and with a value that is not.
            mean = f"avg({distinct}{self._argument(dice.choice(NUMBERS[:2]), scope)}){suffix}"
            sql = f"({mean} {dice.choice('<>')} 1.5)"
        elif dice.chance(0.1):
            forms = [
                f"list_sort(list({distinct}{argument}){suffix})",
                f"max({argument}, 3){suffix}",
            ]
            sql = f"({dice.choice(forms)})[2]"
        else:
            names = ["min", "max"]
            names += ["sum", "sum"] if type in NUMBERS else []
            names += ["bool_and", "bool_or"] if type is Type.BOOLEAN else []
            sql = f"{dice.choice(names)}({distinct}{argument}){suffix}"
        return Term(sql, type, is_column=False)

    def window(self, type, scope):
        """One that gives the same value to rows that tie in its ORDER BY."""
        dice = self.dice
        if type is Type.INTEGER and dice.chance(0.5):
            sql = f"{dice.choice(['rank', 'dense_rank'])}(){self._over(scope, self._keys(scope))}"
            return Term(sql, type, is_column=False)
        if dice.chance(0.5):
            return self.aggregate(type, scope, self._over(scope, []))
        frame = dice.choice(["", "", " GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING"])
        frame += dice.choice(["", "", " EXCLUDE GROUP", " EXCLUDE TIES"]) if frame else ""
        return self.aggregate(type, scope, self._over(scope, self._keys(scope), frame))

    def positional_window(self, type, scope):
        """One that counts rows. Only alike rows tie, but two such calls might order them apart."""
        dice = self.dice
        keys = [*self._keys(scope), *(term.sql for term in scope.identity)]
        if dice.chance(0.25):
            varying = f"({dice.term(scope.local).sql} IS NULL)::INT"
            before = dice.choice([0, 1, 2, varying])
            frame = f" ROWS BETWEEN {before} PRECEDING AND {dice.randint(0, 1)} FOLLOWING"
            frame += dice.choice(["", "", " EXCLUDE CURRENT ROW"])
            return self.aggregate(type, scope, self._over(scope, keys, frame))
        if type is Type.INTEGER and dice.chance(0.7):
            call = dice.choice(["row_number()", "row_number()", "row_number()", "ntile(3)"])
        else:
            call = f"{dice.choice(['lag', 'lead', 'first_value'])}({self._argument(type, scope)})"
        return Term(call + self._over(scope, keys), type, is_column=False)

    def _argument(self, type, scope):
        """Reads an outer column only beside a local one: alone, it would be the outer aggregate."""
        local, outer = self.dice.term(scope.local, type), self.dice.term(scope.outer, type)
        if local and outer and self.dice.chance(0.15):
            return f"coalesce({local.sql}, {outer.sql})"
        return self.expressions.value(type, scope.uncorrelated(), int(self.dice.chance(0.25)))

    def _filter(self, scope):
        return self.expressions.predicate(scope.uncorrelated(), 0)

    def _keys(self, scope):
        return [self.expressions.key(scope).sql for _ in range(self.dice.randint(1, 2))]

    def _over(self, scope, keys, frame=""):
        clauses = [f"PARTITION BY {', '.join(self._keys(scope))}"] if self.dice.chance(0.6) else []
        if keys:
            clauses.append(f"ORDER BY {self.expressions.sorted_by(keys)}{frame}")
        return f" OVER ({' '.join(clauses)})"
