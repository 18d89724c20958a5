"""What is declared, given the verdicts."""

import numpy as np
import pytest

from faultd import Diagnosis, Method
from faultd.topology.build import topology_from
from tests.diagnosis.cases import (
    across,
    confirmed,
    declared,
    from_matrix,
    from_paths,
    given_all,
    groups,
    investigate,
    shipped,
    solved,
)
from tests.support.noise import Noise


def ring(**changes):
    """Six routers, each with an agent, and a spur off the first. Routes are unique."""
    names = "abcdef"
    links = [
        {"id": a + b, "ends": [a, b], "cost": 100 + 2**place}
        for place, (a, b) in enumerate(zip(names, "bcdefa", strict=True))
    ]
    links.append({"id": "to-spur", "ends": ["a", "spur"]})
    nodes = [{"id": name} for name in [*names, "spur"]]
    for entry in (*links, *nodes):
        entry.update(changes.get(entry["id"].replace("-", "_"), {}))
    agents = [{"id": name.upper(), "node": name} for name in names]
    return topology_from({"version": 1, "nodes": nodes, "links": links, "agents": agents})


def links_of(topology, least_probes):
    return [link.id for link in topology.links if len(across(topology, link.id)) >= least_probes]


def test_nothing_failing_is_no_fault_and_no_question():
    for diagnosis in Diagnosis(ring()), given_all(ring(), set()):
        assert (diagnosis.faults(), diagnosis.suspects(), diagnosis.next_probe()) == ([], [], None)


@pytest.mark.parametrize(
    "method", [Method(), Method("bound"), Method("known", false_alarm=0.01, miss=0.05)]
)
@pytest.mark.parametrize("broken", [["bc"], ["d"], ["bc", "ef"], ["ab", "cd", "ef"]])
def test_each_likelihood_names_one_fault_or_several(method, broken):
    diagnosis = given_all(ring(), across(ring(), *broken), method)
    assert sorted(fault.component for fault in diagnosis.faults()) == broken


def test_every_link_of_a_backbone_is_found_from_one_alarm():
    topology = shipped("geant")
    for link in links_of(topology, 4):
        failing, diagnosis = across(topology, link), Diagnosis(topology)
        asked = investigate(diagnosis, [min(failing)], failing)
        (fault,) = diagnosis.faults()
        assert link in (fault.component, *fault.alternatives)
        assert fault.probability >= 0.9 and len(asked) <= 30


def test_two_links_of_a_router_are_not_taken_for_the_router():
    paths = {
        f"{link}{end}": ["router", link, f"end{end}"]
        for link in ("east", "west", "north")
        for end in range(12)
    }
    topology = from_paths(paths)
    failing, diagnosis = across(topology, "east", "west"), Diagnosis(topology)
    for probe in failing:
        diagnosis.observe(probe, failed=True)
    assert groups(diagnosis) == [["router"]]
    investigate(diagnosis, [], failing)
    assert groups(diagnosis) == [["east"], ["west"]]


@pytest.mark.parametrize(
    ("changes", "name", "alternative"),
    [({}, "to-spur", "spur"), ({"spur": {"prior": 3}}, "spur", "to-spur")],
)
def test_twins_are_one_fault_named_by_prior_and_then_kind(changes, name, alternative):
    topology = ring(**changes)
    diagnosis = given_all(topology, across(topology, "spur"))
    (fault,) = diagnosis.faults()
    assert (fault.component, fault.alternatives) == (name, (alternative,))
    first, second = diagnosis.suspects(2)
    assert first.probability + second.probability == pytest.approx(fault.probability)
    assert first.probability / second.probability == pytest.approx(3 if changes else 1)
    assert (first.rank, second.rank) == ((1, 2) if changes else (2, 2))


def test_a_duct_is_blamed_and_not_its_links():
    topology = ring(**{link: {"shared_risks": ["duct"]} for link in ("ab", "cd", "ef")})
    assert groups(given_all(topology, across(topology, "duct"))) == [["duct"]]
    assert groups(given_all(topology, across(topology, "cd"))) == [["cd"]]
    failing, diagnosis = across(topology, "duct"), Diagnosis(topology)
    investigate(diagnosis, [min(failing)], failing)
    assert groups(diagnosis) == [["duct"]]


@pytest.mark.parametrize("spread", [False, True])
def test_equal_cost_paths_lead_to_the_right_link(spread):
    leaves, spines = [f"leaf{n}" for n in range(12)], ["spine0", "spine1"]
    topology = topology_from(
        {
            "version": 1,
            "nodes": [{"id": node} for node in leaves + spines],
            "links": [{"ends": [leaf, spine]} for leaf in leaves for spine in spines],
            "agents": [{"id": f"on-{leaf}", "node": leaf} for leaf in leaves],
        }
    )
    broken = np.array([topology.component_index["leaf3--spine1"]])
    shares = topology.shares.sign() if spread else topology.shares
    for seed in range(5):
        failed = Noise().verdicts(shares, broken, np.random.default_rng(seed))
        failing = {topology.probes[probe].id for probe in np.flatnonzero(failed)}
        diagnosis = Diagnosis(topology)
        investigate(diagnosis, [min(failing)], failing)
        for each in diagnosis, given_all(topology, failing):
            (fault,) = each.faults()
            assert fault.component == "leaf3--spine1" and fault.probability >= 0.9


def test_liars_are_outvoted_and_reported_beside_a_real_fault():
    topology = shipped("geant")
    witnesses = np.diff(topology.shares_by_component.indptr)
    vouched = [p for p in range(len(topology.probes)) if witnesses[topology.path(p)].min() >= 6]
    for seed in range(5):
        rng = np.random.default_rng(seed)
        liars = {topology.probes[p].id for p in rng.choice(vouched, 5, replace=False)}
        asking = Diagnosis(topology)
        investigate(asking, liars, liars)
        for diagnosis in asking, given_all(topology, liars):
            assert diagnosis.faults() == []
            assert set(diagnosis.lying_probes()) == liars

    link = next(link for link in links_of(topology, 9) if not across(topology, link) & liars)
    diagnosis = given_all(topology, liars | across(topology, link))
    (group,) = groups(diagnosis)
    assert link in group and set(diagnosis.lying_probes()) == liars


def test_a_failure_is_not_called_a_lie_before_its_path_is_vouched_for():
    diagnosis = Diagnosis(ring())
    diagnosis.observe("A>c", failed=True)
    assert diagnosis.lying_probes() == []


@pytest.mark.parametrize("services", [3, 2_000])
def test_services_with_one_check_each_are_believed(services):
    topology = from_paths({f"check{n}": ["uplink", f"service{n}"] for n in range(services)})
    (fault,) = given_all(topology, {"check1"}).faults(0.9)
    assert (fault.component, fault.alternatives) == ("service1", ())
    assert groups(given_all(topology, set(topology.probe_index))) == [["uplink"]]


def test_a_link_that_one_probe_crosses_is_blamed_among_liars_only_if_confirmed():
    matrix = np.zeros((200, 101))
    matrix[np.arange(199), np.arange(199) % 10] = matrix[199, 100] = 1
    codes = np.where(np.isin(np.arange(200), [0, 1, 2, 3, 4, 199]), 2, 1)
    for is_confirmed, expected in (True, [100]), (False, []):
        posterior = solved(from_matrix(matrix), codes, confirmed=is_confirmed)
        assert [g.component for g in posterior.explanations if g.probability >= 0.9] == expected
        suspected = {suspect.component for suspect in posterior.suspects()}
        assert 100 in suspected
        assert 50 not in suspected


def test_one_confirmed_pass_clears_a_component():
    shared = ["service", "left", "right"]
    paths = {f"full{n}": shared for n in range(5)} | {"l": ["left"], "r": ["right"]}
    topology = from_paths(paths, left={"prior": 3}, right={"prior": 3})
    assert declared(topology, confirmed(topology, across(topology, "service"))) == [["service"]]


def test_a_hub_is_declared_though_both_of_its_spokes_could_be_broken_instead():
    topology = from_paths({f"p{n}": ["hub", f"link{n}", f"node{n}"] for n in range(2)})
    (fault,) = given_all(topology, {"p0", "p1"}).faults(0.9)
    assert (fault.component, fault.alternatives) == ("hub", ())


def test_planned_work_raises_no_fault_and_accuses_nothing_else():
    topology = ring(bc={"state": "maintenance"})
    diagnosis = given_all(topology, across(topology, "bc"))
    assert (diagnosis.faults(), diagnosis.suspects()) == ([], [])
    assert groups(given_all(topology, across(topology, "bc", "ef"))) == [["ef"]]
    asked = investigate(Diagnosis(topology), ["A>b"], across(topology, "ab"))
    assert asked and not across(topology, "bc").intersection(asked)


def test_planned_work_excuses_a_neighbour_that_no_probe_tells_from_it():
    topology = ring(to_spur={"state": "maintenance"})
    assert given_all(topology, across(topology, "spur")).faults() == []


def test_everything_failing_is_put_down_to_faults_and_not_to_noise():
    topology = shipped("geant")
    diagnosis = given_all(topology, set(topology.probe_index))
    named = [fault.component for fault in diagnosis.faults()]
    assert len(across(topology, *named)) > 0.95 * len(topology.probes)
    assert len(named) <= len(topology.agents)


def test_a_router_that_fails_thousands_of_probes_is_one_fault():
    paths = {f"p{n}": [f"core{n % 2}", f"from{n % 101}", f"to{n % 97}"] for n in range(10_000)}
    topology = from_paths(paths)
    assert groups(given_all(topology, across(topology, "core0"))) == [["core0"]]


def test_faults_declared_at_nine_tenths_are_right_nine_times_in_ten():
    topology, rng, right = shipped("geant"), np.random.default_rng(0), []
    watched = np.flatnonzero(np.diff(topology.shares_by_component.indptr))
    for run in range(150):
        broken = rng.choice(watched, run % 3, replace=False)
        failed = Noise(false_alarm=0.04, miss=0.1).verdicts(topology.shares, broken, rng)
        posterior = solved(topology, (1 + failed) * (rng.random(len(failed)) < 0.4))
        sure = [group for group in posterior.explanations if group.probability >= 0.9]
        right += [np.isin(group.members, broken).any() for group in sure]
    assert len(right) > 60 and np.mean(right) >= 0.9


def test_two_half_likely_members_do_not_outvote_the_likeliest_for_the_name():
    probes = [
        {"id": "resolve", "path": ["dns"]},
        {"id": "shop", "path": {"dns": 1, "lb": 1, "web-1": 0.5, "web-2": 0.5}},
    ]
    diagnosis = Diagnosis(topology_from({"version": 1, "probes": probes}))
    diagnosis.observe("resolve", failed=False)
    diagnosis.observe("shop", failed=True)
    assert [fault.component for fault in diagnosis.faults()] == ["lb"]


def test_links_that_share_out_a_routers_failures_give_way_to_the_router():
    """The larger link ties with the router at first, as a second fault hides the rest."""
    paths = {f"west{n}": ["west", "router"] for n in range(9)}
    paths |= {f"east{n}": ["east", "router"] for n in range(5)}
    paths |= {f"both{n}": ["east", "west", "router", "far"] for n in range(3)}
    paths |= {f"hidden{n}": ["router", "far"] for n in range(2)}
    paths |= {f"far{n}": ["far"] for n in range(30)}
    failing = set(paths)
    paths |= {f"well{n}": [f"c{n % 20}"] for n in range(100)}
    named = {fault.component for fault in given_all(from_paths(paths), failing).faults()}
    assert named == {"router", "far"}
