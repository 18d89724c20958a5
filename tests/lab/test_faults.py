"""Real packets, from a broken link to its name. How soon is for benchmarks.lab.faults to say."""

import shutil
import time

import pytest

from faultd import load_topology
from tests.lab import plan
from tests.lab.scenarios import SCENARIOS
from tests.support.processes import wait_until


@pytest.fixture(scope="module")
def quick(tolerant):
    return {"interval": 1, **tolerant}


@pytest.fixture(scope="module")
def learnt_state(shared_lab, quick):
    """Learning the round-trip times costs more than any test, so it is done once."""
    folder = shared_lab.folder / "learnt"
    with shared_lab.daemon(shared_lab.write_topology(), state_dir=folder, **quick) as daemon:
        daemon.wait_for_baselines()
        assert (daemon.stop(), daemon.story()) == (0, [])
    return folder


@pytest.fixture(scope="class")
def shared_daemon(shared_lab, quick, learnt_state, tmp_path_factory):
    """A test outside a class has its own, since a daemon remembers the links that have failed."""
    state_dir = shutil.copytree(learnt_state, tmp_path_factory.mktemp("daemon") / "state")
    with shared_lab.daemon(shared_lab.write_topology(), state_dir=state_dir, **quick) as daemon:
        daemon.wait_a_while(1)
        yield daemon


@pytest.fixture
def daemon(lab, shared_daemon):
    shared_daemon.wait(lambda: not shared_daemon.open_faults(), "end of the last test's faults")
    shared_daemon.forget_events()
    return shared_daemon


def named_and_held(lab, daemon, *components):
    """Their faults, which must last after routing has healed what it can."""
    daemon.wait(lambda: daemon.open_faults().keys() >= set(components), f"faults {components}")
    lab.network.wait_for_routes()
    daemon.wait_a_while(5)
    assert daemon.faults() == sorted(components)
    assert "closed" not in dict(daemon.story())
    return daemon.open_faults()


def assert_they_close(lab, daemon, *components):
    lab.repair()
    daemon.wait(lambda: not daemon.open_faults(), "recovery")
    story = [each for each in daemon.story() if each[0] != "changed"]
    assert sorted(story) == sorted((step, c) for c in components for step in ("opened", "closed"))
    assert daemon.named() == set(components)


class TestOneAfterAnother:
    """No two break the same component."""

    @pytest.mark.parametrize(
        "name",
        [
            "loss of carrier",
            "silent cut",
            "one of two equal links",
            "unused backup",
            "two cuts at once",
            "dead router",
            "10 ms more delay",
        ],
    )
    def test_the_fault_is_named_and_nothing_else_until_its_repair(self, lab, daemon, name):
        stage, components, symptom = SCENARIOS[name]
        stage(lab.network)
        faults = named_and_held(lab, daemon, *components).values()
        assert {fault["symptom"] for fault in faults} == {symptom}
        # The probes that clear a neighbour may be just back from the last test's detour.
        daemon.wait(
            lambda: not any(fault["alternatives"] for fault in daemon.open_faults().values()),
            "faults without alternatives",
        )
        assert_they_close(lab, daemon, *components)


def test_a_raised_cost_is_no_fault_and_a_cut_on_the_detour_is_named(lab, daemon):
    lab.network.set_cost("mil--vie", 500)  # which moves its traffic to the slow backup
    daemon.wait(lambda: daemon.total("faultd_bypassed", component="mil--vie"), "bypassed link")
    daemon.wait_a_while(10)
    assert daemon.story() == []
    lab.network.lose("mil--par", 100)
    named_and_held(lab, daemon, "mil--par")
    assert daemon.named() == {"mil--par"}


def test_a_site_that_is_cut_off_is_one_fault_while_its_agent_is_silent(lab, daemon):
    lab.network.cut_off("waw")
    daemon.wait(lambda: daemon.total("faultd_agent_up", agent="waw-1") == 0, "silent agent")
    named_and_held(lab, daemon, "waw")
    assert [step for step, _ in daemon.story() if step != "changed"] == ["opened"]
    assert daemon.named() <= {"waw", "ber--waw", "vie--waw"}


def test_a_link_that_keeps_failing_stays_one_fault(lab, daemon):
    lab.network.flap("ams--lon", down_s=4, up_s=8)
    daemon.wait(lambda: any(event.get("flapping") for event in daemon.events()), "flapping link")
    story = daemon.story()
    time.sleep(24)
    assert (daemon.story(), daemon.named()) == (story, {"ams--lon"})
    assert daemon.total("faultd_fault_flapping", component="ams--lon") == 1


def test_slight_loss_is_named_with_its_rate_and_direction(lab, daemon):
    SCENARIOS["1% loss one way"].stage(lab.network)
    daemon.wait(daemon.open_faults, "event", 150)
    way = {"component": "fra--par", "source": "fra", "target": "par"}
    daemon.wait(lambda: daemon.total("faultd_fault_direction_info", **way), "direction")
    assert 0.003 < daemon.total("faultd_fault_loss_ratio", component="fra--par") < 0.03
    assert daemon.named() == {"fra--par"}


def test_a_link_that_drops_large_packets_is_named_with_the_size(lab, daemon):
    SCENARIOS["large packets dropped"].stage(lab.network)
    daemon.wait(daemon.open_faults, "event")
    daemon.wait(lambda: daemon.total("faultd_fault_largest_packet_bytes") == 1400, "size")
    assert daemon.total("faultd_fault_class_info", component="ber--fra", probes="large") == 1
    assert daemon.named() == {"ber--fra"}


def test_a_killed_agent_and_a_policed_target_get_no_link_blamed(lab, daemon):
    lab.agents["waw-1"].kill()
    wait_until(lambda: daemon.total("faultd_agent_up", agent="waw-1") == 0, "lost agent")
    wait_until(lambda: "no agent answers UDP echo" in lab.agents["lon-1"].log, "refused echo")
    daemon.wait_a_while(5)
    assert (daemon.story(), daemon.failing_probes()) == ([], set())

    lab.network.police_icmp("ber", per_s=2)
    wait_until(lambda: len(daemon.failing_probes()) >= 3, "policed probes")
    daemon.wait_a_while(10)
    assert daemon.named() <= {"ber"}


def test_a_cut_is_named_on_a_discovered_topology(lab, quick, discovered):
    with lab.daemon(discovered, **quick) as daemon:
        daemon.wait_for_replies()
        lab.network.cut("ber--fra")
        named_and_held(lab, daemon, daemon.id_of("ber--fra"))
        assert_they_close(lab, daemon, daemon.id_of("ber--fra"))


def test_one_routers_database_is_the_labs_topology_and_names_a_cut(lab, quick):
    def described(topology):
        address = {node.id: node.address for node in topology.nodes}
        ends = (
            zip(map(address.get, k.ends), k.addresses, k.cost, strict=True) for k in topology.links
        )
        return sorted(address.values()), sorted(map(sorted, ends))

    path = lab.import_topology()
    assert described(load_topology(path)) == described(load_topology(lab.write_topology()))
    with lab.agents_limited_to(path), lab.daemon(path, **quick) as daemon:
        daemon.wait_for_replies()
        lab.network.silence(plan.PAIR[1])
        named_and_held(lab, daemon, daemon.id_of(plan.PAIR[1]))
        assert daemon.named() == {daemon.id_of(plan.PAIR[1])}
        assert not daemon.total("faultd_agent_cannot_trace") + daemon.total("faultd_probes_errored")


def test_a_lost_adjacency_in_the_routers_log_names_its_link(lab):
    with (
        lab.routers_reporting("ber", "fra"),
        lab.daemon(lab.import_topology()) as daemon,
    ):
        daemon.wait_for_total("faultd_leader", 1)
        lab.network.cut("ber--fra")
        daemon.wait(daemon.open_faults, "fault")
        assert "KillNbr" in daemon.get(f"/api/v1/incident?id={daemon.events()[0]['fault']}")
        assert daemon.story() == [("opened", daemon.id_of("ber--fra"))]
