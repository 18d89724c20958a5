"""The lab's routers and hosts, and the ways in which they break.

Routes are static, so a fault stays on its paths until `reroute` does a routing protocol's job.
"""

import json
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import networkx as nx

from tests.lab import plan
from tests.lab.namespaces import Namespace

_SYSCTLS = {
    "ipv4.ip_forward": 1,
    "ipv6.conf.all.forwarding": 1,
    "ipv4.ping_group_range": "0 2147483647",
    # Routers answer every trace, and from the interface that it came in by, as most real ones do.
    "ipv4.icmp_ratemask": 0,
    "ipv6.icmp.ratemask": "\n",
    "ipv4.icmp_errors_use_inbound_ifaddr": 1,
    "ipv4.fib_multipath_hash_policy": 1,  # by ports too
    "ipv6.fib_multipath_hash_policy": 1,
    "ipv4.conf.all.rp_filter": 0,
    "ipv4.conf.default.rp_filter": 0,
    "ipv6.conf.default.accept_dad": 0,
    "ipv6.conf.default.keep_addr_on_down": 1,
}
_ALL_LINKS = [*plan.LINKS.values(), *plan.ACCESS_LINKS]
_ROOT = Path(__file__).parents[2]


class Network:
    def __enter__(self):
        self._delay_lines = {}  # by link: its process and its device
        self._down = set()  # links and routers
        self._avoided = set()
        with ExitStack() as stack:
            places = (*plan.ROUTERS, *plan.AGENTS, "management")
            self.at = {place: stack.enter_context(Namespace(place)) for place in places}
            stack.callback(self._remove_delay_lines)
            self._build()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def cut(self, link):
        self._down.add(plan.LINKS[link].id)
        self._set_interfaces()

    def kill_router(self, router):
        self._down.add(router)
        self._set_interfaces()

    def lose(self, link, percent):
        """Drop packets silently, so many in a hundred in one direction. The link stays up."""
        link = plan.LINKS[link]
        chance = f"numgen random mod 100 < {percent}" if percent < 100 else ""
        self._drop(link.ends[0], f'iifname "{self._device(link)}" meta nfproto ipv4 {chance}')

    def police_icmp(self, router, per_s):
        """Limit the pings that a router answers, as its control plane would. It still forwards."""
        rule = f"icmp type echo-request limit rate over {per_s}/second"
        self._drop(router, rule, hook="input")

    def delay(self, link, round_trip_ms):
        """Traffic moves to the slow wire once that is ready, so no packet is lost."""
        link = plan.LINKS[link]
        if link.id in self._delay_lines:
            raise ValueError(f"{link.id} is slow already")
        self._add_delay_line(link, round_trip_ms)
        self._set_routes()

    def reroute(self, around=()):
        """Route round whatever is down, and round these links."""
        self._avoided = self._down | set(around)
        self._set_routes()

    def repair(self):
        """Everything."""
        for router in plan.ROUTERS:
            self.at[router].nft("flush ruleset")
        added = [link for link in self._delay_lines if not plan.LINKS[link].delay_ms]
        processes = [self._delay_lines.pop(link)[0] for link in added]
        self._down, self._avoided = set(), set()
        self._set_interfaces()
        for process in processes:
            time.sleep(0.2)  # for the packets that are on the wire
            process.communicate()

    def links_crossed(self, source, destination, source_port, port):
        """What the routers themselves say of a UDP flow between two hosts."""
        flow = f"{plan.address(destination)} from {plan.address(source)} ipproto udp"
        by_device = {self._device(link): link for link in _ALL_LINKS}
        links = [link for link in plan.ACCESS_LINKS if link.id == source]
        here = plan.AGENTS[source]
        while here != plan.AGENTS[destination]:
            question = f"{flow} sport {source_port} dport {port} iif {self._device(links[-1])}"
            (route,) = json.loads(self.at[here].ip(f"route get {question}"))
            links.append(by_device[route["dev"]])
            here = links[-1].far_end(here)
        return links[1:]

    def _build(self):
        for namespace in self.at.values():
            namespace.sysctl(_SYSCTLS)
        for router in plan.ROUTERS:
            own = plan.address(router)
            self.at[router].ip(f"addr add {own}/32 dev lo", f"addr add {plan.ipv6(own)}/128 dev lo")
        for link in _ALL_LINKS:
            near, far = (self.at[end] for end in link.ends)
            near.ip(f"link add {link.device} type veth peer name {link.device} netns {far.name}")
            self._give_addresses(link, link.device)
            if link.delay_ms:
                self._add_delay_line(link, link.delay_ms)
        for link in plan.ACCESS_LINKS:
            gateway = link.address(link.ends[0])
            self.at[link.id].ip(
                f"route add {plan.NETWORKS[0]} via {gateway}",
                f"route add {plan.NETWORKS[1]} via {plan.ipv6(gateway)}",
            )
        self._build_management_bridge()
        self._set_routes()

    def _build_management_bridge(self):
        management = self.at["management"]
        management.ip(
            "link add bridge0 up type bridge", f"addr add {plan.BROKER_ADDRESS}/24 dev bridge0"
        )
        for number, agent in enumerate(plan.AGENTS, 2):
            host = self.at[agent]
            management.ip(
                f"link add port{number} type veth peer name manage netns {host.name}",
                f"link set port{number} master bridge0 up",
            )
            host.ip(f"addr add 10.78.0.{number}/24 dev manage", "link set manage up")

    def _give_addresses(self, link, device):
        for end in link.ends:
            own = link.address(end)
            self.at[end].ip(
                f"addr add {own}/31 dev {device}",
                f"addr add {plan.ipv6(own)}/127 dev {device} nodad",
                f"link set {device} up",
            )

    def _add_delay_line(self, link, round_trip_ms):
        device, namespaces = f"slow{link.number}", [self.at[end].name for end in link.ends]
        command = [sys.executable, "-m", "tests.lab.delay_line", device, *namespaces]
        process = subprocess.Popen(
            [*command, str(round_trip_ms / 2)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=_ROOT,
            start_new_session=True,
        )
        self._delay_lines[link.id] = (process, device)
        if not process.stdout.readline():
            raise RuntimeError("the delay line did not start; it needs /dev/net/tun")
        self._give_addresses(link, device)

    def _remove_delay_lines(self):
        for process, _ in self._delay_lines.values():
            process.communicate()

    def _device(self, link):
        return self._delay_lines[link.id][1] if link.id in self._delay_lines else link.device

    def _drop(self, router, match, hook="prerouting"):
        self.at[router].nft(
            f"table inet faults {{ chain {hook} {{\n"
            f"type filter hook {hook} priority 0;\n{match} drop\n}}\n}}"
        )

    def _set_interfaces(self):
        """A router whose neighbour's end is down keeps its routes, and its packets vanish."""
        for router in plan.ROUTERS:
            self.at[router].ip(
                *(
                    f"link set {self._device(link)} "
                    + ("down" if router in self._down or link.id in self._down else "up")
                    for link in _ALL_LINKS
                    if router in link.ends
                )
            )
        self._set_routes()

    def _set_routes(self):
        """Every cheapest next hop. An interface that goes down takes its routes with it."""
        links = [link for link in _ALL_LINKS if not {link.id, *link.ends} & self._avoided]
        graph = nx.MultiGraph([(*link.ends, {"weight": link.cost}) for link in links])
        distance = dict(nx.all_pairs_dijkstra_path_length(graph))
        for router in set(plan.ROUTERS) - self._down:
            exits = [k for k in links if router in k.ends and k.id not in self._down]
            lines = []
            for place, cost in distance.get(router, {}).items():
                cheapest = [k for k in exits if k.cost + distance[k.far_end(router)][place] == cost]
                if cheapest and plan.AGENTS.get(place) != router:
                    lines += self._routes(router, plan.address(place), cheapest)
            self.at[router].ip(*lines)

    def _routes(self, router, destination, exits):
        for spell in (str, plan.ipv6):
            hops = (
                f"nexthop via {spell(link.address(link.far_end(router)))} dev {self._device(link)}"
                for link in exits
            )
            yield f"route replace {spell(destination)} {' '.join(hops)}"
