"""What tracing tools print that looks like something else."""

import json

import pytest

HERE = ["--from", "here"]
PING = """PING 192.0.2.7 (192.0.2.7): 56 data bytes
64 bytes from 192.0.2.7: icmp_seq=0 ttl=60 time=8.1 ms
1 packets transmitted, 1 received, 0% packet loss, time 0ms
"""


def traceroute(*hops):
    lines = [f"{n} * * *" if hop == "*" else f"{n} {hop} 1 ms" for n, hop in enumerate(hops, 1)]
    return "\n".join([f"traceroute to {hops[-1]}", *lines, ""])


def mtr(*hosts, wide=False):
    """A tuple is a hop's several hosts."""
    hops = [host if isinstance(host, tuple) else (host,) for host in hosts]
    width = max(len(hop[0]) for hop in hops) if wide else 25
    lines = [f"HOST: {'here':{width if wide else 28}}{' ' * wide}Loss%   Snt   Last   Avg"]
    for number, (first, *further) in enumerate(hops, 1):
        lines.append(f"{number:3}.|-- {first:{width}.{width}}  0.0%    10    0.4   0.4")
        lines += [f"        {host}" for host in further]
    return "\n".join(lines) + "\n"


def shared(imported, north, south):
    result = imported(("north", traceroute(*north.split())), ("south", traceroute(*south.split())))
    first, second = result.paths.values()
    return {name for name in first.keys() & second.keys() if "--" not in name}


@pytest.mark.parametrize(
    ("north", "south", "routers"),
    [
        ("192.168.1.1 198.51.100.5 t", "192.168.1.1 198.51.100.77 t", "t"),
        ("192.168.1.1 * 198.51.100.5 t", "192.168.1.1 * 198.51.100.77 u", ""),
        ("_gateway 100.64.0.1 198.51.100.5 t", "_gateway 100.64.0.1 192.0.2.9 t", "t"),
        ("fd00::1 fd00:1::1 t", "fd00::1 fd00:2::1 t", "t"),
        ("10.0.0.1 10.8.0.1 10.9.0.1 r t", "10.0.0.1 10.8.0.5 10.9.0.1 r t", "10.9.0.1 r t"),
        ("a 10.0.0.1 b t", "c 10.0.0.1 d t", "t"),
        ("a 10.0.0.1 b t", "a 10.0.0.1 d u", "a 10.0.0.1"),
        ("192.168.1.1 r t", "192.168.1.1 r u", "192.168.1.1 r"),
        ("10.1.0.1 10.0.0.2 10.5.0.1 t", "10.2.0.1 10.0.0.2 10.6.0.1 u", "10.0.0.2"),
    ],
)
def test_a_private_address_is_one_router_only_in_the_same_place(imported, north, south, routers):
    assert shared(imported, north, south) == set(routers.split())


def test_a_shared_gateway_is_pointed_out(imported):
    text = traceroute("192.168.1.1", "198.51.100.5", "203.0.113.9")
    assert "import each site by itself: 192.168.1.1" in imported(text, text).notes


@pytest.mark.parametrize(
    "text",
    [
        PING,
        PING.split("\n", 1)[1],
        "Pinging x with 32 bytes of data:\nReply from 192.0.2.7: bytes=32 time=8ms TTL=60\n",
        "64 Bytes von 192.0.2.7: icmp_seq=1 ttl=60 Zeit=8.1 ms\n2 raus, 2 rein, Zeit 9ms\n",
    ],
)
def test_pings_output_is_no_trace(refused, imported, text):
    assert "this is ping's output" in refused(text)
    trace = traceroute("192.0.2.1", "192.0.2.7")
    assert imported(text + trace + text).paths == imported(trace).paths


def test_a_sentence_with_a_number_and_a_time_is_no_hop(refused):
    assert "not GraphML" in refused("3 of our links are slower than 20 ms\n")


def test_mtrs_target_is_the_first_host_of_its_last_hop(imported):
    [probe] = imported(mtr("192.0.2.1", ("203.0.113.9", "198.51.100.13"))).topology.probes
    assert probe.target == "203.0.113.9"


@pytest.mark.parametrize("last", ["???", "(no route to host)", "(waiting for reply)"])
def test_mtr_that_does_not_arrive(imported, last):
    report = imported(mtr("192.0.2.1", "192.0.2.5", last), flags=HERE)
    assert report.paths == imported(mtr("192.0.2.1", "192.0.2.5"), flags=HERE).paths
    assert "did not arrive" in report.notes
    hubs = [{"count": 1, "host": "192.0.2.1"}, {"count": 2, "host": last}]
    as_json = json.dumps({"report": {"mtr": {"src": "here", "dst": "t"}, "hubs": hubs}})
    screen = f"here (192.0.2.9) -> t   today\n 1. 192.0.2.1   0.0%  9  0.3  0.3\n 2. {last}\n"
    for text in (as_json, screen):
        assert list(imported(text, flags=HERE).paths["here>t"])[-3:] == [
            "192.0.2.1",
            "here>t:hop-2",
            "t",
        ]


@pytest.mark.parametrize(
    "hosts",
    [
        ["2001:db8:aaaa:bbbb:cccc::1"],
        ["2001:db8:aaaa:bbbb:cccc:dddd:1:2", "2001:db8::9"],
        ["gw.example.net (192.0.2.123)", "192.0.2.9"],
        ["192.0.2.1", "shop.eu-central.example.net"],
    ],
)
def test_a_host_that_mtr_cut_is_refused_and_a_wide_report_is_read(refused, imported, hosts):
    assert "-w" in refused(mtr(*hosts))
    assert imported(mtr(*hosts, wide=True)).topology.probes[0].target == hosts[-1]


@pytest.mark.parametrize("marks", ["!A  *  !A", "!H  !H  !H", "!N 4 msec *", "?  !P  *"])
def test_a_router_that_refuses_a_cisco_trace_is_on_its_path(imported, marks):
    text = f"Tracing the route to t\n  1 192.0.2.1 1 msec 1 msec\n  2 192.0.2.5 {marks}\n"
    assert list(imported(text, flags=HERE).paths["here>t"])[-2:] == ["192.0.2.5", "t"]


def test_tracepath(imported):
    text = """ 1?: [LOCALHOST]                      pmtu 1500
 1:  gw (192.0.2.1)                     0.412ms
 1:  gw (192.0.2.1)                     0.398ms
 2:  gw (192.0.2.1)                     0.400ms pmtu 1492
 2:  no reply
 3:  198.51.100.3                       4.100ms asymm  4
 4:  203.0.113.9                        9.870ms reached
     Resume: pmtu 1492 hops 4 back 4
"""
    same = traceroute("192.0.2.1", "*", "198.51.100.3", "203.0.113.9")
    assert imported(text).paths == imported(same).paths
    assert len(imported(text + text.replace("113.9", "113.8")).paths) == 2


def test_reports_that_another_tool_wrote_again(imported):
    hubs = [{"count": 1, "host": " gw (192.0.2.1) "}, {"count": 2, "host": "192.0.2.9 "}]
    mtr = {"report": {"mtr": {"src": "here", "dst": "192.0.2.9"}, "hubs": hubs}}
    hop = {"hop": 1.0, "result": [{"from": "192.0.2.9"}]}
    atlas = {"prb_id": 7.0, "dst_addr": "192.0.2.9", "result": [hop]}
    paths = imported(json.dumps(mtr), json.dumps(atlas)).paths
    assert list(paths) == ["here>192.0.2.9", "atlas-7>192.0.2.9"]
    assert "192.0.2.1--192.0.2.9" in paths["here>192.0.2.9"]
