"""Which probes are asked for, and the explanations."""

import pytest

from faultd import Diagnosis, Explanation
from tests.diagnosis.cases import across, from_paths, groups, investigate, shipped


@pytest.fixture
def alarmed():
    """Four suspects, each with three probes of its own that all ask the same thing."""
    own = {f"{name}{copy}": [name] for name in "abcd" for copy in range(3)}
    diagnosis = Diagnosis(from_paths({"alarm": list("abcd"), "far": ["z"]} | own))
    diagnosis.observe("alarm", failed=True)
    return diagnosis


def test_a_batch_asks_each_question_once(alarmed):
    assert sorted(probe[0] for probe in alarmed.next_probes(10)) == list("abcd")
    assert len(alarmed.next_probes(2)) == 2
    assert alarmed.next_probes(0) == []


def test_pending_probes_count_as_asked(alarmed):
    chosen = alarmed.next_probes(10, pending=["a2", "c1", "far"])
    assert sorted(probe[0] for probe in chosen) == ["b", "d"]


def test_a_batch_serves_every_fault():
    paths = {"one": ["a", "b"], "two": ["c", "d"]} | {name * 2: [name] for name in "abcd"}
    diagnosis = Diagnosis(from_paths(paths))
    diagnosis.observe("one", failed=True)
    diagnosis.observe("two", failed=True)
    chosen = set(diagnosis.next_probes(4))
    assert chosen & {"aa", "bb"} and chosen & {"cc", "dd"}


def test_only_agents_that_can_answer_are_asked():
    topology = shipped("geant")
    link = max((link.id for link in topology.links), key=lambda name: len(across(topology, name)))
    failing, diagnosis = across(topology, link), Diagnosis(topology)
    alarm = min(failing)
    awake = {agent.id for agent in topology.agents} - {alarm.split(">")[0]}
    asked = investigate(diagnosis, [alarm], failing, agents=awake)
    assert {probe.split(">")[0] for probe in asked} <= awake
    assert link in groups(diagnosis)[0]


def test_no_agent_means_no_probe(alarmed):
    assert alarmed.next_probe(agents=[]) is None


def test_twins_are_not_asked_about_for_ever():
    topology = from_paths({f"p{n}": ["link", "node"] for n in range(50)})
    diagnosis = Diagnosis(topology)
    assert len(investigate(diagnosis, ["p0"], set(topology.probe_index))) < 6
    assert groups(diagnosis) == [["link", "node"]]


def test_an_explanation_has_the_probes_for_and_against_and_the_one_to_ask(alarmed):
    alarmed.observe("a0", failed=False)
    assert alarmed.explain("a") == Explanation(("alarm",), ("a0",), "a1")
    assert alarmed.explain("b") == Explanation(("alarm",), (), "b0")
    assert alarmed.explain("z") == Explanation((), (), None)


def test_the_settling_probe_may_avoid_the_suspect():
    paths = {f"p{n}": ["link", "node"] for n in range(9)} | {"beside": ["node"]}
    diagnosis = Diagnosis(from_paths(paths))
    for n in range(5):
        diagnosis.observe(f"p{n}", failed=True)
    assert diagnosis.explain("link").settling_probe == diagnosis.next_probe() == "beside"


def test_a_later_verdict_replaces_the_earlier_one(alarmed):
    assert alarmed.suspects()
    alarmed.observe("alarm", failed=False)
    assert alarmed.suspects() == []
    alarmed.observe("alarm", failed=None)
    alarmed.observe("a0", failed=True)
    assert alarmed.explain("a").passing == ()


@pytest.mark.parametrize("count", [3, 5, 7])
def test_alarms_that_only_share_a_hub_are_not_left_to_the_hub(count):
    paths = {f"p{n}.{m}": [f"agent{m}", "hub", f"s{n}"] for n in range(400) for m in range(7)}
    diagnosis, broken = Diagnosis(from_paths(paths)), {f"s{25 + 50 * n}" for n in range(count)}
    for n in range(count):
        diagnosis.observe(f"p{25 + 50 * n}.{n}", failed=True)
    for _ in range(30 * count):
        if (probe := diagnosis.next_probe()) is not None:
            diagnosis.observe(probe, failed=paths[probe][-1] in broken)
    assert {fault.component for fault in diagnosis.faults()} == broken
