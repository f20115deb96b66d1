"""Awkward values of each of DuckDB's types, as SQL. A LARGE one is kept from what makes so many."""

import re


def _texts(listed):
    return [f"'{each}'" for each in listed.split("|")]


_SMALL = ["0", "1", "2", "3", "7", "12", "30", "100", "-1", "-2", "-5", "-100"]
_FRACTIONS = ["0", "1", "-1", "0.5", "2.5", "-2.5", "3.75", "10", "-7.1", "99.9"]
_DAYS = "2024-01-31|2024-02-29|2021-01-03|1969-12-31|2000-01-01|0001-01-01|0044-03-15 (BC)"
_DAYS += "|0001-12-31 (BC)|12345-06-07|2023-12-31"
_RECENT = "2024-01-31 12:30:45.5|1969-12-31 23:59:59.999999|2021-01-03|2024-03-31 01:02:03"
_MOMENTS = f"{_RECENT}|0044-03-15 (BC) 10:20:30.25|0001-01-01|2000-02-29 23:00:00"
_TEXTS = "| |a|A|ab|abcabc| a b |a,b,,c|,|Émile ß|日本語|a%|x😀y|12|-1.5|a/b.c/|it''s|aaa|e\u0301"

VALUES = {
    "BOOLEAN": ["true", "false"],
    **dict.fromkeys(("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"), _SMALL),
    **dict.fromkeys(("UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT"), _SMALL[:8]),
    "LARGE INTEGER": ["2147483647", "-2147483647", "65536", "1"],
    "LARGE BIGINT": ["9223372036854775807", "-9007199254740993", "4294967296", "1700000000", "1"],
    "FLOAT": _FRACTIONS,
    "DOUBLE": [*_FRACTIONS, "1e-7", "0.1"],
    "LARGE DOUBLE": [*_texts("nan|inf|-inf|-0.0"), "1e17", "1", "2"],
    "DECIMAL(4,1)": _FRACTIONS,
    "DECIMAL(18,6)": [*_FRACTIONS, "0.000005"],
    "DECIMAL(38,10)": [*_FRACTIONS, "-0.0000000005"],
    "VARCHAR": _texts(_TEXTS),
    "BLOB": _texts("|a|abc|\\x00\\xFF"),
    "DATE": _texts(_DAYS),
    "LARGE DATE": _texts("infinity|-infinity|2024-01-31"),
    "TIME": _texts("00:00:00|23:59:59.999999|12:30:45.5|01:02:03"),
    "TIMESTAMP": _texts(_MOMENTS),
    "LARGE TIMESTAMP": _texts("infinity|-infinity|2024-01-31"),
    # Before year 1, DuckDB gives these the years of ICU, which have no sign.
    "TIMESTAMPTZ": _texts(f"{_RECENT}|2000-02-29 23:00:00"),
    "TIMESTAMP_NS": _texts(f"{_RECENT}|2001-02-03 04:05:06.123456789"),
    "INTERVAL": _texts(
        "0 days|1 month|-14 months|45 days|-3 days|1 year 2 days 03:04:05.5|-900 hours"
    ),
    "INTEGER[]": ["[]", "[1]", "[3, 1, 2]", "[1, NULL, 1]", "[NULL]", "[2, 2, 7, 0, -1]"],
    "BIGINT[]": ["[]", "[1]", "[3, 1, 2]", "[0, -1, 9]", "[NULL, 2]"],
    "DOUBLE[]": ["[]", "[1.5]", "[3, -1, 2]", "[0, 0, 0]", "[NULL, 2]", "['nan'::DOUBLE, 1]"],
    "DECIMAL(4,1)[]": ["[]", "[1.5]", "[3, -1, 2.5]", "[NULL, 2]"],
    "BOOLEAN[]": ["[]", "[true]", "[false, true, true]", "[NULL, false]"],
    "VARCHAR[]": ["[]", "['a']", "['ab', NULL, '', 'A']", "[NULL]", "['é', 'a', 'a']"],
    "DATE[]": ["[]", "['2024-01-31', '0044-03-15 (BC)']", "[NULL, '2000-01-01']"],
    "INTEGER[][]": ["[]", "[[]]", "[[1], NULL, [1]]", "[[3, 1, 2], [NULL]]"],
    "STRUCT(a INTEGER, b VARCHAR)": ["(1, 'a')", "(NULL, NULL)", "(1, NULL)", "(-2, '')"],
    "STRUCT(a INTEGER, b VARCHAR)[]": ["[]", "[(1, 'a'), (2, NULL)]", "[NULL, (1, 'a')]"],
    "MAP(VARCHAR, INTEGER)": ["MAP {}", "MAP {'a': 1}", "MAP {'ab': NULL, '': 2}"],
}
EVERY_KIND = [
    *("BOOLEAN", "INTEGER", "BIGINT", "UBIGINT", "DOUBLE", "LARGE DOUBLE", "DECIMAL(4,1)"),
    *("VARCHAR", "BLOB", "DATE", "TIME", "TIMESTAMP", "INTERVAL", "INTEGER[]", "VARCHAR[]"),
    *("DOUBLE[]", "DECIMAL(4,1)[]", "BOOLEAN[]", "INTEGER[][]", "STRUCT(a INTEGER, b VARCHAR)"),
    "MAP(VARCHAR, INTEGER)",
]
ALIASES = {"TIMESTAMP WITH TIME ZONE": "TIMESTAMPTZ", "FLOAT[]": "DOUBLE[]"}
CONSTANTS = _texts(
    "year|month|week|day|hour|second|century|millennium|decade|dow|era|isoyear|epoch|yearweek|julian"
    "|UTC|Europe/Paris|%Y-%m-%d|%y %j %a %U|%s %d|{}|(a)(b)?|[a-c]+|^|g|i|sum|min|DESC|NULLS FIRST"
)

_KNOWN = [
    # An error of ours at a limit, or for a mixture that DuckDB lets pass only where it is NULL.
    r"overflows|does not fit|Cannot mix|must be BOOLEAN|is not a date|cannot take the era",
    r'_resize" does not|_slice"\(.*varchar1|_(con)?cat"\(\)|^\+ .*(list|\[)',
    r'^"array_pop_.*(blob|BLOB)',
    r'^"(\+"\(\)|add"\(.*list\d\)|add"\(\[[^]]*]\)|cast_to_type|="\(.*BOOLEAN for)',
    r"Cannot cast .+\[] to",
    r'^"add".* does not take \((\S*\[]|STRUCT.*\[])?\) |^"nullif".*Cannot cast|NULL\[]\) \(line',
    # DuckDB's own ORDER BY moves the rows of an UNNEST.
    r'^"regexp_split_to_table"',
    # Either of two equal rows may win, and an infinity among moments may give NaN.
    r'^"(arg_?(min|max)|m.._by)\w*"(.*CAST|.*, .*, .*, |.*NULL)|^"(regr|covar)_.*(inf|nan)',
    # DuckDB disagrees with its own comparison of intervals, and with its own list_contains.
    r'^"(least|greatest|min|max)".*(?i:interval)|^"contains".*NULL',
    # For a TIMESTAMPTZ it counts months from the later end.
    r'^"date_?sub".*(?i:timestamptz)',
    # The last digit of an interpolation. DuckDB cuts off where we round.
    r'^"(avg|mean)".*(?i:interval|timestamp_ns)|^"quantile.*infinity',
]
KNOWN = re.compile("|".join(_KNOWN))
