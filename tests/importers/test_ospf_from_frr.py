"""What real routers print of all that the lab's one area of point-to-point links does not have."""

from contextlib import ExitStack

import pytest

from tests.lab.frr import Frr
from tests.lab.namespaces import Namespace, why_not_possible
from tests.support.processes import wait_until

A, B, C, D = ROUTERS = [f"10.255.0.{number}" for number in range(1, 5)]
LAN, BACKBONE, BRANCH = "lan-10.0.9.0/24", "0.0.0.0", "0.0.0.1"
# Area, type of network, and each end's router, address and cost. A /32 makes a port unnumbered.
CABLES = [
    (BACKBONE, "point-to-point", (A, "10.0.0.0/31", 10), (B, "10.0.0.1/31", 20)),
    (BACKBONE, "point-to-point", (A, "10.0.0.3/31", 30), (B, "10.0.0.2/31", 40)),
    (BRANCH, "broadcast", (C, "10.0.4.1/30", 7), (D, "10.0.4.2/30", 8)),
    (BRANCH, "point-to-point", (C, f"{C}/32", 5), (D, f"{D}/32", 6)),
    *((BACKBONE, "broadcast", (r, f"10.0.9.{r[-1]}/24", 3), (LAN, None, 0)) for r in (A, B, C)),
]
LINKS = {
    ((A, B), ("10.0.0.0", "10.0.0.1"), (10, 20), BACKBONE),
    ((A, B), ("10.0.0.3", "10.0.0.2"), (30, 40), BACKBONE),
    ((C, D), ("10.0.4.1", "10.0.4.2"), (7, 8), BRANCH),
    ((C, D), (None, None), (5, 6), BRANCH),
    *(((r, LAN), (f"10.0.9.{r[-1]}", None), (3, 0), BACKBONE) for r in (A, B, C)),
}


@pytest.fixture
def routers():
    if reason := why_not_possible():
        pytest.skip(reason)
    with ExitStack() as stack:
        hosts = {name: stack.enter_context(Namespace("ospf")) for name in [*ROUTERS, LAN]}
        hosts[LAN].ip("link add name lan type bridge", "link set dev lan up")
        configs = {}
        for router in ROUTERS:
            hosts[router].ip(f"address add {router}/32 dev lo")
            configs[router] = f"router ospf\n ospf router-id {router}\n"
            configs[router] += f"interface lo\n ip ospf area {int(router == D)}\n"
        for number, (area, kind, near, far) in enumerate(CABLES):
            peer = f"peer name e{number} netns {hosts[far[0]].name}"
            hosts[near[0]].ip(f"link add name e{number} type veth {peer}")
            for name, address, cost in (near, far):
                if name == LAN:
                    hosts[LAN].ip(f"link set dev e{number} master lan up")
                    continue
                hosts[name].ip(f"address add {address} dev e{number}", f"link set dev e{number} up")
                settings = [f"area {area}", f"network {kind}", f"cost {cost}"]
                settings += ["hello-interval 1", "dead-interval 6"]
                configs[name] += f"interface e{number}\n"
                configs[name] += "".join(f" ip ospf {setting}\n" for setting in settings)
        yield {r: stack.enter_context(Frr(r, hosts[r], configs[r])) for r in ROUTERS}


def database(router, form=""):
    return router.vtysh(*(f"show ip ospf database {lsa} {form}" for lsa in ("router", "network")))


def test_areas_transit_networks_and_unnumbered_links_as_text_and_json(
    routers, run_import, imported
):
    def has_converged():
        texts = [database(routers[C]), database(routers[A]) + database(routers[D])]
        printed = [run_import([text], [])[1].out for text in texts]
        return all(out.count("ends:") == len(LINKS) and LAN in out for out in printed)

    wait_until(has_converged, "all adjacencies", 120)
    for form in ("", "json"):
        for printers in ([C], [A, D]):
            result = imported(*(database(routers[each], form) for each in printers))
            links = result.topology.links
            assert {
                (k.ends, k.addresses, tuple(map(round, k.cost)), k.area) for k in links
            } == LINKS
            assert [node.address for node in result.topology.nodes] == [*ROUTERS, None]
            assert "border" not in result.notes
        assert f"their databases have it: {C}" in imported(database(routers[A], form)).notes
