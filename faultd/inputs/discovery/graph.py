"""The routers, hosts and links that traced flows crossed."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from faultd.inputs.discovery.branches import Flow
from faultd.inputs.importers.traces.aliases import resolve_aliases
from faultd.inputs.importers.traces.last_links import Endings, Walk
from faultd.protocol.targets import Address
from faultd.topology.names import default_link_id


@dataclass
class Link:
    ends: tuple[str, str]
    ports: dict[str, Address] = field(default_factory=dict)  # the addresses that traces showed


class Graph:
    """A node is named by its lowest address. An agent's host is a node like any router."""

    def __init__(self, flows: Sequence[Flow], own: Mapping[str, set[Address]]) -> None:
        """`own` has the addresses of each agent's host."""
        aliases = resolve_aliases([flow.trace.source, *flow.trace.hops] for flow in flows)
        self._mate, self._own = aliases.mate, own
        self._node_at = _named([*aliases.router.values(), *own.values()])
        # Hosts that have one address, and so one link.
        self._plain_hosts = {self.host_of(agent) for agent in own if len(own[agent]) == 1}
        self.links: dict[str, Link] = {}
        walks = [self._walk(flow) for flow in flows]
        endings = Endings(walks)
        self._numbered: dict[frozenset[str], list[str]] = defaultdict(list)
        for name, link in self.links.items():
            if link.ports:
                self._numbered[frozenset(link.ends)].append(name)
        self.paths = [self._path(*each, endings) for each in zip(flows, walks, strict=True)]
        crossed = {name for path in self.paths for name in path}
        self.links = {name: link for name, link in self.links.items() if name in crossed}
        self._forget_shared_ports()

    def node_at(self, address: Address) -> str:
        return self._node_at[address]

    def host_of(self, agent: str) -> str:
        return next((self._node_at[address] for address in self._own[agent]), agent)

    def addresses(self) -> dict[str, list[Address]]:
        """Those of every node, with none for a silent one."""
        nodes: dict[str, list[Address]] = {e: [] for k in self.links.values() for e in k.ends}
        for address in sorted(self._node_at, key=int):
            nodes.setdefault(self._node_at[address], []).append(address)
        return nodes

    def _walk(self, flow: Flow) -> Walk:
        hops = flow.trace.hops
        nodes = [self.host_of(flow.agent)]
        for position, hop in enumerate(hops):
            nodes.append(self._node_at[hop] if hop else self._silent(nodes[-1], hops[position:]))
        # The target answers from the address that was asked, which need not be the port's.
        is_port = hops[-1] in self._mate or nodes[-1] in self._plain_hosts
        ports = [*hops[:-1], hops[-1] if is_port else None]
        steps = zip(pairwise(nodes), ports, strict=True)
        return Walk(flow.agent, nodes, [self._link(near, far, port) for (near, far), port in steps])

    def _silent(self, before: str, ahead: Sequence[Address | None]) -> str:
        """A router that answered none of this flow's packets is known by what is around it."""
        distance, after = next((n, hop) for n, hop in enumerate(ahead) if hop)
        if distance == 1 and after in self._mate:
            return self._node_at[self._mate[after]]
        return f"{before.partition('>')[0]}>silent-{distance}>{after}"

    def _link(self, near: str, far: str, port: Address | None) -> str | None:
        if near == far:
            return None
        ports = {far: port} if port else {}
        if port in self._mate and self._node_at[mate := self._mate[port]] == near:
            ports[near] = mate
        # Only a port tells a link from a parallel one.
        by_node = len(ports) < 2 and not self._plain_hosts.isdisjoint((near, far))
        name = default_link_id(
            [end if by_node else str(ports.get(end, end)) for end in (near, far)]
        )
        self.links.setdefault(name, Link((near, far))).ports.update(ports)
        return name

    def _path(self, flow: Flow, walk: Walk, endings: Endings) -> dict[str, float]:
        """Each node and link in order, with the chance that the flow crosses it."""
        nodes, links = [str(node) for node in walk.nodes], list(walk.links)
        ending = endings.of(walk)
        if ending.router and (target := flow.trace.hops[-1]):
            self._node_at[target] = nodes[-1] = ending.router
            links[-1] = self._link(nodes[-2], ending.router, None)
        path: dict[str, float] = {nodes[0]: 1}
        for link, node in zip(links, nodes[1:], strict=True):
            path |= self._links_meant_by(link) if link else {}
            if node == nodes[-1] and not ending.router:
                path |= ending.links | path
            path[node] = 1
        return path

    def _links_meant_by(self, name: str) -> dict[str, float]:
        """A step that showed no port is over a link that other flows showed, if there is one."""
        link = self.links[name]
        names = [name] if link.ports else self._numbered.get(frozenset(link.ends), [name])
        return dict.fromkeys(names, 1 / len(names))

    def _forget_shared_ports(self) -> None:
        """A port that is reached from several nodes is on a LAN, and shows none of its links."""
        uses = Counter(port for link in self.links.values() for port in link.ports.values())
        for link in self.links.values():
            link.ports = {end: port for end, port in link.ports.items() if uses[port] == 1}


def _named(groups: Sequence[frozenset[Address] | set[Address]]) -> dict[Address, str]:
    """Groups that overlap are one node."""
    node: dict[Address, frozenset[Address]] = {}
    for group in groups:
        joined = frozenset(group).union(*(node.get(address, ()) for address in group))
        node |= dict.fromkeys(joined, joined)
    return {address: str(min(members, key=int)) for address, members in node.items()}
