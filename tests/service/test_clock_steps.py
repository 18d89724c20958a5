import time
from pathlib import Path

import pytest

from tests.support.daemon import DaemonProcess
from tests.support.site import RING, Agents


def test_a_stepped_system_clock_neither_closes_a_fault_nor_stops_the_probing(tmp_path, mosquitto):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if library is None:
        pytest.skip("libfaketime is not installed")
    offset_file = tmp_path / "offset"
    offset_file.write_text("+0")
    faked = {
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(offset_file),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    daemon = DaemonProcess(
        tmp_path, RING, mosquitto.url, env=faked, interval=0.2, state_dir=tmp_path / "state"
    )
    with daemon, Agents(mosquitto.url) as agents:
        agents.clock_offsets_s = dict.fromkeys("abcde", 0)
        agents.teach(daemon)
        agents.network.break_component("a--b", "slow")
        daemon.wait_for_faults("a--b")
        for step_s in (86_400, -86_400):
            (tmp_path / "next").write_text(f"{step_s:+}")
            (tmp_path / "next").replace(offset_file)
            agents.wait_for_requests(100)
            assert daemon.faults() == ["a--b"]
        agents.network.repair("a--b")
        daemon.wait(lambda: len(agents.story) > 1, "closing")
        assert agents.story == [("opened", "a--b"), ("closed", "a--b")]
        assert agents.events[-1]["time"] == pytest.approx(time.time(), abs=600)
        assert daemon.total("faultd_results_rejected_total") == 0
