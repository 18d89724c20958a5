import json
import subprocess
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from faultd.topology.spelling import port_key
from tests.lab.namespaces import Namespace, why_not_possible
from tests.support.processes import Process, program, wait_until

MAC = "02:00:5e:10:00:01"


def napalm(name, **ports):
    """Each port's neighbour is `host port`. In a port's name, _ stands for /."""
    found = {
        port.replace("_", "/"): [dict(zip(("hostname", "port"), far.split(), strict=True))]
        for port, far in ports.items()
    }
    return name, json.dumps(found, indent=1)


@pytest.mark.parametrize(
    ("one", "other", "are_same"),
    [
        ("Gi0/1", "GigabitEthernet0/1", True),
        ("gigabitethernet 0/1", "GI0/1", True),
        ("Te1/3", "TenGigE1/3", True),
        ("ge-0/0/0.0", "ge-0/0/0", True),
        ("Et49/1", "Ethernet49/1", True),
        ("Gi0/1", "Gi0/10", False),
        ("Gi0/1", "Te0/1", False),
        ("Gi0/1.100", "Gi0/1", False),
        ("Po1", "PO1", False),
        ("1.0", "1", False),
    ],
)
def test_spellings_of_ports(one, other, are_same):
    assert (port_key(one) == port_key(other)) == are_same


def test_a_link_seen_from_both_ends_is_one_whatever_the_spelling(imported):
    files = [
        napalm("sw1.json", GigabitEthernet0_1="SW2.example.net Gi0/2", Gi0_3="sw2 ge-0/0/1"),
        napalm(
            "lldp_sw2.json", **{"GigabitEthernet0_2": "sw1.lab Gi0/1", "ge-0_0_1.0": "SW1 Gi0/3"}
        ),
    ]
    for result in (imported(*files), imported(*reversed(files))):
        assert sorted(result.nodes) == ["sw1", "sw2"]
        assert sorted(result.links) == [
            "sw1:Gi0/3--sw2:ge-0/0/1.0",
            "sw1:GigabitEthernet0/1--sw2:GigabitEthernet0/2",
        ]
    assert "SW2.example.net" in result.topology.nodes[0].aliases


@pytest.mark.parametrize("announced", [MAC, "513", "uplink"])
def test_a_device_knows_its_own_port_best(imported, announced):
    result = imported(
        napalm("a.json", e1=f"b {announced}", e2=f"b {announced}"),
        napalm("b.json", e8="a e2", e9="a e1"),
    )
    assert result.links == ["a:e1--b:e9", "a:e2--b:e8"]


def test_neighbours_that_announce_no_ports(imported):
    a, b = napalm("a.json", e1=f"b {MAC}"), napalm("b.json", e9=f"a {MAC}")
    assert imported(a, b).links == ["a:e1--b:e9"]
    a = napalm("a.json", e1=f"b {MAC}", e2=f"b {MAC}")
    result = imported(a, napalm("b.json", e8=f"a {MAC}", e9=f"a {MAC}"))
    assert len(result.links) == 2
    assert "cannot tell which far port" in result.notes


def test_hosts_in_two_domains_are_two(imported):
    result = imported(
        napalm("hub.json", e1="r1.ams.example e1", e2="r1.fra.example e1", e3="r1 e1")
    )
    assert result.nodes == ["hub", "r1.ams.example", "r1.fra.example", "r1"]
    assert "differ only in their domains" in result.notes


def test_management_ports_and_bare_mac_addresses_are_left_out(imported):
    ports = {"Ma1": "oob 7", "eth0": "oob 8", "swp2": "x fxp0.0", "swp3": f"{MAC} 1"}
    result = imported(napalm("a.json", swp1="server eth0", swp4="0200.5e10.0001 2", **ports))
    assert (result.nodes, result.links) == (["a", "server"], ["a:swp1--server:eth0"])
    assert "management ports: a:Ma1--oob:7, a:eth0--oob:8, a:swp2--x:fxp0.0" in result.notes
    assert "a bare MAC address or no name, on: swp4, swp3" in result.notes


@pytest.mark.parametrize(
    ("name", "value", "flags"),
    [
        ("x.json", {"e1": [{"hostname": "b", "port": "e2"}]}, ["--from", "a"]),
        ("a-lldp.txt", {"lldp_neighbors": {"e1": [{"port": "e2", "hostname": "b"}]}}, []),
        ("all.json", {"a": {"get_lldp_neighbors": {"e1": [{"hostname": "b", "port": "e2"}]}}}, []),
        ("a.json", {"e1": [{"remote_port": "e2", "remote_system_name": "b"}]}, []),
    ],
)
def test_napalm_as_its_users_wrap_it(imported, name, value, flags):
    text = f"$ napalm call get_lldp_neighbors\r\n{json.dumps(value)}\r\n$ "
    assert imported((name, text), flags=flags).links == ["a:e1--b:e2"]


def test_a_file_that_is_not_named_after_its_host_is_pointed_out(imported):
    notes = imported(napalm("a.json", e1="b e2"), napalm("second.json", e2="a e1")).notes
    assert "must be its host name: second (" in notes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (napalm("", e1="b e2")[1][:-8], "the JSON is cut short"),
        ('{"lldp": [{"interface": 3}]}', "found '3' in place of keys"),
        ("Interface:    e1, via: LLDP, RID: 1\n  Chassis:\n", "within the neighbour on e1"),
        ("lldp.eth0.via=LLDP\n", "get_lldp_neighbors"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(refused, text, cause):
    assert cause in refused(text)


def test_one_name_does_not_serve_two_files(refused):
    files = napalm("a.json", e1="b e2"), napalm("b.json", e2="a e1")
    assert "--from names one device" in refused(*files, flags=["--from", "a"])


def test_real_lldpd(imported, tmp_path):
    if reason := why_not_possible():
        pytest.skip(reason)
    lldpd, lldpcli = program("lldpd"), program("lldpcli")
    cables = [("a", "swp1", "b", "swp2"), ("a", "swp3", "b", "swp4"), ("a", "mgmt0", "b", "mgmt0")]
    cables.append(("b", "swp5", "c", "swp1"))  # with one neighbour, `-f json` has another shape
    with ExitStack() as stack:
        # lldpcli gives up root, so it could not enter the test's own folder.
        sockets = Path(stack.enter_context(TemporaryDirectory()))
        sockets.chmod(0o755)
        hosts = {name: stack.enter_context(Namespace(name)) for name in "abc"}
        for near, port, far, far_port in cables:
            peer = f"peer name {far_port} netns {hosts[far].name}"
            hosts[near].ip(f"link add name {port} type veth {peer}", f"link set dev {port} up")
            hosts[far].ip(f"link set dev {far_port} up")
        hosts["b"].ip("address add 192.0.2.2/32 dev lo")
        for name, host in hosts.items():
            settings = sockets / f"{name}.conf"
            lines = [f"system hostname {name}.example.net", "lldp tx-interval 1", "lldp tx-hold 99"]
            settings.write_text("".join(f"configure {line}\n" for line in lines))
            files = ["-u", sockets / name, "-O", settings, "-p", sockets / f"{name}.pid"]
            stack.enter_context(
                Process(host.command(lldpd, "-d", *files), tmp_path / f"{name}.log")
            )

        def show(name, form):
            command = [lldpcli, "-u", sockets / name, "-f", form, "show", "neighbors"]
            return subprocess.run(command, capture_output=True, text=True, timeout=30).stdout

        def all_are_seen():
            return [show(name, "plain").count(".example.net") for name in hosts] == [3, 4, 1]

        wait_until(all_are_seen, "neighbours")
        for form in ("json0", "json", "plain"):
            result = imported(*((f"{name}.txt", show(name, form)) for name in hosts))
            assert sorted(result.links) == ["a:swp1--b:swp2", "a:swp3--b:swp4", "b:swp5--c:swp1"]
            assert set(result.topology.nodes[1].aliases) == {"192.0.2.2", "b.example.net"}
            assert "left out management ports" in result.notes
