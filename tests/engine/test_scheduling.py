"""What is requested, and how much."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultd.core.engine.policy import Policy
from faultd.core.evidence.rhythm import ROTATION_INTERVALS
from faultd.core.probing.rations import Rations
from faultd.core.probing.sweep import plan_sweep
from faultd.topology.build import topology_from
from tests.support.networks import with_paths
from tests.support.timeline import Timeline, record_requests


def test_each_interval_crosses_every_component_with_few_probes_and_all_get_a_turn(geant):
    site = Timeline(geant, Policy(interval_s=1, max_rate_per_s=400, loss_budget_per_s=0)).learned()
    site.run(0.5)
    topology, asked = site.topology, record_requests(site)
    watched = set(topology.shares.indices)
    everyone = set()
    for _ in range(ROTATION_INTERVALS + 2):
        site.run(1)
        probes = {topology.probe_index[request.probe] for _, request in asked}
        assert {c for probe in probes for c in topology.path(probe)} == watched
        assert len(probes) < len(topology.probes) / 5
        everyone |= probes
        asked.clear()
    assert len(everyone) == len(topology.probes)


def test_a_router_whose_budget_has_no_room_holds_up_no_sweep(geant, monkeypatch):
    site = Timeline(geant, Policy(interval_s=1, max_rate_per_s=400, loss_budget_per_s=0)).learned()
    grant = Rations.grant

    def unless_to_malta(self, now_s, probe, *others, **options):
        return geant.probes[probe].to != "MT" and grant(self, now_s, probe, *others, **options)

    monkeypatch.setattr(Rations, "grant", unless_to_malta)
    site.run(5)
    asked = record_requests(site)
    site.run(2)
    crossed = {c for _, request in asked for c in geant.path(geant.probe_index[request.probe])}
    missed = {geant.components[c].id for c in set(geant.shares.indices) - crossed}
    assert missed == {"MT", "IT--MT"}


@pytest.mark.parametrize("rate", [10, 100])
def test_the_rate_holds_and_a_dead_router_is_still_named(geant, rate):
    site = Timeline(geant, Policy(interval_s=5, max_rate_per_s=rate))
    asked = record_requests(site)
    site.network.break_component("DE")
    site.expect("DE", seconds=60)
    site.run(10)
    times_s = np.array([time_s for time_s, _ in asked])
    in_a_second = np.searchsorted(times_s, times_s + 1) - np.arange(len(times_s))
    assert 0.8 * rate <= in_a_second.max() <= 1.25 * rate + 1
    assert len({request.request for _, request in asked}) == len(asked)
    assert sum(site.snapshot.requests_total.values()) == len(asked)


def test_spare_rate_gives_new_probes_their_baselines(geant):
    site = Timeline(geant, Policy(interval_s=1, max_rate_per_s=1000))
    site.wait(lambda: not np.isnan(site.snapshot.probes.baseline_ms).any(), 60)
    lessons = site.snapshot.requests_total["learn"]
    site.run(5)
    assert site.snapshot.requests_total["learn"] == lessons


def test_a_request_carries_what_the_topology_says():
    probe = {"id": "shop", "agent": "a", "kind": "tcp", "target": "192.0.2.1", "path": ["x"]}
    site = Timeline(topology_from({"version": 1, "probes": [probe | {"params": {"port": 443}}]}))
    asked = record_requests(site)
    site.run(0)
    ((_, request),) = asked
    assert (request.kind, request.target, request.params) == ("tcp", "192.0.2.1", {"port": 443})
    assert request.count == 5


def test_a_silent_agent_gets_one_request_an_interval(site):
    agent = site.topology.agents[0].id
    site.network.silent_agents.add(agent)
    site.run(15)
    asked = record_requests(site)
    site.run(10)
    assert 9 <= sum(request.probe.startswith(f"{agent}>") for _, request in asked) <= 11


@given(
    st.lists(
        st.tuples(st.sets(st.sampled_from("abcdefgh"), min_size=1), st.booleans(), st.booleans()),
        min_size=1,
        max_size=25,
    )
)
def test_a_sweep_covers_all_that_askable_telling_probes_can(probes):
    paths, askable, telling = zip(*probes, strict=True)
    topology = with_paths({f"p{n}": " ".join(sorted(path)) for n, path in enumerate(paths)})
    askable, telling = np.array(askable), np.array(telling)
    sweep = plan_sweep(topology.paths, askable, telling, np.zeros(len(paths)))
    assert askable[sweep].all()
    coverable = set().union(*(paths[n] for n in np.flatnonzero(askable & telling)))
    assert set().union(*(paths[n] for n in sweep if telling[n])) == coverable


def test_a_component_that_probes_only_may_cross_gets_several():
    probes = [{"id": f"flow{n}", "path": {"left": 0.5, "right": 0.5}} for n in range(20)]
    topology = topology_from({"version": 1, "probes": probes})
    everyone = np.ones(20, bool)
    assert list(plan_sweep(topology.paths, everyone, everyone, -np.arange(20.0))) == [
        19,
        18,
        17,
        16,
        15,
    ]
