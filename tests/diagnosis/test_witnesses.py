"""Confirmed failures, as the daemon has them: what is declared at 0.9, and what is a lie."""

import numpy as np
import pytest

from faultd.core.diagnosis.observations import FAILING, PASSING, UNKNOWN
from faultd.core.diagnosis.selection import select
from faultd.topology.build import topology_from
from tests.diagnosis.cases import across, confirmed, declared, from_paths, shipped, solved


def star(spokes, pings):
    """Three probes vouch for each spoke. Only the pings cross the spare link, from spoke 0."""
    paths = {f"p{n}.{m}": [f"agent{m}", "hub", f"s{n}"] for n in range(spokes) for m in range(3)}
    paths |= {f"ping{m}": [f"agent{m}", "hub", "s0", "spare"] for m in range(pings)}
    return from_paths(paths, spare={"kind": "link"})


def two_ways(routers):
    """Each of the routers joins an office to every one of four servers."""
    middle, servers = [f"r{n}" for n in range(routers)], [f"server{n}" for n in range(4)]
    return topology_from(
        {
            "version": 1,
            "nodes": [{"id": node} for node in ("office", *middle, *servers)],
            "links": [{"ends": [end, r]} for r in middle for end in ("office", *servers)],
            "agents": [{"id": "a", "node": "office"}],
        }
    )


@pytest.mark.parametrize("spokes", [8, 300, 10_000])
@pytest.mark.parametrize("pings", [1, 2])
@pytest.mark.parametrize("liar_count", [0, 5])
def test_a_link_that_only_pings_cross_is_declared_in_a_network_of_any_size(
    spokes, pings, liar_count
):
    topology = star(spokes, pings)
    liars = {f"p{1 + n}.{n % 3}" for n in range(liar_count)}
    posterior = confirmed(topology, across(topology, "spare") | liars)
    assert declared(topology, posterior) == [["spare"]]
    assert {topology.probes[probe].id for probe in posterior.lying} == liars


@pytest.mark.parametrize("routers", [2, 3, 8])
def test_probes_that_only_may_cross_a_router_do_not_speak_for_it(routers):
    topology = two_ways(routers)
    assert declared(topology, confirmed(topology, {"a>r1"})) == [["office--r1", "r1"]]


def test_equal_cost_members_that_no_probe_separates_are_all_named():
    members = {f"member{n}": 0.25 for n in range(4)}
    probes = [{"id": f"flow{n}", "path": {"a": 1, "b": 1, **members}} for n in range(32)]
    probes += [{"id": f"{end}{n}", "path": [end]} for end in "ab" for n in range(3)]
    topology = topology_from({"version": 1, "probes": probes})
    posterior = confirmed(topology, {f"flow{n}" for n in range(8)})
    assert declared(topology, posterior) == [list(members)]


def test_a_lone_failure_is_believed_and_the_other_witnesses_are_asked():
    topology = star(50, 4)
    verdicts = np.full(len(topology.probes), PASSING)
    verdicts[-4:] = FAILING, UNKNOWN, UNKNOWN, UNKNOWN
    posterior = solved(topology, verdicts, confirmed=True)
    assert declared(topology, posterior) == [["spare"]]
    while len(asked := select(posterior, 1)):
        verdicts[asked] = PASSING
        posterior = solved(topology, verdicts, confirmed=True)
    assert posterior.explanations == ()
    assert posterior.lying.tolist() == [topology.probe_index["ping0"]]


def test_a_dead_router_is_one_cause_and_not_its_links():
    topology = shipped("geant")
    for node in topology.nodes:
        (members,) = declared(topology, confirmed(topology, across(topology, node.id)))
        assert node.id in members


def test_five_liars_on_paths_that_others_vouch_for_are_no_fault():
    topology = shipped("geant")
    witnesses = topology.paths.probe_counts()
    vouched = [p for p in range(len(topology.probes)) if witnesses[topology.path(p)].min() >= 6]
    for seed in range(40):
        liars = np.sort(np.random.default_rng(seed).choice(vouched, 5, replace=False))
        posterior = confirmed(topology, {topology.probes[probe].id for probe in liars})
        assert posterior.explanations == ()
        assert posterior.lying.tolist() == liars.tolist()


def test_ten_cuts_at_once_are_all_named_and_no_router_is():
    topology, rng, judged = shipped("geant"), np.random.default_rng(0), 0
    links = [link.id for link in topology.links if across(topology, link.id)]
    for _ in range(60):
        cuts = set(rng.choice(links, 10, replace=False).tolist())
        failing = across(topology, *cuts)
        # No verdict tells a router that is cut off from a dead one, or sees a cut behind others.
        if any(across(topology, node.id) <= failing for node in topology.nodes):
            continue
        if any(across(topology, *cuts - {cut}) == failing for cut in cuts):
            continue
        judged += 1
        causes = declared(topology, confirmed(topology, failing))
        assert [len(cuts.intersection(members)) for members in causes] == [1] * 10
    assert judged >= 5
