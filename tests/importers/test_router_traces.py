"""Traces as routers print them, and what else looks like a router or a branch and is none."""

import json

import pytest

HERE = ["--from", "here"]
TARGET = "192.0.2.99"
CISCO = f"Type escape sequence to abort.\nTracing the route to {TARGET}\n"
FIRST = "  1 198.51.100.1 1 msec 1 msec 1 msec\n"


def routers(result):
    return [c.id for c in result.topology.components if c.kind == "node"]


def links(result):
    return {c.id for c in result.topology.components if c.kind == "link"}


@pytest.mark.parametrize(
    "text",
    [
        CISCO + FIRST + "  2 198.51.100.6 3 msec *  2 msec\nhere#",
        CISCO + FIRST + "  2  *  *\n    198.51.100.6 [AS 64500] 2 msec\n",
        CISCO + FIRST + "  2 198.51.100.6 3 msec\n198.51.100.10 2 msec *\n",
        CISCO + "  0 198.51.100.1 1 msec\n    198.51.100.77 1 msec\n" + FIRST
        + f"  2 {TARGET} (red/1, blue/2) 3 msec 2 msec 2 msec",
        f"<here>tracert {TARGET}\n traceroute to {TARGET}({TARGET}), max hops: 30 ,packet length: "
        "40,press CTRL_C to break\n 1 198.51.100.1(gw) 4 ms 2 ms\n 2 198.51.100.6 9 ms 8 ms",
        f"traceroute to {TARGET} ({TARGET}), 30 hops max, 40 byte packets\n"
        " 1  198.51.100.1 (198.51.100.1) (AS 64500)  1.1 ms  1.2 ms\n   [Label=16 E=0 TTL=1 S=1]\n"
        " 2  198.51.100.6 (far.example)  2.1 ms  2.2 ms\n     MPLS Label=3 CoS=0 TTL=1 S=1\n",
        f"traceroute to {TARGET} ,\n  1 hop min, 30 hops max, 5 sec. timeout, 1 probes\n"
        f" 1 198.51.100.1 <gw.example> 1 ms\n 2 {TARGET} 2 ms\n",
        f"Tracing the route to IP node {TARGET} from 1 to 30 hops\n\n"
        "  1    <1 ms   <1 ms   <1 ms 198.51.100.1\n  2     1 ms    1 ms    1 ms 198.51.100.6\n",
    ],
    ids=["ios", "late answer", "two ports", "hop 0", "huawei", "nx-os", "procurve", "foundry"],
)  # fmt: skip
def test_a_trace_that_stops_by_itself_has_arrived(imported, text):
    result = imported(text, flags=HERE)
    assert routers(result) == ["198.51.100.1", TARGET]
    assert result.paths[f"here>{TARGET}"][TARGET] == 1
    assert "did not answer" not in result.notes


@pytest.mark.parametrize(
    "text",
    [
        CISCO + FIRST + "  2 198.51.100.6 !H  *  !H\n",
        CISCO + FIRST + "  2 198.51.100.6 3 msec 2 msec 2 msec\n  3  *  *  *\n",
        CISCO + FIRST + "  2 198.51.100.6 3 msec\n",
        CISCO + FIRST + "  2 198.51.100.6 3 msec 2 msec 2 msec\n^C\n",
        f"here#traceroute {TARGET} ttl 1 2\n{CISCO}{FIRST}  2 198.51.100.6 3 msec 2 msec 2 msec\n",
        f"Maximum Time to Live [30]: 2\n{CISCO}{FIRST}  2 198.51.100.6 3 msec 2 msec 2 msec\n",
        f"traceroute to {TARGET}, 2 hops max\n 1 198.51.100.1 1 ms\n 2 198.51.100.6 2 ms\n",
        f"Tracing the route to IP node {TARGET} from 1 to 2 hops\n"
        "  1 <1 ms <1 ms <1 ms 198.51.100.1\n  2 1 ms 1 ms 1 ms 198.51.100.6\n",
    ],
    ids=["refused", "silent", "cut short", "interrupted", "ttl", "dialogue", "hops max", "foundry"],
)
def test_a_trace_that_was_stopped_has_not(imported, text):
    result = imported(text, flags=HERE)
    assert routers(result) == ["198.51.100.1", "198.51.100.6", TARGET]
    assert "the target did not answer" in result.notes


def test_a_target_is_one_router_by_whichever_port_and_on_the_way_to_others(imported):
    north = CISCO + "  1 198.51.100.1 1 msec\n  2 198.51.100.6 2 msec\n"
    north += north.replace(TARGET, "192.0.2.50") + "  3 192.0.2.50 3 msec\n"
    south = CISCO + "  1 203.0.113.1 1 msec\n  2 203.0.113.6 2 msec\n"
    result = imported(f"north#traceroute {TARGET}\n{north}south#trace {TARGET}\n{south}")
    assert list(result.paths) == [f"north>{TARGET}", "north>192.0.2.50", f"south>{TARGET}"]
    assert set.intersection(*map(set, result.paths.values())) == {TARGET}


def test_routers_that_trace_each_other_share_their_links(imported):
    def trace(target, *hops):
        lines = (f"  {n} 10.0.0.{host} 1 msec\n" for n, host in enumerate(hops, 1))
        return f"Tracing the route to {target}\n{''.join(lines)}"

    there, back = imported(trace("10.9.0.2", 2, 6, 10), trace("10.9.0.1", 9, 5, 1)).paths.values()
    assert {name for name in there if "--" in name} == {name for name in back if "--" in name}
    assert len(there.keys() & back.keys()) == 5


def test_an_address_is_the_same_in_capitals(imported):
    text = "Tracing the route to 2001:db8::a\n 1 2001:DB8::1 1 msec\n 2 2001:DB8::A 1 msec\n 3 *\n"
    assert routers(imported(text)) == ["2001:db8::1", "2001:db8::a"]


def test_a_trace_of_an_lsp_is_refused(refused):
    text = (
        "Tracing MPLS Label Switched Path to 192.0.2.9/32\n 0 10.0.0.1 MRU 1500\n! 1 10.0.0.2 1 ms"
    )
    assert "use plain traceroute" in refused(text)


@pytest.mark.parametrize("hops", [("8", "9"), ("5", "6"), ("4", "17", "5"), ("1", "5", "6", "2")])
def test_neighbouring_addresses_on_one_trace_are_no_two_ends_of_a_link(imported, hops):
    hosts = [f"10.7.0.{host}" for host in hops] + [TARGET]
    text = "".join(f" {n} {host} 1 ms\n" for n, host in enumerate(hosts, 1))
    result = imported(f"traceroute to {TARGET}\n{text}", flags=HERE)
    assert routers(result) == hosts
    assert len(links(result)) == len(hosts) and f"{hosts[0]}--here" in links(result)
    assert "both ends" not in result.notes


A, B, C = "192.0.2.1", "192.0.2.5", "192.0.2.9"
PLAIN = f"traceroute to {TARGET}\n 1 {A} 1 ms\n 2 {B} 1 ms\n 3 {C} 1 ms\n 4 {TARGET} 1 ms\n"
ECHOED = [(1, A), (2, B), (2, A), (3, A), (3, C), (3, B), (4, TARGET)]


def mtr_csv(target, hubs, separator=","):
    rows = [["MTR.0.95", "1700000000", "OK", target, str(n), host, "0.00", "5"] for n, host in hubs]
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace(f"{C} 1 ms", f"{C} 1 ms {A} 9 ms !H"),
        f"HOST: here Loss% Snt Last\n 1.|-- {A} 0.0% 5 1.0\n 2.|-- {B} 0.0% 5 1.0\n"
        f" 3.|-- {A} 0.0% 5 1.0\n       {C}\n 4.|-- {B} 0.0% 5 1.0\n       {TARGET}\n",
        json.dumps(
            {
                "report": {
                    "mtr": {"src": "here", "dst": TARGET},
                    "hubs": [{"count": n, "host": host} for n, host in [(0, A), *ECHOED]],
                }
            }
        ),
        "Mtr_Version,Start_Time,Status,Host,Hop,Ip,Loss%,Snt\n" + mtr_csv(TARGET, ECHOED),
        mtr_csv(TARGET, ECHOED, ";"),
        "Ip,Hop,Loss%,Host,Start_Time,Mtr_Version\n"
        + "".join(f"{host},{n}.0,0,{TARGET},17,MTR.0.95\n" for n, host in ECHOED),
        '"' + mtr_csv(TARGET, ECHOED, '","').replace("\n", '"\n"')[:-1],
    ],
    ids=["traceroute", "mtr", "json", "csv", "old csv", "reordered csv", "quoted csv"],
)
def test_a_router_that_shows_again_later_is_no_branch(imported, text):
    assert imported(text, flags=HERE).paths == imported(PLAIN, flags=HERE).paths


def test_mtr_arrives_at_a_target_that_it_was_given_by_name(imported):
    result = imported(mtr_csv("shop.example", [(1, A), (2, B)]))
    assert routers(result) == [A, "shop.example"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (mtr_csv(TARGET, ECHOED)[:-12], "line 7: this row of mtr's CSV is cut short"),
        ('<?xml version="1.0"?>\n<MTR SRC="a" DST="b">\n</MTR>\n', "use `mtr -n --json`"),
        (f"x 0 33000\nh 0 {A}\np 0 512 33000\n", "use `mtr -n --json`"),
    ],
)
def test_mtrs_other_output_is_named(refused, text, cause):
    assert cause in refused(text)
