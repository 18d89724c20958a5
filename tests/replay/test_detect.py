import json
import random

import numpy as np
import pytest

from faultd import Detector, InputError
from faultd.core.detection.model import default_model
from faultd.offline.verdicts import judged

START = 1_767_225_600
SLOW_SPELL = np.repeat([20.0, 40.0, 20.0], [60, 20, 20])
CHANGES = [
    {"probe": "a", "time": START + 61 * 60, "verdict": "failing", "reason": "latency"},
    {"probe": "a", "time": START + 85 * 60, "verdict": "healthy", "reason": "latency"},
]


def changes(faultd, *words):
    code, output, _ = faultd("detect", *words, "--json")
    assert code == 0
    return [json.loads(line) for line in output.splitlines()]


def test_changes_as_json_and_as_a_table(faultd, write_csv):
    file = write_csv(rtt_ms=SLOW_SPELL)
    assert changes(faultd, file) == CHANGES
    _, output, errors = faultd("detect", file)
    assert output.splitlines()[1].split() == ["2026-01-01", "01:01:00", "a", "failing", "latency"]
    assert "100 samples of 1 probe: 1 alarm, 0 failing at the end" in errors


def test_duplicate_replies_are_no_error_and_no_credit_against_loss(faultd, write_csv):
    file = write_csv(sent=3, received=[3] * 40 + [1, 300, 1], rtt_ms=20)
    assert [(change["time"], change["reason"]) for change in changes(faultd, file)] == [
        (START + 40 * 60, "loss")
    ]


def test_round_trips_of_zero_are_an_outage_and_never_a_baseline(faultd, write_csv):
    file = write_csv(rtt_ms=np.repeat([20.0, 0.0, 20.0], [50, 70, 50]))
    began, ended = changes(faultd, file)
    assert (began["time"], began["reason"]) == (START + 52 * 60, "loss")
    assert (ended["verdict"], ended["time"] > START + 120 * 60) == ("healthy", True)


def test_duplicates_disorder_errors_and_several_files_change_nothing(faultd, tmp_path):
    results = [
        {"probe": "a", "time": START + 60 * i, "rtt_ms": x} for i, x in enumerate(SLOW_SPELL)
    ]
    results = results * 3 + [{"probe": "a", "time": START + 9, "error": "no route"}]
    random.Random(0).shuffle(results)
    files = [tmp_path / "old.jsonl", tmp_path / "new.jsonl"]
    for file, part in zip(files, (results[:99], results[99:]), strict=True):
        file.write_text("\n".join(map(json.dumps, part)), encoding="utf-16")
    assert changes(faultd, *files) == CHANGES


def test_results_without_times_are_never_duplicates(faultd, write_csv):
    found = changes(faultd, write_csv(time=None, rtt_ms=SLOW_SPELL))
    assert [(c["time"], c["verdict"]) for c in found] == [(None, "failing"), (None, "healthy")]


def test_one_alarm_is_one_line_though_its_reason_changes(faultd, write_csv):
    file = write_csv(rtt_ms=SLOW_SPELL[:80], sent=5, received=np.repeat([5, 0], [70, 10]))
    assert changes(faultd, file) == CHANGES[:1]


def test_limits_come_from_the_topology_or_the_flag(faultd, write_csv, tmp_path):
    topology = tmp_path / "topology.yaml"
    topology.write_text("version: 1\nprobes:\n- {id: a, path: [x], max_rtt_ms: 10}\n")
    file = write_csv(probe=["a", "b"] * 4, rtt_ms=20)
    assert [c["probe"] for c in changes(faultd, file, "--topology", topology)] == ["a"]
    assert [c["reason"] for c in changes(faultd, file, "--max-rtt-ms", 5)] == ["limit"] * 2


def test_the_plot_shows_the_probe_and_its_alarm(faultd, write_csv, tmp_path):
    file, plot = write_csv(probe="$a$ <b>", rtt_ms=SLOW_SPELL), tmp_path / "plot.svg"
    assert faultd("detect", file, "--plot", plot)[0] == 0
    for words in ("&lt;b&gt;", "baseline", "failing", "latency", "Statistic"):
        assert words in plot.read_text()


def test_a_plot_of_bare_verdicts(faultd, write_csv, tmp_path):
    plot = tmp_path / "plot.png"
    assert faultd("detect", write_csv(time=None, ok=[0]), "--plot", plot)[0] == 0
    assert plot.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--probe", "ams>fr"], "did you mean 'ams>fra'"),
        (["--plot", "plot.doc"], "should end in .png"),
        (["--model", "absent.json"], "cannot be read"),
    ],
)
def test_bad_options(faultd, write_csv, options, words):
    code, _, errors = faultd("detect", write_csv(probe="ams>fra", ok=[1]), *options)
    assert code == 2
    assert words in errors


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version": 2', '"version": 3', "version 3, and this faultd reads up to 2"),
        ("asinh_excess", "wavelets", "for the feature 'wavelets'"),
        ('"weights": [', '"weights": [1,', "one weight for each centre"),
        ('"period_s": ', '"period_s": -', "period_s: Input should be greater than 0"),
        ('"jitter_ms"', '"rtt_ms"', "two tests of one measurement"),
        ('"jitter_ms"', '"loss"', "cannot be called 'loss'"),
        ('"tests"', '"probes"', "not a model"),
        ("{", "<", "not JSON"),
    ],
)
def test_bad_models_name_the_cause(faultd, write_csv, tmp_path, old, new, words):
    model = tmp_path / "model.json"
    model.write_text(default_model().to_json().replace(old, new))
    code, _, errors = faultd("detect", write_csv(ok=[1]), "--model", model)
    assert code == 2
    assert words in errors


def test_final_verdicts_leave_out_the_undecided(write_csv):
    file = write_csv(probe=["cut", "well", "blip"], sent=[5, 5, 1], received=[0, 5, 0])
    assert judged(file)[1] == {"cut": True, "well": False}


class TestPythonDetector:
    def test_one_result_at_a_time(self):
        detector = Detector()
        assert detector.status("a") == ("unknown", None, None, 0)
        seen = [
            detector.observe("a", time=START + 60 * i, rtt_ms=x) for i, x in enumerate(SLOW_SPELL)
        ]
        assert [change._asdict() for change in seen if change] == CHANGES
        assert detector.status("a") == ("healthy", None, 20, 0)

    def test_probes_keep_their_state_as_more_arrive(self):
        detector = Detector(max_rtt_ms={"a": 10, "p99": 10})
        detector.observe("a", rtt_ms=20, time=0)
        others = [{"probe": f"p{i}", "rtt_ms": 20, "time": t} for i in range(100) for t in (60, 0)]
        assert detector.observe_many(others) == [("p99", 60, "failing", "limit")]
        assert detector.observe("a", rtt_ms=20, time=60) == ("a", 60, "failing", "limit")

    def test_repeats_and_late_results_are_ignored(self):
        detector = Detector(max_rtt_ms=10)
        for time_s in (60, 60, 0):
            assert detector.observe("a", rtt_ms=20, time=time_s) is None
        assert detector.observe("a", error="no permission") is None
        assert detector.observe("a", rtt_ms=20, time=120).verdict == "failing"

    def test_a_bad_batch_is_refused_whole(self):
        detector = Detector()
        with pytest.raises(InputError, match="result 2: received: Input should be greater"):
            detector.observe_many(
                [{"probe": "a", "ok": 0}, {"probe": "a", "sent": 1, "received": -1}]
            )
        assert detector.status("a").verdict == "unknown"

    def test_a_misspelt_keyword_is_refused(self):
        with pytest.raises(InputError, match="did you mean 'rtt_ms'"):
            Detector().observe("a", sent=1, received=1, rtt=5)
