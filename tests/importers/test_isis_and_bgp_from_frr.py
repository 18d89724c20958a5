"""What real routers print: two IS-IS areas with a LAN, and a small dual-stack BGP fabric."""

from contextlib import ExitStack

import pytest

from tests.lab.frr import Frr
from tests.lab.namespaces import Namespace, why_not_possible
from tests.support.processes import wait_until

A, B, C, D = ROUTERS = ["ams", "ber", "cph", "dub-with-a-long-name"]
LAN = "lan-10.0.9.0/24"
# Each end's router, IPv4 address and metric. BGP runs over all but the LAN.
CABLES = [
    ((A, "10.0.0.0/31", 10), (B, "10.0.0.1/31", 20)),
    ((A, "10.0.0.3/31", 30), (B, "10.0.0.2/31", 40)),
    ((B, None, 5), (C, None, 6)),
    ((C, "10.0.4.1/30", 7), (D, "10.0.4.2/30", 8)),
    *(((r, f"10.0.9.{n}/24", 3), (LAN, None, 0)) for n, r in enumerate((A, B, C), 1)),
]
AS_NUMBERS = {A: 65001, B: 65002, C: 65001, D: 65004}


def isis_config(router, number):
    lines = [f"hostname {router}", "interface lo", " ip router isis X", " ipv6 router isis X"]
    lines += [" isis passive", "router isis X", " lsp-gen-interval 1", " topology ipv6-unicast"]
    lines.append(f" net 49.000{1 + (router in (C, D))}.0000.0000.000{5 - number}.00")
    lines += [" is-type level-1", " set-overload-bit"] * (router == D)
    return lines + [" mpls-te on", f" mpls-te router-address 10.255.0.{number}"] * (router == A)


def bgp_config(router, number):
    lines = [f"hostname {router}", f"router bgp {AS_NUMBERS[router]}", " timers bgp 1 60"]
    lines += [f" bgp router-id 10.255.0.{number}", " neighbor 192.0.2.1 remote-as 1"]
    if peer := {A: "10.255.0.3", C: "10.255.0.1"}.get(router):
        lines += [f" neighbor {peer} {each}" for each in ("remote-as internal", "update-source lo")]
        lines.append(f" neighbor {peer} timers connect 1")
    return lines


@pytest.fixture(scope="module")
def routers():
    if reason := why_not_possible():
        pytest.skip(reason)
    with ExitStack() as stack:
        hosts = {name: stack.enter_context(Namespace("isis")) for name in [*ROUTERS, LAN]}
        hosts[LAN].ip("link add name lan type bridge", "link set dev lan up")
        numbers = {router: number for number, router in enumerate(ROUTERS, 1)}
        isis = {router: isis_config(router, number) for router, number in numbers.items()}
        bgp = {router: bgp_config(router, number) for router, number in numbers.items()}
        for router, n in numbers.items():
            hosts[router].ip(*(f"address add {a} dev lo" for a in (f"10.255.0.{n}", f"fd00::{n}")))
        for n, (near, far) in enumerate(CABLES):
            peer = f"peer name e{n} netns {hosts[far[0]].name}"
            hosts[near[0]].ip(f"link add name e{n} type veth {peer}")
            for (name, address, metric), (other, its_address, _) in ((near, far), (far, near)):
                hosts[name].ip(f"link set dev e{n} {'master lan' * (name == LAN)} up")
                if name == LAN:
                    continue
                hosts[name].ip(f"address add {address or f'10.255.0.{numbers[name]}'} dev e{n}")
                isis[name] += [f"interface e{n}", " ip router isis X", " ipv6 router isis X"]
                isis[name] += [f" isis metric {metric}", " isis hello-interval 1"]
                isis[name] += [" isis network point-to-point"] * (other != LAN)
                peers = [its_address.partition("/")[0] if its_address else f"e{n} interface"]
                if n == 0:
                    hosts[name].ip(f"address add fd00:1::{numbers[name]}/64 dev e0 nodad")
                    peers.append(f"fd00:1::{numbers[other]}")
                for each in peers * (other != LAN):
                    bgp[name].append(f" neighbor {each} remote-as external")
                    bgp[name].append(f" neighbor {each.split()[0]} timers connect 1")
        configs = {r: {"isisd": "\n".join(isis[r]), "bgpd": "\n".join(bgp[r])} for r in ROUTERS}
        yield {r: stack.enter_context(Frr(r, hosts[r], **configs[r])) for r in ROUTERS}


def test_isis(routers, run_import, imported):
    def databases(*more):
        return [routers[each].vtysh("show isis database detail", *more) for each in (A, C)]

    def has_converged():
        out = run_import(databases("show isis hostname"), [])[1].out
        return out.count("ends:") == len(CABLES) and out.count(LAN) == 4 and "fd00:1::2" in out

    wait_until(has_converged, "all adjacencies", 150)
    for texts in (databases("show isis hostname"), databases()):
        topology = imported(*texts).topology
        assert [(n.id, n.address, n.address6, n.transit) for n in topology.nodes[:4]] == [
            (r, f"10.255.0.{n}", f"fd00::{n}", r != D) for n, r in enumerate(ROUTERS, 1)
        ]
        assert sorted((k.ends, tuple(map(round, k.cost))) for k in topology.links) == sorted(
            ((near[0], far[0]), (near[2], far[2])) for near, far in CABLES
        )
        first, second, *_ = topology.links
        assert (first.addresses, first.addresses6[1]) == (("10.0.0.0", "10.0.0.1"), "fd00:1::2")
        assert second.addresses == ("10.0.0.3", "10.0.0.2")
        assert {k.ends: k.area for k in topology.links}[C, D] == "49.0002"


def test_bgp_as_text_and_json(routers, imported):
    def neighbours(form):
        return [routers[each].vtysh(f"show bgp {form}") for each in ROUTERS]

    wait_until(lambda: "".join(neighbours("neighbors")).count("= Established") == 12, "BGP", 150)
    for form in ("neighbors", "neighbors json", "vrf all neighbors", "vrf all neighbors json"):
        result = imported(*neighbours(form))
        topology = result.topology
        assert [(node.id, node.address) for node in topology.nodes] == [
            (router, f"10.255.0.{number}") for number, router in enumerate(ROUTERS, 1)
        ]
        assert [(k.ends, k.addresses, k.addresses6, k.ports) for k in topology.links] == [
            ((A, B), ("10.0.0.0", "10.0.0.1"), ("fd00:1::1", "fd00:1::2"), None),
            ((A, B), ("10.0.0.3", "10.0.0.2"), (None, None), None),
            ((B, C), (None, None), (None, None), ("e2", "e2")),
            ((C, D), ("10.0.4.1", "10.0.4.2"), (None, None), None),
        ]
        assert "not established: 192.0.2.1" in result.notes
