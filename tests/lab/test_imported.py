"""An eBGP fabric and an IS-IS backbone, each watched from its routers' own output.

How soon each fault is named is for benchmarks.lab.imported to say.
"""

import json

import pytest

from tests.lab.scenarios import IMPORTED


@pytest.fixture(scope="module", params=IMPORTED)
def watched(request, new_lab, tolerant):
    plan, scenarios = IMPORTED[request.param]
    with new_lab(plan) as lab, lab.daemon(lab.import_topology(), **tolerant) as daemon:
        daemon.wait_for_paths()
        assert daemon.story() == []
        yield lab, daemon, scenarios


def stage(watched, name):
    """Each is repaired by the next, so that nobody waits for the last one to close."""
    lab, daemon, scenarios = watched
    lab.repair()
    daemon.wait(lambda: not daemon.open_faults(), "end of the last test's faults")
    assert {event.get("reason") for event in daemon.events()} <= {None, "repaired"}
    if scenarios[name].symptom == "loss":
        # Slight loss that begins while paths are still being retraced can be misplaced at first.
        lab.network.wait_for_routes()
        daemon.wait_a_while(40)
    daemon.forget_events()
    scenarios[name].stage(lab.network)
    return scenarios[name]


def named_alone(watched, scenario):
    """The fault's last event, once routing has healed what it can."""
    lab, daemon, _ = watched
    (component,) = map(daemon.id_of, scenario.components)
    daemon.wait(lambda: daemon.groups() == [{component}], f"fault on {component} alone", 180)
    lab.network.wait_for_routes()
    daemon.wait_a_while(3)
    assert [step for step, _ in daemon.story() if step != "changed"] == ["opened"], daemon.events()
    return daemon.open_faults()[component]


def test_a_drain_names_nothing(watched):
    lab, daemon, _ = watched
    stage(watched, "drain")
    lab.network.wait_for_routes()
    daemon.wait_a_while(15)
    assert daemon.story() == []


@pytest.mark.parametrize(
    "name", ["loss of carrier", "black hole", "dead router", "1% loss one way"]
)
def test_the_fault_is_named_and_nothing_else(watched, name):
    scenario = stage(watched, name)
    assert named_alone(watched, scenario)["symptom"] == scenario.symptom


@pytest.mark.parametrize("watched", ["isis"], indirect=True)
def test_a_fault_of_one_family_says_so(watched):
    event = named_alone(watched, stage(watched, "black hole for IPv6"))
    assert "ipv6" in json.dumps(event).lower()
