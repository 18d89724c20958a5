from dataclasses import replace

import numpy as np
import pytest

from faultd.core.detection.detector import Detector
from faultd.core.detection.model import default_model
from faultd.core.detection.samples import Verdict
from tests.detection.streams import alarm_counts, batch, noisy, samples_until, story

FAILING, HEALTHY = Verdict.FAILING, Verdict.HEALTHY


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def learned(rng, probes=1, level_ms=20.0, gap_s=60.0, packets=1, **options):
    """A detector with 120 healthy samples of each probe, the last at time 0."""
    detector = Detector(probes, **options)
    rtt_ms = noisy(rng, 120, probes, level_ms)
    detector.update(
        batch(rtt_ms, gap_s=gap_s, start_s=-120 * gap_s, sent=packets, received=packets)
    )
    return detector


def test_thirty_samples_make_a_baseline_however_fast_they_come(rng):
    detector = Detector(1)
    early = detector.update(batch(noisy(rng, 29), gap_s=0))
    assert not detector.has_baseline[0]
    assert np.isnan(early.against_delay).all()
    assert (early.against_loss > 0).all()
    detector.update(batch(noisy(rng, 1), gap_s=0))
    assert detector.baseline_ms[0] == pytest.approx(20, rel=0.01)
    assert samples_until(detector.update(batch(noisy(rng, 9) + 10, gap_s=0)), FAILING) <= 4


@pytest.mark.parametrize("gap_s", [1, 10, 300])
def test_a_steady_fault_is_one_alarm_and_one_recovery(rng, gap_s):
    detector = learned(rng, gap_s=gap_s, adopt_level_after_s=np.inf)
    fault = detector.update(batch(noisy(rng, 500) + 8, gap_s=gap_s))
    assert story(fault) == [("failing", "latency")]
    assert samples_until(fault, FAILING) <= 4
    assert detector.baseline_ms[0] == pytest.approx(20, rel=0.01)
    repair = detector.update(batch(noisy(rng, 50), gap_s=gap_s, start_s=500 * gap_s))
    assert story(repair) == [("healthy", "latency")]
    assert samples_until(repair, HEALTHY) <= 8


@pytest.mark.parametrize(("limit_ms", "reason"), [(np.nan, "latency"), (25.0, "limit")])
def test_an_alarm_ends_when_its_measurement_is_no_longer_sent(rng, limit_ms, reason):
    detector = learned(rng, max_rtt_ms=np.array([limit_ms]), adopt_level_after_s=np.inf)
    assert story(detector.update(batch(noisy(rng, 20) + 8)))[-1] == ("failing", reason)
    untimed = detector.update(batch([np.nan] * 200, start_s=1200, sent=1, received=1))
    assert story(untimed) == [("healthy", reason)]
    assert 120 <= samples_until(untimed, HEALTHY) <= 140


def test_a_lone_spike_of_any_size_is_no_alarm(rng):
    rtt_ms = np.full(60, 20.0)
    rtt_ms[5] = 1e9
    outcome = learned(rng, gap_s=300).update(batch(rtt_ms, gap_s=300))
    assert story(outcome) == []
    assert list(np.flatnonzero(outcome.undecided)) == [5, 6, 7, 8, 9]


def test_more_delay_is_never_less_evidence():
    rises = np.append(0, np.geomspace(0.01, 1e7, 400))
    detector = Detector(len(rises))
    detector.update(batch(np.full((30, len(rises)), 20.0)))
    outcome = detector.update(batch(np.tile(20 + rises, (30, 1)), start_s=1_800))
    assert (np.diff(outcome.against_delay[: len(rises)]) <= 0).all()
    delays = np.minimum(samples_until(outcome, FAILING, len(rises)), 99)
    assert (np.diff(delays) <= 0).all()
    assert (delays[0], delays[-1]) == (99, 2)


@pytest.mark.parametrize("gap_s", [1, 10, 240])
def test_intermittent_faults_rarely_flap(rng, gap_s):
    detector = learned(rng, 200, gap_s=max(gap_s, 1), adopt_level_after_s=np.inf)
    rtt_ms = noisy(rng, 300, 200) + 5 * (rng.random((300, 200)) < 0.3)
    alarms = alarm_counts(detector.update(batch(rtt_ms, gap_s=gap_s)), 200)
    assert np.mean(alarms == 1) > 0.95


@pytest.mark.parametrize(("packets", "loss"), [(1, 0.3), (5, 0.12), (5, 0.6)])
def test_a_lossy_path_rarely_flaps_and_is_never_adopted(rng, packets, loss):
    detector = learned(rng, 200, packets=packets)
    received = rng.binomial(packets, 1 - loss, (300, 200))
    outcome = detector.update(batch(noisy(rng, 300, 200), sent=packets, received=received))
    assert np.mean(alarm_counts(outcome, 200) == 1) > 0.95
    assert {change.reason for change in outcome.changes} == {"loss"}
    assert (detector.verdict == FAILING).all()


def test_spiky_delay_fails_as_jitter(rng):
    rtt_ms = noisy(rng, 30) + np.tile([[10], [0], [0]], (10, 1))
    assert story(learned(rng).update(batch(rtt_ms))) == [("failing", "jitter")]


def test_reported_jitter_can_fail_a_probe(rng):
    jitter_ms = rng.exponential(0.1, 140) + np.repeat([0, 15], [120, 20])
    outcome = Detector(1).update(batch(noisy(rng, 140), jitter_ms=jitter_ms[:, None]))
    assert story(outcome) == [("failing", "jitter")]
    assert outcome.changes[0].sample >= 120


class TestBursts:
    @pytest.mark.parametrize("gap_s", [0.05, 0.1, 0.2])
    def test_a_slow_path_is_decided_both_ways_in_seconds(self, rng, gap_s):
        detector = learned(rng, level_ms=5, gap_s=1, packets=5)
        fault = detector.update(batch(noisy(rng, 40, 1, 5) + 10, gap_s=gap_s, start_s=1))
        (count,) = samples_until(fault, FAILING).astype(int)
        assert count * gap_s < 1.5
        assert list(fault.undecided) == [True] * (count - 1) + [False] * (41 - count)
        repair = detector.update(batch(noisy(rng, 40, 1, 5), gap_s=gap_s, start_s=10))
        (count,) = samples_until(repair, HEALTHY).astype(int)
        assert count * gap_s < 2.5
        assert repair.undecided[: count - 1].all()

    def test_a_quarter_second_of_congestion_is_no_alarm(self, rng):
        rtt_ms = noisy(rng, 40) + np.repeat([[50], [0]], [5, 35], axis=0)
        detector = learned(rng, gap_s=1)
        assert story(detector.update(batch(rtt_ms, gap_s=0.05, start_s=1))) == []

    def test_a_cut_fails_at_once_and_clears_quickly(self, rng):
        detector = learned(rng, gap_s=1, packets=5)
        outcome = detector.update(batch(20, gap_s=0.1, sent=5, received=[0] * 3 + [5] * 5))
        assert [(c.sample, c.reason) for c in outcome.changes] == [(0, "loss"), (5, "loss")]

    def test_loss_is_decided_in_a_few_results(self, rng):
        received = rng.binomial(5, 0.8, (40, 300))
        outcome = learned(rng, 300, gap_s=1, packets=5).update(
            batch(20, gap_s=0.1, sent=5, received=received)
        )
        assert np.quantile(samples_until(outcome, FAILING, 300), 0.95) <= 12

    def test_a_cut_that_heals_onto_a_detour_is_one_alarm(self, rng):
        samples = batch(30, gap_s=0.1, sent=5, received=[0] * 3 + [5] * 30)
        outcome = learned(rng, gap_s=1, packets=5).update(samples)
        assert story(outcome) == [("failing", "loss"), ("failing", "latency")]


class TestHealthyStreams:
    def test_fast_sampling_keeps_the_daily_budget_and_rarely_asks_for_more(self, rng):
        received = rng.binomial(5, 0.999, (1_000, 300))
        samples = batch(noisy(rng, 1_000, 300), gap_s=1, sent=5, received=received)
        outcome = Detector(300).update(samples)
        assert alarm_counts(outcome, 300).sum() <= 1  # in 3.5 probe-days
        assert outcome.undecided.mean() < 0.03

    def test_a_lan_path_ignores_scheduling_noise_but_not_a_millisecond(self, rng):
        detector = Detector(20)
        assert story(detector.update(batch(0.15 + rng.exponential(0.05, (600, 20)), gap_s=1))) == []
        slow = detector.update(batch(np.full((10, 20), 1.2), gap_s=1, start_s=600))
        assert (samples_until(slow, FAILING, 20) <= 8).all()

    def test_standing_loss_is_tolerated_and_more_is_not(self, rng):
        detector = Detector(100)
        detector.update(batch(20, sent=5, received=rng.binomial(5, 0.98, (300, 100))))
        later = batch(20, start_s=18_000, sent=5, received=rng.binomial(5, 0.98, (1_440, 100)))
        assert alarm_counts(detector.update(later), 100).mean() < 0.5  # in a day
        detector.update(batch(20, start_s=2e5, sent=5, received=rng.binomial(5, 0.7, (20, 100))))
        assert (detector.verdict == FAILING).all()

    @pytest.mark.parametrize("gap_s", [10, 300])
    def test_a_daily_cycle_is_followed(self, rng, gap_s):
        days = np.arange(0, 2, gap_s / 86_400)[:, None]
        rtt_ms = noisy(rng, len(days), 4) * (1 + 0.1 * np.sin(2 * np.pi * days + np.arange(4)))
        outcome = Detector(4).update(batch(rtt_ms, gap_s=gap_s))
        assert story(outcome) == []

    def test_a_gap_keeps_the_baseline_and_does_not_count_as_a_lasting_level(self, rng):
        gaps_s = np.repeat([60, 7 * 86_400, 1], [10, 1, 30])
        outcome = learned(rng).update(batch(noisy(rng, 41) + 8, gap_s=gaps_s))
        assert story(outcome) == [("failing", "latency")]


class TestLevels:
    def test_a_lasting_reroute_is_a_level_change(self, rng):
        detector = learned(rng)
        outcome = detector.update(batch(noisy(rng, 300) + 8))
        assert story(outcome) == [("failing", "latency"), ("healthy", "level_change")]
        assert 3_600 <= outcome.changes[1].time_s - outcome.changes[0].time_s <= 3_600 + 15 * 60
        assert detector.baseline_ms[0] == pytest.approx(28, rel=0.01)
        worse = detector.update(batch(noisy(rng, 9) + 20, start_s=18_000))
        assert story(worse) == [("failing", "latency")]

    def test_a_probe_that_starts_slow_learns_the_better_level(self, rng):
        rise = np.repeat([2, 0, 2], [120, 70, 10])[:, None]
        outcome = Detector(1).update(batch(noisy(rng, 200) + rise))
        assert story(outcome) == [("failing", "latency")]
        assert outcome.changes[0].sample < 196

    def test_samples_that_do_not_teach_make_no_baseline_and_no_level(self, rng):
        new, old, barred = Detector(1), learned(rng), np.zeros(300, bool)
        new.update(batch(noisy(rng, 300)), barred)
        assert not new.has_baseline[0]
        assert story(old.update(batch(noisy(rng, 300) + 8), barred)) == [("failing", "latency")]

    def test_repeated_faults_are_all_caught(self, rng):
        rise = np.tile(np.repeat([10, 0], [12, 25]), 10)[:, None]
        outcome = learned(rng, gap_s=1).update(batch(noisy(rng, 370) + rise, gap_s=1))
        assert story(outcome) == [("failing", "latency"), ("healthy", "latency")] * 10

    def test_a_limit_catches_slow_drift_and_is_never_adopted(self, rng):
        rtt_ms = noisy(rng, 3_000, 2) + np.linspace(0, 20, 3_000)[:, None]
        outcome = Detector(2, max_rtt_ms=np.array([30, np.nan])).update(batch(rtt_ms))
        assert [(change.probe, change.reason) for change in outcome.changes] == [(0, "limit")]

    def test_a_limit_needs_no_baseline(self):
        outcome = Detector(1, max_rtt_ms=np.array([30.0])).update(batch([90.0] * 6 + [9.0] * 6))
        assert [(c.sample, c.reason) for c in outcome.changes] == [(1, "limit"), (8, "limit")]


class TestReportedVerdicts:
    def test_they_count_at_once(self):
        outcome = Detector(1).update(batch(ok=[1, 0, 0, 1]))
        assert list(outcome.verdict) == [HEALTHY, FAILING, FAILING, HEALTHY]
        assert story(outcome) == [("failing", "reported"), ("healthy", "reported")]
        assert list(outcome.against_loss) == [np.inf, -np.inf, -np.inf, np.inf]
        assert not outcome.undecided.any()

    def test_ok_beside_measurements_leaves_it_to_the_test(self, rng):
        detector = learned(rng)
        assert story(detector.update(batch(noisy(rng, 9) + 8, ok=1))) == [("failing", "latency")]
        assert story(detector.update(batch(ok=[1], start_s=600))) == [("healthy", "latency")]

    def test_one_lost_packet_decides_nothing(self):
        outcome = Detector(1).update(batch([np.nan]))
        assert (outcome.verdict[0], outcome.undecided[0]) == (Verdict.UNKNOWN, True)


def eventful(rng, probes=12, count=400):
    rtt_ms = noisy(rng, count, probes) + 9 * (rng.random((count // 20, probes)) < 0.3).repeat(20, 0)
    rtt_ms[250:, 0] += 30
    loss = 0.4 * (rng.random((count // 20, probes)) < 0.1).repeat(20, axis=0)
    ok = rng.choice([np.nan, 0, 1], (count, probes), p=[0.9, 0.01, 0.09])
    gaps_s = rng.choice([0, 0.1, 1, 240], count)
    samples = batch(rtt_ms, gap_s=gaps_s, sent=5, received=rng.binomial(5, 1 - loss), ok=ok)
    return samples.take(rng.random(len(samples)) < 0.8)


@pytest.mark.parametrize("size", [1, 7, 100])
def test_batching_changes_nothing(rng, size):
    samples = eventful(rng, probes=4)
    options = {"max_rtt_ms": np.array([np.nan, 25, np.nan, np.nan]), "adopt_level_after_s": 900}
    whole, parts = Detector(4, **options), Detector(4, **options)
    expected = whole.update(samples)
    starts = range(0, len(samples), size)
    outcomes = [parts.update(samples.take(slice(start, start + size))) for start in starts]
    assert {"loss", "latency", "limit", "reported", "level_change"} <= {
        change.reason for change in expected.changes
    }
    assert [step for outcome in outcomes for step in story(outcome)] == story(expected)
    for field in ("verdict", "undecided", "against_loss", "against_delay"):
        joined = np.concatenate([getattr(outcome, field) for outcome in outcomes])
        np.testing.assert_allclose(joined, getattr(expected, field), rtol=1e-6)


def test_probes_do_not_affect_each_other(rng):
    samples = eventful(rng)
    together = Detector(12).update(samples).verdict
    for probe in range(12):
        own = samples.probe == probe
        assert (Detector(12).update(samples.take(own)).verdict == together[own]).all()


def test_an_empty_batch_changes_nothing(rng):
    assert Detector(3).update(eventful(rng).take(slice(0))).changes == []


def test_each_probe_uses_its_own_model(rng):
    model = default_model()
    lax = [test.model_copy(update={"threshold": 150}) for test in model.tests]
    models = [model, model.model_copy(update={"tests": tuple(lax)})]
    detector = learned(rng, 2, models=models, model_of_probe=np.array([1, 0]))
    slow, quick = samples_until(detector.update(batch(noisy(rng, 30, 2) + 8)), FAILING, 2)
    assert quick < 4 < 10 < slow < 30


class TestState:
    def test_a_restart_does_not_relearn_a_slow_link(self, rng):
        before, after = learned(rng, 2), Detector(3)
        before.update(batch(noisy(rng, 9, 2) + np.array([8, 0])))
        rows = before.export_state()
        assert rows.itemsize <= 128
        after.restore_state(np.array([2, 0]), rows)
        assert list(after.verdict) == [HEALTHY, Verdict.UNKNOWN, FAILING]
        assert after.reasons[after.reason[2]] == "latency"
        assert story(after.update(batch(noisy(rng, 500, 3) + np.array([0, 0, 8]), gap_s=1))) == []
        assert after.baseline_ms == pytest.approx([20] * 3, rel=0.01)

    def test_a_failure_of_a_removed_limit_is_dropped(self):
        before, after = Detector(1, max_rtt_ms=np.array([5.0])), Detector(1)
        assert story(before.update(batch([9.0] * 3))) == [("failing", "limit")]
        after.restore_state(np.array([0]), before.export_state())
        assert after.verdict[0] == HEALTHY

    @pytest.mark.parametrize(("kept", "count"), [(12, 12), (12, 40), (5, 5), (5, 9)])
    def test_a_reload_carries_on_exactly_wherever_the_probes_move(self, rng, kept, count):
        samples = eventful(rng)
        first, rest = samples.take(slice(1_700)), samples.take(slice(1_700, None))
        old, unbroken, new = Detector(12), Detector(12), Detector(count)
        old.update(first)
        unbroken.update(first)
        here, there = rng.permutation(count)[:kept], rng.permutation(12)[:kept]
        new.take_over(old, here, there)

        for mine, theirs in zip(here, there, strict=True):
            np.testing.assert_equal(new.recent(mine), unbroken.recent(theirs))
        added = np.setdiff1d(np.arange(count), here)
        assert np.isnan(new.baselines.window(0)[added]).all()
        assert not new.baselines.use[added].any()

        place = np.zeros(12, np.intp)
        place[there] = here
        rest = rest.take(np.flatnonzero(np.isin(rest.probe, there)))
        moved = replace(rest, probe=place[rest.probe])
        assert (new.update(moved).verdict == unbroken.update(rest).verdict).all()
        np.testing.assert_array_equal(new.baseline_ms[here], unbroken.baseline_ms[there])

    def test_recent_samples_are_the_last_ones_in_order(self, rng):
        detector = learned(rng)
        detector.update(batch([30.0] * 4 + [np.nan]))
        recent = detector.recent(0)
        assert [sample.time_s for sample in recent] == list(range(-44 * 60, 301, 60))
        assert recent[-2] == (240, 30, 0, 1, FAILING)
        assert recent[-1].loss_ratio == 1
        assert Detector(1).recent(0) == []
