"""Real packets, from a broken link to its name. How soon is for benchmarks.lab.faults to say."""

import pytest

from tests.lab.scenarios import SCENARIOS, named_since, wait_until_quiet
from tests.support.processes import wait_until


@pytest.fixture(scope="module")
def shared_daemon(shared_lab):
    with shared_lab.daemon(shared_lab.write_topology()) as daemon:
        yield daemon


@pytest.fixture
def daemon(shared_daemon, lab):
    wait_until_quiet(shared_daemon)
    return shared_daemon


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_fault_is_named_and_nothing_else_and_it_closes_after_repair(lab, daemon, name):
    scenario, first_event = SCENARIOS[name], len(daemon.events())
    scenario.stage(lab.network)
    wait_until(lambda: len(daemon.open_faults()) >= len(scenario.components), "fault")
    daemon.wait_for_results(60)
    assert daemon.faults() == sorted(scenario.components)
    if scenario.symptom:
        assert {fault["symptom"] for fault in daemon.open_faults().values()} == {scenario.symptom}

    lab.repair()
    wait_until_quiet(daemon)
    assert named_since(daemon, first_event) == scenario.components
    kinds = [event["type"] for event in daemon.events()[first_event:]]
    assert kinds.count("opened") == kinds.count("closed") == len(scenario.components)


def test_a_killed_agent_is_no_fault_though_its_peers_probe_it(lab, daemon):
    first_event = len(daemon.events())
    lab.agents["waw-1"].kill()
    wait_until(lambda: daemon.total("faultd_agent_up", agent="waw-1") == 0, "lost agent")
    wait_until(lambda: "no agent answers UDP echo" in lab.agents["lon-1"].log, "refused echo")
    daemon.wait_for_results(100)
    assert not named_since(daemon, first_event)
    assert not daemon.failing_probes()


def test_a_target_that_polices_icmp_gets_no_link_blamed(lab, daemon):
    first_event = len(daemon.events())
    lab.network.police_icmp("ber", per_s=2)
    wait_until(lambda: len(daemon.failing_probes()) >= 3, "policed probes")
    daemon.wait_for_results(150)
    assert all(">ber" in probe for probe in daemon.failing_probes())
    lab.repair()
    wait_until_quiet(daemon)
    assert named_since(daemon, first_event) <= {"ber"}
