"""From agents and targets alone to a named cut."""

import pytest
import yaml

from tests.lab import plan
from tests.lab.scenarios import named_since, wait_until_quiet
from tests.support.processes import faultd, wait_until


@pytest.fixture(scope="module")
def discovered(shared_lab):
    return shared_lab.discover()


def test_both_members_of_the_pair_are_found_and_each_router_once(discovered):
    components = yaml.safe_load(discovered.read_text())["components"]
    links = {component["id"] for component in components if component["kind"] == "link"}
    unused = ("mil--par", "mil--rom")
    used = [link for link in (*plan.LINKS.values(), *plan.ACCESS_LINKS) if link.id not in unused]
    assert links == {link.traced_id for link in used}
    nodes = [component for component in components if component["kind"] == "node"]
    assert len(nodes) == len(plan.ROUTERS) - 1 + len(plan.AGENTS)
    assert "forward paths only" in discovered.read_text()


@pytest.mark.parametrize("targets", [plan.AGENTS, plan.ROUTERS], ids=["hosts", "routers"])
def test_a_cut_on_the_discovered_topology_is_named(lab, targets):
    with lab.daemon(lab.discover(targets)) as daemon:
        lab.network.cut("fra--vie")
        wait_until(daemon.open_faults, "fault")
        daemon.wait_for_results(60)
        lab.repair()
        wait_until_quiet(daemon)
        assert named_since(daemon, 0) == {plan.LINKS["fra--vie"].traced_id}


def test_a_router_is_pinged_and_what_cannot_be_traced_is_said(lab):
    lab.network.cut("mil--rom")
    targets = [plan.address("ber"), plan.address("rom"), plan.BROKER_ADDRESS]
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
    lab.network.reroute(around=["fra--vie"])
    probes = yaml.safe_load(discovered.read_text())["probes"]
    moved = {p["id"] for p in probes if plan.LINKS["fra--vie"].traced_id in p["path"]}
    assert differing_paths(lab, discovered).keys() == moved != set()


def test_an_inventory_with_its_interface_addresses_is_checked_hop_by_hop(lab):
    inventory, path = plan.inventory(), lab.folder / "inventory.yaml"
    for node in inventory["nodes"]:
        links = [k for k in (*plan.LINKS.values(), *plan.ACCESS_LINKS) if node["id"] in k.ends]
        node["labels"] = {"addresses": " ".join(link.address(node["id"]) for link in links)}
    path.write_text(yaml.safe_dump(inventory))
    assert differing_paths(lab, path) == {}
    lab.network.reroute(around=["ber--waw"])
    differing = differing_paths(lab, path)
    assert (differing["lon-1>waw"], "lon-1>ber" in differing) == ("crosses vie", False)
