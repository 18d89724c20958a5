import json

import pytest
import yaml

from tests.support.ospf_databases import Area, cisco

A, B, C, D = (f"10.255.0.{number}" for number in range(1, 5))
EDITED = f"""# Our backbone
version: 1
nodes:
  - {{id: ams,   address: {A}, labels: {{site: 010}}}}  # Zürich's twin
  # The big one
  - id: fra
    address: {B}
    prior: 3
  - {{id: par, address: {C}}}
  - {{id: watcher, address: 10.1.0.10}}

# Links
links:
  - {{ends: [fra, ams], cost: 10}}  # leased
  - ends: [fra, par]  # old fibre
    addresses: [10.0.0.2/31, 10.0.0.3/31]
    cost: 1
    shared_risks:
      - duct-7  # under the bridge
  - {{ends: [watcher, ams]}}

# Agents
agents:
  - {{id: w, node: watcher}}
"""
CABLES = "a,a port,b,b port\nams,e1,fra,e2\nfra,e3,par,e4\n"


def routers(to_par=True):
    area = Area().loopbacks(A, B).link((A, "10.0.0.0/31", 15), (B, "10.0.0.1/31", 10))
    if to_par:
        area.loopbacks(C).link((B, "10.0.0.2/31", 1), (C, "10.0.0.3/31", 1))
    return area


@pytest.fixture
def updated(imported, tmp_path):
    def run(topology, *texts, flags=()):
        (tmp_path / "old.yaml").write_bytes(topology.encode())
        return imported(*texts, flags=["--update", str(tmp_path / "old.yaml"), *flags])

    return run


@pytest.fixture
def not_updated(refused, tmp_path):
    def run(topology, *texts, flags=()):
        (tmp_path / "old.yaml").write_text(topology)
        return refused(*texts, flags=["--update", str(tmp_path / "old.yaml"), *flags])

    return run


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_what_has_changed_is_touched(updated, line_end):
    area = routers().loopbacks(D).link((C, "10.0.0.4/31", 2), (D, "10.0.0.5/31", 2))
    result = updated(EDITED.replace("\n", line_end), cisco(area))
    assert result.text.replace(line_end, "\n") == (
        EDITED.replace("10.1.0.10}\n", f"10.1.0.10}}\n  - {{id: {D}, address: {D}}}\n")
        .replace("cost: 10}", "addresses: [10.0.0.1, 10.0.0.0], cost: [10, 15], area: 0.0.0.0}")
        .replace("bridge\n", "bridge\n    area: 0.0.0.0\n")
        .replace(
            "[watcher, ams]}\n",
            f"[watcher, ams]}}\n  - {{ends: [par, {D}], addresses: [10.0.0.4, 10.0.0.5], "
            "cost: 2, area: 0.0.0.0}\n",
        )
    )
    assert "changed link ams--fra: cost [10, 15] (was 10), addresses [" in result.notes
    assert f"added node {D}\nadded link {D}--par\n" in result.notes
    again = updated(result.text, cisco(area))
    assert again.text == result.text
    assert again.notes.endswith("nothing has changed\n")


def test_a_link_that_gains_ports_keeps_its_id(updated):
    result = updated(EDITED, CABLES)
    assert result.links == ["ams--fra", "fra--par", "ams--watcher"]
    assert "{id: ams--fra, ends: [fra, ams], ports: [e2, e1], cost: 10}  # leased" in result.text
    assert (
        "  - id: fra--par\n    ends: [fra, par]  # old fibre\n    ports: [e3, e4]\n" in result.text
    )
    assert updated(result.text, CABLES.replace("e2", "E2")).text == result.text


def test_what_is_missing_is_kept_unless_pruned(updated):
    kept = updated(EDITED, cisco(routers(to_par=False)))
    assert ("par" in kept.nodes, "fra--par" in kept.links) == (True, True)
    assert "kept link fra--par, which is missing and may only be down" in kept.notes
    pruned = updated(EDITED, cisco(routers(to_par=False)), flags=["--prune"])
    assert (pruned.nodes, pruned.links) == (["ams", "fra", "watcher"], ["ams--fra", "ams--watcher"])
    assert "removed link fra--par\nremoved node par" in pruned.notes
    assert all(comment in pruned.text for comment in ("# leased", "# Links", "# Agents"))


def test_parallel_links_keep_their_ids_when_one_goes(updated):
    old = "nodes: [{id: a}, {id: b}]\nlinks: [{ends: [a, b], cost: 1}, {ends: [a, b], cost: 2}]\n"
    assert updated(old, "a,b,cost\na,b,2\n", flags=["--prune"]).links == ["a--b#2"]
    result = updated(old, "a,a port,b,b port,cost\na,e2,b,e2,2\na,e1,b,e1,1\n")
    assert [(k.id, k.ports[0]) for k in result.topology.links] == [("a--b", "e1"), ("a--b#2", "e2")]


def test_parallel_links_that_cannot_be_told_apart_are_left_alone(updated):
    old = "nodes: [{id: a}, {id: b}]\nlinks: [{ends: [a, b], prior: 9}, {ends: [a, b]}]\n"
    result = updated(old, "a,a port,b,b port\na,e2,b,e2\na,e1,b,e1\n", flags=["--prune"])
    assert result.text == old
    assert "cannot tell which" in result.notes


def test_a_new_parallel_link_does_not_take_the_place_of_one_that_is_down(updated):
    area = routers(to_par=False).loopbacks(C).link((B, "10.0.0.8/31", 1), (C, "10.0.0.9/31", 1))
    links = {link.id: link.addresses[0] for link in updated(EDITED, cisco(area)).topology.links}
    assert (links["fra--par"], links["fra--par#2"]) == ("10.0.0.2", "10.0.0.8")


def test_the_members_of_a_bundle_are_one_link_to_ospf(updated, imported):
    member = f"  - {{ends: [{A}, {B}], ports: [eN, eN], addresses: [10.0.0.0, 10.0.0.1]}}\n"
    old = f"nodes: [{{id: {A}}}, {{id: {B}}}]\nlinks:\n" + "".join(
        member.replace("N", n) for n in "12"
    )
    result = updated(old, cisco(routers(to_par=False)), flags=["--prune"])
    assert [link.cost for link in result.topology.links] == [(15, 10), (15, 10)]


def test_a_transit_network_stays_itself(updated, imported):
    ends = [(router, f"10.0.9.{n}/24", 1) for n, router in enumerate((A, B, C), 1)]
    old = imported(cisco(Area().loopbacks(A, B, C).lan(*ends), networks=False)).text
    elected_anew = updated(old, cisco(Area().loopbacks(A, B, C).lan(*ends[::-1]), networks=False))
    assert elected_anew.text == old
    one_down = updated(old, cisco(Area().loopbacks(A, B).lan(*ends[:2])))
    assert one_down.text == old
    assert f"kept link {C}--lan-10.0.9.1" in one_down.notes


def test_names_and_ports_reach_a_topology_from_ospf_as_aliases(updated, imported):
    old = imported(cisco(routers()))
    names = f"node,address\nams,{A}\nfra,{B}\npar,{C}\n"
    result = updated(old.text, CABLES + "ams,e7,par,e7\nams,e8,sw,1\n", names)
    assert (result.nodes, result.links) == (old.nodes, old.links)
    assert [node.aliases for node in result.topology.nodes] == [("ams",), ("fra",), ("par",)]
    assert [link.ports for link in result.topology.links] == [("e1", "e2"), ("e3", "e4")]


def test_a_table_of_addresses_alone_changes_only_addresses(updated):
    result = updated(EDITED, "node,address\npar,192.0.2.3\n", flags=["--prune"])
    assert result.text == EDITED.replace(C, "192.0.2.3")


def test_an_address_that_someone_chose_stays(updated):
    old = EDITED.replace(f"address: {C}", f"address: par.example.net, aliases: [{C}]")
    assert updated(old, cisco(routers())).topology.nodes[2].address == "par.example.net"


@pytest.mark.parametrize(
    "write",
    [
        lambda data: json.dumps(data, indent="\t"),
        json.dumps,
        yaml.safe_dump,
        lambda data: "---\n" + yaml.safe_dump(data, default_flow_style=True, width=40).strip(),
    ],
    ids=["json", "json on a line", "block", "flow"],
)
def test_any_style_is_updated_alike(updated, write):
    area = routers(to_par=False).loopbacks(D).link((B, "10.0.0.4/31", 2), (D, "10.0.0.5/31", 2))
    old = write(yaml.safe_load(EDITED))
    result, usual = (updated(text, cisco(area), flags=["--prune"]) for text in (old, EDITED))
    assert (result.topology.nodes, result.topology.links) == (
        usual.topology.nodes,
        usual.topology.links,
    )
    if old.startswith('{"'):
        assert json.loads(result.text)["agents"] == [{"id": "w", "node": "watcher"}]


@pytest.mark.parametrize("links", ["", "links:\n", "links: []\n"])
def test_the_first_links(updated, links):
    assert updated(f"{links}nodes:\n- id: ams\n", CABLES).links == [
        "ams:e1--fra:e2",
        "fra:e3--par:e4",
    ]


def test_anchors_stay_unless_a_change_would_spread_through_one(updated, not_updated):
    old = "nodes: [{id: a}, {id: b}, {id: c}]\nlinks:\n"
    old += "- {ends: [a, b], cost: &c 5}\n- {ends: [b, c], cost: *c}\n"
    assert updated(old, "a,b,cost\na,b,5\nb,c,6\n").text == old.replace("*c", "6")
    assert "a YAML anchor" in not_updated(old, "a,b,cost\na,b,6\nb,c,5\n")


def test_an_update_that_would_not_load_is_refused(not_updated):
    old = EDITED + "probes: [{id: p, path: [fra--par]}]\n"
    assert "'fra--par'" in not_updated(old, cisco(routers(to_par=False)), flags=["--prune"])


def test_what_cannot_be_an_update_is_refused(not_updated, refused):
    assert "must name another file" in not_updated("", CABLES)
    assert "old.yaml, line 8" in not_updated(EDITED.replace("prior", "prio"), CABLES)
    assert "takes inventories" in not_updated(EDITED, "traceroute to x\n 1 x 1 ms\n")
    assert "keeps the agents" in not_updated(EDITED, CABLES, flags=["--agents", "1"])
    assert "goes with --update" in refused(CABLES, flags=["--prune"])


def test_a_link_that_is_kept_gives_up_addresses_that_moved(updated):
    area = routers(to_par=False).loopbacks(C).link((A, "10.0.0.2/31", 1), (C, "10.0.0.3/31", 1))
    result = updated(EDITED, cisco(area))
    addresses = {link.id: link.addresses for link in result.topology.links}
    assert addresses["ams--par"] == ("10.0.0.2", "10.0.0.3")
    assert addresses["fra--par"] == (None, None)
    assert (
        "changed link fra--par: addresses [null, null] (was [10.0.0.2, 10.0.0.3])" in result.notes
    )


def test_the_missing_links_of_a_router_with_an_agent_are_reported(imported, updated):
    topology = imported(cisco(routers())).text + f"agents: [{{id: w, node: {C}}}]\n"
    notes = updated(topology, cisco(routers(to_par=False))).notes
    assert f"kept link {B}--{C}, which is missing" in notes
    assert f"since they have agents: {C}" in notes
    pruned = updated(topology, cisco(routers(to_par=False)), flags=["--prune"])
    assert (pruned.nodes, pruned.links) == ([A, B, C], [f"{A}--{B}"])
