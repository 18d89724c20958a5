import csv
import io
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultd.core.incidents.reports.availability import Episode, Span, report_period
from faultd.core.incidents.reports.period import period_csv, period_markdown

INTERVALS = st.lists(
    st.tuples(st.integers(0, 60), st.integers(1, 25)).map(lambda p: (p[0], p[0] + p[1])), max_size=4
)
KINDS = ("watching", "blind", "unseen", "planned", "outage", "degraded")


def report(times, period=(10, 50), component="x"):
    episodes = [
        Episode(component, "link", kind == "outage", *each)
        for kind in ("outage", "degraded")
        for each in times.get(kind, ())
    ]
    spans = [
        Span(kind, component if kind in ("unseen", "planned") else "", *each)
        for kind in KINDS[:4]
        for each in times.get(kind, ())
    ]
    return report_period(period, (0, 100), {component: "link"}, episodes, spans)


def state_at(times, second):
    now = {kind for kind in KINDS if any(start <= second < end for start, end in times[kind])}
    if "planned" in now:
        return "planned"
    if "watching" not in now:
        return "unwatched"
    for kind in ("outage", "degraded"):
        if kind in now:
            return kind
    return "unwatched" if now & {"blind", "unseen"} else "well"


@given(st.fixed_dictionaries(dict.fromkeys(KINDS, INTERVALS)))
def test_it_agrees_with_counting_every_second(times):
    seconds = Counter(state_at(times, second) for second in range(10, 50))
    (row,) = report(times).components
    assert (row.outage_s, row.degraded_s) == (seconds["outage"], seconds["degraded"])
    assert (row.planned_s, row.unwatched_s) == (seconds["planned"], seconds["unwatched"])
    watched_s = seconds["outage"] + seconds["degraded"] + seconds["well"]
    expected = pytest.approx(1 - seconds["outage"] / watched_s) if watched_s else None
    assert row.availability == expected


def test_an_outage_through_a_restart_is_one_outage():
    times = {"watching": [(0, 20), (25, 99)], "outage": [(15, 30), (40, 42)]}
    (row,) = report(times).components
    assert (row.outages, row.outage_s, row.longest_outage_s, row.unwatched_s) == (2, 12, 10, 5)


def test_a_period_is_cut_to_the_history_and_the_report_says_where_that_begins():
    cut = report_period((0, 900), (600, 660), {"x": "link"}, [], [Span("watching", "", 0, 660)])
    assert (cut.start, cut.end, cut.components[0].availability) == (600, 660, 1)
    assert "The history begins at 1970-01-01 00:10:00 UTC" in period_markdown(cut)
    before = report_period((0, 500), (600, 660), {"x": "link"}, [], [])
    assert before.components[0].availability is None
    assert "Nothing is known" in period_markdown(before)


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "\t=", "\r\n="])
def test_an_id_is_no_formula_in_a_spreadsheet(start):
    made = report({"watching": [(0, 99)], "outage": [(20, 30)]}, component=f'{start}SUM(1,"2")')
    (row,) = csv.DictReader(io.StringIO(period_csv(made)))
    assert row["component"] == f'\'{start[-1]}SUM(1,"2")'
    assert (row["outage_s"], row["availability"]) == ("10", "0.75")


def test_an_id_stays_in_its_cell_of_markdown():
    made = report({"watching": [(0, 99)], "outage": [(20, 30)]}, component="a|<b>\n*c* d_e\x1b")
    assert r"| a\|\<b\> \*c\* d_e\\x1b | link | 75.0000% | 1 | 10 s |" in period_markdown(made)
