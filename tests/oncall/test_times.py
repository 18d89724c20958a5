import time
from datetime import datetime

import pytest

from faultd.cli import times
from faultd.errors import InputError

NOON_S = datetime.fromisoformat("2026-03-28T12:00+01:00").timestamp()  # summer time starts tonight


@pytest.fixture(autouse=True)
def _in_central_europe(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("22:00", "2026-03-28T21:00Z"),
        ("6:00", "2026-03-29T04:00Z"),
        ("10:30 utc", "2026-03-29T10:30Z"),
        ("2026-04-01", "2026-03-31T22:00Z"),
        ("2026-04-01 9:05", "2026-04-01T07:05Z"),
        ("2026-04-01 09:05:00 UTC", "2026-04-01T09:05Z"),
        ("2026-04-01t09:05-05:00", "2026-04-01T14:05Z"),
        ("1775034300", "2026-04-01T09:05Z"),
    ],
)
def test_times_as_people_type_them(typed, meant):
    assert times.unix_s(typed, "--end", NOON_S) == datetime.fromisoformat(meant).timestamp()


@pytest.mark.parametrize("typed", ["01/02/2026", "25:00", "", "tonight", "2h", "0001-01-01"])
def test_a_doubtful_time_is_refused(typed):
    with pytest.raises(InputError, match=r"--end: .* should be such as"):
        times.unix_s(typed, "--end", NOON_S)


def test_durations_need_their_unit():
    spellings = ("90m", "1h30m", "1 h 30 min", "1.5H", "1,5 hours")
    assert {times.duration_s(typed, "--for") for typed in spellings} == {5400}
    for typed in ("90", "1 month", "-1h"):
        with pytest.raises(InputError, match="unit"):
            times.duration_s(typed, "--for")


def test_a_month_is_local_and_times_name_their_zone():
    shown = [times.local(each) for each in times.month("2026-03", "--month")]
    assert shown == ["2026-03-01 00:00:00 CET", "2026-04-01 00:00:00 CEST"]
