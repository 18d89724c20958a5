import json

import pytest

from faultd.protocol.devices import DeviceReport, read_reports, write_reports
from faultd.protocol.results import MAX_BATCH_LENGTH, MAX_PAYLOAD_BYTES

GOOD = {"node": "ams", "port": "et-1", "up": False}


def test_one_object_and_an_array_are_read_alike():
    reports = [DeviceReport(**GOOD, admin=True, time=1767225600.25, detail="shut")]
    assert read_reports(write_reports(reports)) == (reports, [])
    assert read_reports(write_reports(reports)[1:-1]) == (reports, [])


@pytest.mark.parametrize(
    ("element", "detail"),
    [
        (7, "dictionary"),
        ({"node": "ams", "port": "et-1"}, "up: Field required"),
        ({"node": "ams", "up": True}, "needs a component"),
        (GOOD | {"port": "x" * 2000}, "port"),
        (GOOD | {"time": "2026-01-01T00:00:00"}, "time zone"),
    ],
)
def test_a_bad_report_costs_only_itself(element, detail):
    reports, (rejection,) = read_reports(json.dumps([GOOD, element, GOOD]).encode())
    assert reports == [DeviceReport(**GOOD)] * 2
    assert rejection.reason == "invalid"
    assert detail in rejection.detail


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b"down", "not_json"),
        (b"\xff", "not_utf8"),
        (b" " * (MAX_PAYLOAD_BYTES + 1), "oversized"),
        (json.dumps([GOOD] * (MAX_BATCH_LENGTH + 1)).encode(), "oversized"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_payload_that_cannot_be_read_counts_once(payload, reason):
    reports, (rejection,) = read_reports(payload)
    assert (reports, rejection.reason) == ([], reason)
