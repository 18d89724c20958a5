"""A fault that was adopted, repaired and came back."""

import numpy as np
import pytest

from faultd.core.detection.detector import Detector
from faultd.core.engine.policy import Policy
from faultd.simulation.harms import Harm
from tests.detection.streams import batch, noisy, story
from tests.support.networks import geant_with
from tests.support.timeline import Timeline

ADOPTED = [("failing", "latency"), ("healthy", "level_change")]


def rises(*spells):
    """Each spell is a rise in ms, and its samples."""
    rise_ms = np.repeat(*zip(*spells, strict=True))
    return batch(noisy(np.random.default_rng(0), len(rise_ms)) + rise_ms[:, None])


@pytest.mark.parametrize("size", [1, 4, 1_000])
@pytest.mark.parametrize(("normal", "again"), [(1, []), (2, ADOPTED[:1]), (20, ADOPTED[:1])])
def test_two_samples_bring_the_former_level_back(normal, again, size):
    samples, detector = rises((0, 120), (5, 153), (0, normal), (5, 30)), Detector(1)
    parts = [samples.take(slice(at, at + size)) for at in range(0, len(samples), size)]
    assert [step for part in parts for step in story(detector.update(part))] == ADOPTED + again
    assert detector.baseline_ms[0] == pytest.approx(20 if again else 25, rel=0.01)


def test_the_first_of_them_asks_for_another():
    outcome = Detector(1).update(rises((0, 120), (5, 150), (0, 3)))
    assert list(outcome.undecided[-4:]) == [False, True, False, False]


def test_the_best_level_is_remembered_through_adoptions_a_detour_and_a_restart():
    before, after, probe = Detector(1), Detector(1), np.array([0])
    assert story(before.update(rises((0, 120), (5, 150), (15, 150)))) == ADOPTED * 2
    before.switch_paths(probe, np.array([1], "u8"))
    after.restore_state(probe, before.export_state())
    after.switch_paths(probe, np.array([0], "u8"))
    assert after.baseline_ms[0] == pytest.approx(35, rel=0.01)
    after.update(rises((0, 2)))
    assert after.baseline_ms[0] == pytest.approx(20, rel=0.01)


def test_the_lulls_of_an_adopted_fault_are_no_return():
    outcome = Detector(1).update(rises((0, 120), *[(5, 8), (0, 2)] * 60))
    assert story(outcome) == ADOPTED


@pytest.mark.parametrize("link", ["DE--NL", "AT--IT"])
def test_a_link_that_is_slow_again_is_named_again(link):
    """Most probes are sampled once in 30 intervals, so six times while the link is well."""
    site = Timeline(geant_with(), Policy(interval_s=2, adopt_level_after_s=120)).learned()
    slow = Harm("slow", delay_ms=5)
    site.network.break_component(link, slow)
    site.expect(link, seconds=60)
    site.expect(seconds=900)
    site.run(240)
    site.network.repair(link)
    site.run(360)
    site.network.break_component(link, slow)
    site.run(60)
    assert site.story == [("opened", link), ("closed", link), ("opened", link)]
