from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from dateutil.rrule import rrulestr

from faultd.errors import InputError
from faultd.service.oncall.planned_work import Plan, PlannedWork
from faultd.service.replication.shared import Shared
from tests.oncall.test_shared import beat
from tests.view.networks import ring

ZONE, RING = ZoneInfo("America/Chicago"), ring()


def at(wall):
    return datetime.fromisoformat(wall).replace(tzinfo=ZONE).timestamp()


def booked(every, start="2027-01-31T01:30", end="2027-01-31T03:30", shared=None, **more):
    work = PlannedWork(shared or Shared(), {})
    plan = Plan(components=["a"], zone=ZONE.key, every=every, start=start, end=end, **more)
    return work, work.plan(plan, RING, at("2027-01-30T12:00"))


@pytest.mark.parametrize(
    ("every", "rule"),
    [
        ("day", "DAILY"),
        ("Sundays", "WEEKLY;BYDAY=SU"),
        ("weekday", "WEEKLY;BYDAY=MO,TU,WE,TH,FR"),
        ("tue, Thursday", "WEEKLY;BYDAY=TU,TH"),
        ("sat - mon", "WEEKLY;BYDAY=SA,SU,MO"),
        ("2 weeks", "WEEKLY;INTERVAL=2"),
        ("month", "MONTHLY;BYMONTHDAY=-1"),
        ("2nd tue", "MONTHLY;BYDAY=2TU"),
        ("last friday", "MONTHLY;BYDAY=-1FR"),
    ],
)
def test_a_year_of_occurrences_is_what_a_calendar_gives(every, rule):
    work, _ = booked(every, until="2028-01-31T23:59")
    first = datetime(2027, 1, 31, 1, 30, tzinfo=ZONE)
    expected = rrulestr(f"FREQ={rule};UNTIL=20280201T055900Z", dtstart=first)
    now_s = first.timestamp() - 1
    for start_s in (each.timestamp() for each in expected):
        assert work.windows(now_s)[0].window.start == start_s
        moments = (start_s - 1, start_s, start_s + 7199, now_s := start_s + 7200)
        assert [len(work.active(moment)) for moment in moments] == [0, 1, 1, 0]
    assert work.windows(now_s) == []
    assert work.windows(now_s, past=True)[0].window.end == now_s


def test_a_start_that_the_clocks_skip_is_an_hour_later_that_night():
    work, _ = booked("sun", start="2027-01-31T02:30")
    assert [window.start for window in work.active(at("2027-03-14T03:45"))] == [
        at("2027-03-14T03:30")
    ]


def test_one_occurrence_is_skipped_or_ended_and_then_the_series_on_every_replica():
    replicas = [Shared(), Shared()]
    work, (first, series) = booked("sun", shared=replicas[0])
    work.end(first.id, at("2027-01-30T13:00"))
    work.end(f"{series.id}-20270207", at("2027-02-07T02:00"))
    assert work.end(f"{series.id}-20270208", 0) is None
    beat(replicas)
    other = PlannedWork(Shared(replicas[1].document()), {})
    nights = ("01-31T01:45", "02-07T01:45", "02-07T02:15", "02-14T02:15", "02-14T03:15")
    assert [len(other.active(at(f"2027-{each}"))) for each in nights] == [0, 1, 0, 1, 1]
    assert other.windows(at("2027-02-07T02:15"))[0].window.start == at("2027-02-14T01:30")
    other.end(series.id, at("2027-02-14T03:00"))
    assert other.active(at("2027-02-14T03:15")) == other.active(at("2027-02-21T02:00")) == []
    assert other.windows(at("2027-02-14T03:15")) == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"end": "2027-02-01T02:00"}, "run into the next"), ({"until": 5}, "no occurrence")],
)
def test_a_series_that_never_pauses_or_never_happens_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        booked("day", **change)
