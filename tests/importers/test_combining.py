import json

import pytest

from tests.support.ospf_databases import Area, cisco

A, B, C = (f"10.255.0.{number}" for number in range(1, 4))
OSPF = cisco(
    Area()
    .loopbacks(A, B, C)
    .link((A, "10.0.0.0/31", 10), (B, "10.0.0.1/31", 20))
    .link((B, "10.0.0.2/31", 1), (C, "10.0.0.3/31", 1))
    .link((B, "10.0.0.4/31", 1), (C, "10.0.0.5/31", 1))
    .stub(A, "10.1.0.1/24")
)
NAMES = f"node,address\nams,{A}\nfra,{B}\npar,10.0.0.3/31\n"
CABLES = "a,a port,b,b port\nfra.example.net,e1,AMS,e9\nfra,e2,par,e1\nfra,e3,par,e2\n"
PORTS = (
    "Address,Parent,Interface\n10.0.0.0/31,ams,e9\n10.0.0.1/31,fra,e1\n"
    "10.0.0.2/31,fra,e3\n10.0.0.3/31,par,e2\n10.0.0.4/31,fra,e2\n10.0.0.5/31,par,e1\n"
)


@pytest.mark.parametrize("names", [NAMES, f"hostname;Router ID\nams;{A}\nfra;{B}\npar;{C}\n"])
def test_a_table_names_the_routers_in_either_order(imported, names):
    for result in (imported(OSPF, names), imported(names, OSPF)):
        assert [node[:2] for node in result.topology.nodes] == [("ams", A), ("fra", B), ("par", C)]
        assert result.links == ["ams--fra", "fra--par", "fra--par#2"]


def test_cables_give_ports_where_it_is_certain(imported):
    result = imported(OSPF, CABLES, NAMES)
    assert [name.casefold() for name in result.links] == [
        "ams:e9--fra:e1",
        "fra--par",
        "fra--par#2",
    ]
    assert result.topology.links[0].cost == (10, 20)
    assert "cannot tell which parallel link" in result.notes
    assert "fra:e2--par:e1, fra:e3--par:e2" in result.notes


@pytest.mark.parametrize("more", [[], [CABLES]], ids=["alone", "with cables"])
def test_the_addresses_of_ports_tell_parallel_links_apart(imported, more):
    result = imported(OSPF, PORTS, *more)
    assert [(link.ports, link.addresses[0]) for link in result.topology.links] == [
        (("e9", "e1"), "10.0.0.0"),
        (("e3", "e2"), "10.0.0.2"),
        (("e2", "e1"), "10.0.0.4"),
    ]
    assert [node.address for node in result.topology.nodes] == [A, B, C]
    assert "cannot tell" not in result.notes


def test_the_addresses_of_ports_complete_cables(imported):
    result = imported(CABLES, PORTS + f"{B}/32,fra,lo0.0\n")
    assert result.topology.links[0].addresses == ("10.0.0.1", "10.0.0.0")
    assert result.topology.nodes[0].address == B


def test_the_address_that_lldp_announces_finds_the_router(imported):
    def lldpcli(port, host, address, far_port):
        chassis = {host: {"id": {"type": "mac", "value": "02:00:00:00:00:01"}, "mgmt-ip": address}}
        seen = {"chassis": chassis, "port": {"id": {"type": "ifname", "value": far_port}}}
        return json.dumps({"lldp": {"interface": {port: seen}}})

    files = [
        ("ams.json", lldpcli("e9", "fra", B, "e1")),
        ("fra.json", lldpcli("e1", "ams", A, "e9")),
    ]
    result = imported(OSPF, *files)
    assert (result.nodes, result.links[0]) == (["ams", "fra", C], "ams:e9--fra:e1")


def test_nothing_is_guessed_from_the_shape_of_the_network(imported):
    result = imported(OSPF, CABLES)
    assert result.text.split("\n", 1)[1] == imported(OSPF).text.split("\n", 1)[1]
    assert "`address` joins them: fra, AMS, par" in result.notes


def test_two_names_for_one_router_name_none(imported):
    result = imported(OSPF, f"node,address\nx,{A}\ny,{A}\nz,{B}\nz,{C}\n")
    assert result.nodes == [A, B, C]
    assert "or are of several: x, y, z" in result.notes


def test_only_ospf_says_what_carries_traffic(imported):
    cables = CABLES + "ams,e5,par,e5\nams,e6,web,e0\nams,e7,sw,1\nfra,e7,sw,2\n"
    result = imported(OSPF, cables, NAMES + "web,10.1.0.10\nsw,10.1.0.2\n")
    assert result.nodes == ["ams", "fra", "par", "web"]
    assert result.links[3:] == ["ams:e6--web:e0"]
    assert "cables that OSPF does not use: ams:e5--par:e5" in result.notes
    assert "joins them: sw" in result.notes


def test_a_circuits_label_reaches_the_routed_link(imported):
    cables = (
        "Device A,Termination A,Device B,Termination B\n"
        "ams,e9,,W-1: Termination A\nfra,e1,,W-1: Termination Z\n"
    )
    link = imported(OSPF, cables, NAMES).topology.components[3]
    assert (link.id, link.labels) == ("ams:e9--fra:e1", {"circuit": "W-1"})


def test_a_table_of_addresses_may_spell_a_host_in_several_ways(imported):
    result = imported(OSPF, PORTS.replace("1/31,fra", "1/31,FRA.example.net"))
    assert result.links[0] == "ams:e9--fra:e1"
