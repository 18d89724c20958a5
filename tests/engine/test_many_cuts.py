"""Ten links fail in the same second."""

import random

import pytest

from faultd import load_topology
from tests.diagnosis.cases import across
from tests.support.networks import TOPOLOGIES
from tests.support.timeline import Timeline


def ten_cuts(topology, seed):
    """No verdict sees a cut behind others, or tells a router that is cut off from a dead one."""
    rng, names = random.Random(seed), (*topology.links, *topology.nodes)
    probes = {each.id: across(topology, each.id) for each in names}
    links = [link.id for link in topology.links if probes[link.id]]
    while True:
        cuts = rng.sample(links, 10)
        failing = set().union(*map(probes.get, cuts))
        hidden = (probes[c] <= set().union(*(probes[o] for o in cuts if o != c)) for c in cuts)
        if not any(hidden) and not any(probes[node.id] <= failing for node in topology.nodes):
            return set(cuts)


@pytest.mark.parametrize(("reroutes", "seed"), [(False, 0), (True, 1), (True, 2), (True, 3)])
def test_each_is_named_and_no_router_is(geant, reroutes, seed):
    site = Timeline(load_topology(TOPOLOGIES / "geant.yaml") if reroutes else geant).learned()
    site.run(8 * reroutes)
    cuts = ten_cuts(geant, seed)
    for link in cuts:
        site.network.break_component(link)
    site.wait(lambda: len(site.named) == 10)
    site.run(3)
    named = [{fault.component, *fault.alternatives} & cuts for fault in site.engine.faults]
    assert sorted(map(sorted, named)) == [[link] for link in sorted(cuts)]
    assert not {node.id for node in geant.nodes} & {component for _, component in site.story}
