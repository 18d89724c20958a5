"""What the page is told just after a restart."""

import pytest

from tests.support.served import Served
from tests.view.networks import BUSY_LINK, geant


def restart(served):
    timeline = served.timeline

    def anew():
        saved = timeline.engine.save()
        timeline.elapsed_s += 5
        timeline.start(saved)

    served.between_requests(anew)


@pytest.mark.parametrize(("how", "symptom"), [("cut", "down"), ("slow", "latency")])
def test_a_fault_keeps_its_probes_and_its_symptom(how, symptom):
    with Served(geant()) as served:
        served.break_component(BUSY_LINK, how)
        served.run(10)
        (before,) = served.api("status")["faults"]
        restart(served)
        for _ in range(12):
            (fault,) = served.api("status")["faults"]
            assert fault["symptom"] == symptom
            assert fault["failing_probes"] >= 0.8 * before["failing_probes"] > 5
            served.run(0.5)


def test_a_dead_agent_is_still_dead_and_last_heard_when_it_was():
    with Served(geant()) as served:
        served.network.silent_agents.add("is-1")
        served.run(60)
        before = served.api("agents")["agents"][0]
        restart(served)
        served.run(1)
        after = served.api("agents")["agents"][0]
        assert served.api("status")["state"] == "partial"
    assert (after["id"], after["up"]) == ("is-1", False)
    assert after["last_heard"] == pytest.approx(before["last_heard"], abs=0.1)
