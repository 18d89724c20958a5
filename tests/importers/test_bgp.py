import json
from ipaddress import ip_address

import pytest

from faultd.formats.documents import read_document
from faultd.topology.build import build_topology

ROUTERS = {  # router id and AS
    **{f"spine{n}": (f"10.255.1.{n}", 65000) for n in (1, 2)},
    **{f"leaf{n}": (f"10.255.0.{n}", 65000 + n) for n in (1, 2, 3)},
}
UPLINKS = [(f"leaf{leaf}", f"spine{spine}") for leaf in (1, 2, 3) for spine in (1, 2)]


def sessions(router, routers=ROUTERS, links=UPLINKS, underlay=True):
    """One over each link, and one between the same routers' loopbacks."""
    for number, ends in enumerate(links):
        if router in ends:
            side = ends.index(router)
            (own_id, own_as), (peer_id, peer_as) = routers[router], routers[ends[1 - side]]
            both = {"own_id": own_id, "own_as": own_as, "peer_id": peer_id, "peer_as": peer_as}
            local, peer = (str(ip_address("10.0.0.0") + 2 * number + s) for s in (side, 1 - side))
            if underlay:
                yield both | {
                    "local": local,
                    "peer": peer,
                    "port": f"Eth1/{number}",
                    "vrf": "default",
                }
            yield both | {"local": own_id, "peer": peer_id, "port": "", "vrf": "default"}


def text_form(template, direct, multihop):
    def form(found):
        texts = (
            template.replace("REACH", direct if s["port"] else multihop).format(**s) for s in found
        )
        return "".join(texts)

    return form


eos = text_form(
    "BGP neighbor is {peer}, remote AS {peer_as}, external link\n"
    "  BGP version 4, remote router ID {peer_id}, VRF {vrf}\n"
    "  BGP state is Established, up for 01:02:03\n"
    "Local AS is {own_as}, local router ID {own_id}\nREACH\n"
    "Local TCP address is {local}, local port is 179\n\n",
    "TTL is 1",
    "TTL is 3",
)
ios = text_form(
    "BGP neighbor is {peer},  remote AS {peer_as}, external link\n"
    "  BGP version 4, remote router ID {peer_id}\n  BGP state = Established, up for 1d02h\n"
    "  Interface associated: REACH\nLocal host: {local}, Local port: 179\n",
    "{port} (peering address in same link)",
    "(none) (peering address NOT in same link)",
)
xr = text_form(
    "BGP neighbor is {peer}\n Remote AS {peer_as}, local AS {own_as}, external link\n"
    " Remote router ID {peer_id}\n  BGP state = Established, up for 1d02h\nREACH"
    "  Local host: {local}, Local port: 179, IF Handle: 0x00000040\n",
    "",
    "  External BGP neighbor may be up to 5 hops away.\n",
)
nxos = text_form(
    "BGP neighbor is {peer}, remote AS {peer_as}, ebgp link, Peer index 3\n"
    "  BGP version 4, remote router ID {peer_id}\n  BGP state = Established, up for 1d02h\n"
    "  REACH\n  Local host: {local}, Local port: 179\n",
    "Peer is directly attached, interface {port}",
    "Using loopback0 as update source for this peer",
)
junos = text_form(
    "Peer: {peer}+179 AS {peer_as}     Local: {local}+50123 AS {own_as}\n"
    "  Group: fabric              Routing-Instance: master\n"
    "  Forwarding routing-instance: master\n"
    "  Type: External    State: Established    Flags: <Sync>\n"
    "  Last State: OpenConfirm   Last Event: RecvKeepAlive\n"
    "  Peer ID: {peer_id}        Local ID: {own_id}       Active Holdtime: 90\n  REACH\n\n",
    "Local Interface: {port}",
    "Options: <Multihop Preference LocalAddress>",
)


def eos_api(found):
    return json.dumps({"output": eos(found)}, indent=1)


def eos_json(found):
    keys = {"peerAddress": "peer", "updateSource": "local", "asn": "peer_as", "localAsn": "own_as"}
    keys |= {"routerId": "peer_id", "localRouterId": "own_id", "vrf": "vrf"}
    up = {"state": "Established", "linkType": "external"}
    peers = [
        {k: s[v] for k, v in keys.items()} | up | {"ttl": 1 if s["port"] else 3} for s in found
    ]
    return json.dumps({"vrfs": {"default": {"peerList": peers}}})


def nxos_json(found):
    keys = {"neighbor": "peer", "localaddr": "local", "remoteas": "peer_as", "remote-id": "peer_id"}
    rows = [
        {key: s[name] for key, name in keys.items()}
        | {"link": "ebgp", "state": "Established"}
        | ({"connectedif": s["port"]} if s["port"] else {"sourceif": "loopback0"})
        for s in found
    ]
    return json.dumps({"TABLE_neighbor": {"ROW_neighbor": rows}})


def junos_json(found):
    def peer(s):
        fields = {"peer-address": f"{s['peer']}+179", "local-address": f"{s['local']}+50123"}
        fields |= {"peer-as": s["peer_as"], "peer-id": s["peer_id"], "local-id": s["own_id"]}
        fields |= {"peer-state": "Established", "peer-type": "External"}
        fields |= {"local-interface-name": s["port"]} if s["port"] else {}
        return {key: [{"data": str(value)}] for key, value in fields.items()}

    return json.dumps({"bgp-information": [{"bgp-peer": list(map(peer, found))}]})


FORMS = [eos, ios, xr, nxos, junos, eos_api, eos_json, nxos_json, junos_json]


def files(form, names=ROUTERS, **keys):
    return [(f"{name}-bgp.txt", form(list(sessions(name, **keys)))) for name in names]


def lldp(*links):
    found = {}
    for number, ends in enumerate(links):
        for near, far in (ends, ends[::-1]):
            found.setdefault(near, {})[f"Eth1/{number}"] = [
                {"hostname": far, "port": f"Eth1/{number}"}
            ]
    return [(f"{name}-lldp.json", json.dumps(ports)) for name, ports in found.items()]


@pytest.mark.parametrize("form", FORMS)
def test_a_fabrics_files_need_only_agents(imported, form):
    result = imported(*files(form))
    assert {(n.id, n.address, n.transit) for n in result.topology.nodes} == {
        (name, address, "spine" in name) for name, (address, _) in ROUTERS.items()
    }
    assert [(k.ends, k.addresses) for k in result.topology.links] == [
        (ends, (f"10.0.0.{2 * n}", f"10.0.0.{2 * n + 1}")) for n, ends in enumerate(UPLINKS)
    ]
    agents = (
        "agents: [{id: a, node: leaf1, address: 10.1.0.1}, {id: b, node: leaf2, address: 10.2.0.1}]"
    )
    topology = build_topology(read_document(result.text + agents, "t"))
    assert (topology.routing, list(topology.warnings)) == ("bgp", [])
    large = [probe for probe in topology.probes if probe.mesh == "large"]
    assert {(p.kind, p.target) for p in large} == {("udp", "10.1.0.1"), ("udp", "10.2.0.1")}


def test_the_spines_files_are_enough_and_lldp_names_the_leaves(imported):
    spines = files(nxos, ["spine1", "spine2"])
    assert len(imported(*spines).links) == 6
    assert set(imported(*spines, *lldp(*UPLINKS)).nodes) == set(ROUTERS)


def test_lldp_adds_ports_but_no_cable_without_a_session(imported):
    result = imported(*files(eos), *lldp(*UPLINKS, ("leaf1", "leaf2")))
    assert [k.ports for k in result.topology.links] == [(f"Eth1/{n}",) * 2 for n in range(6)]
    assert "cables that BGP does not use: leaf1:Eth1/6--leaf2:Eth1/6" in result.notes


@pytest.mark.parametrize("form", FORMS)
def test_a_session_between_loopbacks_is_no_link_but_gives_the_loopbacks(imported, refused, form):
    overlay = files(form, underlay=False)
    assert "between loopbacks" in refused(*overlay)
    topology = imported(*overlay, *lldp(*UPLINKS)).topology
    assert {node.id: node.address for node in topology.nodes} == {
        n: r[0] for n, r in ROUTERS.items()
    }
    assert sorted(tuple(sorted(link.ends)) for link in topology.links) == UPLINKS
    assert topology.routing == "link-state"


def test_spines_in_different_ases_may_route_through_leaves(imported):
    result = imported(*files(eos, routers=ROUTERS | {"spine2": ("10.255.1.2", 64999)}))
    assert result.topology.routing == "link-state"
    assert "add: `routing: bgp`" in result.notes


def test_in_three_tiers_only_the_lowest_are_leaves(imported):
    routers = {f"top{n}": (f"10.255.2.{n}", 64900) for n in (1, 2)}
    links = []
    for pod in (1, 2):
        for spine in (1, 2):
            routers[name := f"spine{pod}{spine}"] = (f"10.255.1.{pod}{spine}", 65000 + pod)
            links += [(name, other) for other in ("top1", "top2", f"leaf{pod}1", f"leaf{pod}2")]
        routers |= {f"leaf{pod}{n}": (f"10.255.0.{pod}{n}", 65100 + pod) for n in (1, 2)}
    nodes = imported(*files(eos, routers, routers=routers, links=links)).topology.nodes
    assert {node.id for node in nodes if not node.transit} == {n for n in routers if "leaf" in n}


def test_one_log_may_visit_every_router(imported):
    log = "".join(f"{name[:-8]}#show ip bgp neighbors\n{text}" for name, text in files(ios))
    paged = log.replace("\n  BGP state", "\n --More--           BGP state").replace("\n", "\r\n")
    result = imported(f"leaf1#show ip bgp summary\nBGP router identifier 10.255.0.1\n{paged}")
    assert result.links == imported(*files(ios)).links
    assert "no neighbours in the output of: leaf1#show ip bgp summary" in result.notes


def test_other_vrfs_and_sessions_that_are_down_are_left_out(imported):
    first, _, second, _ = sessions("leaf1")
    other = first | {"vrf": "red", "peer_id": "10.9.9.9"}
    result = imported(
        ("leaf1.txt", eos([other, first]) + eos([second]).replace("Established", "Idle"))
    )
    assert result.links == ["10.255.1.1--leaf1"]
    assert "default: red" in result.notes and "not established: 10.0.0.3" in result.notes


def test_an_update_adds_a_leaf_as_a_leaf_and_keeps_an_address_that_was_corrected(
    imported, run_import, tmp_path
):
    routers, links = (
        ROUTERS | {"leaf4": ("10.255.0.4", 65004)},
        [("leaf4", "spine1"), ("leaf4", "spine2")],
    )
    (path := tmp_path / "old.yaml").write_text(
        imported(*files(ios)).text.replace("10.255.1.1", "10.9.9.9")
    )
    grown = files(ios, routers, routers=routers, links=UPLINKS + links)
    shown = run_import(grown, ["--update", str(path)])[1]
    assert "{id: leaf4, address: 10.255.0.4, transit: false}" in shown.out
    assert "{id: spine1, address: 10.9.9.9, aliases: [10.255.1.1]}" in shown.out
    assert shown.err.endswith("added 3\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("BGP router identifier 10.255.0.1, local AS number 65001\n", "a BGP summary"),
        ('{"ipv4Unicast": {"peers": {"e1": {"remoteAs": 1, "pfxRcd": 3}}}}', "a BGP summary"),
        (eos(sessions("leaf1"))[:-60], "10.255.1.2 lacks its state, its router id or an address"),
        (eos_json(sessions("leaf1"))[:-9], "the JSON is cut short"),
        ("BGP table version is 7\n*> 10.0.0.0/8  10.0.0.1  0 65001 i\n", "show ip bgp neighbors"),
    ],
    ids=["summary", "summary as json", "cut", "cut json", "routes"],
)
def test_what_cannot_be_read_is_refused_with_its_cause(refused, text, cause):
    assert cause in refused(text)
