"""From agents and targets alone to a named cut."""

import yaml

from faultd import load_topology
from tests.lab import plan
from tests.support.processes import faultd


def traced_id(link):
    return "--".join(sorted(plan.LINKS[link].addresses))


def test_both_equal_links_are_found_and_each_router_once(discovered):
    topology = load_topology(discovered)
    used = [link for link in plan.ALL_LINKS.values() if link.id != "mil--par"]
    assert sorted(sorted(k.addresses) for k in topology.links) == sorted(k.addresses for k in used)
    assert len(topology.nodes) == len(plan.ROUTERS) + len(plan.AGENTS)
    assert {a.id: a.address for a in topology.agents} == {a: plan.address(a) for a in plan.AGENTS}
    kinds = {probe.target: probe.kind for probe in topology.probes}
    assert kinds == {
        plan.address(place): "udp" if place in plan.AGENTS else "icmp"
        for place in (*plan.AGENTS, *plan.ROUTERS)
    }


def test_without_the_agents_hosts_among_the_targets_it_says_to_add_them(lab):
    words = ["--agents", "lon-1,waw-1", "--targets", plan.address("fra")]
    done = faultd("discover", "--broker", lab.broker_url, *words)
    assert f"to --targets: {plan.address('lon-1')},{plan.address('waw-1')}" in done.stderr


def test_a_router_is_pinged_and_what_cannot_be_traced_is_said(lab):
    lab.network.kill_router("mil")
    lab.network.wait_for_routes()
    targets = [plan.address("ber"), plan.address("mil"), plan.BROKER_ADDRESS]
    done = faultd(
        "discover", "--broker", lab.broker_url, "--agents", "par-1", "--targets", ",".join(targets)
    )
    (probe,) = yaml.safe_load(done.stdout)["probes"]
    assert (probe["kind"], probe["target"]) == ("icmp", targets[0])
    assert f"{targets[1]}: skipped: nothing answered after" in done.stderr
    assert f"{targets[2]}: skipped: refused" in done.stderr


def differing_paths(lab, path):
    done = faultd("discover", "--broker", lab.broker_url, "--topology", path)
    assert done.returncode == 0, done.stderr
    return dict(line.split(": ", 1) for line in done.stdout.splitlines() if line[0] != " ")


def test_the_paths_that_a_reroute_moved_are_listed(lab, discovered):
    assert differing_paths(lab, discovered) == {}
    lab.network.set_cost("fra--vie", 500)
    lab.network.wait_for_routes()
    probes = yaml.safe_load(discovered.read_text())["probes"]
    moved = {p["id"] for p in probes if traced_id("fra--vie") in p["path"]}
    assert differing_paths(lab, discovered).keys() == moved != set()


def test_an_inventory_with_addresses_is_checked_hop_by_hop(lab):
    path = lab.write_topology()
    assert differing_paths(lab, path) == {}
    lab.network.set_cost("ber--waw", 500)
    lab.network.wait_for_routes()
    differing = differing_paths(lab, path)
    assert (differing["lon-1>waw"], "lon-1>ber" in differing) == ("crosses vie", False)
