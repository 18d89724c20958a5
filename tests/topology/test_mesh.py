"""A mesh that is too large to list, against the same mesh spelt out. And both families."""

import random

import networkx as nx
import numpy as np
import pytest

from faultd import InputError
from faultd.protocol.telegraf import TelegrafReader
from faultd.topology import build, catalogue
from faultd.topology.coverage import coverage_of
from faultd.topology.model import Link, Node
from tests.support.served import Served
from tests.topology.test_forwarding import fat_tree

MESH = [{"kind": "icmp"}, {"kind": "udp", "flows": 4}]


def document(edges, homes, cost=lambda: 1):
    names = dict.fromkeys(str(end) for edge in edges for end in edge)
    return {
        "nodes": [{"id": name, "address": f"n{i}.example"} for i, name in enumerate(names)],
        "links": [{"ends": list(map(str, edge)), "cost": cost()} for edge in edges],
        "agents": [{"id": f"at-{home}", "node": str(home)} for home in homes],
        "mesh": MESH,
    }


def fabric(k=8):
    edges = fat_tree(k)
    return document(edges, dict.fromkeys(a for a, _ in edges if a[0] == "l")) | {"routing": "bgp"}


def backbone(seed, highest_cost):
    rng, graph = random.Random(seed), nx.connected_watts_strogatz_graph(70, 4, 0.3, seed=seed)
    edges = [*graph.edges, (0, "stub"), ("far", "away")]
    return document(edges, rng.sample(range(70), 16), lambda: rng.randint(1, highest_cost))


@pytest.fixture
def implicit(monkeypatch):
    def load(data):
        with monkeypatch.context() as patch:
            patch.setattr(catalogue, "MOST_SENT_WHOLE", 0)
            return build.topology_from(data)

    return load


def path_of(topology, probe):
    crossed, shares = topology.paths.components(topology.probe_index[probe])
    return {topology.components[c].id: share for c, share in zip(crossed, shares, strict=True)}


@pytest.mark.parametrize("data", [fabric(), backbone(1, 1), backbone(2, 3), backbone(3, 1000)])
def test_the_probes_in_use_see_and_tell_apart_what_the_whole_mesh_does(implicit, data):
    whole, in_use = build.topology_from(data), implicit(data).in_use()
    assert whole.in_use() is whole
    assert len(in_use.probes) < min(8 * len(whole.links), len(whole.probes) / 2)
    ours, theirs = coverage_of(in_use), coverage_of(whole)
    assert (ours.blind_spots, set(ours.groups)) == (theirs.blind_spots, set(theirs.groups))
    assert (in_use.paths.probe_counts() >= np.minimum(whole.paths.probe_counts(), 2)).all()
    assert {p.agent for p in in_use.probes} == {agent.id for agent in whole.agents}
    for node in {p.to for p in whole.probes}:
        assert sum(p.to == node and p.kind == "icmp" for p in in_use.probes) >= 3
    for probe in in_use.probes[::20]:
        assert probe == whole.probes[whole.probe_index[probe.id]]
        assert path_of(in_use, probe.id) == path_of(whole, probe.id)


def test_every_id_works_though_nothing_is_spelt_out(implicit):
    data = backbone(1, 3)
    first, second = (agent["id"] for agent in data["agents"][:2])
    data["agents"][2]["targets"] = ["stub", "far"]
    data["mesh"] = [*MESH, {"kind": "tcp", "passive": True, "agents": [second]}]
    data["probes"] = [{"id": f"{first}>stub", "agent": second, "to": "0"}]
    whole, lazy = build.topology_from(data), implicit(data)
    assert lazy.probe_count == len(whole.probes)
    assert all(lazy.agent_of(probe.id) == probe.agent for probe in whole.probes)
    limited = data["agents"][2]["id"]
    for unknown in f"{first}>far", f"{first}>{first}/udp-1", f"{limited}>0", f"{first}>0/tcp", ">":
        assert lazy.agent_of(unknown) is None
    wanted = {p.id for p in whole.probes if p.agent == first or p.passive or not p.mesh}
    assert wanted <= lazy.in_use({first}).probe_index.keys()
    assert lazy.in_use().probe_index.keys() < lazy.in_use({first}).probe_index.keys()
    assert lazy.catalogue.mesh_probe(f"{second}>stub")[1] == path_of(whole, f"{second}>stub")
    assert not {"probes", "paths"} & vars(lazy).keys()
    assert lazy.probes == whole.probes
    assert (lazy.shares != whole.shares).nnz == 0


def test_a_new_agent_and_another_order_change_few_of_the_probes_in_use(implicit):
    data = fabric()
    before = implicit(data | {"agents": data["agents"][1:]}).in_use().probe_index.keys()
    after = implicit({key: v[::-1] if key != "routing" else v for key, v in data.items()}).in_use()
    assert len(before - after.probe_index.keys()) < len(before) / 10


def test_telegraf_may_report_a_probe_that_is_not_in_use(implicit):
    lazy = implicit(fabric())
    reader = TelegrafReader(lazy.in_use().probes, lazy.catalogue.mesh_probes_of)
    probe = next(p for p in lazy.probes if p.id not in lazy.in_use().probe_index)
    line = f"ping,host={probe.agent},url={probe.target} packets_transmitted=1i,packets_received=0i"
    results, _ = reader.read("telegraf", line.encode())
    assert [result.probe for result in results[probe.agent]] == [probe.id]


def test_ids_that_collide_through_an_agents_name_are_refused():
    data = document([("x", "b>c"), ("x", "c")], [])
    data["agents"] = [{"id": "a", "node": "x"}, {"id": "a>b", "node": "x"}]
    with pytest.raises(InputError, match="two probes would be called 'a>b>c'"):
        build.topology_from(data)


def test_learned_nodes_and_links_follow_the_files_own():
    data = document([("a", "b"), ("b", "c")], ["a", "c"])
    data["links"][0]["shared_risks"] = ["duct"]
    listed = build.topology_from(data)
    grown = listed.with_learned([Node("hop")], [Link("a--hop", ("a", "hop"))])
    names = ["a", "b", "c", "hop", "a--b", "b--c", "a--hop", "duct", "agent:at-a", "agent:at-c"]
    assert [component.id for component in grown.components] == names
    assert [c.id for c in grown.components if c.labels.get("unlisted")] == ["hop", "a--hop"]
    assert all(path_of(grown, probe.id) == path_of(listed, probe.id) for probe in listed.probes)


DUAL_STACK = {
    "nodes": [
        {"id": "a", "address": "192.0.2.1", "address6": "2001:db8::1"},
        {"id": "b", "address": "192.0.2.2", "address6": "2001:db8::2"},
        {"id": "c", "address6": "2001:db8::3"},
    ],
    "links": [{"ends": ["a", "b"], "area": 0}, {"ends": ["b", "c"], "area": 0}],
    "agents": [
        {"id": "x", "node": "a"},
        {"id": "y", "node": "b", "address": "192.0.2.20", "address6": "2001:db8::20"},
        {"id": "z", "node": "b", "address": "192.0.2.21"},
    ],
}


def test_each_family_is_probed_between_hosts_that_have_it():
    topology = build.topology_from(DUAL_STACK | {"mesh": [{"kind": "icmp"}, {"kind": "udp"}]})
    assert {p.id: p.target for p in topology.probes if p.agent != "y"} == {
        "x>b": "192.0.2.2",
        "x>b/v6": "2001:db8::2",
        "x>c/v6": "2001:db8::3",
        "x>y/udp-1": "192.0.2.20",
        "x>z/udp-1": "192.0.2.21",
        "x>y/udp-1/v6": "2001:db8::20",
        "z>a": "192.0.2.1",
        "z>x/udp-1": "192.0.2.1",
        "z>y/udp-1": "192.0.2.20",
    }


def test_the_large_pings_of_an_ospf_import_spare_the_routers():
    data = DUAL_STACK | {
        "mesh": [{"kind": "icmp", "name": "large", "params": {"size_bytes": 1472}}]
    }
    topology = build.topology_from(data)
    assert {(p.id, p.target, p.params["size_bytes"]) for p in topology.probes if not p.passive} == {
        ("x>b/large", "192.0.2.20", 1472),
        ("x>b/large/v6", "2001:db8::20", 1452),
    }
    assert "agent:y" in path_of(topology, "x>b/large")
    assert topology.in_use().probe_index.keys() == {"x>b/large", "x>b/large/v6"}
    assert topology.agent_of("y>a/large") == "y"
    assert "y>a/large" in topology.in_use({"y"}).probe_index
    by_hand = build.topology_from(data | {"links": [{"ends": ["a", "b"]}]})
    assert not any(probe.passive or probe.peer for probe in by_hand.probes)


def test_the_api_answers_for_a_probe_that_is_not_in_use():
    data = DUAL_STACK | {"mesh": [{"kind": "icmp"}, {"kind": "icmp", "name": "large"}]}
    with Served(build.topology_from(data).in_use()) as served:
        idle, used = (served.api("probe", id=name) for name in ("y>a/large", "y>a"))
    assert (idle.keys(), idle["path"]) == (used.keys(), used["path"])
    assert idle["verdict"] == "unknown"
