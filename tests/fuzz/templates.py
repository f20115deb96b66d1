"""A mode of the fuzzer: a template gives what its columns give when they are written out.

One random item is run three ways: over COLUMNS, as a list that repeats it for each column, and as
a list whose items share no template. Rows, types and failures must agree.
"""

from unittest import mock

import pyarrow as pa

from dfschema import ExecutionError
from dfschema.execution.operators import strips
from dfschema.logical.validate import validate
from dfschema.optimizer.pipeline import passes
from tests.fuzz import data
from tests.fuzz.calls import Calls
from tests.fuzz.expressions import NUMBERS, Expressions
from tests.fuzz.judge import DATA_SETS, Outcome, Verdict, described, random_options
from tests.fuzz.scope import Dice, Scope, Term, Type
from tests.support import oracle
from tests.support.tables import mixed

SLOT = "@"
WIDTH = 36
# The columns of one kind. Integers come in two types, which make a template each.
KINDS = {
    Type.INTEGER: "kki",
    Type.DOUBLE: "f",
    Type.DECIMAL: "m",
    Type.TEXT: "s",
    Type.BOOLEAN: "b",
    Type.DATE: "d",
}
PLAIN = tuple(Term(name, type) for name, type in data.COLUMNS.items())
IDENTITY = (Term("id", Type.INTEGER),)


def table(seed):
    columns = dict(zip(data.COLUMNS, mixed(23, seed, list(data.COLUMNS)[1:]).columns, strict=True))
    for type, pools in KINDS.items():
        for number in range(WIDTH):
            pool = pools[number % len(pools)]
            columns[f"{type.name}_{number}"] = mixed(23, f"{seed}{type}{number}", [pool])[pool]
    if seed % 2:
        columns["INTEGER_7"] = pa.array([2**63 - 1, *range(22)])
    return pa.table(columns)


class _NoSubqueries:
    def are_allowed(self, scope):
        return False


class _Calls(Calls):
    def _filter(self, scope):
        """A selector in FILTER would mean all of its columns at once."""
        return super()._filter(Scope(PLAIN))

    def _keys(self, scope):
        """Mostly, the window is the same for every column."""
        return super()._keys(Scope(PLAIN) if self.dice.chance(0.8) else scope)


def random_query(dice, type):
    """The text, with `{items}` for the list, and one item, with `SLOT` for its column."""
    expressions = Expressions(dice, _NoSubqueries())
    calls = _Calls(dice, expressions)
    scope = Scope((*PLAIN, *[Term(SLOT, type)] * 12), identity=IDENTITY)
    source = dice.choice(
        [
            "t",
            "t",
            f"(FROM t WHERE {expressions.predicate(Scope(PLAIN))})",
            "(FROM t ORDER BY k, id LIMIT 15)",
            "(FROM t UNION ALL FROM t WHERE id < 0)",
            "(SELECT t.* REPLACE (u.id AS id) FROM t AS u LEFT JOIN t ON u.id = t.id + 3)",
        ]
    )
    result = type if dice.chance(0.8) else dice.choice([Type.INTEGER, Type.BOOLEAN])
    match dice.randrange(4):
        case 0:
            return f"SELECT id, {{items}} FROM {source}", expressions.value(result, scope, 2)
        case 1:
            key = dice.choice(["", "k", "s", "ROLLUP (b)"])
            terms = tuple(_aggregate(dice, calls, result, scope) for _ in range(2))
            item = expressions.value(result, Scope(terms), 1)
            return f"SELECT {{items}} FROM {source} {key and 'GROUP BY'} {key}", item
        case 2:
            term = dice.choice([calls.window, calls.positional_window])(result, scope)
            item = expressions.value(result, Scope((term, term, Term(SLOT, type))), 1)
            return f"SELECT id, {{items}} FROM {source}", item
    inner = f"SELECT id, k, {{items}} FROM {source}"
    outer = dice.choice(
        ["FROM a WHERE x3 IS NOT NULL", "FROM a JOIN a AS b USING (id) ORDER BY a.x5"]
    )
    return f"WITH a AS ({inner}) {outer}", expressions.value(result, scope, 1)


def _aggregate(dice, calls, type, scope):
    if type in NUMBERS and dice.chance(0.3):
        name = dice.choice(["quantile_disc({}, 0.3)", "arg_max({}, id)", "first({} ORDER BY id)"])
        return Term(name.format(dice.term(scope.local, type).sql), type)
    return calls.aggregate(type, scope)


def spellings(item, type):
    names = [f"{type.name}_{number}" for number in range(WIDTH)]
    written = [item.replace(SLOT, name) for name in names]
    selector = f"COLUMNS('^{type.name}_(.*)')"
    return {
        "over COLUMNS": rf"""{item.replace(SLOT, selector)} AS "x\1" """,
        "repeated": ", ".join(f"{each} AS x{number}" for number, each in enumerate(written)),
        # An alias that is a string keeps an item out of any repeat.
        "written out": ", ".join(f"{each} AS 'x{number}'" for number, each in enumerate(written)),
    }


def _answer(ctx, sql):
    query = ctx.sql(sql)
    for _, plan in passes(query.logical_plan()):
        validate(plan)
    try:
        result = query.to_arrow()
    except ExecutionError:
        return None
    result.validate(full=True)
    return result


class TemplateJudge:
    def __init__(self, folder):
        self._tables = [table(seed) for seed in range(DATA_SETS)]

    def __call__(self, seed):
        dice = Dice(seed)
        options, type, item = random_options(dice), dice.type(), ""
        while SLOT not in item:
            frame, item = random_query(dice, type)
        texts = {how: frame.format(items=items) for how, items in spellings(item, type).items()}
        ctx = oracle.context({"t": self._tables[seed % DATA_SETS]}, **options)
        how = "written out"
        try:
            with mock.patch.object(strips, "STRIP_CELLS", dice.choice([1, 150, 10_000])):
                expected = _answer(ctx, texts.pop(how))
                for how in texts:
                    _compare(_answer(ctx, texts[how]), expected)
        except Exception as error:
            detail = f"{how}: {described(error)}"
            return Outcome(seed, texts["over COLUMNS"], options, Verdict.FAILED, detail)
        return Outcome(seed, texts["over COLUMNS"], options, Verdict.AGREED, "")


def _compare(found, expected):
    assert (found is None) == (expected is None), "only one of them fails"
    if expected is not None:
        assert found.schema.types == expected.schema.types
        assert found.column_names == expected.column_names
        oracle.assert_same_rows(found, expected, ordered=False)
