import json
import time

from faultd.protocol.results import Result
from faultd.service.intake.recorder import Recorder
from faultd.service.metrics.instruments import Instruments
from faultd.service.settings import Settings
from tests.support.daemon import DaemonProcess
from tests.support.processes import faultd
from tests.support.site import RING, Client


async def record(path, results, **settings):
    recorder = Recorder(Settings(record_file=path, **settings), Instruments("faultd"))
    recorder.add(99.5, results)
    recorder.close()
    await recorder.run()


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


async def test_the_newest_results_are_kept_within_the_limit(tmp_path):
    for start in (0, 700, 710):
        results = [Result("p", ok=True, time=time_s) for time_s in range(start, start + 700)]
        await record(tmp_path / "r.jsonl", results, record_max_mb=0.01)
    parts = [tmp_path / "r.1.jsonl", tmp_path / "r.jsonl"]
    assert sorted(tmp_path.iterdir()) == parts
    assert 4900 < sum(part.stat().st_size for part in parts) <= 10_000
    times = [line["time"] for part in parts for line in read(part)]
    assert times == list(range(1410 - len(times), 1410))


async def test_half_a_line_from_a_crash_is_dropped(tmp_path):
    (tmp_path / "r").write_text('{"probe": "p", "ok": true, "time": 1}\n{"probe": "p", "o')
    await record(tmp_path / "r", [Result("p", ok=False)])
    assert [(line["ok"], line["time"]) for line in read(tmp_path / "r")] == [
        (True, 1),
        (False, 99.5),
    ]


def test_what_the_daemon_records_can_be_trained_on(tmp_path, mosquitto):
    path, start_s = tmp_path / "state" / "record.jsonl", time.time() - 3000
    results = [
        {"probe": "a>b", "rtt_ms": 10 + (second * 7919 % 101) / 100, "time": start_s + second}
        for second in range(3000)
    ]
    daemon = DaemonProcess(tmp_path, RING, mosquitto.url, state_dir=path.parent, record_file=path)
    with daemon, Client(mosquitto.url) as client:
        daemon.wait_connected()
        client.publish("faultd/results/a", [*results, {"probe": "unknown", "ok": True}])
        daemon.wait_for_total("faultd_results_total", 3000)
        assert daemon.stop() == 0
        assert read(path) == results
    training = faultd("train", path, "--output", tmp_path / "model.json")
    assert training.returncode == 0, training.stderr
    daemon.configure(models={"default": "model.json"})
    assert "1 model" in faultd("run", "--config", daemon.config_path, "--check").stdout
