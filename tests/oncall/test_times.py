"""Times as people type them for a maintenance window."""

import argparse
import shlex
import time
from datetime import datetime

import pytest

from faultd.cli import maintenance, times
from faultd.errors import InputError
from faultd.protocol.schedule import zone_named
from faultd.service.oncall.planned_work import Plan


def at(text):
    return datetime.fromisoformat(text).timestamp()


NOON_S = at("2026-03-28T12:00+01:00")  # summer time starts tonight


@pytest.fixture(autouse=True)
def _in_paris(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Europe/Paris")
        time.tzset()
        yield
    time.tzset()


def planned(flags, now_s=NOON_S):
    maintenance.configure(parser := argparse.ArgumentParser())
    arguments = parser.parse_args(["x", *shlex.split(flags)])
    zone = arguments.zone and zone_named(arguments.zone)
    return Plan(**maintenance.plan_of(arguments, now_s, zone)[0])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("22:00", "2026-03-28T21:00Z"),
        ("6:00", "2026-03-29T04:00Z"),
        ("10 pm", "2026-03-28T21:00Z"),
        ("12:30am", "2026-03-28T23:30Z"),
        ("9:30 utc", "2026-03-29T09:30Z"),
        ("18:00 EDT", "2026-03-28T22:00Z"),
        ("Tomorrow 11:55", "2026-03-29T09:55Z"),
        ("yesterday 23:00", "2026-03-27T22:00Z"),
        ("2026-04-01", "2026-03-31T22:00Z"),
        ("2026-04-01  9:05", "2026-04-01T07:05Z"),
        ("2026-04-01\u00a009:05:00 UTC", "2026-04-01T09:05Z"),
        ("2026-04-01t09:05-05:00", "2026-04-01T14:05Z"),
        ("20260401T0905Z", "2026-04-01T09:05Z"),
        ("2026-04-01 09:05 UTC+2", "2026-04-01T07:05Z"),
        ("2026-04-01 09:05 +0530", "2026-04-01T03:35Z"),
        ("2026-12-01 23:00:00 CET", "2026-12-01T22:00Z"),
        ("2026-12-01 23:00 JST", "2026-12-01T14:00Z"),
        ("2026-12-01 23:00 america/new_york", "2026-12-02T04:00Z"),
        ("2026-10-25 02:30 CEST", "2026-10-25T00:30Z"),
        ("2026-10-25 02:30 CET", "2026-10-25T01:30Z"),
        ("1775034300", "2026-04-01T09:05Z"),
        ("1792891800", "2026-10-25T01:30Z"),
    ],
)
def test_a_start_as_people_type_it(typed, meant):
    assert planned(f"--start '{typed}' --for 10m").start == at(meant)


@pytest.mark.parametrize(
    ("flags", "start", "hours"),
    [
        ("--start '2026-06-10 21:00 UTC' --end 22:30", "2026-06-10T21:00Z", 1.5),
        ("--start '2026-06-10 21:00 EDT' --end 01:00", "2026-06-11T01:00Z", 4),
        ("--start '2026-06-10 21:00' --end 23:00 --zone Asia/Tokyo", "2026-06-10T12:00Z", 2),
        ("--start '23:00 CET' --end 05:00", "2026-03-28T22:00Z", 5),
        ("--start 11:55 --end 13:55", "2026-03-28T10:55Z", 2),
        ("--start 11:30 --end 11:45", "2026-03-28T10:30Z", 0.25),
        ("--start 04:00 --end 06:00", "2026-03-29T02:00Z", 2),
        ("--start 'today 08:00' --end 17:00", "2026-03-28T07:00Z", 9),
        ("--start 02:30 --end 04:00 --every tue", "2026-03-31T00:30Z", 1.5),
        ("--start 01:00 --end 05:00 --every sun", "2026-03-29T00:00Z", 4),
    ],
)
def test_a_window_has_the_start_and_length_that_were_meant(flags, start, hours):
    plan = planned(flags)
    assert (plan.start, plan.end - plan.start) == (at(start), hours * 3600)


def test_a_start_just_before_midnight_has_just_passed_and_none_is_the_daemon_s_now():
    assert planned("--start 23:55 --for 1h", at("2026-05-02T00:05+02:00")).start == at(
        "2026-05-01T23:55+02:00"
    )
    assert planned("--for 1h", NOON_S + 0.1234567).start is None


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--start '2026-03-29 02:10' --end 03:20", "--start: 02:10 does not exist on 2026-03-29"),
        ("--start 23:00 --end 02:30", "--end: 02:30 does not exist"),
        ("--start '2026-10-25 02:30' --for 1h", "twice .* 2026-10-25 00:30 or 2026-10-25 01:30"),
        ("--start '2026-03-08 02:30 America/Denver' --for 1h", "exist .* in America/Denver"),
        ("--start 08:00 --end 17:00", "could be today, .* or tomorrow"),
        ("--start '2026-07-01 22:00 CET' --for 1h", "are on CEST"),
        ("--start '2026-07-01 22:00 EST' --for 1h", "are on EDT"),
        ("--start '2026-12-01 22:00 CST' --for 1h", "several time zones"),
        ("--start '22:00 XYZ' --for 1h", "no time zone XYZ"),
        ("--start '22:00 Europe/Berln' --for 1h", "did you mean 'Europe/Berlin'"),
        ("--start '22:00 +02:00' --for 1h --every sun", "by name"),
        ("--start '22:00 JST' --for 1h --every sun", "by name"),
        ("--for 1h --every fortnight", "--every: 'fortnight' should be"),
        ("--for 0m", "more than nothing"),
        ("--for 999999w", "under 100 years"),
        ("--for 1h --until 2026-05-01", "did you mean --end"),
        *[
            (f"--end '{typed}'", "--end: .*should be such as")
            for typed in ("01/02/2026", "25:00", " ", "tonight", "2h", "0001-01-01", "13 pm")
        ],
    ],
)
def test_a_doubtful_time_is_refused_with_the_cause(flags, cause):
    with pytest.raises(InputError, match=cause):
        planned(flags)


def test_durations_need_their_unit():
    spellings = ("90m", "1h30m", "1 h 30 min", "1.5H", "1,5 hours")
    assert {times.duration_s(typed, "--for") for typed in spellings} == {5400}
    for typed in ("90", "1 month", "-1h"):
        with pytest.raises(InputError, match="unit"):
            times.duration_s(typed, "--for")


def test_a_month_is_local_and_times_name_their_zone():
    shown = [times.shown(each) for each in times.month("2026-03", "--month")]
    assert shown == ["2026-03-01 00:00:00 CET", "2026-04-01 00:00:00 CEST"]
