"""Dates, times and intervals against DuckDB: the types, the values and the rows that fail."""

import pickle
import random
from datetime import UTC, date, datetime
from functools import partial
from itertools import product

import pyarrow as pa
import pytest

from dfschema import SessionContext
from dfschema.errors import ExecutionError
from dfschema.expr import build
from dfschema.expr.nodes import ColumnRef
from dfschema.functions.scalar import date_parts, intervals
from dfschema.types import DATE, INTERVAL, TIMESTAMPTZ
from dfschema.types.casts.units import PARTS
from tests.expr.oracle import COLUMNS, DAY, ask, check, comparable, evaluate, pairs, sample

HOUR = 3_600 * 10**9
DAYS = [
    *(date(*each) for each in [(2024, 1, 31), (2024, 2, 29), (2023, 1, 1), (2000, 12, 31)]),
    *(date(*each) for each in [(2021, 1, 3), (2024, 12, 30), (1969, 12, 31), (1900, 3, 31)]),
]
DATES = pa.concat_arrays([pa.array(DAYS), COLUMNS["DATE"], pa.array([-800_000, 2 * 10**7], DATE)])
TIMESTAMPS = pa.concat_arrays(
    [
        pa.array([datetime(*each.timetuple()[:3], 13, 4, 5, 678_901) for each in DAYS]),
        COLUMNS["TIMESTAMP"],
    ]
)
INTERVALS = pa.array(
    [
        *(None, (0, 0, 0), (1, 0, 0), (0, 30, 0), (0, 0, 24 * HOUR), (0, 1, 0), (-13, 0, 0)),
        *((-2, 30, 0), (1, 0, -20 * HOUR)),
        *((1, -1, 1_000), (1_214, 45, 30 * HOUR + 61_500_700_000), (-5, -10, -HOUR - 1_500_000)),
    ],
    INTERVAL,
)
HUGE_INTERVALS = pa.array([(2**31 - 1, 0, 0), (0, -(2**31) + 1, 0), (1, 1, 0)], INTERVAL)
TEMPORALS = {
    "DATE": DATES,
    "TIMESTAMP": TIMESTAMPS,
    # With a zone, DuckDB mishandles the fractions of seconds before 1970.
    "TIMESTAMPTZ": pa.array([None, 0, 1_706_706_245_500_000, 978_267_845_250_000], TIMESTAMPTZ),
    "TIMESTAMP_S": COLUMNS["TIMESTAMP_S"],
    "TIMESTAMP_NS": COLUMNS["TIMESTAMP_NS"],
    "TIME": COLUMNS["TIME"],
    "INTERVAL": INTERVALS,
    "DURATION": pa.array([None, 0, -1, 90, 40 * DAY], pa.duration("s")),
}
OPERANDS = TEMPORALS | {"INTEGER": COLUMNS["INTEGER"], "BIGINT": COLUMNS["BIGINT"]}
# DuckDB alone refuses to mix nanoseconds with a zone.
SUMS = [
    each
    for each in product("+-", OPERANDS, TEMPORALS)
    if not {"TIMESTAMP_NS", "TIMESTAMPTZ"} <= set(each)
]
ALL_PARTS = sorted(set(PARTS.values()))


def call(name, *constants):
    return partial(build.call, name, *map(build.literal, constants))


def formatted(name, format):
    return lambda value: build.call(name, value, build.literal(format))


def has_part(part, type):
    """DuckDB finds that a type lacks a part only when a row arrives."""
    if type == "TIME":
        return part.endswith(("hour", "minute", "second", "epoch"))
    if type in ("INTERVAL", "DURATION"):
        return (
            not part.startswith(("dayof", "iso", "timezone", "era", "julian"))
            and "week" not in part
        )
    return type != "DATE" or not part.startswith("timezone")


@pytest.mark.parametrize(("symbol", "left", "right"), sample(SUMS, 40, "sums"))
def test_sums_and_differences(symbol, left, right):
    check(f"a {symbol} b", call(symbol), *pairs(OPERANDS[left], OPERANDS[right]))


@pytest.mark.parametrize("symbol", "+-")
def test_overflow(symbol):
    for left in DATES, TIMESTAMPS, HUGE_INTERVALS:
        check(f"a {symbol} b", call(symbol), *pairs(left, HUGE_INTERVALS))
    check(f"a {symbol} b", call(symbol), *pairs(DATES, COLUMNS["INTEGER"]))


def test_scaling_intervals():
    factors = pa.array([None, 0.0, 1.0, -0.5, 1.37, 7.0, 1 / 3, 0.99, float("nan"), 1e300])
    check("a * b", call("*"), *pairs(INTERVALS, factors))
    check("a / b", call("/"), *pairs(INTERVALS, factors))
    check("a * b", call("*"), *pairs(pa.array([None, 0, -3, 1_000]), INTERVALS))
    check("a * b", call("*"), *pairs(HUGE_INTERVALS, COLUMNS["BIGINT"]))
    check("-a", call("negate"), INTERVALS)


@pytest.mark.parametrize("symbol", ["=", "<", ">="])
def test_comparing_intervals(symbol):
    for other in INTERVALS, TEMPORALS["DURATION"]:
        check(f"a {symbol} b", call(symbol), *pairs(INTERVALS, other))


@pytest.mark.parametrize(
    ("part", "type"),
    sample((each for each in product(ALL_PARTS, TEMPORALS) if has_part(*each)), 40, "parts"),
)
def test_parts(part, type):
    check(f"date_part('{part}', a)", call("date_part", part), TEMPORALS[type])


def test_a_function_for_each_part():
    names = [each.name for each in date_parts.FUNCTIONS if each.name in PARTS]
    # Many days close together take another path than a few far apart.
    for days in DATES, pa.array(range(10_500, 12_000), DATE):
        instants = days.cast(pa.timestamp("us"))
        expected = ask(", ".join(f"{name}(a)" for name in names), instants)
        for name, column in zip(names, expected.columns, strict=True):
            found = evaluate(build.call(name, ColumnRef(0, instants.type, "a")), instants)
            assert found.equals(column.combine_chunks()), name


UNITS = [each for each in ALL_PARTS if not each.startswith(("era", "timezone"))]


@pytest.mark.parametrize(
    ("part", "type"),
    sample(product(UNITS, [each for each in TEMPORALS if each != "TIME"]), 25, "trunc"),
)
def test_truncation(part, type):
    check(f"date_trunc('{part}', a)", call("date_trunc", part), TEMPORALS[type])


@pytest.mark.parametrize(
    ("name", "part", "type"),
    sample(product(["date_diff", "date_sub"], UNITS, ["DATE", "TIMESTAMP"]), 30, "diff"),
)
def test_distances(name, part, type):
    values = TEMPORALS[type]
    check(f"{name}('{part}', a, b)", call(name, part), *pairs(values, values))


def test_age():
    check("age(a, b)", call("age"), *pairs(TIMESTAMPS, TIMESTAMPS))


NAMES = ["last_day", "dayname", "monthname", "nanosecond", "epoch_us", "epoch_ns"]


@pytest.mark.parametrize(("name", "type"), sample(product(NAMES, TEMPORALS), 16, "others"))
def test_other_functions_of_one_value(name, type):
    check(f"{name}(a)", call(name), TEMPORALS[type])


def test_epoch_ms():
    for type in "DATE", "TIMESTAMP", "TIMESTAMPTZ", "TIME", "INTERVAL", "BIGINT":
        check("epoch_ms(a)", call("epoch_ms"), OPERANDS[type])


def test_making_values():
    for function in intervals.FUNCTIONS:
        check(f"{function.name}(a)", call(function.name), pa.array([None, -3, 90]))
    seconds = pa.array([None, 0.0, 1.0000017, 59.5, 60.0, 60.5, 61.0, -1.0, 1e300])
    for name in "to_seconds", "to_milliseconds", "to_timestamp":
        check(f"{name}(a)", call(name), seconds)
    fields = product([None, -1, 1900, 2024, 2**40], [0, 2, 12, 13], [0, 1, 29, 31, 32])
    check("make_date(a, b, c)", call("make_date"), *map(pa.array, zip(*fields, strict=True)))
    fields = product([-1, 0, 23, 24], [0, 59, 60], seconds.to_pylist())
    check("make_time(a, b, c)", call("make_time"), *map(pa.array, zip(*fields, strict=True)))


def test_intervals_from_text():
    rng = random.Random(1)
    numbers = ["1", "-2", "0", "1.5", "1.55", "-0.25", "3.", "7.123", "12.999"]
    units = [name for name, part in PARTS.items() if part in intervals.UNITS]
    texts = [
        " ".join(f"{rng.choice(numbers)} {rng.choice(units)}" for _ in range(rng.randint(1, 3)))
        for _ in range(400)
    ]
    texts += [None, "", "x", "3", "-1.5", "1d2h", "1 DAY AGO", "@ 1 day 01:02:03.5", "-01:02"]
    texts += ["100:00:00", "1:60", "1 day 5", "+1 day", ".5 day", "P1D", "3000000000 days"]
    texts += ["1 day -01:02:03.1234567", " 1 year  2 mons ", "1 day, 2 hours", "ago", "1 ago"]
    check("CAST(a AS INTERVAL)", lambda a: build.cast(a, INTERVAL), pa.array(texts))


@pytest.mark.parametrize("type", ["DATE", "TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_NS"])
def test_strftime(type):
    specifiers = [*"aAbBcdfgGhHIjmMnpSTuUVwWxXyYzZ%", *(f"-{each}" for each in "dHIjmMSy")]
    for format in "é".join(f"%{each}" for each in specifiers), "no field":
        check(f"strftime(a, '{format}')", formatted("strftime", format), TEMPORALS[type])
    check("strftime('%c', a)", call("strftime", "%c"), TEMPORALS[type])


@pytest.mark.parametrize(
    ("format", "texts"),
    [
        ("%Y-%m-%d", ["2020-1-5", " 2020-02-29  ", "20-1-5", "2021-02-29", "12020-02-03", ""]),
        ("%Y%m%d", ["20200203", "2020023", "202023", "20201301"]),
        ("%a, %d %b %y", ["Mon, 5 jAn 69", "Mon,   5 Jan 68", "Mon, 5Jan 68", "Mon, 5 July 68"]),
        ("%B (%I:%M %p)", ["May (12:30 am)", "May (12:30 PM)", "May (1:2 pm)", "May (0:30 am)"]),
        ("%c.%f", ["2020-01-02 03:04:05.5", "2020-01-02 24:00:00.0", "2020-01-02 03:04:60.0"]),
        ("%S.%n", ["1.123456789", "1.1234567891"]),
        ("%Y %j%%", ["2021 60%", "2020 366%", "2021 366%", "2021 0%"]),
        ("%x %z", ["2020-01-01 +0130", "2020-01-01 -01:30", "2020-01-01 +02", "2020-01-01 Z"]),
    ],
)
def test_strptime(format, texts):
    check(f"strptime(a, '{format}')", formatted("strptime", format), pa.array([None, *texts]))


def test_calls_survive_pickle():
    day = ColumnRef(0, DATE, "a")
    later = build.call("+", day, build.cast(build.literal("1 month 2 hours"), INTERVAL))
    text = call("strftime", "%c")(call("date_trunc", "hour")(later))
    for expr in text, call("year")(later), call("date_part", "dow")(later), call("dayname")(day):
        copy = pickle.loads(pickle.dumps(expr))
        assert copy == expr
        assert comparable(evaluate(copy, DATES)) == comparable(evaluate(expr, DATES))


@pytest.mark.parametrize(
    ("bound", "is_cast"),
    [
        ("DATE '2024-01-31' + INTERVAL '1' MONTH - INTERVAL 2 DAY", False),
        ("TIMESTAMP '2024-01-31 00:00:00'", False),
        ("DATE '2024-01-31' + INTERVAL 1 HOUR", True),
    ],
)
def test_a_date_column_stays_a_date_beside_midnight(bound, is_cast):
    ctx = SessionContext()
    ctx.register("t", pa.table({"d": DAYS}))
    plan = str(ctx.sql(f"SELECT 1 FROM t WHERE d < {bound}").logical_plan())
    assert ("CAST(d#" in plan) == is_cast


def test_the_clock_is_read_once_for_a_query():
    ctx = SessionContext()
    ctx.sql("CREATE VIEW earlier AS SELECT now() AS a; SELECT * FROM earlier")
    before = datetime.now(UTC)
    query = ctx.sql(
        "SELECT a, current_timestamp AS b,"
        " localtimestamp AS c, current_date AS d, today() AS e FROM earlier"
    )
    (row,) = query.to_arrow().to_pylist()
    now = row["a"]
    assert before <= now <= datetime.now(UTC)
    assert list(row.values()) == [now, now, now.replace(tzinfo=None), now.date(), now.date()]


@pytest.mark.parametrize(
    "text",
    [
        *("2 days ago", "@2 days ago", "-2 DAYS AGO", "1.5 days", "1 day -01:00", "1 day1:00"),
        *("@ 1", "1:02:03.1234567", "1:02:60", ".5 days", "1,5 days", "1_000 days", "- 2 days"),
        *("1 day 2", "1 h 30", "01:00 1 day", "P1D", "1 day ago ago", "x 2 days"),
    ],
)
def test_an_interval_literal_means_its_whole_text(text):
    [expected] = ask(f"TRY_CAST('{text}' AS INTERVAL)::VARCHAR", pa.array([1]))[0].to_pylist()
    query = SessionContext().sql(f"SELECT (INTERVAL '{text}')::VARCHAR")
    if expected is None:
        with pytest.raises(ExecutionError, match="Cannot cast"):
            query.to_arrow()
    else:
        assert query.to_arrow()[0].to_pylist() == [expected]
