"""The names of the units of time and of the parts of a date, with their lengths."""

MICROS_PER_SECOND = 10**6
DAYS_PER_MONTH = 30
"""How long an interval's month is wherever no date says otherwise."""

MONTHS_IN = {
    "millennium": 12_000,
    "century": 1_200,
    "decade": 120,
    "year": 12,
    "quarter": 3,
    "month": 1,
}
DAYS_IN = {"week": 7, "day": 1}
MICROS_IN = {
    "hour": 3_600 * MICROS_PER_SECOND,
    "minute": 60 * MICROS_PER_SECOND,
    "second": MICROS_PER_SECOND,
    "millisecond": 1_000,
    "microsecond": 1,
}
UNITS = (*MONTHS_IN, *DAYS_IN, *MICROS_IN)

_SYNONYMS = {
    "millennium": "millennia millenniums millenium mil mils",
    "century": "centuries cent c",
    "decade": "decades dec decs",
    "year": "years yr yrs y",
    "quarter": "quarters",
    "month": "months mon mons",
    "week": "weeks weekofyear w",
    "day": "days dayofmonth d",
    "hour": "hours hr hrs h",
    "minute": "minutes min mins m",
    "second": "seconds sec secs s",
    "millisecond": "milliseconds msecond mseconds msec msecs ms",
    "microsecond": "microseconds usecond useconds usec usecs us",
    "dayofweek": "dow weekday",
    "dayofyear": "doy",
    "epoch": "",
    "era": "",
    "isodow": "",
    "isoyear": "",
    "julian": "jd",
    "timezone": "",
    "timezone_hour": "",
    "timezone_minute": "",
    "yearweek": "",
}
PARTS = {name: part for part, others in _SYNONYMS.items() for name in (part, *others.split())}
"""The unit or the part of a date that each lower-case spelling stands for."""
