from importlib.resources import files

import pytest

from tests.support.daemon import DaemonProcess
from tests.support.site import RING, Agents

RELOADED = "faultd_config_last_reload_successful"
BASELINE = "faultd_probe_baseline_seconds"


@pytest.fixture
def site(tmp_path, mosquitto):
    """A daemon with a slow link open, which it could not find again without its baselines."""
    daemon = DaemonProcess(tmp_path, RING, mosquitto.url, interval=0.2)
    with daemon, Agents(mosquitto.url) as agents:
        agents.teach(daemon)
        agents.network.break_component("a--b", "slow")
        daemon.wait_for_faults("a--b")
        yield daemon, agents


def probes(daemon):
    return {sample.labels["probe"] for sample in daemon.series(BASELINE)}


def test_unchanged_probes_keep_their_state_and_removed_ones_lose_their_series(site, tmp_path):
    daemon, agents = site
    before = probes(daemon)
    model = tmp_path / "model.json"
    model.write_text(files("faultd.core.detection").joinpath("default_model.json").read_text())
    daemon.configure(topology=RING | {"agents": RING["agents"][:4]}, models={"default": model.name})
    assert daemon.reload()
    assert probes(daemon) == {probe for probe in before if not probe.startswith("e>")} != before
    assert not daemon.series("faultd_agent_up", agent="e")
    agents.wait_for_requests(100)
    assert daemon.faults() == ["a--b"]
    assert agents.story == [("opened", "a--b")]


def test_a_bad_reload_changes_nothing(site, tmp_path):
    daemon, agents = site
    (tmp_path / "broken.json").write_text("{")
    good, before = dict(daemon.settings), probes(daemon)
    for change, cause in [
        ({"intervall": 1}, "did you mean 'interval'"),
        ({"topology": tmp_path / "absent.yaml"}, "absent.yaml: cannot be read"),
        ({"topology": tmp_path / "broken.json"}, "broken.json"),
        ({"models": {"default": "broken.json"}}, "broken.json"),
        ({"http_password_file": "absent"}, "absent: cannot be read"),
        ({"prefix": "other"}, "a change to prefix needs a restart"),
    ]:
        daemon.settings = good | {"max_probe_series": 0}  # valid, but it must not be applied
        daemon.configure(**change)
        assert not daemon.reload()
        assert cause in daemon.logged("reload")[-1]["problem"]
        assert daemon.total(RELOADED) == 0
        assert probes(daemon) == before
    agents.wait_for_requests(20)
    assert daemon.faults() == ["a--b"]

    daemon.settings = good
    daemon.configure(max_probe_series=0)
    assert daemon.reload()
    assert (daemon.total(RELOADED), probes(daemon)) == (1, set())
