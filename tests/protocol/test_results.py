import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultd.protocol.presence import read_presence
from faultd.protocol.results import (
    MAX_BATCH_LENGTH,
    MAX_NOTE_LENGTH,
    MAX_PAYLOAD_BYTES,
    Result,
    read_results,
    write_results,
)

GOOD = '{"probe": "a>b", "ok": true}'


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b"", "not_json"),
        (b"ON", "not_json"),
        (f"{GOOD},{GOOD}".encode(), "not_json"),
        (b"[" * 50_000, "not_json"),
        (b"[" * 300 + b"]" * 300, "not_json"),
        (b'{"probe": "\\ud800", "ok": true}', "not_json"),
        (b"\xff\xfe\x00", "not_utf8"),
        (GOOD.encode("utf-16"), "not_utf8"),
        (b" " * MAX_PAYLOAD_BYTES + GOOD.encode(), "oversized"),
        (f"[{','.join([GOOD] * (MAX_BATCH_LENGTH + 1))}]".encode(), "oversized"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_payload_that_cannot_be_read_counts_once(payload, reason):
    results, rejections = read_results(payload)
    assert (results, [rejection.reason for rejection in rejections]) == ([], [reason])


@pytest.mark.parametrize(
    ("element", "detail"),
    [
        ("42", "dictionary"),
        ("{}", "probe: Field required"),
        ('{"probe": "a"}', "has no ok, measurement or error"),
        ('{"probe": {"a": 1}, "ok": false}', "probe"),
        ('{"probe": "a", "rtt_ms": NaN}', "rtt_ms"),
        ('{"probe": "a", "rtt_ms": 1e999}', "rtt_ms"),
        ('{"probe": "a", "sent": 5, "received": 4, "delivered": 3}', "delivered should be"),
        ('{"probe": "a", "sent": -1}', "sent: Input should be greater than or equal to 0"),
        ('{"probe": "a", "sent": 1.5}', "sent: Input should be a valid integer"),
        ('{"probe": "a", "ok": 2}', "ok: Input should be a valid boolean"),
        ('{"probe": "a", "metrics": {"snr_db": Infinity}}', "metrics.snr_db"),
        ('{"probe": "a", "ok": true, "time": "2026-01-01T00:00:00"}', "time zone"),
    ],
)
def test_a_bad_element_costs_only_itself(element, detail):
    results, (rejection,) = read_results(f"[{GOOD}, {element}, {GOOD}]".encode())
    assert results == [Result("a>b", ok=True)] * 2
    assert rejection.reason == "invalid"
    assert detail in rejection.detail


@pytest.mark.parametrize("rtt_ms", ["0", "-1", "NaN", "null", '""', '"n/a"'])
def test_with_nothing_received_the_time_is_ignored(rtt_ms):
    payload = f'{{"probe": "a", "sent": 5, "received": 0, "rtt_ms": {rtt_ms}}}'.encode()
    assert read_results(payload) == ([Result("a", sent=5, received=0)], [])


@pytest.mark.parametrize(
    "time",
    [1767225600.25, "1767225600.25", "2026-01-01T00:00:00.25Z", "2026-01-01t01:00:00.25+01:00"],
)
def test_times_as_scripts_write_them(time):
    payload = json.dumps({"probe": "a", "ok": True, "time": time, "other": 1}).encode("utf-8-sig")
    assert read_results(payload) == ([Result("a", ok=True, time=1767225600.25)], [])


@pytest.mark.parametrize(
    ("loose", "meant"),
    [
        ({"probe": 7, "ok": "Yes", "request": 12}, Result("7", ok=True, request="12")),
        ({"probe": "a", "ok": 0, "detail": 404}, Result("a", ok=False, detail="404")),
        ({"probe": "a", "sent": " 5", "received": 4.0}, Result("a", sent=5, received=4)),
        ({"probe": "a", "rtt_ms": ".5"}, Result("a", rtt_ms=0.5)),
        ({"probe": "a", "metrics": {"snr_db": "-3"}}, Result("a", metrics={"snr_db": -3})),
    ],
)
def test_types_as_scripts_write_them(loose, meant):
    assert read_results(json.dumps(loose).encode()) == ([meant], [])


def test_duplicate_replies_are_capped_at_sent():
    payload = b'{"probe": "a", "sent": 3, "received": 5, "rtt_ms": 9.2}'
    assert read_results(payload) == ([Result("a", sent=3, received=3, rtt_ms=9.2)], [])


@pytest.mark.parametrize(
    ("beside", "meaning"),
    [
        ({}, (None, 1, 0)),
        ({"sent": 5, "jitter_ms": 0}, (None, 5, 0)),
        ({"sent": 5, "received": 5}, (None, 5, 5)),
        ({"ok": True}, (True, None, None)),
        ({"ok": False}, (False, None, None)),
        ({"error": "no ping"}, (None, None, None)),
    ],
)
def test_a_round_trip_of_zero_is_no_measurement_and_alone_is_no_reply(beside, meaning):
    (result,), _ = read_results(json.dumps({"probe": "a", "rtt_ms": 0} | beside).encode())
    assert (result.rtt_ms, result.jitter_ms) == (None, None)
    assert (result.ok, result.sent, result.received) == meaning


def test_a_long_note_is_cut():
    (result,), _ = read_results(json.dumps({"probe": "a", "error": "x" * 100_000}).encode())
    assert result.error == "x" * MAX_NOTE_LENGTH


SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.integers(0, 5),
    st.floats(),
    st.text(max_size=8),
    st.from_regex(r"[0-9]{4}-[01][0-9]-[0-3][0-9]T[0-2][0-9]:[0-6]0:[0-6]0(Z|[+-]\d\d:00)"),
)
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.text(max_size=3), SCALARS)
ELEMENTS = st.dictionaries(st.sampled_from(Result.__struct_fields__), VALUES, max_size=3)


@given(st.lists(ELEMENTS.map(lambda fields: {"probe": "a"} | fields) | VALUES, max_size=5))
def test_every_element_is_counted_and_what_is_accepted_can_be_written_again(elements):
    results, rejections = read_results(json.dumps(elements).encode())
    assert len(results) + len(rejections) == len(elements)
    assert read_results(json.dumps([*elements, None]).encode())[0] == results
    assert [r for e in elements for r in read_results(json.dumps([e]).encode())[0]] == results
    assert read_results(write_results(results)) == (results, [])


@pytest.mark.parametrize(
    ("key", "allowed", "beyond"),
    [
        *((key, 10**9, 10**9 + 1) for key in ("sent", "received", "rtt_ms", "jitter_ms")),
        *((key, 0, -1) for key in ("sent", "received", "jitter_ms", "time", "ttl", "delivered")),
        ("rtt_ms", 0.5, -0.5),
        ("time", 10**11 - 1, 10**11),
        ("ttl", 255, 256),
        ("request", "x" * 200, "x" * 201),
        ("metrics", dict.fromkeys(map(str, range(64)), 1), dict.fromkeys(map(str, range(65)), 1)),
    ],
    ids=lambda value: str(value)[:12],
)
def test_each_key_is_taken_up_to_its_limit(key, allowed, beyond):
    payload = json.dumps([{"probe": "a", "ok": True, key: value} for value in (allowed, beyond)])
    results, (rejection,) = read_results(payload.encode())
    assert results == [Result(**{"probe": "a", "ok": True, key: allowed})]
    assert rejection.detail.startswith(f"{key}: Input should")


@given(st.binary(max_size=20), st.integers(0, len(GOOD)))
def test_damaged_bytes_are_one_result_or_one_rejection(noise, place):
    payload = GOOD[:place].encode() + noise + GOOD[place:].encode()
    assert sum(map(len, read_results(payload))) == 1
    assert read_presence(payload) is None
