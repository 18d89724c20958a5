import json
from itertools import combinations
from pathlib import Path

import networkx as nx
import pytest

from faultd.cli.main import main
from faultd.topology import placement
from faultd.topology.build import topology_from
from faultd.topology.placement import best_further_agent, place_agents


def network(graph, agents=()):
    return {
        "nodes": [{"id": f"n{node}", "address": f"192.0.2.{node}"} for node in graph],
        "links": [{"ends": [f"n{u}", f"n{v}"]} for u, v in graph.edges],
        "agents": [{"id": f"at-{node}", "node": node} for node in agents],
    }


def told_apart(graph, agents):
    """The distinct columns of the whole matrix, among the nodes and links that are seen."""
    shares = topology_from(network(graph, agents)).shares.toarray()
    return len({tuple(c) for c in shares.T[: len(graph) + len(graph.edges)] if c.any()})


@pytest.fixture
def check(tmp_path, capsys):
    def run(document, *flags, status=0):
        file = tmp_path / "t.json"
        file.write_text(json.dumps(document))
        assert main(["check", str(file), *flags]) == status
        return capsys.readouterr()

    return run


def test_the_report_has_blind_spots_groups_and_a_further_agent(check):
    document = network(nx.cycle_graph(3), ["n0"])
    report = json.loads(check(document, "--json").out)
    assert [report[key] for key in ("nodes", "links", "components", "probes")] == [3, 3, 7, 2]
    assert report["blind_spots"] == ["n1--n2"]
    assert report["indistinguishable"] == [
        ["n0", "agent:at-n0"],
        ["n1", "n0--n1"],
        ["n2", "n0--n2"],
    ]
    assert report["further_agent"] == {"node": "n1", "blind_spots_seen": 1, "more_told_apart": 4}
    text = check(document).out
    assert "which no probe crosses (1):\n  n1--n2\n" in text
    assert "\n  n1, n0--n1\n" in text
    assert "would help most at n1" in text


def test_components_crossed_with_different_shares_are_told_apart(check):
    document = {"probes": [{"id": "p", "path": {"a": 1, "b": 0.5, "c": 0.5}}]}
    assert json.loads(check(document, "--json").out)["indistinguishable"] == [["b", "c"]]


def test_the_fix_offered_for_icmp_alone_works(check):
    document = network(nx.cycle_graph(4), ["n0", "n2"])
    for agent, target in zip(document["agents"], ["n2", "n0"], strict=True):
        agent["targets"] = [target]
    assert len(json.loads(check(document, "--json").out)["icmp_only_links"]) == 4
    assert "mesh: [{kind: icmp}, {kind: udp, flows: 8}]" in check(document).out
    document["mesh"] = [{"kind": "icmp"}, {"kind": "udp", "flows": 8}]
    assert json.loads(check(document, "--json").out)["icmp_only_links"] == []


def test_a_link_that_some_ping_must_cross_is_not_in_doubt(check):
    report = json.loads(check(network(nx.cycle_graph(4), ["n0"]), "--json").out)
    assert report["icmp_only_links"] == ["n1--n2", "n2--n3"]


def test_a_network_without_agents_is_told_where_to_put_one(check):
    shown = check(network(nx.path_graph(3)))
    assert "there are no probes" in shown.err
    assert "A further agent would help most" in shown.out


def test_ids_cannot_drive_the_terminal(check):
    assert "\\x1b[2J\\n, b" in check({"probes": [{"id": "p", "path": ["\x1b[2J\n", "b"]}]}).out


def test_a_wrong_file_exits_2_and_prints_no_report(check):
    shown = check({"nodez": []}, status=2)
    assert shown.out == ""
    assert "t.json: nodez: unknown key 'nodez'; did you mean 'nodes'?" in shown.err


@pytest.mark.parametrize("file", sorted(Path("topologies").glob("*.yaml")), ids=str)
def test_the_shipped_topologies_have_nothing_to_improve(file, capsys):
    assert main(["check", str(file), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    problems = ["blind_spots", "icmp_only_links", "probes_without_target", "warnings"]
    assert not any(report[key] for key in [*problems, "further_agent"])


@pytest.mark.parametrize("seed", range(4))
def test_placement_is_as_good_as_trying_every_pair(seed):
    graph = nx.connected_watts_strogatz_graph(10, 4, 0.5, seed=seed)
    names = [f"n{node}" for node in graph]
    best = max(told_apart(graph, pair) for pair in combinations(names, 2))
    assert told_apart(graph, place_agents(topology_from(network(graph)), 2)) == best


@pytest.mark.parametrize("seed", range(4))
def test_the_further_agent_is_the_best_of_all(seed):
    graph = nx.connected_watts_strogatz_graph(14, 4, 0.5, seed=seed)
    advice = best_further_agent(topology_from(network(graph, ["n0"])))
    best = max(told_apart(graph, ["n0", f"n{node}"]) for node in range(1, 14))
    assert told_apart(graph, ["n0", advice.node]) == best


def test_each_part_of_a_split_network_gets_an_agent():
    graph = nx.disjoint_union(nx.cycle_graph(5), nx.cycle_graph(5))
    chosen = place_agents(topology_from(network(graph)), 2)
    assert sorted(int(node[1:]) // 5 for node in chosen) == [0, 1]


def test_a_network_too_large_to_try_in_full_still_gets_its_agents(monkeypatch):
    monkeypatch.setattr(placement, "_WORK_LIMIT", 1)
    assert len(set(place_agents(topology_from(network(nx.cycle_graph(60))), 25))) == 25


def test_the_advice_knows_of_the_flows_and_the_links_addresses_that_there_are(check):
    document = network(nx.Graph([(0, 1), (1, 2), (1, 3), (2, 4), (3, 4), (2, 3)]), ["n0", "n1"])
    assert "`addresses`" not in check(document).out.partition("Links that could die")[0]
    document["mesh"] = [{"kind": "icmp"}, {"kind": "udp"}]
    for number, link in enumerate(document["links"]):
        link["addresses"] = [f"198.51.100.{2 * number + side}" for side in (0, 1)]
    shown = check(document).out
    assert "  n2--n3\nThe daemon also pings links' `addresses`" in shown
    assert "Place an agent on either side" in shown
    assert "mesh:" not in shown


def test_links_whose_death_routing_would_hide_are_listed_with_what_would_show_it(check):
    document = network(nx.Graph([(0, 1), (0, 2), (1, 2), (2, 3)]), ["n0"])
    document["links"][0]["addresses"] = ["198.51.100.0", "198.51.100.1"]
    assert json.loads(check(document, "--json").out)["unwatched_links"] == ["n0--n2", "n1--n2"]
    assert "`faultd syslog`" in check(document).out
