import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultd.errors import InputError
from faultd.protocol.result_files import read_result_file
from faultd.protocol.results import Result

NOON = 1_768_824_000.0  # 2026-01-19 12:00 UTC
EXPECTED = [
    Result("010", sent=5, received=4, rtt_ms=7.5, time=NOON),
    Result("São Paulo", ok=False, time=NOON + 60),
]
FIRST = '{"probe": "010", "sent": 5, "received": 4, "rtt_ms": 7.5, "time": 1768824000}'
SECOND = '{"probe": "São Paulo", "ok": false, "time": "2026-01-19T12:01:00Z", "other": 1}'


def read(text, **options):
    return read_result_file(text, "results", **options)


@pytest.mark.parametrize(
    "text",
    [
        f"{FIRST}\n{SECOND}",
        f"\ufeff# a note\r\n\r\n{FIRST}\r\n{SECOND}\r\n\r\n",
        f"// a note\n```json\n{FIRST}\n{SECOND}\n```\n",
        f"[\n  {FIRST},\n  {SECOND}\n]\n",
        f"[{FIRST}]\n[]\n" + SECOND.replace(", ", ",\n"),
        "time,probe,ok,sent,received,rtt_ms\n1768824000,010,,5,4,7.5\n1768824060,São Paulo,false",
        "Export\r\n\r\nTime;Probe;OK;Sent;Received;RTT (ms)\r\n19.01.2026 12:00;010;;5;4;7,5\r\n"
        ";;;;;\r\n19.01.2026 12:01;São Paulo;FALSE\r\n",
        "probe\tok\tsent\treceived\trtt_ms\ttime\n010\tNA\t5.0\t4.0\t7.5\t1768824000000\n"
        "São Paulo\t0\tNaN\tn/a\t-\t1768824060000000000\n",
    ],
)
def test_every_usual_form_gives_the_same_results(text):
    assert read(text).results == EXPECTED


@pytest.mark.parametrize(
    "cell",
    [
        "2026-01-19T12:00:00Z",
        "2026-01-19 13:00:00+01:00",
        "2026-01-19 12:00",
        "2026/01/19 12:00:00",
        "19/01/2026 12:00",
        "1/19/26 12:00 PM",
        "19 Jan 2026 12:00:00 UTC",
        '"1,768,824,000"',
        "1.768824000e9",
    ],
)
def test_dates_in_any_spelling(cell):
    assert read(f"time,probe,ok\n{cell},a,1").results[0].time == NOON


@pytest.mark.parametrize(("other", "days"), [("19/01/2026", 13), ("01/19/2026", -17)])
def test_other_rows_settle_whether_the_day_comes_first(other, days):
    file = read(f"time,probe,ok\n01/02/2026 12:00,a,1\n{other} 12:00,a,1")
    assert file.results[0].time == NOON + days * 86_400
    assert file.warnings == ["results: times without a zone are taken as UTC"]


def test_metrics_and_labels():
    text = (
        "probe,rtt_ms,metrics.snr_db,Temp C,colour,Fault,metrics\n"
        'a,1,14.5,30,red,yes,"{""x"": 2}"\na,1,,,red,,\n'
    )
    file = read(text, metric_names=["temp_c"], label="fault")
    assert [r.metrics for r in file.results] == [{"snr_db": 14.5, "temp_c": 30, "x": 2}, {}]
    assert file.faulty == [True, None]
    assert file.warnings == ["results: the column 'colour' is not used"]


def test_a_misnamed_column_is_pointed_out():
    (warning,) = read("probe,sent,received,rtt\na,1,1,5").warnings
    assert warning.endswith("'rtt' is not used; did you mean 'rtt_ms'?")


def test_the_time_of_no_reply_is_ignored():
    assert read("probe,sent,received,rtt_ms\na,5,0,-1").results == [Result("a", sent=5, received=0)]


def test_a_recording_that_ends_in_mid_line_loses_only_that_line():
    file = read(f"{FIRST}\n{SECOND[:30]}")
    assert file.results == EXPECTED[:1]
    assert "line 2: skipped" in file.warnings[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (" \n", "is empty"),
        ("epoch;rtt\n1;2", "no header row with a `probe` column"),
        (f"{FIRST}\n{SECOND[:30]}\n{FIRST}", "line 2: not valid JSON"),
        (f'[{FIRST}, {{"probe": "a"}}]', "line 1, result 2: has no ok"),
        (f"{FIRST}\n42\n", "line 2: a result is an object"),
        ('{"a":' * 100_000, "nested too deeply"),
        ("probe,sent,received\na,1,1\na,1,-2", "line 3: received: Input should be greater"),
        ("probe,rtt_ms\na,-1", "for a lost packet, give sent 1"),
        ("probe,rtt_ms\na,1\na,fast", "line 3: rtt_ms should be a number"),
        ("probe,latency\na,1", "the columns are probe, latency"),
        ("probe,ok\n,1", "line 2: has no probe"),
        ("probe,metrics\na,[1]", "metrics should be a JSON object"),
        ("time,probe,ok\n01/02/2026 12:00,a,1", "day or the month first"),
        ("time,probe,ok\n46041.5,a,1", "spreadsheet's day number"),
        ("time,probe,ok\n1.76882E+09,a,1", "has lost digits"),
        ("time,probe,ok\n12:00,a,1", "should be Unix seconds or a date"),
        ("time,probe,ok\n2026-01-19 12:00 XYZ,a,1", "should be Unix seconds or a date"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_files_name_the_place_and_the_cause(text, words):
    with pytest.raises(InputError, match=words):
        read(text)


PIECES = [*"0123456789:/-.+TZe, ", "2026", "12", "Jan", "PM", "UTC", "9" * 30, "nan", "{", '"']
CELLS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@given(st.lists(st.lists(CELLS, min_size=1, max_size=5).map(";".join), max_size=3))
def test_no_table_crashes_the_reader(rows):
    with contextlib.suppress(InputError):
        file = read("\n".join(["time;probe;rtt_ms;sent;metrics", *rows]))
        assert all(result.time is None or result.time >= 0 for result in file.results)


@given(st.text('{}[]":,\n# 1e-probeoktrue', max_size=40))
def test_no_json_crashes_the_reader(text):
    with contextlib.suppress(InputError):
        assert read(f"{FIRST}\n{text}").results[0] == EXPECTED[0]
