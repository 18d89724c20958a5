"""The daemon's test is the public one."""

import numpy as np
import pytest

from faultd import InputError, KernelSPRT
from faultd.core.detection.detector import Detector
from faultd.core.detection.model import default_model
from faultd.core.detection.samples import Verdict
from faultd.core.detection.training import train_model
from tests.detection.streams import batch, noisy, samples_until


def judge(model, spreads):
    """A column for each probe, on a level of 20 ms whose spread is the floor, 0.3 ms."""
    detector, gap_s = Detector(spreads.shape[1], models=[model]), model.period_s
    detector.update(batch(np.full((30, spreads.shape[1]), 20.0), gap_s=gap_s, start_s=-30 * gap_s))
    return detector.update(batch(20 + 0.3 * spreads, gap_s=gap_s))


@pytest.mark.parametrize("trained", [False, True])
def test_the_detectors_scores_are_those_of_kernel_sprt(trained):
    model = default_model()
    if trained:
        samples = batch(noisy(np.random.default_rng(0), 500, 4))
        model = train_model(samples, np.zeros(len(samples), bool)).model
    test, spreads = model.kernel_sprt(), np.append(0, np.geomspace(0.01, 100, 999))
    assert isinstance(test, KernelSPRT)
    scores = -judge(model, spreads[None]).against_delay
    np.testing.assert_allclose(scores, test.log_ratio(np.arcsinh(spreads)), atol=0.002)


def test_with_independent_samples_an_alarm_is_its_first_decision_for_a_fault():
    model = default_model().model_copy(update={"repeat_weight": 1, "restless_weight": 0})
    spreads = np.random.default_rng(0).exponential(3, (15, 100))

    def decided_at(stream):
        samples, used = iter(np.arcsinh(stream)), 0
        while (decision := model.kernel_sprt().decide(samples)).hypothesis == 0:
            used += decision.samples
        return used + decision.samples if decision.hypothesis else np.inf

    alarms = samples_until(judge(model, spreads), Verdict.FAILING, 100)
    assert list(alarms) == [decided_at(stream) for stream in spreads.T]
    assert 20 < np.isfinite(alarms).sum() < 100


def test_an_untested_measurement_has_none():
    with pytest.raises(InputError, match="did you mean 'rtt_ms'"):
        default_model().kernel_sprt("rtt")
