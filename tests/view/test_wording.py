import pytest

from faultd.core.incidents.wording import duration, lasted_s, percent, sentence, severity
from faultd.protocol.events import Direction, LossRate
from tests.view.networks import fault

SLIGHT = {"symptom": "loss", "loss": LossRate(0.0043, 0.003, 0.006)}
TOTAL = {"symptom": "loss", "loss": LossRate(0.999, 0.98, 1)}


@pytest.mark.parametrize(
    ("changes", "words", "how_bad"),
    [
        ({}, "Link a--b is down.", "critical"),
        ({"symptom": "loss"}, "Link a--b is losing packets.", "critical"),
        (
            SLIGHT | {"direction": Direction("b", "a")},
            "Link a--b is losing 0.43% of packets from b to a.",
            "warning",
        ),
        (TOTAL, "Link a--b drops all packets.", "critical"),
        (
            TOTAL | {"probe_class": "large", "largest_packet_bytes": 1400},
            "Link a--b drops packets over 1,400 bytes.",
            "critical",
        ),
        ({"probe_class": "voice"}, "Link a--b drops the packets of voice probes.", "critical"),
        (
            {"symptom": "latency", "probe_class": "voice"},
            "Link a--b is slow for voice probes.",
            "warning",
        ),
        ({"shut": True, "failing_probes": 0}, "Link a--b is shut on purpose.", "warning"),
        ({"shut": True}, "Link a--b is shut on purpose, with probes failing.", "critical"),
        ({"flapping": True}, "Link a--b is flapping.", "critical"),
        ({"flapping": True, "symptom": "latency"}, "Link a--b is slow, on and off.", "warning"),
        ({"component": "l2", "alternatives": ("l1",)}, "Either l1 or l2 is down.", "critical"),
        ({"alternatives": ("x", "y")}, "One of a--b, x and y is down.", "critical"),
        ({"alternatives": tuple("wxyz")}, "One of a--b, w and 3 others is down.", "critical"),
        ({"component": "dns", "kind": "component"}, "dns is down.", "critical"),
        ({"component": "agent:a", "kind": "agent"}, "Agent a is down.", "critical"),
    ],
)
def test_a_fault_in_words(changes, words, how_bad):
    assert (sentence(fault(**changes)), severity(fault(**changes))) == (words, how_bad)


def test_rounding_hides_nothing():
    ratios = {0: "0%", 0.00004: "0.004%", 0.004: "0.4%", 0.254: "25%", 0.998: ">99%", 1: "100%"}
    assert {ratio: percent(ratio) for ratio in ratios} == ratios
    spans = {-1: "0 s", 59.7: "1 min", 61: "1 min 1 s", 6060: "1 h 41 min", 93_700: "1 d 2 h"}
    assert {seconds: duration(seconds) for seconds in spans} == spans


def test_a_duration_leaves_out_the_wait_before_closing():
    assert lasted_s(fault(closed_unix_s=1090, ended_unix_s=1060), 5000) == 60
    assert lasted_s(fault(closed_unix_s=1090), 5000) == 90
    assert lasted_s(fault(ended_unix_s=1060), 1070) == 60
