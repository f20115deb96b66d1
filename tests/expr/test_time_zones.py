"""AT TIME ZONE against DuckDB."""

import random
from datetime import datetime, timedelta

import pyarrow as pa
import pytest

from dfschema import SessionContext
from dfschema.errors import ExecutionError
from dfschema.types import TIMESTAMP, TIMESTAMPTZ
from tests.expr.function_checks import check_call
from tests.expr.oracle import DAY, connection

ZONES = [
    *("America/New_York", "europe/london", "Australia/Lord_Howe", "Pacific/Apia", "Asia/Kolkata"),
    *("UTC", "PST", "EST", "UTC+3", "GMT-03:30", "Etc/GMT+3", None),
]
CHANGES = [
    (2024, 3, 10),
    (2024, 11, 3),
    (2024, 3, 31),
    (2024, 10, 27),
    (2024, 4, 6),
    (2011, 12, 30),
]


@pytest.mark.parametrize("type", [TIMESTAMP, TIMESTAMPTZ])
def test_gaps_and_overlaps(type):
    times = [datetime(*day) + timedelta(minutes=30 * n) for day in CHANGES for n in range(56)]
    times += [each - timedelta(microseconds=1) for each in times]
    check_call("timezone", pa.array(ZONES), pa.array([*times, None]).view(type))


@pytest.mark.parametrize("type", [TIMESTAMP, TIMESTAMPTZ])
def test_far_years(type):
    draw = random.Random(1).randrange
    seconds = [draw(-days * DAY, days * DAY) for days in (10**5, 10**6, 10**8) for _ in range(30)]
    check_call("timezone", pa.array(ZONES[:3]), pa.array([each * 10**6 for each in seconds], type))


@pytest.mark.parametrize(
    "value",
    [
        "DATE '2024-07-01' AT TIME ZONE z",
        "'2024-07-01 00:00:00.123456789'::TIMESTAMP_NS AT TIME ZONE z AT TIME ZONE 'UTC'",
        "TIMESTAMP '2024-07-01' AT TIME ZONE z + INTERVAL 1 HOUR",
        "TIMESTAMPTZ '2024-07-01 00:00:00+02' AT TIME ZONE ('Asia/' || 'Tokyo')",
        "TIMESTAMP '2024-07-01' AT TIME ZONE NULL",
    ],
)
def test_syntax(value):
    sql = f"SELECT ({value})::VARCHAR AS v FROM (VALUES ('Europe/Paris'), (NULL)) t(z)"
    expected = connection().sql(sql).to_arrow_table().to_pylist()
    assert SessionContext().sql(sql).to_arrow().to_pylist() == expected


@pytest.mark.parametrize("zone", ["Mars/Olympus", "", "localtime", "../UTC", "+03:00", "UTC+24"])
def test_an_unknown_zone(zone):
    with pytest.raises(ExecutionError, match="is not a time zone"):
        SessionContext().sql(f"SELECT now() AT TIME ZONE '{zone}'").to_arrow()
