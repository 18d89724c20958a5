"""The lab's routers and hosts, and the ways in which they break.

Every link runs through a namespace of cables, so that a router sees a cut as a loss of carrier.
OSPF routes IPv4. IPv6 has static routes, which serve the tests of the agent.
"""

import json
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.lab import plan
from tests.lab.frr import Frr
from tests.lab.namespaces import Namespace
from tests.support.processes import wait_until

_SYSCTLS = {
    "ipv4.ip_forward": 1,
    "ipv6.conf.all.forwarding": 1,
    "ipv4.ping_group_range": "0 2147483647",
    # Routers answer from the interface that a packet came in by, as most real ones do.
    "ipv4.icmp_errors_use_inbound_ifaddr": 1,
    "ipv6.icmp.ratemask": "\n",
    # By addresses, protocol and ports, and never by what the sender's socket left on the packet.
    "ipv4.fib_multipath_hash_policy": 3,
    "ipv4.fib_multipath_hash_fields": 0x37,
    "ipv6.fib_multipath_hash_policy": 1,
    "ipv4.conf.all.rp_filter": 0,
    "ipv4.conf.default.rp_filter": 0,
    "ipv4.conf.all.send_redirects": 0,
    "ipv4.conf.default.send_redirects": 0,
    "ipv6.conf.default.accept_dad": 0,
}
_LINUX_ICMP_RATEMASK = 6168
_USUAL_COSTS = {link.id: link.cost for link in plan.LINKS.values()}
_NOT_OSPF = "meta l4proto != 89"


def _cable_ends(link):
    return [f"{link.device}-{side}" for side in "ab"]


class Network:
    def __enter__(self):
        self._delay_lines = {}  # by link
        self._costs, self._dead = dict(_USUAL_COSTS), set()  # as OSPF should come to see the links
        self._filtering = set()  # the places that have rules
        self._flapping = ExitStack()
        with ExitStack() as stack:
            places = (*plan.ROUTERS, *plan.AGENTS, "cables", "management")
            self.at = {place: stack.enter_context(Namespace(place)) for place in places}
            stack.callback(self._remove_delay_lines)
            stack.callback(self._flapping.close)
            self._build()
            self.frr = {
                name: stack.enter_context(Frr(name, self.at[name])) for name in plan.ROUTERS
            }
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def cut(self, *links):
        """Both ends lose carrier, and OSPF knows at once."""
        self._dead.update(links)
        self._set_carrier(links, "down")

    def silence(self, link):
        """It keeps carrier and drops everything, until OSPF gives up on it."""
        self._dead.add(link)
        for end in plan.LINKS[link].ends:
            self.drop(end, f'iifname "{plan.LINKS[link].device}"')

    def lose(self, link, percent):
        """From its first end to its second. OSPF's own packets are spared."""
        link = plan.LINKS[link]
        chance = f"numgen random mod 10000 < {round(100 * percent)}" if percent < 100 else ""
        self.drop(link.ends[1], f'iifname "{link.device}" {_NOT_OSPF} {chance}')

    def drop_large(self, link, over_bytes):
        link = plan.LINKS[link]
        for end in link.ends:
            self.drop(end, f'iifname "{link.device}" {_NOT_OSPF} meta length > {over_bytes}')

    def set_cost(self, link, cost):
        self._costs[link] = cost
        for end in plan.LINKS[link].ends:
            self.frr[end].set_cost(plan.LINKS[link], cost)

    def flap(self, link, down_s, up_s):
        """Until the repair."""
        stop = threading.Event()

        def flap():
            while not stop.is_set():
                for state, lasts_s in (("down", down_s), ("up", up_s)):
                    self._set_carrier([link], state)
                    stop.wait(lasts_s)

        (thread := threading.Thread(target=flap)).start()
        self._flapping.callback(thread.join)
        self._flapping.callback(stop.set)

    def kill_router(self, router):
        self.cut(*(link.id for link in plan.links_at(router)))

    def cut_off(self, router):
        """A site loses its links, and its agent the way to the broker."""
        for agent in (agent for agent, at in plan.AGENTS.items() if at == router):
            self.drop(agent, 'iifname "manage"')
            self.drop(agent, 'oifname "manage"', hook="postrouting")
        self.cut(*(link.id for link in plan.links_at(router, plan.LINKS)))

    def police_icmp(self, router, per_s):
        """Limit the pings that a router answers, as its control plane would. It still forwards."""
        self.drop(router, f"icmp type echo-request limit rate over {per_s}/second", hook="input")

    def limit_icmp_errors(self, is_limited):
        """Linux's own limit is one a second to each host, after a burst of six."""
        for place in (*plan.ROUTERS, *plan.AGENTS):
            self.at[place].sysctl({"ipv4.icmp_ratemask": _LINUX_ICMP_RATEMASK * is_limited})

    def delay(self, link, round_trip_ms):
        """Frames move to the slow wire once that is ready, so none is lost."""
        if link in self._delay_lines:
            raise ValueError(f"{link} is slow already")
        ports, script = _cable_ends(plan.LINKS[link]), Path(__file__).with_name("delay_line.py")
        self._delay_lines[link] = process = subprocess.Popen(
            self.at["cables"].command(sys.executable, "-I", script, *ports, round_trip_ms / 2),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        if not process.stdout.readline():
            raise RuntimeError("the delay line did not start")
        self.at["cables"].ip(f"link set {plan.LINKS[link].device} down")

    def drop(self, place, match, hook="prerouting"):
        self.nft(
            place,
            f"table inet faults {{ chain {hook} {{\n"
            f"type filter hook {hook} priority 0;\n{match} drop\n}}\n}}",
        )

    def nft(self, place, script):
        """Rules that last until the repair."""
        self._filtering.add(place)
        self.at[place].nft(script)

    def repair(self):
        """Everything."""
        self._flapping.close()
        while self._filtering:
            self.at[self._filtering.pop()].nft("flush ruleset")
        for link in [link for link in self._delay_lines if not plan.LINKS[link].delay_ms]:
            self.at["cables"].ip(f"link set {plan.LINKS[link].device} up")
            with suppress(subprocess.TimeoutExpired):
                self._delay_lines[link].wait(0.2)  # for the frames that are on the wire
            self._delay_lines.pop(link).communicate()
        for link, cost in _USUAL_COSTS.items():
            if self._costs[link] != cost:
                self.set_cost(link, cost)
        self._set_carrier(self._dead, "up")
        self._dead.clear()

    def wait_for_routes(self):
        """Until OSPF has caught up with all that was done."""
        costs = {link: cost for link, cost in self._costs.items() if link not in self._dead}
        for router in plan.ROUTERS:
            wait_until(lambda at=router: self._has_converged(at, costs), f"routes on {router}")

    def _has_converged(self, router, costs):
        working = {link.device for link in plan.links_at(router) if link.id in costs}
        if self.frr[router].adjacent_ports() != working:
            return False
        routes = {
            route["dst"]: {hop["dev"] for hop in route.get("nexthops", [route])}
            for route in json.loads(self.at[router].ip("route show proto ospf"))
        }
        wanted = {plan.address(to): exits for to, exits in plan.exits(router, costs).items()}
        return all(
            routes.get(address, set()) == {link.device for link in wanted.get(address, ())}
            for address in map(plan.address, plan.ROUTERS)
        )

    def _set_carrier(self, links, state):
        ports = (port for link in links for port in _cable_ends(plan.ALL_LINKS[link]))
        self.at["cables"].ip(*(f"link set {port} {state}" for port in ports))

    def _build(self):
        self.at["cables"].sysctl({"ipv6.conf.default.disable_ipv6": 1})
        self.limit_icmp_errors(False)
        for seed, place in enumerate((*plan.ROUTERS, *plan.AGENTS), 1):
            self.at[place].sysctl(_SYSCTLS)
            with suppress(FileNotFoundError):  # before Linux 6.11, all routers hash alike
                self.at[place].sysctl({"ipv4.fib_multipath_hash_seed": seed})
        self.at["cables"].ip(*(line for k in plan.ALL_LINKS.values() for line in self._cable(k)))
        for place in (*plan.ROUTERS, *plan.AGENTS):
            self.at[place].ip(*_addresses(place), *_static_routes(place))
        for link in plan.LINKS.values():
            if link.delay_ms:
                self.delay(link.id, link.delay_ms)
        self._build_management_bridge()

    def _cable(self, link):
        yield f"link add {link.device} up type bridge mcast_snooping 0"
        for port, end in zip(_cable_ends(link), link.ends, strict=True):
            yield f"link add {port} type veth peer name {link.device} netns {self.at[end].name}"
            yield f"link set {port} master {link.device} up"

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

    def _remove_delay_lines(self):
        for process in self._delay_lines.values():
            process.communicate()


def _addresses(place):
    if place in plan.ROUTERS:
        yield f"addr add {plan.address(place)}/32 dev lo"
        yield f"addr add {plan.ipv6(plan.address(place))}/128 dev lo"
    for link in plan.links_at(place):
        yield f"addr add {link.address(place)}/31 dev {link.device}"
        yield f"addr add {plan.ipv6(link.address(place))}/127 dev {link.device} nodad"
        yield f"link set {link.device} up"


def _static_routes(place):
    if place in plan.AGENTS:
        gateway = plan.ACCESS_LINKS[place].address(plan.AGENTS[place])
        yield f"route add {plan.NETWORKS[0]} via {gateway}"
        yield f"route add {plan.NETWORKS[1]} via {plan.ipv6(gateway)}"
        return
    for destination, links in plan.exits(place, _USUAL_COSTS).items():
        hops = (f"nexthop via {plan.ipv6(k.address(k.far_end(place)))}" for k in links)
        yield f"route add {plan.ipv6(plan.address(destination))} {' '.join(hops)}"
