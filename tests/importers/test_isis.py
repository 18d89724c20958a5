import pytest

from tests.support.isis_databases import FORMS, Level, eos, frr, ios, junos, nxos, xr

each_form = pytest.mark.parametrize("form", FORMS)
LAN, L2 = "lan-10.0.9.0/24", "level-2"


def routers(level, names):
    for name in names:
        number = "abcdef".index(name) + 1
        level.router(name, f"10.255.0.{number}", f"2001:db8::{number}")
    return level


def pair(**keys):
    level = routers(Level(**keys), "ab")
    return level.link(("a", "10.0.0.0/31", 10), ("b", "10.0.0.1/31", 200))


def backbone(**keys):
    level = routers(pair(**keys), "cd").link(("a", "10.0.0.3/31", 300), ("b", "10.0.0.2/31", 40))
    level.lan(("b", "10.0.9.2/24", 2), ("a", "10.0.9.1/24", 1), ("c", "10.0.9.3/24", 3))
    return level.link(("c", None, 7), ("d", None, 8))


def branch():
    level = routers(Level(1, "49.0002"), "de")
    level.overloaded.add("e")
    return level.link(("d", "10.0.4.1/30", 5), ("e", "10.0.4.2/30", 5))


def links(result):
    found = result.topology.links
    return sorted((k.ends, tuple(map(round, k.cost)), k.area, k.addresses) for k in found)


@each_form
def test_each_form_gives_the_whole_network(imported, form):
    result = imported(form(branch(), backbone()))
    assert [(n.id, n.address, n.address6, n.transit) for n in result.topology.nodes] == [
        *((r, f"10.255.0.{n}", f"2001:db8::{n}", r != "e") for n, r in enumerate("abcde", 1)),
        (LAN, None, None, True),
    ]
    on_lan = [(None if form is frr else f"10.0.9.{n}", None) for n in (1, 2, 3)]
    assert links(result) == [
        (("a", "b"), (10, 200), L2, ("10.0.0.0", "10.0.0.1")),
        (("a", "b"), (300, 40), L2, ("10.0.0.3", "10.0.0.2")),
        (("a", LAN), (1, 0), L2, on_lan[0]),
        (("b", LAN), (2, 0), L2, on_lan[1]),
        (("c", "d"), (7, 8), L2, (None, None)),
        (("c", LAN), (3, 0), L2, on_lan[2]),
        (("d", "e"), (5, 5), "49.0002", ("10.0.4.1", "10.0.4.2")),
    ]
    assert "size_bytes: 1452" in result.text
    assert "allow: [10.0.0.0/24, 10.0.4.0/24, " in result.notes
    assert "10.255.0.0/24, '2001:db8::/48']" in result.notes


@each_form
def test_without_addresses_parallel_links_are_paired_by_their_subnets_metrics(imported, form):
    found = [k[1:] for k in links(imported(form(backbone(te=False)))) if k[0] == ("a", "b")]
    addresses = [("10.0.0.0", "10.0.0.1"), ("10.0.0.3", "10.0.0.2")]
    unless_listed = addresses if form is eos else [(None, None)] * 2
    assert found == [((10, 200), L2, unless_listed[0]), ((300, 40), L2, unless_listed[1])]


def test_narrow_metrics_masks_and_a_redistributed_loopback(imported):
    narrow = ios(pair(te=False)).replace("IS-Extended", "IS").replace("/31", " 255.255.255.254")
    narrow = narrow.replace("IP 10.255.0.1/32", "IP-External 10.255.0.1 255.255.255.255")
    for text in (narrow, nxos(pair(te=False)).replace("Extended IS", "IS")):
        assert imported(text).text == imported(ios(pair(te=False))).text


def test_a_table_says_which_end_has_which_address(imported):
    table = "node,port,address\na,e1,10.0.0.0/31\nb,e7,10.0.0.1/31\n"
    [link] = imported(ios(pair(te=False)), table).topology.links
    assert (link.addresses, link.ports) == (("10.0.0.0", "10.0.0.1"), ("e1", "e7"))


@pytest.mark.parametrize("te", [True, False])
def test_a_link_at_both_levels_is_one(imported, te):
    both = [backbone(number=number, te=te) for number in (1, 2)]
    assert links(imported(ios(*both))) == links(imported(ios(both[1])))
    routers(both[0], "e").link(("d", None, 1), ("e", None, 1))
    assert [k[2] for k in links(imported(ios(*both)))] == [None] * 6 + ["49.0001"]


def test_loopbacks_that_a_border_router_passes_on_are_not_its_own(imported):
    level = pair().prefix("a", "10.255.0.9/32", 20).prefix("a", "2001:db8::9/128", 20)
    node = imported(junos(level.prefix("a", "10.254.0.1/32", 10))).topology.nodes[0]
    assert (node.address, node.address6, node.aliases) == (
        "10.255.0.1",
        "2001:db8::1",
        ("10.254.0.1",),
    )


def test_a_network_of_ipv6_alone_is_probed_at_its_addresses(imported):
    level = Level(te=False).router("a", "2001:db8::1").router("b", "2001:db8::2")
    result = imported(eos(level.link(("a", "2001:db8:1::/127", 1), ("b", "2001:db8:1::1/127", 1))))
    assert [node.address for node in result.topology.nodes] == ["2001:db8::1", "2001:db8::2"]
    assert result.topology.links[0].addresses == ("2001:db8:1::", "2001:db8:1::1")


def test_frr_needs_its_host_names_only_where_its_order_does_not_tell(imported, refused):
    level = (
        Level().router("backbone-router-1", "10.255.0.1").router("backbone-router-2", "10.255.0.2")
    )
    level.link(("backbone-router-1", None, 1), ("backbone-router-2", None, 2))
    assert imported(frr(level, hostnames=False)).links == ["backbone-router-1--backbone-router-2"]
    level.router("a", "10.255.0.3").neighbours["a.00"].append(
        ("backbone-router-1.00", 1, None, None)
    )
    assert "`show isis hostname`" in refused(frr(level, hostnames=False))
    assert "which may be down: a\n" in imported(frr(level)).notes


def test_routers_that_cannot_be_told_apart_are_refused(refused):
    text = ios(backbone())
    assert "several routers are called a" in refused(text.replace("Hostname: b", "Hostname: a"))
    cut = text.replace("c.00", "x.00").replace("d.00", "x.00")
    assert "cuts the names c, d to x" in refused(cut)


@each_form
def test_a_purged_lsp_does_not_count_and_the_newest_copy_does(imported, form):
    newer = backbone()
    newer.sequence, newer.purged = 18, {"d"}
    for files in ([form(newer), ios(backbone())], [ios(backbone()), form(newer)]):
        assert imported(*files).nodes == ["a", "b", "c", LAN]


@each_form
@pytest.mark.parametrize("pager", [" --More--         ", "---(more 45%)---\r" + " " * 40 + "\r"])
def test_prompts_pagers_and_line_ends_make_no_difference(imported, form, pager):
    lines = form(branch(), backbone()).splitlines()
    paged = [pager * (number % 3 == 2) + line for number, line in enumerate(lines)]
    session = "\r\n".join(["r1#show isis database detail", *paged, "r1#"])
    assert imported(session).text == imported("\n".join(lines)).text


@each_form
def test_no_cut_loses_a_link_in_silence(run_import, form):
    lines = form(backbone()).splitlines(keepends=True)
    for count in range(1, len(lines), 2):
        status, shown = run_import(["".join(lines[:count])], [])
        is_whole = shown.out.count("ends:") == 6
        assert status == 2 or is_whole or "may have been cut" in shown.err, lines[:count][-3:]


def test_another_vrf_is_left_out_and_another_process_joins(imported):
    other = routers(Level(), "af").link(("a", "10.0.7.0/31", 1), ("f", "10.0.7.1/31", 1))
    result = imported(nxos(other).replace("default", "red") + nxos(pair()))
    assert result.links == ["a--b"]
    assert "other than the default: red" in result.notes
    assert imported(xr(pair()) + xr(other).replace("core", "metro")).links == ["a--b", "a--f"]


def test_an_update_follows_the_overload_bit(imported, run_import, tmp_path):
    level, path = pair(), tmp_path / "old.yaml"
    path.write_text(imported(ios(level)).text)
    for overloaded, change in (({"a"}, "transit false"), (set(), "transit true")):
        level.overloaded = overloaded
        shown = run_import([ios(level)], ["--update", str(path)])[1]
        assert f"changed node a: {change}" in shown.err
        path.write_text(shown.out)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("IS-IS Level-2 Link State Database:\na.00-00 * 0x00000011 0x1a2b 900 0/0/0\n", "verbose"),
        ('{"areas": [{"levels": [{"lsp": {"id": "a.00-00"}}]}]}', "seems to be IS-IS"),
        ("System Id  Type Interface  IP Address  State\nb  L2  Gi0/1  10.0.0.1  UP\n", "IS-IS"),
        (ios(pair()).replace("10.0.0.0/31", "10.0.0.0/33"), "10.0.0.0/33 is no prefix"),
        (ios(pair()) + "OSPF Router with ID (10.255.0.1)\n", "the one whose routes"),
    ],
    ids=["heads only", "json", "neighbours", "prefix", "with ospf"],
)
def test_what_is_no_whole_database_is_refused_with_its_cause(refused, text, cause):
    assert cause in refused(text)
