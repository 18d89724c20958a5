import pytest

from faultd.topology.build import topology_from
from tests.support.served import Served
from tests.view.networks import BUSY_LINK


def ids(served, route, search, **query):
    return [entry["id"] for entry in served.api(route, search=search, **query)[route]]


@pytest.mark.parametrize(
    "search",
    ["BE IS", "is be", "how is BE to IS?", "from Belgium to Iceland", "be-1 -> is", "BE and IS"],
)
def test_two_places_are_the_probes_between_them(incident, search):
    found = incident.api("probes", search=search)
    assert {"be-1>IS", "is-1>BE"} <= {probe["id"] for probe in found["probes"]}
    assert all(probe["agent"] in ("be-1", "is-1") for probe in found["probes"])
    between = found["between"]
    assert ({between["source"], between["target"]}, between["direct"]) == ({"BE", "IS"}, True)
    assert (between["healthy"], between["failing"]) == (found["total"], 0)
    assert between["rtt_ms"] == pytest.approx(between["baseline_ms"], rel=0.5)


def test_places_without_agents_are_answered_by_the_probes_through_both(incident):
    between = incident.api("probes", search="FR to ES")["between"]
    assert (between["direct"], between["rtt_ms"]) == (False, None)
    assert between["healthy"] + between["failing"] + between["unknown"] > 0
    assert incident.api("probes", search="PT to MT")["total"] == 0


@pytest.mark.parametrize("search", ["nl de", "Germany Netherlands", "how is NL to DE?", "de--nl"])
def test_a_link_is_found_by_its_ends(incident, search):
    assert ids(incident, "components", search)[0] == BUSY_LINK


def test_an_exact_id_comes_first_and_every_label_port_and_address_counts():
    link = {"ends": ["r1", "r2"], "ports": ["et-7", "et-9"], "addresses": ["10.9.0.0", "10.9.0.1"]}
    document = {
        "version": 1,
        "nodes": [{"id": f"r{n}", "labels": {"rack": f"Row {n}"}} for n in range(19, 0, -1)],
        "links": [link | {"id": "wan", "labels": {"circuit": "CX-0041"}}],
        "probes": [{"id": f"p>r{n}", "agent": "p", "path": [f"r{n}"]} for n in range(19, 0, -1)],
    }
    with Served(topology_from(document)) as served:
        assert ids(served, "probes", "p>r1", limit=1) == ["p>r1"]
        assert served.api("probes", search="p>r1")["total"] == 11
        assert ids(served, "components", "R1", limit=1) == ["r1"]
        assert ids(served, "components", "rack=row 19") == ["r19"]
        for search in ("circuit", "cx-0041", "r2 et-9", "10.9.0.1"):
            assert ids(served, "components", search) == ["wan"]


def test_nodes_and_links_are_found_by_their_ipv6_addresses():
    document = {
        "version": 1,
        "nodes": [
            {"id": f"r{n}", "address": f"10.0.0.{n}", "address6": f"2001:db8::{n}"} for n in (1, 2)
        ],
        "links": [{"id": "wan", "ends": ["r1", "r2"], "addresses6": ["fd00::a", "fd00::b"]}],
        "agents": [{"id": "at-r1", "node": "r1"}],
    }
    with Served(topology_from(document)) as served:
        assert ids(served, "components", "2001:DB8::2") == ["r2"]
        assert ids(served, "components", "fd00::b") == ["wan"]
        between = served.api("probes", search="2001:db8::1 to 2001:db8::2")["between"]
        assert (between["source"], between["target"]) == ("r1", "r2")


def test_a_site_is_found_by_its_label_without_accents_or_case():
    sites = {"z1": "Zürich", "z2": "Zu\u0308rich", "l1": "Łódź, Poland", "t1": "Tromsø"}
    document = {
        "version": 1,
        "nodes": [{"id": node, "labels": {"site": site}} for node, site in sites.items()],
        "links": [{"ends": ["l1", node]} for node in ("z1", "z2", "t1")],
        "agents": [{"id": "at-l1", "node": "l1"}],
    }
    with Served(topology_from(document)) as served:
        assert ids(served, "components", "zurich") == ["z1", "z2"]
        assert ids(served, "components", "TROMSO") == ["t1"]
        assert ids(served, "probes", "lodz to ZÜRICH") == ["at-l1>z1", "at-l1>z2"]
        assert served.api("probes", search="łódź → tromsø")["between"]["target"] == "t1"
