"""A terminal's log with the time before each line is read like the plain paste."""

import pytest

from faultd.formats.pasted import without_time_stamps
from tests.importers.test_traces import CISCO, MTR, MTR_REPORT, WINDOWS

ISIS = "IS-IS Level-2 Link State Database:\n" + "".join(
    f"{near}.00-00  0x00000003  0x1A2B  900  0/0/0\n  Hostname: {near}\n"
    f"  IP Address: 10.255.0.{n}\n  Metric: 10 IS-Extended {far}.00\n"
    f"  Metric: 0 IP 10.255.0.{n}/32\n"
    for n, near, far in [(1, "ams", "fra"), (2, "fra", "ams")]
)
TABLE = " source | target\n--------+-------\n ams    | fra\n"


@pytest.mark.parametrize(
    "stamp",
    ["[Tue Mar 03 10:00:{:02}.123 2026] ", "2026-03-03T10:00:{:02}Z  ", "9:00:{:02}.5: "],
)
@pytest.mark.parametrize(
    "text",
    [CISCO, WINDOWS, MTR, MTR_REPORT, ISIS + "ams#\n", TABLE],
    ids=["cisco", "windows", "json", "mtr", "is-is", "table"],
)
def test_stamps_change_nothing(imported, stamp, text):
    log = "".join(f"{stamp.format(n)}{line}\r\n" for n, line in enumerate(text.splitlines()))
    assert vars(imported(log)) | {"topology": None} == vars(imported(text)) | {"topology": None}


@pytest.mark.parametrize(
    "text",
    [
        "seen,a,b\n2026-03-03 10:00:00,101 core,fra\n2026-03-03 10:00:01,102 core,par\n",
        "seen\ta\tb\n10:00:00\tams\tfra\n10:00:01\tfra\tpar\n",
        "00:11:22:33:44:55 e1\n00:11:22:33:44:56 e2\n",
        "ams#show clock\nTue Mar  3 10:00:00.123 UTC\nams#\n",
    ],
)
def test_a_time_or_an_address_that_is_part_of_the_text_stays(text):
    assert without_time_stamps(text) == text
