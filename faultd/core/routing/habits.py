"""What traces have shown of how each router answers them, and so what a hop may be."""

from faultd.core.routing.graph import Graph


class Habits:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.live_addresses: set[str] = set()  # of ports: they have answered, so the file is right
        self.answering: set[int] = set()  # routers that have answered on the way to another
        self.silent: set[int] = set()  # routers that have surely been a silent hop
        self.off_port: set[int] = set()  # routers that answer from other ports
        # By sender and whether it is IPv6: the hops, from one router to another, that are borrowed.
        self.borrowed: dict[tuple[str, bool], set[tuple[str, str]]] = {}
        self.without_gateway: set[int] = set()  # agents' nodes
        self.came_from: dict[str, set[int]] = {}  # for an unknown address, the routers before it
        self.has_tunnels = False

    def take_over(self, other: "Habits") -> None:
        self.live_addresses = other.live_addresses & self.graph.arcs_by_address.keys()
        self.has_tunnels, self.borrowed = other.has_tunnels, other.borrowed
        index, nodes = self.graph.topology.component_index, other.graph.topology.nodes
        for own, earlier in (
            (self.answering, other.answering),
            (self.silent, other.silent),
            (self.off_port, other.off_port),
            (self.without_gateway, other.without_gateway),
        ):
            own.update(index[nodes[node].id] for node in earlier if nodes[node].id in index)

    def may_be_no_hop(self, router: int) -> bool:
        """A tunnel may cross any router. Until one has been seen, a router that was a hop is."""
        return self.has_tunnels or not (router in self.answering or router in self.silent)

    def may_hide(self, router: int) -> bool:
        is_mute = router not in self.answering and router not in self.graph.switches
        return self.has_tunnels and is_mute and len(self.graph.arcs_from[router]) > 1

    def may_skirt(self, arc: int, named: set[int]) -> bool:
        """Whether a tunnel could lead from one of its ends to the other."""
        return self.graph.has_way_round(arc, lambda at: at not in named and self.may_hide(at))
