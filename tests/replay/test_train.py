import json

import numpy as np
import pytest
from scipy.signal import lfilter

import faultd as package
from faultd.core.detection.detector import Detector
from faultd.core.detection.training import train_model
from tests.detection.streams import alarm_counts, batch, noisy

COUNT = 1_500
FAULTY = np.arange(COUNT) % 300 >= 270


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model.json"


def reasons(faultd, file, model):
    lines = faultd("detect", file, "--model", model, "--json")[1].splitlines()
    return [change["reason"] for change in map(json.loads, lines) if change["verdict"] == "failing"]


def test_healthy_results_alone_make_a_model_and_a_report(faultd, write_csv, rng, model):
    file = write_csv("<b>.csv", rtt_ms=noisy(rng, COUNT).ravel())
    code, output, errors = faultd("train", file, "-o", model)
    assert code == 0
    assert "False alarms in replay: 0" in output
    assert "too few to verify" in errors
    report = model.with_suffix(".html").read_text()
    assert "data:image/png" in report
    assert "&lt;b&gt;.csv" in report
    assert package.load_model(model) == package.train(file)
    faults = write_csv(rtt_ms=noisy(rng, COUNT).ravel() + 4 * FAULTY)
    assert reasons(faultd, faults, model) == ["latency"] * 5


@pytest.mark.parametrize(("shift", "side"), [(-4, "low"), (4, "high")])
def test_labels_show_which_side_of_a_metric_is_bad(faultd, write_csv, rng, model, shift, side):
    def recording(shift):
        return write_csv(snr_db=rng.normal(25, 1, COUNT) + shift * FAULTY, label=FAULTY)

    _, output, _ = faultd("train", recording(shift), "--metric", "snr_db", "-o", model)
    assert "Labelled faults caught in replay: 5 of 5" in output
    assert package.load_model(model).tests[0].bad == side
    assert reasons(faultd, recording(shift), model) == ["snr_db"] * 5
    assert "has no 'snr_db'" in faultd("detect", write_csv(ok=[1]), "--model", model)[2]


def test_an_unlabelled_metric_fails_on_either_side_unless_told(write_csv, rng):
    file = write_csv(**{"metrics.volts": rng.normal(48, 0.1, COUNT)})
    history = [{"probe": "a", "metrics": {"volts": v}} for v in rng.normal(48, 0.1, 60)]
    for metrics, volts, verdict in [
        (None, 40, "failing"),
        (None, 55, "failing"),
        ({"volts": "low"}, 40, "failing"),
        ({"volts": "low"}, 55, "healthy"),
    ]:
        detector = package.Detector(package.train(file, metrics=metrics))
        detector.observe_many(history + [{"probe": "a", "metrics": {"volts": volts}}] * 8)
        assert detector.status("a").verdict == verdict


def test_time_windows_are_the_same_as_a_label_column(write_csv, rng, tmp_path):
    rtt_ms = noisy(rng, COUNT).ravel() + 2 * FAULTY
    windows = tmp_path / "faults.csv"
    hours = [("01 04", "a"), ("01 09", ""), ("01 14", "a"), ("01 19", "a"), ("02 00", "a")]
    rows = [f"2026-01-{hour}:30;2026-01-{hour}:59;{probe}" for hour, probe in hours]
    windows.write_text("\n".join(["Start;End;Probe", *rows]))
    by_windows = package.train(write_csv(rtt_ms=rtt_ms), faults=windows)
    assert by_windows == package.train(write_csv(rtt_ms=rtt_ms, bad=FAULTY), label="bad")
    assert by_windows != package.train(write_csv(rtt_ms=rtt_ms))


def test_the_budget_holds_on_new_correlated_samples(rng):
    def congested():
        swell = lfilter([1], [1, -0.8], rng.normal(0, 0.9, (1_000, 40)), axis=0)
        return batch(20 + 0.2 * np.exp(swell), gap_s=240)

    samples, rates = congested(), []
    for budget in (0.2, 1.0):
        model = train_model(
            samples, np.zeros(len(samples), bool), false_alarms_per_day=budget
        ).model
        alarms = alarm_counts(Detector(40, models=[model]).update(congested()), 40)
        rates.append(alarms.mean() / (970 * 240 / 86_400))
    assert 0.05 < rates[0] <= 0.2 * 1.25
    assert rates[0] < rates[1] <= 1.0


def test_a_constant_measurement_gives_a_usable_model(faultd, write_csv, model):
    file = write_csv(time=None, rtt_ms=np.full(400, 5.0), errors=0)
    code, _, errors = faultd("train", file, "--metric", "errors:high", "--period", 60, "-o", model)
    assert code == 0
    assert "errors is constant when healthy" in errors
    assert reasons(faultd, write_csv(rtt_ms=5, errors=1 * FAULTY[:300]), model) == ["errors"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_huge_metrics_are_neither_rounded_into_alarms_nor_overflow(faultd, write_csv, rng, model):
    values = 1e9 + rng.integers(20, 24, 400)
    faultd("train", write_csv(size=values), "--metric", "size", "-o", model)
    assert reasons(faultd, write_csv(size=values), model) == []
    assert reasons(faultd, write_csv(size=[*values, *[-1e308] * 90]), model) == ["size"]


def test_an_outage_that_nobody_labelled_does_not_blunt_the_model(faultd, write_csv, rng, model):
    rtt_ms = noisy(rng, COUNT).ravel() + 50 * FAULTY * (np.arange(COUNT) > 900)
    errors = faultd("train", write_csv(rtt_ms=rtt_ms), "-o", model)[2]
    assert "2 of the alarms for delay stay at any threshold" in errors
    assert package.load_model(model).tests[0].threshold < 15


WELL = {"rtt_ms": np.linspace(5, 5.1, 300)}


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        ({"rtt_ms": [5.0] * 60}, [], "too little data for rtt_ms"),
        (WELL | {"label": 1}, [], "every result is marked as a fault"),
        (WELL | {"label": "maybe"}, [], "line 2: label should be 1 or 0"),
        (WELL | {"time": None}, [], "--period"),
        ({"ok": [1] * 300}, [], "no result has rtt_ms"),
        ({"error": ["no route"]}, [], "has only errors"),
        (WELL, ["--metric", "snr"], "no metric or column 'snr'"),
        (WELL, ["--label", "broken"], "no result has the label 'broken'"),
        (WELL, ["--false-alarms", "0"], "must be from"),
    ],
)
def test_a_failed_training_names_the_cause_and_keeps_the_old_model(
    faultd, write_csv, model, columns, options, words
):
    model.write_text("a good model")
    code, _, errors = faultd("train", write_csv(**columns), "-o", model, *options)
    assert (code, model.read_text()) == (2, "a good model")
    assert words in errors


def test_the_recording_is_never_overwritten(faultd, write_csv):
    file = write_csv(**WELL)
    assert "would be overwritten" in faultd("train", file, "-o", file)[2]
