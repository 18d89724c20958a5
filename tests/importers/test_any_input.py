"""Any file gives a topology that loads, or a refusal that names it. For a longer search, add
`--hypothesis-profile long`."""

import json
import re
from ipaddress import IPv4Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultd.errors import InputError
from faultd.formats.documents import read_document
from faultd.inputs.importers.importing import import_texts, update_text
from faultd.inputs.importers.writing import to_yaml
from faultd.topology.build import build_topology
from tests.importers import test_bgp, test_isis, test_router_neighbours
from tests.support import isis_databases
from tests.support.ospf_databases import FORMS, Area

A, B, C, D = ROUTERS = [f"10.255.0.{number}" for number in range(1, 5)]
AREA = (
    Area()
    .loopbacks(A, B, C)
    .link((A, "10.0.0.0/31", 10), (B, "10.0.0.1/31", 20))
    .link((A, "0.0.0.3", 5), (B, "0.0.0.4", 5))
    .lan((C, "10.0.9.3/24", 3), (A, "10.0.9.1/24", 1), (B, "10.0.9.2/24", 2))
    .lan((D, "10.0.4.2/30", 7), (C, "10.0.4.1/30", 7))
)
CHASSIS = {"id": [{"type": "mac", "value": "02:00:5e:10:00:01"}], "name": [{"value": "fra"}]}
LLDPCLI = {"name": "e1", "chassis": [CHASSIS], "port": [{"id": [{"value": "e2"}]}]}
HUBS = [{"count": 1, "host": "gw (10.0.0.1)"}, {"count": 2, "host": "???"}]
REPLIES = [{"hop": 1, "result": [{"from": "10.0.0.1"}, {"x": "*"}]}]
INVENTORIES = {
    "ospf": [form(AREA) for form in FORMS],
    "isis": [form(test_isis.branch(), test_isis.backbone()) for form in isis_databases.FORMS],
    "bgp": [form(list(test_bgp.sessions("leaf1"))) for form in test_bgp.FORMS],
    "routers' lldp": list(test_router_neighbours.TEXTS.values()),
    "lldp": [
        json.dumps({"Gi0/1": [{"hostname": "fra.example.net", "port": "Gi0/2"}], "me0": []}),
        json.dumps({"ams": {"e1": [{"hostname": "fra", "port": "0200.5e10.0001"}]}}),
        json.dumps({"lldp": [{"interface": [LLDPCLI]}]}),
        "LLDP neighbors:\nInterface: e1, via: LLDP, RID: 1\n  Chassis:\n    SysName: fra\n"
        f"    MgmtIP: {B}\n  Port:\n    PortID: ifname e2\n    PortDescr: to ams\n",
    ],
    "tables": [
        "a,a port,b,b port,cost,ip a,ip b\nams,e1,fra,e2,10,10.0.0.0/31,10.0.0.1/31\n"
        "FRA,e2,ams,e1,20,10.0.0.1/31,10.0.0.0/31\nfra,e3,par,,1,,10.255.0.3\n",
        "Device A,Termination A,Site A,Device B,Termination B,Site B,Type\n"
        'ams,e1,x,,W: Termination A,,\n,W: Termination Z,,fra,e2,y,\nfra,e9,x,"a,b","e1,e1",x,\n'
        "ams,PSU1,x,pdu,Outlet 1,x,Power\n",
        f"node,port,address\nams,lo,{A}\nams,e1,10.0.0.0/31\nfra,e2,10.0.0.1/31\npar,,{C}\n",
    ],
}
TRACES = [
    "traceroute to x.example (203.0.113.9), 30 hops max\n 1  gw (192.168.1.1)  1 ms  2 ms *\n"
    " 2  * * *\n 3  10.0.0.2  4.1 ms 10.0.0.6  4.0 ms !H\n 4  203.0.113.9  9 ms\n",
    "Tracing the route to 10.1.0.9\n  1 192.168.1.1 1 msec\n  2 10.0.0.1 [AS 1] !A  *  !A\n",
    " 1?: [LOCALHOST]  pmtu 1500\n 1:  10.0.0.5  0.4ms\n 2:  no reply\n 3:  ::9  9.8ms reached\n",
    "HOST: a  Loss%\n  1.|-- 10.0.0.1  0.0%  10  0.4  0.4\n        10.0.0.9\n  2.|-- ???  100.0\n",
    json.dumps({"report": {"mtr": {"src": "a", "dst": "10.1.0.9"}, "hubs": HUBS}}),
    json.dumps([{"prb_id": 7, "dst_addr": "203.0.113.9", "result": REPLIES}]),
]
ODD_WORDS = ["", "0", "-1", "256", "9" * 30, "x" * 1100, "null", "[]", "{}", "0.0.0.0", "::1"]
ODD_WORDS += ["\n", '"', ",", "é", "²", "a--b", "agent:a", "\\ud800", "--More--", "*"]


@st.composite
def damaged(draw, texts):
    """Words swapped or replaced, lines lost or repeated, the end cut off."""
    text = draw(st.sampled_from(texts))
    for _ in range(draw(st.integers(0, 3))):
        parts = re.split(draw(st.sampled_from([r"([\w./-]+)", r"(.*\n)", r'("[^"]*")'])), text)
        place = draw(st.sampled_from(range(len(parts) > 1, len(parts), 2)))
        parts[place] = draw(st.sampled_from(parts[1::2] or [""]) | st.sampled_from(ODD_WORDS))
        text = "".join(parts)
    return text[: draw(st.integers(0, len(text)))] if draw(st.integers(0, 9)) == 9 else text


def files_of(texts):
    return st.lists(damaged(texts), min_size=1, max_size=3).map(
        lambda each: [(f"in/{name}.txt", text) for name, text in zip("abc", each, strict=False)]
    )


def loaded(text):
    return build_topology(read_document(text.encode().decode(), "printed"))


def printed(files):
    return to_yaml(import_texts(files).document)


ALL = [text for texts in INVENTORIES.values() for text in texts]
SORTS = INVENTORIES | {"traces": TRACES, "combined": ALL}


@pytest.mark.parametrize("sort", SORTS)
@given(data=st.data())
def test_damaged_files_are_imported_or_refused_by_name(sort, data):
    files = data.draw(files_of(SORTS[sort]))
    try:
        text = printed(files)
    except InputError as problem:
        assert "in/" in str(problem)
    else:
        assert loaded(text).components


@given(st.sampled_from(ALL[:-1]), files_of(ALL), st.booleans())
def test_an_update_loads_and_loses_no_id_unless_asked(first, files, prune):
    old = printed([("in/a.txt", first)])
    try:
        new = update_text(("old.yaml", old), files, prune=prune).text
    except InputError as problem:
        assert "in/" in str(problem)
        assert "anchor" not in str(problem)  # which would mean that the text was edited wrongly
    else:
        ids = loaded(new).component_index
        assert prune or all(each.id in ids for each in [*loaded(old).nodes, *loaded(old).links])


@given(files_of(ALL))
def test_the_same_files_again_change_nothing(files):
    try:
        text = printed(files)
    except InputError:
        return
    if loaded(text).nodes:
        assert update_text(("old.yaml", text), files, prune=True)[:2] == (text, [])


COSTS = st.integers(1, 65535)
LINKS = st.tuples(st.permutations(ROUTERS), COSTS, COSTS, st.booleans())


@given(st.lists(LINKS, max_size=8), st.sampled_from(FORMS), st.randoms())
def test_any_network_comes_back_from_its_database(extra, form, random):
    chain = [((A, B), 1, 1, False), ((B, C), 1, 1, True), ((C, D), 1, 1, False)]
    area, wanted = Area().loopbacks(*ROUTERS), set()
    for number, (routers, *costs, is_broadcast) in enumerate(chain + extra):
        addresses = [str(IPv4Address("10.0.0.1") + 4 * number + side) for side in (0, 1)]
        ends = list(zip(routers, addresses, costs, strict=False))
        (area.lan if is_broadcast else area.link)(*((r, f"{a}/30", c) for r, a, c in ends))
        wanted.add(frozenset(ends))
    for entries in area.entries.values():
        random.shuffle(entries)
    links = loaded(printed([("database", form(area))])).links
    assert len(links) == len(wanted)
    assert {frozenset(zip(k.ends, k.addresses, k.cost, strict=True)) for k in links} == wanted
