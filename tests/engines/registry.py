"""Runs each of our functions beside DuckDB, for every list of types that DuckDB declares for it.

python -m tests.engines.registry [NAME …]
"""

import math
import random
import re
import sys
from collections import defaultdict
from contextlib import suppress
from decimal import Decimal
from itertools import product

import duckdb
import pyarrow as pa

from dfschema import DFSchemaError, SessionContext, UnsupportedError
from dfschema.functions.aggregate.registry import AGGREGATES
from dfschema.functions.scalar.registry import FUNCTIONS
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.sql.bind.calls import OTHER_FUNCTIONS
from tests.engines.registry_values import ALIASES, CONSTANTS, EVERY_KIND, KNOWN, VALUES
from tests.fuzz.judge import described

ROWS, GROUP, COPIES = 24, 3, 3
_MOST_CALLS = 12
_VARIES = re.compile(r"random|uuid|^now$|current_|today|transaction_|approx|reservoir|^age$")
_MAKES_SO_MANY = re.compile(r"repeat|pad|range|series|resize|bar$|factorial|printf|format")
_UNORDERED = re.compile(r"distinct|intersect")


def _column(type, copy):
    return re.sub(r"\W+", "_", type.lower().replace("[]", "_list")) + str(copy)


def _connection():
    connection = duckdb.connect(config={"threads": 1, "memory_limit": "1GB"})
    connection.execute("SET TimeZone = 'UTC'; PRAGMA disable_optimizer")
    rng, items = random.Random(0), []
    for (type, values), copy in product(VALUES.items(), range(COPIES)):
        drawn = rng.sample(([*values, "NULL"] * ROWS)[:ROWS], ROWS)
        listed = ", ".join(f"CAST({each} AS {type.removeprefix('LARGE ')})" for each in drawn)
        items.append(f"[{listed}][id + 1] AS {_column(type, copy)}")
    connection.execute(f"CREATE TABLE t AS SELECT id, {', '.join(items)} FROM range({ROWS}) r(id)")
    return connection


def _signatures(connection):
    """By name, the lists of types. A macro declares none, so it gets one of each kind."""
    ours = {*FUNCTIONS, *OTHER_FUNCTIONS, *AGGREGATES, *WINDOW_FUNCTIONS}
    listed = "function_name, function_type, parameter_types, varargs"
    found = defaultdict(dict)
    for name, kind, types, more in connection.sql(
        f"SELECT {listed} FROM duckdb_functions()"
    ).fetchall():
        if name in ours and kind in ("scalar", "aggregate", "macro", "window"):
            for extra in range(3 if more else 1):
                found[name][(*types, *[more] * extra)] = kind
    return dict(sorted(found.items()))


def _options(name, declared):
    declared = ALIASES.get(declared, declared) or "ANY"
    if declared in VALUES:
        types = [each for each in VALUES if each.removeprefix("LARGE ") == declared]
    elif re.fullmatch(r"ANY|[A-Z]", declared):
        types = EVERY_KIND
    else:
        start = re.match(r"\w*", declared)[0]
        is_list = declared.endswith("]") and re.fullmatch(r"ANY|[A-Z]", start)
        types = [e for e in VALUES if (e.endswith("[]") if is_list else e.startswith(f"{start}("))]
    return [
        each for each in types if not (each.startswith("LARGE") and _MAKES_SO_MANY.search(name))
    ]


def calls(name, signatures):
    """With columns, and then with constants for all but the first argument."""
    rng, made = random.Random(name), {}
    for types, kind in sorted(signatures.items(), key=str):
        options = [_options(name, each) for each in types]
        if not all(options):
            continue
        most = max(_MOST_CALLS // len(signatures), 2) * (4 if kind == "macro" else 1)
        chosen = [[rng.choice(each) for each in options] for _ in range(most)]
        for type in options[0] if types else ():
            alike = (type, type.removesuffix("[]"), "BIGINT")
            chosen.append([next((e for e in alike if e in each), each[0]) for each in options])
        for each in chosen:
            columns = [_column(type, at % COPIES) for at, type in enumerate(each)]
            # Arrow has no HUGEINT.
            columns = [e + "::HUGEINT" * e.startswith("hugeint") for e in columns]
            constants = [_constant(type, rng) for type in each]
            bare = [_bare(type, rng) for type in each]
            mixtures = (
                columns[:1] + constants[1:],
                constants[:1] + columns[1:],
                columns[:1] + bare[1:],
            )
            for args in columns, bare, *mixtures:
                is_prefix = len(args) == 1 and not name.isidentifier()
                made[f"{name} {args[0]}" if is_prefix else f'"{name}"({", ".join(args)})'] = kind
    return made


def _constant(type, rng):
    if type == "VARCHAR" and rng.random() < 0.6:
        return rng.choice(CONSTANTS)
    value = rng.choice([*VALUES[type], "NULL"])
    is_bare = type in ("VARCHAR", "INTEGER") or (value == "NULL" and rng.random() < 0.5)
    return value if is_bare else f"CAST({value} AS {type.removeprefix('LARGE ')})"


def _bare(type, rng):
    """As people write a constant, so that it has a type of its own."""
    if rng.random() < 0.12:
        return rng.choice(["NULL", "[]" if "[" in type else "{}" if "STRUCT" in type else "NULL"])
    is_bare = re.fullmatch(r"BOOLEAN|.*INT(EGER)?|DOUBLE|DECIMAL.*\)|(INTEGER|VARCHAR)\[.*", type)
    return rng.choice(VALUES[type]) if is_bare else _constant(type, rng)


def casts():
    for source, target in product(VALUES, (e for e in VALUES if not e.startswith("LARGE"))):
        column = _column(source, 0)
        if source.count("[") == target.count("[") or "VARCHAR" in (source, target):
            yield f"CAST({column} AS {target})"
        if source == target:
            yield f"CAST(CAST({column} AS VARCHAR) AS {target})"


def _plain(array):
    """Python values. Dates are text, since `datetime` cannot hold them all."""
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    type = array.type
    if isinstance(type, pa.BaseExtensionType):
        return list(map(str, array.to_pylist()))
    if pa.types.is_temporal(type) and not pa.types.is_interval(type):
        ticks = array.view(pa.int32() if type.bit_width == 32 else pa.int64()).to_pylist()
        return [
            None if each is None else f"{each} {getattr(type, 'unit', 'day')}" for each in ticks
        ]
    if pa.types.is_struct(type):
        fields = [_plain(each) for each in array.flatten()]
        return [[e[at] for e in fields] if array[at].is_valid else None for at in range(len(array))]
    if pa.types.is_nested(type):
        return [_plain(each.values) if each.is_valid else None for each in array]
    return array.to_pylist()


def _same(ours, theirs, tolerance):
    if type(ours) is list and type(theirs) is list:
        pairs = zip(ours, theirs, strict=False)
        return len(ours) == len(theirs) and all(_same(*each, tolerance) for each in pairs)
    if float in (type(ours), type(theirs)) and {type(ours), type(theirs)} <= {int, float, Decimal}:
        are_nan = ours != ours and theirs != theirs
        return are_nan or math.isclose(ours, theirs, rel_tol=tolerance, abs_tol=1e-12)
    return ours == theirs


class Sweep:
    def __init__(self):
        self.connection = _connection()
        self._table = self.connection.sql("FROM t").to_arrow_table()
        self._ctx = SessionContext(target_partitions=1)
        self._ctx.register("t", self._table)

    def difference(self, name, call, kind):
        """A key is a row, or for an aggregate or a window function a group of them."""
        step = 1 if kind in ("scalar", "macro") else GROUP
        key = f"id // {step}"
        call += f" OVER (PARTITION BY {key} ORDER BY id)" * (kind == "window")
        ending = f"GROUP BY {key} ORDER BY 1" if kind == "aggregate" else "ORDER BY id"

        def answers(run, keys):
            sql = f"SELECT {key}, {call} FROM t WHERE {key} IN {tuple(keys) * 2} {ending}"
            found = defaultdict(list)
            for at, value in zip(*map(_plain, run(sql).columns), strict=True):
                found[at].append(
                    sorted(value, key=str) if value and _UNORDERED.search(name) else value
                )
            return found

        try:
            if not (theirs := self._expected(answers, call, step)):
                return None
            ours = self._found(answers, list(theirs))
        except Exception as error:
            return f"{call}: {described(error)}"
        for at, values in ours.items():
            if isinstance(values, DFSchemaError) and not any(e is not None for e in theirs[at]):
                continue
            if not _same(values, theirs[at], 1e-6 if "float" in call.lower() else 1e-9):
                shown = self._shown(call, at * step, (at + 1) * step)
                return f"{call}{shown}: {values} for {theirs[at]}"
        return None

    def _expected(self, answers, call, step):
        def run(sql):
            return self.connection.sql(sql).to_arrow_table()

        keys, found = range(ROWS // step), {}
        try:
            return answers(run, keys)
        except (duckdb.BinderException, UnicodeDecodeError):
            return found
        except (duckdb.InternalException, duckdb.FatalException):
            self.connection = _connection()
            return found
        except (duckdb.Error, OSError):
            pass
        with suppress(duckdb.Error, OSError, UnicodeDecodeError):
            if step == 1:
                good = run(f"SELECT id FROM t WHERE TRY(({call}) IS NULL) IS NOT NULL")[
                    0
                ].to_pylist()
                return answers(run, good) if good else found
            for each in keys[:3]:
                found |= answers(run, [each])
        return found

    def _found(self, answers, keys):
        """An error for each key that has one. What is unsupported is left out."""
        try:
            return answers(lambda sql: self._ctx.sql(sql).to_arrow(), keys)
        except DFSchemaError as error:
            if len(keys) > 1 and getattr(error, "line", None) is None:
                return {at: e for each in keys for at, e in self._found(answers, [each]).items()}
            return {} if isinstance(error, UnsupportedError) else dict.fromkeys(keys, error)

    def _shown(self, call, start, stop):
        names = [each for each in re.findall(r"\w+", call) if each in self._table.column_names[1:]]
        if not names:
            return ""
        listed = ", ".join(f"{each}::VARCHAR" for each in names)
        rows = self.connection.sql(f"SELECT {listed} FROM t WHERE id >= {start} AND id < {stop}")
        return f" at {rows.fetchall()}"


def differences(names=(), part=0, parts=1, stride=1):
    sweep = Sweep()
    if "cast" in names or not names:
        found = (sweep.difference("", each, "scalar") for each in list(casts())[part::parts])
        yield from (each for each in found if each and not KNOWN.search(each))
    for name, signatures in list(_signatures(sweep.connection).items())[part::parts]:
        if (name in names or not names) and not _VARIES.search(name):
            for call, kind in list(calls(name, signatures).items())[::stride]:
                if found := sweep.difference(name, call, kind):
                    yield from [found] * (not KNOWN.search(found))


if __name__ == "__main__":
    for line in differences(sys.argv[1:]):
        print(line.replace("\n", " "), flush=True)
