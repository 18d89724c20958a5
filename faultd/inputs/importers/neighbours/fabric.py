"""The routers and links that BGP sessions show, and which of those routers are leaves."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

import networkx as nx

from faultd.inputs.importers.neighbours.bgp import Session
from faultd.inputs.importers.neighbours.records import FACTORY_NAMES
from faultd.inputs.importers.network import (
    ADDRESS_KEYS,
    Entry,
    Network,
    add_aliases,
    given,
    of_one_vrf,
    routable,
)
from faultd.inputs.importers.notes import Notes, some
from faultd.topology.spelling import host_labels, port_key


class Fabric:
    """A router is known by its router id, since few sessions say what its peer is called."""

    def __init__(self, sessions: Sequence[Session], cabling: Network, notes: Notes) -> None:
        self._notes = notes
        sources = some(dict.fromkeys(each.output.source for each in sessions))
        sessions = of_one_vrf(sessions, lambda each: each.vrf, sources, notes)
        for each in (each for each in sessions if not each.is_up):
            what = f"{each.output.source}: left out BGP sessions that are not established"
            notes.add(what, each.port or each.peer)
        self._sessions = _with_own_ids([each for each in sessions if each.is_up])
        self._names = self._router_names(cabling)
        self.devices = {self._names[each.local_id] for each in self._sessions}  # with a file
        self.network = Network(list(self._nodes()), list(self._links()))
        self.is_valley_free = self._mark_leaves()

    def _router_names(self, cabling: Network) -> dict[str, str]:
        cabled = {
            (host_labels(link["ends"][side])[0], port_key(port)): link["ends"][1 - side]
            for link in cabling.links
            for side, port in enumerate(link.get("ports", ()))
        }
        offers: list[list[tuple[str, str]]] = [[] for _ in range(5)]  # the best sort first
        for each in self._sessions:
            own = (each.output.stated_device, each.local_name, each.output.device)
            port = (host_labels(own[0] or own[1] or own[2])[0], port_key(each.port.split(".")[0]))
            names = (*own, each.peer_name, cabled.get(port, ""))
            for rank, name in enumerate(names):
                if name and name.casefold() not in FACTORY_NAMES:
                    offers[rank].append((each.local_id if rank < len(own) else each.peer_id, name))
        chosen: dict[str, str] = {}
        for offered in offers:
            uses = Counter(name for _, name in {*offered, *chosen.items()})
            chosen = {router: name for router, name in offered if uses[name] == 1} | chosen
        routers = (router for each in self._sessions for router in (each.local_id, each.peer_id))
        return {router: chosen.get(router, router) for router in routers}

    def _nodes(self) -> Iterator[Entry]:
        """Sessions between loopbacks show those. Otherwise the router id is taken for one."""
        loopbacks = defaultdict(list)
        for each in (each for each in self._sessions if not each.is_direct):
            loopbacks[each.local_id].append(each.local)
            loopbacks[each.peer_id].append(each.peer)
        for router, name in sorted(self._names.items(), key=lambda pair: pair[1]):
            known = sorted(loopbacks[router], key=lambda address: address != router)
            known = list(filter(None, map(routable, [*known, router])))
            address, address6 = (
                next((a for a in known if (":" in a) == v6), None) for v6 in (0, 1)
            )
            node = given({"id": name, "address": address, "address6": address6})
            add_aliases(node, [each for each in known if each != address6])
            if address and not loopbacks[router]:
                self._notes.add("took the BGP router id for the loopback's address of", name)
            yield node

    def _links(self) -> Iterator[Entry]:
        between: dict[tuple[str, ...], dict[tuple[str, str], tuple[dict[str, Session], ...]]] = {}
        for each in (each for each in self._sessions if each.is_direct):
            near, far = self._names[each.local_id], self._names[each.peer_id]
            addresses = (each.local, each.peer) if near < far else (each.peer, each.local)
            if near != far:
                pairs = between.setdefault((min(near, far), max(near, far)), {})
                pairs.setdefault(addresses, ({}, {}))[near > far][each.port] = each
        for ends, pairs in sorted(between.items()):
            links: list[Entry] = []
            # A router may use one link-local address on all its ports.
            for addresses, (ours, theirs) in sorted(pairs.items(), key=lambda p: ":" in p[0][0]):
                if len(ours) > 1 and theirs:
                    self._notes.add("paired parallel links by their ports' order", "--".join(ends))
                ipv4 = {each.port_ipv4 for each in (*ours.values(), *theirs.values())}
                for ports in zip_longest(sorted(ours, key=_order), sorted(theirs, key=_order)):
                    self._add_link(links, list(ends), list(ports), addresses, ipv4)
            yield from links

    def _add_link(
        self,
        links: list[Entry],
        ends: list[str],
        ports: list[str | None],
        addresses: tuple[str, str],
        ports_ipv4: set[str],
    ) -> None:
        """A dual-stack link may have a session in each family. Those of IPv4 come first."""
        key, usable = ADDRESS_KEYS[":" in addresses[0]], list(map(routable, addresses))
        link = {"ends": ends} | ({"ports": [p or None for p in ports]} if any(ports) else {})
        link |= {key: usable} if any(usable) else {}
        numbered = [k for k in links if "addresses" in k and key == "addresses6" and key not in k]
        twins = [k for k in links if any(ports) and k.get("ports") == link["ports"]]
        twins += [k for k in numbered if ports_ipv4.intersection(k["addresses"])]
        if twins or (len(numbered) == 1 and not any(ports)):
            twin = (twins or numbered)[0]
            twin.update(link | twin)
        elif numbered and not any(ports):
            self._notes.add("cannot tell which parallel link has the IPv6 address", addresses[0])
        else:
            links.append(link)

    def _mark_leaves(self) -> bool:
        """Where spines share an AS, as in RFC 7938, each refuses a route that has passed another.
        A leaf is then a router below one such group, and above none."""
        numbers: dict[str, str] = {}
        graph: nx.Graph[str] = nx.Graph()
        for each in (each for each in self._sessions if each.is_direct and each.is_external):
            near, far = self._names[each.local_id], self._names[each.peer_id]
            numbers |= {far: each.peer_as} | ({near: each.local_as} if each.local_as else {})
            graph.add_edge(near, far)
        groups = {node: _sharing_an_as(list(graph[node]), numbers) for node in graph}
        if not any(groups.values()) or 2 * len(self.devices & set(graph)) <= len(self.devices):
            return False
        below = {
            node: found[0]
            for node, found in groups.items()
            if len(found) == 1 and all(len(graph[spine]) > len(graph[node]) for spine in found[0])
        }
        leaves = below.keys() - {spine for group in below.values() for spine in group}
        for node in self.network.nodes:
            node |= {"transit": False} if node["id"] in leaves else {}
        return True


def _with_own_ids(sessions: Sequence[Session]) -> list[Session]:
    """Cisco's routers do not print their own router id, but their peers do."""
    seen_as = {(each.peer, each.local): each.peer_id for each in sessions}
    ids = {
        each.output.device: seen_as[each.local, each.peer]
        for each in sessions
        if (each.local, each.peer) in seen_as
    }
    devices = (each.output.device for each in sessions)
    return [
        each._replace(local_id=each.local_id or ids.get(device, device))
        for each, device in zip(sessions, devices, strict=True)
    ]


def _order(port: str) -> tuple[int, str]:
    return len(port), port


def _sharing_an_as(routers: Sequence[str], numbers: Mapping[str, str]) -> list[list[str]]:
    by_number = defaultdict(list)
    for router in routers:
        by_number[numbers.get(router) or router].append(router)
    return [group for group in by_number.values() if len(group) > 1]
