"""Which link a report or a polled port is about."""

import pytest

from faultd.core.links.ports import Ports, Unplaced
from faultd.core.routing.graph import Graph
from faultd.protocol.devices import DeviceReport
from faultd.topology.build import topology_from
from faultd.topology.spelling import PortNames

NUMBERED = {"addresses": ["10.1.0.0", "10.1.0.1"]}
CABLED = {"ports": ["GigabitEthernet0/1", "GigabitEthernet0/2"]}


def ports_of(*links):
    nodes = [{"id": "a", "address": "10.0.0.1"}, {"id": "b", "address": "10.0.0.2"}]
    links = [{"id": f"link{n}", "ends": ["a", "b"]} | link for n, link in enumerate(links)]
    document = {"version": 1, "nodes": nodes, "links": links, "agents": [{"id": "x", "node": "a"}]}
    return Ports(Graph(topology_from(document, "test")))


def is_placed(ports, **fields):
    return not isinstance(ports.find(DeviceReport(node="a", up=False, **fields)), Unplaced)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("BE1", "Bundle-Ether1"),
        ("Bundle-E1", "Bundle-Ether1"),
        ("FH0/0/0/1", "FourHundredGigE0/0/0/1"),
        ("Fi0/0/0/2", "FiftyGigE0/0/0/2"),
        ("Fi1/0/1", "FiveGigabitEthernet1/0/1"),
        ("Tw1/0/2", "TwoGigabitEthernet1/0/2"),
        ("Tw1/1/1", "TwentyFiveGigE1/1/1"),
        ("HundredGigE1/0/3", "Hun1/0/3"),
        ("Eth0", "Ethernet0"),
        ("Te1/1/1", None),  # a Catalyst lists the ports of every module that it could hold
        ("eth0", None),
        ("en1", None),
        ("BE11", None),
    ],
)
def test_a_name_is_matched_against_the_ports_that_the_node_has(name, meant):
    ports = PortNames(
        [
            "Bundle-Ether1",
            "FourHundredGigE0/0/0/1",
            "FiftyGigE0/0/0/2",
            "FiveGigabitEthernet1/0/1",
            "Hun1/0/3",
            "TwoGigabitEthernet1/0/2",
            "TwentyFiveGigE1/1/1",
            "Ethernet0",
            "eno1",
        ]
    )
    assert ports.meant_by(name) == [meant] * bool(meant)


@pytest.mark.parametrize("link", [NUMBERED, CABLED, NUMBERED | CABLED])
@pytest.mark.parametrize("port", ["Tunnel0", "Tu7", "tunnel-ip1", "gr-0/0/0.1", "st0.0", "wg0"])
@pytest.mark.parametrize("neighbor", ["b", "10.0.0.2", "10.1.0.1"])  # a router id may be any
def test_an_adjacency_on_a_tunnel_is_not_the_link_to_the_same_neighbour(link, port, neighbor):
    ports = ports_of(link)
    assert not is_placed(ports, port=port, neighbor=neighbor)
    assert not is_placed(ports, port=port)


@pytest.mark.parametrize(
    ("links", "fields", "is_the_link"),
    [
        ([CABLED], {"port": "Gi0/1", "neighbor": "b"}, True),
        ([CABLED], {"port": "Gi0/9", "neighbor": "b"}, False),
        ([CABLED], {"port": "Gi0/1.20", "neighbor": "b"}, False),
        ([CABLED | NUMBERED], {"port": "Gi0/9", "neighbor": "10.1.0.1"}, False),
        ([CABLED | NUMBERED], {"port": "Vlan20", "neighbor": "10.1.0.1"}, True),
        (
            [CABLED | NUMBERED, NUMBERED | {"ports": ["x", "y"]}],
            {"port": "Po1", "neighbor": "b"},
            True,
        ),
        ([{"ports": ["Tunnel0", "Tunnel0"]}], {"port": "Tu0", "neighbor": "b"}, True),
        ([NUMBERED], {"port": "Gi0/9", "neighbor": "b"}, True),
        ([NUMBERED], {"port": "gre1", "address": "10.1.0.0", "neighbor": "b"}, True),
        ([NUMBERED], {"port": "backup", "address": "10.9.0.0", "neighbor": "b"}, False),
        ([NUMBERED], {"session": True, "neighbor": "10.1.0.1"}, True),
        ([NUMBERED], {"session": True, "neighbor": "10.0.0.2"}, False),
        ([NUMBERED], {"session": True, "neighbor": "192.0.2.1"}, False),
        ([CABLED], {"session": True, "neighbor": "10.0.0.2"}, False),
        ([CABLED], {"session": True, "port": "Gi0/1", "neighbor": "fe80::2"}, True),
        ([{}], {"session": True, "port": "swp1", "neighbor": "b"}, True),
    ],
)
def test_a_report_counts_only_for_the_link_that_it_is_on(links, fields, is_the_link):
    assert is_placed(ports_of(*links), **fields) == is_the_link


def test_a_polled_port_has_its_arcs_once_its_name_is_known():
    ports = ports_of(CABLED, NUMBERED)
    assert [ports.arcs_of_port(node, "Gi0/2") for node in ("a", "B.example", "c")] == [[], [1], []]
    assert ports.arcs_of_port("10.0.0.1", "Ethernet5") == []
    assert is_placed(ports, port="Et5", address="10.1.0.0")
    assert ports.arcs_of_port("10.0.0.1", "Ethernet5") == [2]
