"""The components that a topology file declares, with every name in it checked."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from faultd.errors import did_you_mean
from faultd.formats.documents import Document, Place
from faultd.topology.fabric import leaves_of
from faultd.topology.model import NOTHING, Agent, Component, Link, Node
from faultd.topology.names import agent_component, default_link_id
from faultd.topology.schema import BY_SEVERITY, MIN_COST, Breakable, LinkEntry, State, TopologyFile


class Inventory:
    """Components in the router's order (nodes, links, shared risks), then agents and the rest."""

    def __init__(self, file: TopologyFile, document: Document) -> None:
        self._file = file
        self._document = document
        self.components: list[Component] = []
        self.index: dict[str, int] = {}
        self.warnings: list[str] = []
        self.nodes = [
            Node(n.id, n.address, n.lat, n.lon, n.probe, tuple(n.aliases), n.address6, n.transit)
            for n in file.nodes
        ]
        self.routing = file.routing
        self.links: list[Link] = []
        self.agents = {a.id: Agent(a.id, a.node, a.address, a.address6) for a in file.agents}
        for position, node in enumerate(file.nodes):
            self._add(_component(node.id, "node", node), ("nodes", position, "id"))
        self.node_index = dict(self.index)
        self._add_links()
        self._check_addresses()
        self._mark_leaves()
        self._risks = self._add_risks() | self._add_bundles()
        self._add_agents()
        self._add_listed()
        self._check_mesh()
        self._warn_of_flows_to_routers()
        self._warn_of_unprobed_ipv6()

    def require(self, name: str, known: Collection[str], noun: str, place: Place) -> None:
        if name not in known:
            fix = did_you_mean(name, known) or f"; add it to `{noun}s`"
            raise self._document.error(place, f"unknown {noun} {name!r}{fix}")

    def _state(self, component: str) -> State:
        return self.components[self.index[component]].state

    def _add(self, component: Component, place: Place) -> None:
        if component.id in self.index:
            kind = self.components[self.index[component.id]].kind.replace("_", " ")
            raise self._document.error(
                place, f"the id {component.id!r} is taken by another {kind}; give each its own"
            )
        self.index[component.id] = len(self.components)
        self.components.append(component)

    def _add_links(self) -> None:
        unnamed: Counter[str] = Counter()
        free_to_leave = {k.ends[i] for k in self._file.links for i in (0, 1) if k.cost[i] == 0}
        for position, link in enumerate(self._file.links):
            for side, end in enumerate(link.ends):
                self.require(end, self.node_index, "node", ("links", position, "ends", side))
            first, second = link.ends
            if first == second:
                raise self._document.error(
                    ("links", position, "ends"), f"both ends are {first!r}; a link joins two nodes"
                )
            name = self._name(link, unnamed)
            state = max(link.state, *map(self._state, link.ends), key=BY_SEVERITY.index)
            self._add(_component(name, "link", link, state), ("links", position))
            risks = tuple(dict.fromkeys(link.shared_risks))
            cost, ports = self._cost(position, free_to_leave), link.ports
            near, far = link.addresses or (None, None)
            near6, far6 = link.addresses6 or (None, None)
            named_ports = (ports[0], ports[1]) if ports else None
            addressed = (near, far), link.area, (near6, far6)
            self.links.append(Link(name, (first, second), risks, cost, named_ports, *addressed))

    def _mark_leaves(self) -> None:
        if self.routing == "bgp" and not any(
            "transit" in n.model_fields_set for n in self._file.nodes
        ):
            leaves = leaves_of(self.links, (agent.node for agent in self._file.agents))
            self.nodes = [node._replace(transit=node.id not in leaves) for node in self.nodes]

    def _cost(self, position: int, free_to_leave: set[str]) -> tuple[float, float]:
        """Routing needs costs above 0. So the least cost is moved from entering a transit network
        to leaving it, which keeps the sum of each route across it, and with that every tie."""
        link = self._file.links[position]
        moved = MIN_COST * ((link.ends[0] in free_to_leave) - (link.ends[1] in free_to_leave))
        cost = link.cost[0] + moved, link.cost[1] - moved
        if round(min(cost) / MIN_COST) < 1:
            raise self._document.error(
                ("links", position, "cost"),
                "should be greater than 0, except out of a transit network, as in [10, 0]",
            )
        return cost

    def _name(self, link: LinkEntry, unnamed: Counter[str]) -> str:
        name = link.id or default_link_id(link.ends, link.ports)
        if link.id is None and link.ports is None:
            unnamed[name] += 1
            if unnamed[name] > 1:
                name = f"{name}#{unnamed[name]}"
                self.warnings.append(
                    f"the name of the parallel link {name} depends on the file's order; "
                    "give it an `id` or `ports`"
                )
        return name

    def _check_addresses(self) -> None:
        """A trace's hop has to mean one port, or one bundle."""
        first_at: dict[str, tuple[tuple[str, str], Place]] = {}
        for position, link in enumerate(self.links):
            for number, address in enumerate((*link.addresses, *link.addresses6)):
                if address is None:
                    continue
                is_ipv6, side = divmod(number, 2)
                ends = link.ends[side], link.ends[1 - side]
                place = ("links", position, "addresses6" if is_ipv6 else "addresses", side)
                known_ends, known_place = first_at.setdefault(address, (ends, place))
                if known_ends != ends:
                    raise self._document.error(
                        place,
                        f"{address} is also at {self._document.locate(known_place)}, on a link "
                        "with other ends; only the members of a bundle share an address",
                    )

    def _add_bundles(self) -> set[str]:
        """A bundle can fail as a whole, so it is a risk that its members share."""
        by_ports = defaultdict(list)
        for position, link in enumerate(self.links):
            if any(addresses := link.addresses if any(link.addresses) else link.addresses6):
                by_ports[frozenset(zip(link.ends, addresses, strict=True))].append(position)
        bundles = set()
        for members in (members for members in by_ports.values() if len(members) > 1):
            first = self.links[members[0]]
            name = f"bundle:{default_link_id(first.ends)}"
            if name in bundles:
                addresses = first.addresses if any(first.addresses) else first.addresses6
                name += f"@{min(filter(None, addresses))}"
            bundles.add(name)
            state = min((self._state(self.links[m].id) for m in members), key=BY_SEVERITY.index)
            self._add(Component(name, "bundle", state=state), ("links", members[0]))
            for member in members:
                link = self.links[member]
                self.links[member] = link._replace(shared_risks=(*link.shared_risks, name))
        return bundles

    def _add_risks(self) -> set[str]:
        risks: set[str] = set()
        for position, link in enumerate(self.links):
            for risk in link.shared_risks:
                if risk not in risks:
                    risks.add(risk)
                    self._add(Component(risk, "shared_risk"), ("links", position, "shared_risks"))
        return risks

    def _add_agents(self) -> None:
        for position, agent in enumerate(self._file.agents):
            self.require(agent.node, self.node_index, "node", ("agents", position, "node"))
            self._require_nodes(agent.targets, ("agents", position, "targets"))
            if spared := [n for n in agent.targets or () if not self.nodes[self.index[n]].probed]:
                self.warnings.append(
                    f"{spared[0]} is a target of {agent.id}, but `probe: false` spares it"
                )
            component = Component(agent_component(agent.id), "agent", state=self._state(agent.node))
            self._add(component, ("agents", position, "id"))

    def _add_listed(self) -> None:
        # Shared risks and agents have no other place for labels, a prior or a state.
        describable = {*self._risks, *map(agent_component, self.agents)}
        for position, entry in enumerate(self._file.components):
            if entry.id in describable:
                describable.remove(entry.id)
                plain = self.components[self.index[entry.id]]
                state = max(plain.state, entry.state, key=BY_SEVERITY.index)
                kind = "agent" if plain.kind == "agent" else entry.kind or plain.kind
                self.components[self.index[entry.id]] = _component(entry.id, kind, entry, state)
            else:
                component = _component(entry.id, entry.kind or "component", entry)
                self._add(component, ("components", position, "id"))

    def _check_mesh(self) -> None:
        for position, entry in enumerate(self._file.mesh):
            self._require_nodes(entry.targets, ("mesh", position, "targets"))
            for number, agent in enumerate(entry.agents or ()):
                self.require(agent, self.agents, "agent", ("mesh", position, "agents", number))

    def _warn_of_flows_to_routers(self) -> None:
        """Flows go to an agent's node by default, and a router in an area is seldom its host."""
        routers = {end for link in self.links if link.area for end in link.ends}
        if len(self.agents) > 1 and any(e.kind == "udp" and not e.target for e in self._file.mesh):
            self.warnings += [
                f"UDP flows to the agent {agent.id} go to the router {agent.node}; "
                "give the agent the `address` of its own host"
                for agent in self.agents.values()
                if agent.node in routers and not (agent.address or agent.address6)
            ]

    def _warn_of_unprobed_ipv6(self) -> None:
        if self._file.mesh and any(node.address6 for node in self.nodes):
            self.warnings += [
                f"the agent {agent.id} sends no IPv6 probes; give it the `address6` of its host"
                for agent in self.agents.values()
                if not agent.address6
                and ":"
                not in (agent.address or self.nodes[self.index[agent.node or ""]].address6 or "")
            ]

    def _require_nodes(self, names: list[str] | None, place: Place) -> None:
        for position, name in enumerate(names or ()):
            self.require(name, self.node_index, "node", (*place, position))


def _component(name: str, kind: str, entry: Breakable, state: State | None = None) -> Component:
    labels: Mapping[str, str] = entry.labels or NOTHING
    return Component(name, kind, entry.prior, labels, state or entry.state, entry.normal_loss)
