from pathlib import Path

import pytest

from faultd import load_topology
from faultd.inputs.discovery.comparison import Expected
from faultd.protocol.traces import Trace
from faultd.topology.build import topology_from

WITHOUT_NODES = Path(__file__).parents[1] / "stored" / "version-1" / "discovered.yaml"


def differences(topology, probe, *addresses, prefix="10.0."):
    source, *hops = [last and f"{prefix}{last}" for last in addresses]
    trace = Trace(request="", source=source, hops=hops, reached=True)
    return Expected(topology).compare(topology.probe_index[probe], trace).differences


def line(agent_address, numbered):
    """From a to c through b, with a second link from a to b and a direct one that cost more."""
    links = [("a", "b", 1), ("b", "c", 1), ("a", "b", 5), ("a", "c", 5)]
    return topology_from(
        {
            "nodes": [{"id": n, "address": f"10.0.9.{i}"} for i, n in enumerate("abc", 1)],
            "links": [
                {"id": f"link-{i}", "ends": ends, "cost": cost}
                | ({"addresses": [f"10.0.{i}.0", f"10.0.{i}.1"]} if numbered else {})
                for i, (*ends, cost) in enumerate(links)
            ],
            "agents": [{"id": "x", "node": "a", "address": agent_address}],
        }
    )


@pytest.mark.parametrize(
    ("trace", "found"),
    [
        (["9.1", "0.1", "9.3"], []),
        (["9.1", "7.1", "7.3", "9.3"], ["has 3 hops, where the topology has at most 2"]),
        (["9.1", "9.3"], ["crosses link-3"]),
    ],
)
def test_a_changed_path_shows_where_the_agents_host_is_a_node(trace, found):
    assert differences(line(None, numbered=False), "x>c", *trace) == found


@pytest.mark.parametrize(
    ("trace", "found"),
    [
        (["8.2", "8.1", "0.1", "9.3"], []),
        (["8.2", "8.1", None, "9.3"], []),
        (["8.2", "8.1", "2.1", "9.3"], ["crosses link-2"]),
        (["8.2", "8.1", "7.7", "9.3"], ["crosses 10.0.7.7"]),
        (["0.0", "7.7", "9.3"], ["crosses 10.0.7.7"]),
    ],
)
def test_links_addresses_show_each_hop_but_the_gateway(trace, found):
    assert differences(line("10.0.8.2", numbered=True), "x>c", *trace) == found


def test_a_switch_between_two_routers_is_no_difference():
    topology = topology_from(
        {
            "nodes": [{"id": "switch", "probe": False}]
            + [{"id": n, "address": f"10.0.9.{i}"} for i, n in enumerate("ab", 1)],
            "links": [{"ends": [end, "switch"]} for end in "ab"],
            "agents": [{"id": "x", "node": "a"}],
        }
    )
    assert differences(topology, "x>b", "9.1", "9.2") == []


@pytest.mark.parametrize(
    ("hops", "found"),
    [
        ("48 16 20 25 53", []),
        ("48 16 29 33 53", ["crosses 10.77.1.28--10.77.1.29", "misses 10.77.1.20"]),
    ],
)
def test_a_discovered_file_without_nodes_is_still_compared(hops, found):
    topology, probe = load_topology(WITHOUT_NODES), "par-1>10.77.1.53/udp-21500"
    said = differences(topology, probe, "49", *hops.split(), prefix="10.77.1.")
    assert [each.partition(",")[0] for each in said] == found
