import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faultd.errors import InputError
from faultd.formats.documents import read_document
from faultd.inputs.importers.importing import import_texts
from faultd.inputs.importers.writing import to_yaml
from faultd.topology.build import build_topology

FROM_HERE = ["--from", "here"]
LINUX = """traceroute to shop.example (203.0.113.9), 30 hops max, 60 byte packets
 1  gw.example (192.0.2.1)  0.512 ms  0.498 ms  0.471 ms
 2  * * *
 3  * 198.51.100.3 (198.51.100.3) [AS64500]  4.1 ms *
 4  shop.example (203.0.113.9)  8.2 ms !X  8.1 ms  8.3 ms
"""
WINDOWS = """
Tracing route to shop.example [203.0.113.9]
over a maximum of 30 hops:

  1    <1 ms    <1 ms    <1 ms  gw.example [192.0.2.1]
  2     *        *        *     Request timed out.
  3     *        4 ms     *     198.51.100.3
  4     8 ms     8 ms     8 ms  shop.example [203.0.113.9]

Trace complete.
"""
CISCO = """r1#traceroute shop.example
Type escape sequence to abort.
Tracing the route to shop.example (203.0.113.9)
VRF info: (vrf in name/id, vrf out name/id)
  1 gw.example (192.0.2.1) 1 msec 0 msec 1 msec
  2  *  *  *
  3 198.51.100.3 [AS 64500] [MPLS: Label 16 Exp 0] 4 msec *  4 msec
  4 shop.example (203.0.113.9) 8 msec 8 msec *
"""
GERMAN_WINDOWS = (
    WINDOWS.replace("Tracing route to", "Routenverfolgung zu")
    .replace("over a maximum of 30 hops", "über maximal 30 Hops")
    .replace("Request timed out", "Zeitüberschreitung der Anforderung")
)
MTR_REPORT = """Start: 2026-01-01T00:00:00+0000
HOST: here                        Loss%   Snt   Last   Avg  Best  Wrst StDev
  1.|-- 192.0.2.1                  0.0%    10    0.5   0.5   0.4   0.6   0.0
  2.|-- ???                       100.0    10    0.0   0.0   0.0   0.0   0.0
  3.|-- 198.51.100.3              20.0%    10    4.1   4.1   4.0   4.3   0.1
  4.|-- 203.0.113.9                0.0%    10    8.2   8.2   8.1   8.3   0.1
"""
CROSSED = [
    *("agent:here", "192.0.2.1--here", "192.0.2.1", "here>shop.example:hop-2"),
    *("198.51.100.3", "198.51.100.3--203.0.113.9", "203.0.113.9"),
]


def mtr(target, *hosts):
    hubs = [{"count": str(count), "host": host} for count, host in enumerate(hosts, 1)]
    return json.dumps({"report": {"mtr": {"src": "here", "dst": target}, "hubs": hubs}}, indent=1)


def atlas(probe, *hops):
    result = [
        {"hop": hop, "result": [{"from": address, "rtt": 1} if address else {"x": "*"}]}
        for hop, address in hops
    ]
    return {"type": "traceroute", "prb_id": probe, "dst_addr": "203.0.113.9", "result": result}


MTR = mtr("shop.example", "gw (192.0.2.1)", "???", "198.51.100.3", "shop.example (203.0.113.9)")
ATLAS = [
    atlas(1, (1, "192.168.1.1"), (2, "198.51.100.3"), (3, None), (4, None), (255, "203.0.113.9")),
    atlas(2, (1, "192.168.1.1"), (2, "198.51.100.3"), (3, "203.0.113.9")),
]


@pytest.mark.parametrize(
    "text",
    [
        LINUX,
        f"[me@here ~]$ traceroute shop.example\ntraceroute: Warning: several addresses\n{LINUX}$",
        LINUX.replace("to shop", "to\u00a0\x1b[32mshop").replace("0.512", "0,512"),
        WINDOWS.replace("\n", "\r\n").encode("utf-16"),
        MTR,
        CISCO,
    ],
    ids=["linux", "with prompts", "pasted", "windows", "mtr", "cisco"],
)
def test_each_tool_gives_the_same_path(imported, text):
    assert imported(text, flags=FROM_HERE).paths == {"here>shop.example": dict.fromkeys(CROSSED, 1)}


@pytest.mark.parametrize(
    "text",
    [
        GERMAN_WINDOWS,
        MTR_REPORT,
        MTR_REPORT.replace("|-- 192.0.2.1", "|-- gw.example (192.0.2.1)"),
        MTR_REPORT.replace(".|--", ". AS64500 "),
    ],
    ids=["german windows", "mtr", "mtr -b", "mtr -z"],
)
def test_text_that_names_no_target_ends_at_its_last_hop(imported, text):
    crossed = [name.replace("shop.example", "203.0.113.9") for name in CROSSED]
    assert imported(text, flags=FROM_HERE).paths == {"here>203.0.113.9": dict.fromkeys(crossed, 1)}


@pytest.mark.parametrize("mark", ["        ", "    |  `|-- "])
def test_an_mtr_report_gives_a_hops_further_addresses_a_line_each(imported, mark):
    [path] = imported(MTR_REPORT.replace("  4.|", f"{mark}198.51.100.7\n  4.|")).paths.values()
    assert path["198.51.100.3"] == path["198.51.100.7"] == 0.5


def test_names_that_mtr_may_have_cut_are_pointed_out(imported):
    assert "mtr -n" not in imported(MTR_REPORT).notes
    assert "mtr -n" in imported(MTR_REPORT.replace("198.51.100.3", "ae-1.cr1.exam")).notes


def test_two_hosts_of_one_name_are_pointed_out(imported):
    assert "first hops differ" in imported(mtr("t", "a", "t"), mtr("t", "b", "t")).notes


def traceroute(*hops):
    lines = [f"{number} {hop} 1 ms" for number, hop in enumerate(hops, 1)]
    return "\n".join([f"traceroute to {hops[-1]}", *lines, ""])


def test_a_link_that_is_traced_from_both_ends_is_one_component(imported):
    east = traceroute("10.1.0.1", "10.0.0.2", "10.0.0.6", "10.2.0.10")
    west = traceroute("10.2.0.1", "10.0.0.5", "10.0.0.1", "10.1.0.10")
    there, itself, back = imported(east + traceroute("10.1.0.10"), west).paths.values()
    links = {"10.0.0.1--10.0.0.2", "10.0.0.5--10.0.0.6"}
    assert set(there) & set(back) == {*links, "10.0.0.1", "10.0.0.2", "10.0.0.6"}
    assert set(itself) & set(there) == {"agent:file0"}


def test_routers_side_by_side_in_one_hop_stay_apart(imported):
    east = traceroute("10.1.0.1", "10.0.0.2", "10.0.0.6 1 ms 10.0.0.14", "10.0.0.10", "10.2.0.10")
    east += traceroute("10.1.0.1", "10.0.0.2", "10.0.0.6", "10.3.0.10")
    west = traceroute("10.2.0.1", "10.0.0.9", "10.0.0.5", "10.0.0.1", "10.1.0.10")
    there, _, back = imported(east, west).paths.values()
    assert back["10.0.0.5--10.0.0.6"] == 1
    assert there["10.0.0.5--10.0.0.6"] == there["10.0.0.14"] == 0.5


@pytest.mark.parametrize("between", [" ", "\n    "], ids=["linux", "bsd"])
def test_a_hop_with_several_addresses_gives_each_its_share(imported, between):
    text = (
        "traceroute6 to far (2001:db8::9) from 2001:db8::1, 64 hops max\n"
        f" 1  2001:db8::a  1 ms  1 ms  1 ms{between}2001:db8::b  1 ms\n"
        " 2  2001:db8::9  2 ms\n"
    )
    [path] = imported(text, flags=FROM_HERE).paths.values()
    assert (path["2001:db8::a"], path["2001:db8::b"], path["2001:db8::9"]) == (0.75, 0.25, 1)
    assert path["2001:db8::9--2001:db8::b"] == path["2001:db8::b--here"] == 0.25


def test_paths_share_routers_but_not_silent_hops(imported):
    other = LINUX.replace("shop", "mail").replace("203.0.113.9", "203.0.113.25")
    shop, mail = imported(LINUX + other, flags=FROM_HERE).paths.values()
    assert set(shop) & set(mail) == {"agent:here", "192.0.2.1--here", "192.0.2.1", "198.51.100.3"}


def test_a_trace_that_does_not_arrive_still_depends_on_its_target(imported):
    result = imported(mtr("203.0.113.9", "192.0.2.1", "???", "???"))
    assert list(result.paths["here>203.0.113.9"])[-2:] == [
        "here>203.0.113.9:hop-2-3",
        "203.0.113.9",
    ]
    assert "the target did not answer" in result.notes


def test_repeats_fill_each_others_gaps_and_a_failed_one_is_left_out(imported):
    runs = [("???", "b", "t"), ("a", "???", "t"), ("a", "???", "???", "???")]
    [path] = imported(*(mtr("t", *hosts) for hosts in runs)).paths.values()
    assert path == dict.fromkeys(["agent:here", "a--here", "a", "a--b", "b", "b--t", "t"], 1)


def test_without_a_header_the_last_hop_is_the_target(imported):
    result = imported(LINUX.split("\n", 1)[1])
    assert result.topology.probes[0][:4] == ("file0>203.0.113.9", "file0", "icmp", "203.0.113.9")
    assert "the line that names the target is missing" in result.notes


@pytest.mark.parametrize("text", [json.dumps(ATLAS), "\n".join(map(json.dumps, ATLAS))], ids="12")
def test_atlas_probes_do_not_share_their_private_routers(imported, text):
    first, second = imported(text).paths.values()
    assert set(first) & set(second) == {"198.51.100.3", "203.0.113.9"}
    assert "atlas-1>203.0.113.9:hop-3-4" in first
    assert "192.168.1.1@atlas-2" in second


def test_a_trace_without_hops_does_not_cost_the_others(imported):
    result = imported(MTR, mtr("nowhere.example"))
    assert list(result.paths) == ["here>shop.example"]
    assert "file1.txt: has no hop that answered" in result.notes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (mtr("t"), "has no hop that answered"),
        (mtr("t", "???"), "has no hop that answered"),
        (MTR[:-20], "the JSON is cut short or broken"),
        ("[" * 100_000, "nested too deeply"),
        ('{"hello": 1}', "neither an mtr report nor a RIPE Atlas result"),
        ('{"report": {"hubs": []}}', "report: needs the key 'mtr'"),
        (json.dumps(ATLAS[0] | {"type": "ping"}), "not a traceroute"),
        (LINUX[: LINUX.index("8.2 ms")], "line 5: hop 4 has no time"),
        (LINUX[: LINUX.index("4.1 ms")], "line 4: a reply has no time"),
        (MTR_REPORT[: MTR_REPORT.index("113.9")], "line 6: a hop has no figures"),
        (f"$ mtr --json shop.example\n{MTR}", "JSON starts at line 2"),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_trace_is_named_with_its_cause(refused, text, cause):
    message = refused(text)
    assert "file0.txt" in message
    assert cause in message


def test_traces_and_inventories_are_not_mixed(refused):
    assert "import each sort by itself" in refused(LINUX, "source,target\na,b\n")


@settings(max_examples=300)
@given(st.sampled_from([LINUX, WINDOWS, CISCO, MTR_REPORT, MTR, json.dumps(ATLAS)]), st.data())
def test_a_damaged_trace_is_imported_or_refused_with_a_message(text, data):
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.sampled_from([0, 1, 3, 10, 1000]))
    patch = data.draw(st.text(alphabet='[](){}"\n ,:*!.019aé', max_size=3))
    try:
        document, _ = import_texts([("damaged", text[:start] + patch + text[end:])])
    except InputError as problem:
        assert "damaged" in str(problem)
    else:
        assert build_topology(read_document(to_yaml(document), "printed")).probes
