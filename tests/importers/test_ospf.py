import json

import pytest

from faultd.formats.documents import read_document
from faultd.topology.build import build_topology
from tests.support.ospf_databases import FORMS, Area, cisco, frr_json, junos

A, B, C, D, E = (f"10.255.0.{number}" for number in range(1, 6))
each_form = pytest.mark.parametrize("form", FORMS)


def backbone():
    area = Area().loopbacks(A, B, C, D)
    area.link((A, "10.0.0.0/31", 10), (B, "10.0.0.1/31", 20))
    area.lan((C, "10.0.9.3/24", 3), (A, "10.0.9.1/24", 1), (B, "10.0.9.2/24", 2))
    return area.lan((D, "10.0.4.2/30", 7), (C, "10.0.4.1/30", 7))


def branch():
    return Area("0.0.0.1").link((D, "0.0.0.7", 5), (E, "0.0.0.2", 5)).loopbacks(E)


def links(result):
    return {(k.ends, k.addresses, tuple(map(round, k.cost)), k.area) for k in result.topology.links}


def pair():
    return Area().loopbacks(A, B)


@each_form
def test_each_form_gives_the_whole_network(imported, form):
    result, lan, zero = imported(form(backbone(), branch())), "lan-10.0.9.0/24", "0.0.0.0"
    assert [(n.id, n.address, n.probed) for n in result.topology.nodes] == [
        *((router, router, True) for router in (A, B, C, D, E)),
        (lan, None, False),
    ]
    assert links(result) == {
        ((A, B), ("10.0.0.0", "10.0.0.1"), (10, 20), zero),
        ((C, D), ("10.0.4.1", "10.0.4.2"), (7, 7), zero),
        ((D, E), (None, None), (5, 5), "0.0.0.1"),
        *(((r, lan), (f"10.0.9.{n}", None), (n, 0), zero) for n, r in enumerate((A, B, C), 1)),
    }


def test_the_router_lsas_are_enough(imported):
    result = imported(cisco(backbone(), networks=False))
    assert result.nodes == [A, B, C, D, "lan-10.0.9.3"]
    assert len(result.links) == 5


def test_agents_send_small_and_large_flows_and_are_told_what_they_need(imported):
    result = imported(cisco(backbone()), flags=["--agents", "2"])
    assert {probe.mesh for probe in result.topology.probes} == {"icmp", "udp", "large"}
    agents = ", ".join(agent.id for agent in result.topology.agents)
    assert f"its own host, to which the others send UDP flows: {agents}" in result.notes
    assert ["`address` of its own host" in each for each in result.topology.warnings] == [True] * 2


def test_a_way_across_a_transit_network_ties_with_a_link_of_its_cost(imported):
    area = pair().link((A, "10.0.0.0/31", 10), (B, "10.0.0.1/31", 10))
    area.lan(*((router, f"10.0.9.{n}/24", 10) for n, router in enumerate((A, B, C), 1)))
    text = imported(cisco(area)).text
    assert "cost: [10, 0]" in text
    topology = build_topology(read_document(text + f"agents: [{{id: a, node: {A}}}]", "t"))
    shares = topology.shares[[topology.probe_index[f"a>{B}"]]].toarray()[0]
    for way in (f"{A}--{B}", "lan-10.0.9.0/24"):
        assert shares[topology.component_index[way]] == 0.75


@pytest.mark.parametrize("length", [24, 30])
def test_parallel_links_are_paired_by_subnet_in_any_order(imported, length):
    area = pair().link((A, f"10.0.1.2/{length}", 1), (B, f"10.0.1.1/{length}", 8))
    area.link((A, f"10.0.0.1/{length}", 9), (B, f"10.0.0.2/{length}", 2))
    area.entries[B].reverse()
    assert {link[1:3] for link in links(imported(cisco(area)))} == {
        (("10.0.1.2", "10.0.1.1"), (1, 8)),
        (("10.0.0.1", "10.0.0.2"), (9, 2)),
    }


def test_parallel_links_whose_subnets_are_suppressed_are_paired_by_number(imported):
    area = pair().link((A, "10.0.0.2", 1), (B, "10.0.0.3", 8))
    area.link((A, "10.0.0.1", 9), (B, "10.0.0.0", 2))
    assert {link[2] for link in links(imported(cisco(area)))} == {(1, 8), (9, 2)}


def test_unnumbered_parallel_links_are_kept_and_a_doubt_is_told(imported):
    area = pair().link((A, "0.0.0.1", 1), (B, "0.0.0.9", 1))
    result = imported(cisco(area.link((A, "0.0.0.2", 5), (B, "0.0.0.8", 5))))
    assert [link.cost for link in result.topology.links] == [(1, 1), (5, 5)]
    assert "paired unnumbered parallel links" in result.notes
    assert "--follow-routes" in result.notes


def test_a_borrowed_address_is_not_the_links(imported):
    [link] = imported(cisco(pair().link((A, A, 1), (B, B, 1)))).topology.links
    assert link.addresses == (None, None)


@each_form
def test_a_link_that_one_end_lists_is_not_in_use(imported, form):
    result = imported(form(backbone().entry(A, "p2p", D, "10.0.7.0", 1)))
    assert links(result) == links(imported(form(backbone())))
    assert f"only one end lists, as OSPF does: {A} to {D}" in result.notes


@each_form
def test_a_dead_routers_lsa_is_left_out(imported, form):
    area = backbone().entry(E, "p2p", A, "10.0.7.0", 1).entry(E, "p2p", "10.9.9.9", "10.0.8.0", 1)
    result = imported(form(area))
    assert E not in result.nodes
    assert f"which may be down: {E}" in result.notes


@each_form
def test_an_lsa_that_is_being_withdrawn_does_not_count(imported, form):
    area = backbone().link((A, "10.0.7.0/31", 1), (E, "10.0.7.1/31", 1))
    area.ages[E] = 3600
    assert E not in imported(form(area)).nodes


def test_a_virtual_link_holds_the_backbone_together_but_is_no_link(imported):
    area = backbone().entry(D, "virtual", E, "10.0.5.1", 5).entry(E, "virtual", D, "10.0.5.2", 5)
    area.link((E, "10.0.6.0/31", 1), ("10.255.0.6", "10.0.6.1/31", 1))
    result = imported(cisco(area, branch()))
    assert f"{E}--10.255.0.6" in result.links
    assert [link.area for link in result.topology.links if link.ends == (D, E)] == ["0.0.0.1"]


def test_a_router_id_is_not_taken_for_an_address(imported):
    area = Area().stub("0.0.0.1", "10.1.1.1").stub("0.0.0.1", "10.1.1.2")
    for router in ("0.0.0.1", "0.0.0.2"):
        area.stub(router, "10.53.53.53")  # anycast
    area.link(("0.0.0.1", "10.0.0.0/31", 1), ("0.0.0.2", "10.0.0.1/31", 1))
    area.link(("0.0.0.2", "10.0.0.2/31", 1), ("0.0.0.3", "10.0.0.3/31", 1))
    result = imported(cisco(area))
    assert [(node.address, node.aliases) for node in result.topology.nodes] == [
        ("10.1.1.1", ("10.1.1.2",)),
        (None, ()),
        ("10.0.0.3", ()),
    ]
    assert "`address` adds them: 0.0.0.2" in result.notes


def test_several_routers_files_combine_and_the_newest_lsa_counts(imported):
    newer = backbone()
    newer.entries[A][1] = ("p2p", B, "10.0.0.0", 99)
    newer.sequence = 0x00000001  # the numbers are signed
    texts = [junos(newer), cisco(backbone()), frr_json(branch())]
    for result in (imported(*texts), imported(*reversed(texts))):
        assert links(result) == links(imported(cisco(newer, branch())))


@each_form
@pytest.mark.parametrize(
    "pager",
    [
        " --More-- " + "\b" * 10 + " " * 10 + "\b" * 10,
        " --More--         ",
        "\x1b[7m--More--\x1b[m\r\x1b[K",
        "---(more 45%)---\r" + " " * 40 + "\r",
        "<--- More --->\r\n",
    ],
    ids=["ios", "pasted", "nx-os", "junos", "asa"],
)
def test_prompts_pagers_and_line_ends_make_no_difference(imported, form, pager):
    lines = form(backbone(), branch()).splitlines()
    paged = [pager * (number % 5 == 4) + line for number, line in enumerate(lines)]
    session = "\r\n".join(
        ["[edit]", "{master:0}", "r1#show ip ospf database router", *paged, "r1#"]
    )
    assert imported(session).text == imported(form(backbone(), branch())).text


@each_form
def test_a_database_that_is_cut_short_names_the_missing_routers(refused, form):
    area = pair().link((A, "10.0.0.0/31", 1), (B, "10.0.0.1/31", 1))
    for number, router in enumerate((C, D), 1):
        area.link((A, f"10.0.{number}.0/31", 1), (router, f"10.0.{number}.1/31", 1))
    text = form(area)
    message = refused(text[: text.index("10.0.0.1") + 150])
    assert "cut short" in message
    assert f"{C}, {D}" in message


@pytest.mark.parametrize("form", [cisco, junos])
def test_no_cut_loses_a_link_or_changes_a_cost_in_silence(run_import, form):
    area = pair().link((A, "10.0.0.0/31", 10), (B, "10.0.0.1/31", 20))
    text = form(area.lan((B, "10.0.4.2/30", 70), (C, "10.0.4.1/30", 70)))
    whole = run_import([text], [])[1].out
    for length in range(1, len(text), 11):
        status, shown = run_import([text[:length]], [])
        assert status == 2 or shown.out == whole or "cut" in shown.err, text[:length]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            cisco(backbone()).split("\t\t")[2],
            f"{C}, {A}, {B}",
        ),
        (
            f"OSPF Router with ID ({A})\nRouter Link States (Area 0)\n{A} {A} 9 0x80000001 0x1a 3",
            "has no router's links",
        ),
        (f"OSPFv3 Router with ID ({A}) (Process ID 1)\n", "OSPFv3 does not give"),
        (cisco(backbone()).replace("10.0.9.1", "10.0.9.256"), "line 35: Octet 256"),
        (frr_json(backbone()).replace('"tos0Metric": 10', '"tos0Metric": -1'), "tos0Metric"),
        (frr_json(backbone()).replace('"a Stub Network"', "null"), "linkType"),
    ],
    ids=["networks only", "headers only", "version 3", "address", "cost", "null"],
)
def test_what_is_no_whole_database_is_refused_with_its_cause(refused, text, cause):
    message = refused(text)
    assert "file0.txt" in message
    assert cause in message


def test_a_hubs_one_address_is_its_own_and_not_each_links(imported):
    area = Area().loopbacks(A, B, C).stub(A, "10.0.7.1/32")
    for number, spoke in enumerate((B, C), 2):
        area.link((A, "10.0.7.1", 1), (spoke, f"10.0.7.{number}", 1))
    result = imported(cisco(area))
    assert [k.addresses for k in result.topology.links] == [(None, "10.0.7.2"), (None, "10.0.7.3")]
    assert result.topology.nodes[0].aliases == ("10.0.7.1",)
    assert "as on a hub's port: 10.0.7.1" in result.notes


@each_form
def test_an_area_that_is_missing_is_pointed_out_by_its_border(imported, form):
    areas = backbone(), branch()
    for area in areas:
        area.borders.add(D)
    assert f"not in the files; their databases have it: {D}\n" in imported(form(areas[0])).notes
    assert "border" not in imported(form(*areas)).notes


def two_processes():
    other = Area().loopbacks(A, E).link((A, "10.1.0.0/31", 1), (E, "10.1.0.1/31", 1))
    other.sequence += 9
    return pair().link((A, "10.0.0.0/31", 1), (B, "10.0.0.1/31", 1)), other


@each_form
def test_a_router_in_two_processes_joins_them(imported, form):
    first, second = map(form, two_processes())
    second = second.replace("Process ID 1", "Process ID 2")
    for files in ([first, second], [second, first], [first + "\n" + second]):
        assert imported(*files).links == [f"{A}--{B}", f"{A}--{E}"]


def test_processes_that_share_no_router_are_refused(refused):
    other = Area().loopbacks(C, D).link((C, "10.0.0.0/31", 1), (D, "10.0.0.1/31", 1))
    text = cisco(two_processes()[0]) + cisco(other).replace("Process ID 1", "Process ID 2")
    assert "processes 1, 2, which share no router" in refused(text)


def test_the_default_vrf_is_never_the_one_lost(imported):
    default, other = two_processes()
    areas = {"red": other, "default": default}
    in_json = {vrf: json.JSONDecoder().raw_decode(frr_json(a))[0] for vrf, a in areas.items()}
    for text in (
        cisco(other).replace("Process ID 1", "Process ID 1 VRF red") + cisco(default),
        f"VRF Name: red\n{cisco(other)}VRF Name: default\n{cisco(default)}",
        f"Instance: master\n{junos(default)}Instance: red\n{junos(other)}",
        json.dumps(in_json),
    ):
        result = imported(text)
        assert result.links == [f"{A}--{B}"]
        assert "other than the default: red" in result.notes


@each_form
def test_suppressed_prefixes_are_pointed_out_and_name_no_lan(imported, form):
    area = Area().loopbacks(A, B, C).link((C, "10.0.0.0", 1), (D, "10.0.0.1", 1))
    result = imported(form(area.lan(*((r, f"10.0.9.{r[-1]}/32", 1) for r in (A, B, C)))))
    assert result.nodes[-1] == "lan-10.0.9.1"
    assert f"cannot be pinged: {C}--{D}, {A}--lan-10.0.9.1, " in result.notes
    assert result.topology.nodes[3].address is None
    assert "pinged" not in imported(form(backbone())).notes
