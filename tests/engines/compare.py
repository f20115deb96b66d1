"""Runs a call on every sample, here and in an engine, and tells where they differ.

python -m tests.engines.compare DIALECT [NAME …]
"""

import datetime as dt
import math
import re
import sys
from collections import defaultdict
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from dfschema import DFSchemaError, ExecutionError, SessionContext, UnsupportedError
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.sql.engines import dialect_named
from tests.engines.calls import calls
from tests.engines.samples import samples
from tests.fuzz.judge import described
from tests.support.servers import EngineError, started

_VARIES = re.compile(
    r"^pi$|rand|uuid$|^now|current_|curdate|^utc_|localtime|(transaction|statement)_"
)
_OUR_LIMITS = re.compile(
    r"(?i)overflow|invalid replacement|out of range|"
    r"cannot cast '?-?\d+'? |could not (convert|cast) value"
)
# Some engine has no value for any call that we generate of these.
_NO_GENERATED_CALL = {
    "op_interval",
    "aggregate",
    "any",
    "localtimestamp",
    "raise_error",
    "table_range",
}
_MOST_QUESTIONS, _MOST_ALONE = 10, 40


def plain(value):
    """As any driver might give it."""
    match value:
        case pa.MonthDayNano():
            years, months = int(value.months / 12), math.fmod(value.months, 12)
            return dt.timedelta(
                365 * years + 30 * months + value.days, 0, value.nanoseconds // 1000
            )
        case dt.datetime() if value.tzinfo:
            return value.astimezone(dt.UTC).replace(tzinfo=None)
        case dt.time():
            return dt.datetime.combine(dt.date.min, value) - dt.datetime.min
        case UUID():
            return str(value)
        case bytearray() | memoryview():
            return bytes(value)
        case dict():
            return plain(sorted(value.items()))
        case [tuple() as first, *_] if type(first) is tuple:
            return [plain(list(each)) for each in sorted(value)]
        case list() | tuple():
            return list(map(plain, value))
    return value


def same(ours, theirs, tolerance):
    numbers = int | float | Decimal
    if isinstance(ours, list) and isinstance(theirs, list):
        pairs = zip(ours, theirs, strict=False)
        return len(ours) == len(theirs) and all(same(*each, tolerance) for each in pairs)
    if isinstance(ours, numbers) and isinstance(theirs, numbers):
        if isinstance(ours, float) or isinstance(theirs, float):
            are_nan = ours != ours and theirs != theirs
            return are_nan or math.isclose(ours, theirs, rel_tol=tolerance, abs_tol=1e-13)
    elif isinstance(ours, dt.date) and isinstance(theirs, str):
        return str(ours) == theirs.removesuffix(".000000")
    return ours == theirs


class _Slices:
    """The samples, or one part of them."""

    def __init__(self, table):
        self.schema, self.whole, self.part = table.schema, table, table

    def scan(self, request):
        yield from self.part.select(list(request.columns)).to_batches()


class Comparison:
    def __init__(self, dialect, engine):
        self._rules, self._engine = dialect_named(dialect), engine
        self._source = _Slices(samples(dialect))
        self.ctx = SessionContext(dialect=dialect, target_partitions=1)
        self.ctx.register("samples", self._source)
        self.agreed = 0

    def query(self, name, call):
        """Its text with a place for a condition, and the column that tells its rows apart."""
        if name.startswith("table_"):
            return f"SELECT id, u.* FROM samples, LATERAL {call} AS u WHERE @", "id"
        if name in WINDOW_FUNCTIONS:
            return (
                f"SELECT g, id, {call} OVER (PARTITION BY g ORDER BY id) FROM samples WHERE @",
                "g",
            )
        if name in ("percentile_cont", "percentile_disc"):
            call = re.sub(r"\((.*), (.*)\)", r"(\2) WITHIN GROUP (ORDER BY \1)", call)
        if name in ("string_agg", "array_agg") and self._rules.name == "postgres":
            call = f"{call[:-1]} ORDER BY id)"
        if name == "op_string_agg" and self._rules.name == "mysql":
            call = re.sub(r"( SEPARATOR .*)?\)$", r" ORDER BY id\1)", call, count=1)
        is_scalar = name in ("min", "max") and "," in call
        if (
            self._rules.vocabulary.get(name)
            or name.startswith(("op_string", "percentile", "any_value"))
        ) and not is_scalar:
            return f"SELECT g, {call} FROM samples WHERE @ GROUP BY g", "g"
        return f"SELECT id, {call} FROM samples WHERE @", "id"

    def differences(self, name, call):
        sql, key = self.query(name, call)
        before, _, after = sql.rpartition("@")

        def ask(keys):
            listed = ", ".join(map(str, keys))
            return _by_key(self._engine.rows(f"{before}{key} IN ({listed}){after}"))

        try:
            query = self.ctx.sql(f"{before}1 = 1{after}")
            ours, errors = self._our_rows(query, key)
        except UnsupportedError:
            return
        except DFSchemaError as error:
            ours, errors = {}, {5: error}
        except Exception as error:
            yield f"{call}: {described(error)}"
            return
        for at, error in list(errors.items())[:3]:
            theirs = {} if _OUR_LIMITS.search(str(error)) else _answers(ask, [at], 1)
            # An engine need not look at the other arguments of a NULL.
            if theirs and not (theirs[at] == [[None]] and None in self._shown(call, key, at)):
                yield f"{call} at {self._shown(call, key, at)}: {error} for {theirs[at]}"
        is_single = re.search(r"\br\d|REAL", call)
        for at, theirs in _answers(ask, list(ours), _MOST_QUESTIONS).items():
            if name == "collect_set":
                theirs, ours[at] = ([[sorted(each[0][0])]] for each in (theirs, ours[at]))
            if same(ours[at], theirs, 1e-6 if is_single else 1e-9) or _VARIES.search(name):
                self.agreed += 1
            else:
                yield f"{call} at {self._shown(call, key, at)}: {ours[at]} for {theirs}"

    def _our_rows(self, query, key):
        """By key, and the errors of the keys that have one. Those that we refuse are in neither."""
        source, rows, errors = self._source, {}, {}
        keys = sorted(set(source.whole[key].to_pylist()))
        pending = [keys]
        for keys in pending:
            source.part = source.whole.filter(pc.field(key).isin(keys))
            try:
                columns = [each.to_pylist() for each in query.to_arrow().columns]
                rows |= dict.fromkeys(keys, ()) | _by_key(zip(*columns, strict=True))
            except (ExecutionError, UnsupportedError, OverflowError, ValueError) as error:
                if len(keys) > 1:
                    pending += ([each] for each in keys[:_MOST_ALONE])
                elif isinstance(error, ExecutionError):
                    errors[keys[0]] = error
        return {at: list(each) for at, each in sorted(rows.items())}, errors

    def _shown(self, call, key, at):
        rows = self._source.whole.filter(pc.field(key) == at)
        names = dict.fromkeys(re.findall(r"\b[a-z]\d\b", call))
        return [rows[each].to_pylist() if key == "g" else rows[each][0].as_py() for each in names]


def _by_key(rows):
    found = defaultdict(list)
    for key, *values in sorted(rows, key=lambda each: str(each[:2])):
        found[key].append(plain(values))
    return found


def _answers(ask, keys, questions):
    """The engine's rows for as many keys as it answers in so many questions."""
    found, pending = {}, [keys] * bool(keys)
    while pending and questions:
        keys, questions = pending.pop(0), questions - 1
        try:
            rows = ask(keys)
            found |= {at: rows[at] for at in keys}
        except EngineError as error:
            if re.search(r"SQLSTATE: 42|does not exist|syntax|no such", str(error)):
                break
            pending += [keys[::2], keys[1::2]] * (len(keys) > 1)
    return found


def differences(dialect, names=(), stride=1):
    """The first for each call. A function for which no value was compared is one too.

    Once a function is confirmed, only one of each `stride` of its calls is tried.
    """
    with started(dialect, {"samples": samples(dialect)}, is_binary=True) as engine:
        comparison, agreed = Comparison(dialect, engine), defaultdict(int)
        for number, (name, call) in enumerate(calls(dialect)):
            if (name in names or not names) and not (number % stride and agreed[name]):
                comparison.agreed = 0
                yield from [f"{name}: {each}" for each in comparison.differences(name, call)][:1]
                agreed[name] += comparison.agreed
    for name in sorted(agreed.keys() - never_supported(dialect) - _NO_GENERATED_CALL):
        yield from [f"{name} was not confirmed"] * (not agreed[name])


def never_supported(dialect):
    """The names whose first entry takes back what an included file has."""
    entries = dialect_named(dialect).meanings.entries
    return {name for name, (first, *_) in entries.items() if first.meaning == "unsupported"}


if __name__ == "__main__":
    for line in differences(sys.argv[1], sys.argv[2:]):
        print(line.replace("\n", " "), flush=True)
