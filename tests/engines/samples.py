"""A table of awkward values, and the arguments that stand for each kind of parameter."""

import datetime as dt
import random
from decimal import Decimal

import pyarrow as pa

ROWS, COPIES = 90, 3

_DAYS = "2024-01-31 2024-02-29 2023-02-28 2023-12-31 2024-01-01"
_DAYS += " 2021-01-03 1969-12-31 2000-03-31 2024-04-30 1900-06-15"
_TIMES = "00:00:00 23:59:59.999999 12:30:45.5 00:00:00 01:02:03 13:05:09.123456"
_DATES = [dt.date.fromisoformat(each) for each in _DAYS.split()]
_CLOCK = [dt.time.fromisoformat(each) for each in _TIMES.split()]
_MOMENTS = [dt.datetime.combine(day, time) for day in _DATES for time in _CLOCK]
_TEXTS = [
    "",
    " ",
    "a",
    "A",
    "ab",
    "abcabc",
    " a b ",
    "a,b,,c",
    ",",
    "Émile ß",
    "é",
    "日本語",
    "a%",
    "_",
]
_TEXTS += ["a_b\\", "line\n", "x😀y", "It's 12-ab", "aaa", "Hello wORLD"]
_NUMERALS = [
    "0",
    "12",
    "-7",
    " 3 ",
    "1.5",
    "-2.50",
    "1e2",
    "12abc",
    "",
    "abc",
    "+4",
    ".5",
    "true",
    "f",
]
_DATE_TEXTS = [
    "2024-01-31",
    "2024-02-29 12:30:45",
    "2023-12-31T23:59:59.5",
    "2024-2-3",
    "2023-02-30",
    "",
]
_DATE_TEXTS += ["1969-12-31", "2024-03-31 01:02", "20240131", "soon", "31/01/2024", "12:30:45"]
_SMALL = [0, 0, 1, 1, 2, 2, 3, 5, 7, 12, 31, 33, 100, -1, -1, -2, -3, -7, -100]
_FRACTIONS = "0 1 -1 2 0.5 -0.5 1.5 2.5 -2.5 0.125 2.675 10 1234.565 -99.995 0.001 25 150"

_COLUMNS = {
    "i": (pa.int32(), _SMALL),
    "b": (pa.int64(), _SMALL),
    "w": (pa.int64(), [0, 3, -1, 2**31, -(2**31), 2**53 + 1, 2**63 - 1, 1700000000, 86399]),
    "n": (pa.decimal128(12, 3), list(map(Decimal, _FRACTIONS.split()))),
    "f": (pa.float64(), [*map(float, _FRACTIONS.split()), 1 / 3, 1e-7, 1e17, 0.1 + 0.2]),
    "s": (pa.string(), _TEXTS),
    "q": (pa.string(), _NUMERALS),
    "e": (pa.string(), _DATE_TEXTS),
    "o": (pa.bool_(), [True, False]),
    "y": (pa.binary(), [b"", b"a", b"\x00\xff", "é".encode()]),
    "d": (pa.date32(), _DATES),
    "t": (pa.timestamp("us"), _MOMENTS),
    "r": (pa.float32(), [0.0, 1.0, -2.5, 0.1, 1234.5, 3.0]),
    "c": (pa.time64("us"), _CLOCK),
    "u": (pa.float64(), [float("nan"), float("inf"), -float("inf"), 0.0, 1.0, -2.0]),
    "l": (pa.list_(pa.int32()), [[], [1], [3, 1, 2], [1, None, 1], [None], [2, 2, 7, 0, -1]]),
    "x": (pa.list_(pa.string()), [[], ["a"], ["ab", None, "", "A"], [None], ["é", "a", "a"]]),
    "z": (pa.timestamp("us", "UTC"), _MOMENTS),
}
_COLUMNS_OF = {"sqlite": "ibwnfsqeoydt", "mysql": "ibwnfsqeoydtc", "spark": "ibwnfsqeoydtrulx"}


def samples(dialect):
    """Each letter has several columns, one for each argument. `g` makes groups of all sizes."""
    rng = random.Random(0)
    groups = [int(each**0.7) for each in range(ROWS)]
    table = {"id": pa.array(range(ROWS), pa.int32()), "g": pa.array(groups, pa.int32())}
    for letter in _COLUMNS_OF.get(dialect, _COLUMNS):
        type, values = _COLUMNS[letter]
        for copy in range(COPIES):
            drawn = ([*values, *[None] * (1 + len(values) // 10)] * ROWS)[:ROWS]
            table[f"{letter}{copy}"] = pa.array([None, *rng.sample(drawn, ROWS - 1)], type)
    return pa.table(table)


_PATTERNS = [
    "'a'",
    "'^a'",
    "'b$'",
    "'(a)(b)?'",
    "'[a-c]+'",
    "'(.)b'",
    "','",
    r"'\d+'",
    r"'\w+'",
    r"'\s'",
]
_PATTERNS += ["'a|ab'", "'.'", "'[^a]'", "'[[:digit:]]'", "'a*'", "'(?i)É'"]
_STRINGS = ["'a'", "''", "','", "'ab'", "'A'", "'!'", "'12:30:45'"]
_STRINGS += ["'1 day'", "'-2 months'", "'start of month'", "'+1 year'", "'3 hours'"]
_FORMATS = [
    "'YYYY-MM-DD'",
    "'yyyy-MM-dd'",
    "'%Y-%m-%d'",
    "'DD/MM/YYYY'",
    "'dd/MM/yyyy'",
    "'%d/%m/%Y'",
]
_FORMATS += [
    "'YYYY-MM-DD HH24:MI:SS'",
    "'yyyy-MM-dd HH:mm:ss'",
    "'%Y-%m-%d %H:%i:%s'",
    "'yyyyMMdd'",
]
_DAY_COUNTS = ["INTERVAL '1' MONTH", "INTERVAL '-1' YEAR", "INTERVAL '30' DAY"]
_INTERVALS = [*_DAY_COUNTS, "INTERVAL '25' HOUR", "INTERVAL '90' SECOND"]

# A letter stands for its columns.
ARGUMENTS = {
    "any": [*"isdnl", "NULL"],
    "scalar": [*"ifsdnte"],
    "bool": ["o", "NULL"],
    "int": [*"ibw", "2"],
    "int4": ["i", "2"],
    "int8": [*"bw"],
    "long": [*"ibwo", "-2"],
    "count": ["i", "2"],
    "decimal": ["n", "2.50"],
    "exact": [*"inw", "0.7"],
    "float4": ["r"],
    "float": [*"fu"],
    "true_float": [*"fu"],
    "stand_in": ["(n0 / 3)"],
    "number": [*"ibnfu"],
    "double": [*"finu", "0.5"],
    "text": [*"sqe", "'ab'", "'A'", "'é'"],
    "stored": ["s"],
    "sized": ["CAST(s0 AS VARCHAR(3))"],
    "unsized": ["s"],
    "str": [*"sindot", "'ab'"],
    "printed": [*"sindof"],
    "scaled": ["n", "(n0 * 1.5)"],
    "numeral": ["'12'", "'-2.5'"],
    "blob": ["y"],
    "date": ["d", "'2024-01-31'"],
    "day": [*"dte", "'2024-01-31'"],
    "time": ["c"],
    "naive": ["t"],
    "instant": ["z"],
    "timestamp": [*"tdze", "'2024-01-31'", "'2024-02-29 12:30:45'"],
    "days": _DAY_COUNTS,
    "interval": [*_INTERVALS, "(t0 - t1)"],
    "uuid": ["CAST('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11' AS UUID)"],
    "list": [*"lx", "array(l0, l1)"],
    "flat": [*"lx"],
    "texts": ["x"],
    "map": ["map('a', i0, 'ab', i1)", "map(1, s0)"],
    "struct": ["named_struct('a', i0, 'ab', s0)"],
    "null": ["NULL"],
    "true": ["true"],
    "false": ["false"],
    "one": ["1"],
    "digits": ["0", "1", "2", "-1", "5", "-2"],
    "natural": ["0", "1", "2", "9"],
    "positive": ["1", "2", "5", "256"],
    "nonzero": ["2", "-1"],
    "fraction": ["0", "0.5", "0.3", "1"],
    "zone": ["'UTC'", "'Europe/Paris'", "'America/New_York'"],
    "string": [*_STRINGS, "'%Y-%m-%d'", "'yyyy-MM-dd'", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"],
    "plain": ["'a%'", "'_'", "'%É%'", "''", "'a*'", "'?'"],
    "similar": ["'a%'", "'(a|A)_*'", "'[a-c]+'", "'a.'"],
    "replacement": ["''", "'-'", r"'<\1>'", "'[$1]'"],
    "layout": _FORMATS,
    "lambda1": ["e -> e IS NULL", "e -> e > 1", "e -> e + 1"],
    "lambda2": ["(e, k) -> e > k", "(e, k) -> e + k"],
    **dict.fromkeys(("test", "regex", "regexes"), _PATTERNS),
    **dict.fromkeys("TE", (*"isndft", "NULL")),
}
TYPES = {
    "int": ["INTEGER", "BIGINT", "SMALLINT"],
    "int4": ["INTEGER"],
    "number": ["INTEGER", "DECIMAL(5, 1)"],
    "decimal": ["DECIMAL(8, 2)", "DECIMAL(20, 0)"],
    "float": ["DOUBLE PRECISION", "DOUBLE", "REAL"],
    "text": ["TEXT", "CHAR", "STRING"],
    "bool": ["BOOLEAN"],
    "blob": ["BINARY"],
    "date": ["DATE"],
    "time": ["TIME"],
    "timestamp": ["TIMESTAMP", "DATETIME(6)"],
    "instant": ["TIMESTAMPTZ"],
    "interval": ["INTERVAL"],
    "uuid": ["UUID"],
    "flat": ["TEXT[]", "BIGINT[]", "ARRAY<STRING>"],
}
