"""A sample is judged in the light of those before it."""

import numpy as np
import pytest

from faultd.core.detection.detector import Detector
from faultd.core.detection.samples import Verdict
from tests.detection.streams import batch, samples_until, story


def after(history_ms, rtt_ms):
    detector = Detector(1)
    assert (
        story(detector.update(batch(history_ms, gap_s=240, start_s=-240 * len(history_ms)))) == []
    )
    return detector.update(batch(rtt_ms, gap_s=240))


@pytest.mark.parametrize(
    ("second_ms", "between", "fails"), [(25.0, 3, True), (27.0, 3, False), (25.0, 40, False)]
)
def test_two_spikes_are_a_fault_if_they_are_alike_and_close(second_ms, between, fails):
    outcome = after([20.0] * 120, [25.0, *[20.0] * between, second_ms])
    assert (outcome.verdict[-1] == Verdict.FAILING) == fails


def test_a_restless_path_needs_more_evidence_until_it_has_long_been_calm():
    spiky = np.where(np.arange(600) % 60 == 30, 40.0, 20.0).tolist()
    calm, restless, calm_again = (
        samples_until(after(history, [21.0] * 14), Verdict.FAILING)
        for history in ([20.0] * 600, spiky, spiky + [20.0] * 4_500)
    )
    assert calm == calm_again < restless <= 2 * calm


@pytest.mark.parametrize(
    ("packets", "fails"),
    [("xx", False), ("xxx", True), ("x.x", True), ("xx" + "." * 40 + "xx", False)],
)
def test_two_lost_packets_in_a_row_are_one_mishap(packets, fails):
    outcome = after([20.0] * 120, [np.nan if packet == "x" else 20.0 for packet in packets])
    assert (Verdict.FAILING in outcome.verdict) == fails
