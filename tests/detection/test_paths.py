"""A baseline belongs to a probe and a path."""

import numpy as np
import pytest

from faultd.core.detection.detector import Detector
from faultd.core.detection.parked import PATHS_KEPT
from faultd.core.detection.samples import Verdict
from faultd.core.detection.saved import pack_rows
from tests.detection.streams import batch, noisy, story


class Driven:
    """A detector, and a clock that moves a second a sample."""

    def __init__(self, probes=1):
        self.detector, self.rng, self.now_s = Detector(probes), np.random.default_rng(0), 0

    def see(self, level_ms, count=60, **keys):
        rtt_ms = noisy(self.rng, count, len(self.detector.verdict), level_ms)
        self.now_s += count
        return story(
            self.detector.update(batch(rtt_ms, gap_s=1, start_s=self.now_s - count, **keys))
        )

    def switch(self, key, probes=(0,), **options):
        self.detector.switch_paths(np.array(probes), np.full(len(probes), key, "u8"), **options)
        return self.detector.baseline_ms[probes[0]]


@pytest.mark.parametrize("detour_ms", [10, 40])
def test_a_detour_is_learned_afresh_and_a_return_needs_no_learning(detour_ms):
    run = Driven()
    run.see(20, 127)
    assert np.isnan(run.switch(2**64 - 1))
    assert run.detector.verdict[0] == Verdict.UNKNOWN
    assert run.see(detour_ms, 30) == []
    assert run.detector.baseline_ms[0] == pytest.approx(detour_ms, rel=0.01)
    assert run.detector.recent(0)[0].rtt_ms == pytest.approx(20, rel=0.05)
    assert run.switch(0) == pytest.approx(20, rel=0.01)
    assert run.see(25, 4) == [("failing", "latency")]


def test_failures_stay_with_the_path_that_was_left():
    run = Driven(2)
    run.see(20)
    run.see(30, 5)
    run.see(30, 5, sent=5, received=0)
    run.switch(7)
    assert list(run.detector.verdict) == [Verdict.UNKNOWN, Verdict.FAILING]
    run.see(30, 1, sent=5, received=5)
    assert list(run.detector.verdict) == [Verdict.HEALTHY, Verdict.FAILING]
    assert run.switch(0) == pytest.approx(20, rel=0.01)


def test_a_reported_failure_outlasts_a_move():
    run = Driven()
    run.see(20, 1, ok=0)
    run.switch(7)
    assert run.detector.reasons[run.detector.reason[0]] == "reported"


@pytest.mark.parametrize(("key", "same_path"), [(0, None), (7, np.array([True]))])
def test_the_same_path_under_any_key_changes_nothing(key, same_path):
    run = Driven()
    run.see(20)
    run.see(30, 5)
    assert run.switch(key, same_path=same_path) == pytest.approx(20, rel=0.01)
    assert run.detector.verdict[0] == Verdict.FAILING
    run.switch(8)
    assert run.switch(key) == pytest.approx(20, rel=0.01)


def test_the_path_left_longest_ago_is_forgotten_but_never_for_one_without_a_baseline():
    run = Driven()
    for key in [*range(1, PATHS_KEPT + 2), 1, 9]:
        run.switch(key)
        run.see(10 * key)
    for key in range(20, 30):
        run.switch(key)
    known = {key: run.switch(key) for key in (9, 1, 5, 4, 3, 2)}
    expected = {9: 90, 1: 10, 5: 50, 4: 40, 3: np.nan, 2: np.nan}
    assert known == pytest.approx(expected, rel=0.01, nan_ok=True)


@pytest.mark.parametrize("how", ["restart", "reload"])
def test_parked_baselines_are_kept(how):
    run, new = Driven(3), Detector(4)
    run.see(20)
    assert not any(name.startswith("parked") for name in run.detector.state_columns())
    run.switch(7, probes=(1,))
    run.see(40)
    here, there = np.array([3, 0]), np.array([1, 2])
    if how == "restart":
        new.restore_state(here, run.detector.export_state()[there])
    else:
        new.take_over(run.detector, here, there)
    run.detector = new
    assert [run.switch(key, probes=(3,)) for key in (7, 0, 7)] == pytest.approx([40, 20, 40], 0.01)
    assert np.isnan(run.switch(7, probes=(0,)))


def test_the_first_versions_names_are_read():
    first = {"verdict": 2, "uneven": True, "lost": 3.0, "sent": 900.0, "level/rtt_ms": 20.0}
    first |= {"failing/of/rtt_ms": True, "total/of/rtt_ms": 0.25}
    first |= {"run/of/rtt_ms": 8.0, "calm/of/rtt_ms": 2.0}
    detector = Detector(1)
    detector.restore_state(np.array([0]), pack_rows({k: np.array([v]) for k, v in first.items()}))
    [row] = detector.export_state()
    assert (detector.reasons[detector.reason[0]], detector.baseline_ms[0]) == ("jitter", 20)
    assert (row["baseline_path"], row["packets_lost"], row["packets_sent"]) == (0, 3, 900)
    assert [row[f"{name}/of/rtt_ms"] for name in ("sum", "bad_run", "good_run")] == [0.25, 8, 2]
