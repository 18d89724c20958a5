"""The lab's routers and hosts, and the ways in which they break.

Every link runs through a namespace of cables, so that a router sees a cut as a loss of carrier.
OSPF and BGP route IPv4, and IS-IS both families. Beside OSPF, IPv6 has static routes, which serve
the tests of the agent.
"""

import json
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.lab.frr import Frr
from tests.lab.namespaces import Namespace
from tests.lab.plan import BROKER_ADDRESS, BROKER_GATEWAY, BROKER_NETWORK, NETWORKS, ipv6
from tests.support.processes import program, wait_until

_SYSCTLS = {
    "ipv4.ip_forward": 1,
    "ipv6.conf.all.forwarding": 1,
    "ipv4.ping_group_range": "0 2147483647",
    # By addresses, protocol and ports, and never by what the sender's socket left on the packet.
    "ipv4.fib_multipath_hash_policy": 3,
    "ipv4.fib_multipath_hash_fields": 0x37,
    "ipv6.fib_multipath_hash_policy": 1,
    "ipv4.conf.all.rp_filter": 0,
    "ipv4.conf.default.rp_filter": 0,
    "ipv4.conf.all.send_redirects": 0,
    "ipv4.conf.default.send_redirects": 0,
    "ipv6.conf.default.accept_dad": 0,
    "ipv6.conf.all.keep_addr_on_down": 1,
}
# Errors come from the interface that a packet came in by, as on most routers, and without limit.
_UNLIKE_LINUX = {
    "ipv4.icmp_errors_use_inbound_ifaddr": 1,
    "ipv4.icmp_ratemask": 0,
    "ipv6.icmp.ratemask": "\n",
}
_LINUX_ICMP_RATEMASK = 6168
_NOT_OSPF = "meta l4proto != 89"
# All but routing's own packets. BGP's go between link-local addresses, and IS-IS is not IP.
_TRAFFIC = {4: f"meta nfproto ipv4 {_NOT_OSPF}", 6: f"ip6 daddr {NETWORKS[1]}"}


def _cable_ends(link):
    return [f"{link.device}-{side}" for side in "ab"]


class Network:
    def __init__(self, plan):
        self.plan = plan
        self._usual_costs = {link.id: link.cost for link in plan.links.values()}

    def __enter__(self):
        self._delay_lines = {}  # by link
        # As routing should come to see the links and routers.
        self._costs, self._dead = dict(self._usual_costs), set()
        self._drained = set()
        self._filtering = set()  # the places that have rules
        self._flapping = ExitStack()
        with ExitStack() as stack:
            places = (*self.plan.routers, *self.plan.agents, "cables", "management")
            self.at = {place: stack.enter_context(Namespace(place)) for place in places}
            stack.callback(self._remove_delay_lines)
            stack.callback(self._flapping.close)
            self._build()
            self.frr = {
                name: stack.enter_context(Frr.planned(self.plan, name, self.at[name]))
                for name in self.plan.routers
            }
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def cut(self, *links):
        """Both ends lose carrier, and routing knows at once."""
        self._dead.update(links)
        self._set_carrier(links, "down")

    def silence(self, link):
        """It keeps carrier and drops everything, until routing gives up on it."""
        self._dead.add(link)
        for end in self.plan.links[link].ends:
            self.drop(end, f'iifname "{self.plan.links[link].device}"')

    def lose(self, link, percent):
        """From its first end to its second. Routing's own packets are spared."""
        link = self.plan.links[link]
        chance = f"numgen random mod 10000 < {round(100 * percent)}" if percent < 100 else ""
        for traffic in _TRAFFIC.values():
            self.drop(link.ends[1], f'iifname "{link.device}" {traffic} {chance}')

    def black_hole(self, link, families=(4, 6)):
        """It drops all traffic both ways, and routing never knows."""
        link = self.plan.links[link]
        for end in link.ends:
            for family in families:
                self.drop(end, f'iifname "{link.device}" {_TRAFFIC[family]}')

    def drain(self, router):
        """By IS-IS's overload bit, or BGP's graceful shutdown."""
        self._drained.add(router)
        self.frr[router].set_drained(True)

    def drop_large(self, link, over_bytes):
        link = self.plan.links[link]
        for end in link.ends:
            self.drop(end, f'iifname "{link.device}" {_NOT_OSPF} meta length > {over_bytes}')

    def set_cost(self, link, cost):
        self._costs[link] = cost
        for end in self.plan.links[link].ends:
            self.frr[end].set_cost(self.plan.links[link], cost)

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
        self.cut(*(link.id for link in self.plan.links_at(router)))

    def cut_off(self, router):
        """A site loses its links, and its agent the way to the broker."""
        for agent in (agent for agent, at in self.plan.agents.items() if at == router):
            self.drop(agent, 'iifname "manage"')
            self.drop(agent, 'oifname "manage"', hook="postrouting")
        self.cut(*(link.id for link in self.plan.links_at(router, self.plan.links)))

    def police_icmp(self, router, per_s):
        """Limit the pings that a router answers, as its control plane would. It still forwards."""
        self.drop(router, f"icmp type echo-request limit rate over {per_s}/second", hook="input")

    def police_icmp_bytes(self, router, bits_per_s):
        """The same in bytes. nftables lets a second's worth through at once."""
        limit = f"limit rate over {bits_per_s // 8} bytes/second"
        self.drop(router, f"icmp type echo-request {limit}", hook="input")

    def limit_icmp_errors(self, is_limited):
        """Linux's own limit is one a second to each host, after a burst of six."""
        for place in (*self.plan.routers, *self.plan.agents):
            self.at[place].sysctl({"ipv4.icmp_ratemask": _LINUX_ICMP_RATEMASK * is_limited})

    def delay(self, link, round_trip_ms):
        """Frames move to the slow wire once that is ready, so none is lost."""
        if link in self._delay_lines:
            raise ValueError(f"{link} is slow already")
        ports, script = (
            _cable_ends(self.plan.links[link]),
            Path(__file__).with_name("delay_line.py"),
        )
        self._delay_lines[link] = process = subprocess.Popen(
            self.at["cables"].command(sys.executable, "-I", script, *ports, round_trip_ms / 2),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        if not process.stdout.readline():
            raise RuntimeError("the delay line did not start")
        self.at["cables"].ip(f"link set {self.plan.links[link].device} down")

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
        for link in [link for link in self._delay_lines if not self.plan.links[link].delay_ms]:
            self.at["cables"].ip(f"link set {self.plan.links[link].device} up")
            with suppress(subprocess.TimeoutExpired):
                self._delay_lines[link].wait(0.2)  # for the frames that are on the wire
            self._delay_lines.pop(link).communicate()
        for link, cost in self._usual_costs.items():
            if self._costs[link] != cost:
                self.set_cost(link, cost)
        while self._drained:
            self.frr[self._drained.pop()].set_drained(False)
        self._set_carrier(self._dead, "up")
        self._dead.clear()

    def wait_for_routes(self):
        """Until routing has caught up with all that was done."""
        costs = {link: cost for link, cost in self._costs.items() if link not in self._dead}
        for router in self.plan.routers:
            wait_until(lambda at=router: self._has_converged(at, costs), f"routes on {router}")

    def _has_converged(self, router, costs):
        plan = self.plan
        working = {link.device for link in plan.links_at(router) if link.id in costs}
        if plan.protocol == "ospf" and self.frr[router].adjacent_ports() != working:
            return False
        routes = {
            route["dst"]: {hop["dev"] for hop in route.get("nexthops", [route])}
            for family in ("-4", "-6")
            for route in json.loads(self.at[router].run(program("ip"), family, "-json", "route"))
            if route.get("protocol") == plan.protocol
        }
        wanted = plan.exits(router, costs, self._drained)
        return all(
            routes.get(spell(plan.address(to)), set()) == {k.device for k in wanted.get(to, ())}
            for to in plan.routers
            for spell in ((str, ipv6) if plan.protocol == "isis" else (str,))
        )

    def _set_carrier(self, links, state):
        ports = (port for link in links for port in _cable_ends(self.plan.all_links[link]))
        self.at["cables"].ip(*(f"link set {port} {state}" for port in ports))

    def _build(self):
        self.at["cables"].sysctl({"ipv6.conf.default.disable_ipv6": 1})
        for seed, place in enumerate((*self.plan.routers, *self.plan.agents), 1):
            self.at[place].sysctl(_SYSCTLS | ({} if self.plan.is_stock_linux else _UNLIKE_LINUX))
            with suppress(FileNotFoundError):  # before Linux 6.11, all routers hash alike
                self.at[place].sysctl({"ipv4.fib_multipath_hash_seed": seed})
        self.at["cables"].ip(
            *(line for k in self.plan.all_links.values() for line in self._cable(k))
        )
        for place in (*self.plan.routers, *self.plan.agents):
            routes = _static_routes(self.plan, place, self._usual_costs)
            self.at[place].ip(*_addresses(self.plan, place), *routes)
        for link in self.plan.links.values():
            if link.delay_ms:
                self.delay(link.id, link.delay_ms)
        if self.plan.broker_at:
            self._attach_broker(self.at[self.plan.broker_at])
        else:
            self._build_management_bridge()

    def _cable(self, link):
        yield f"link add {link.device} up type bridge mcast_snooping 0"
        for port, end in zip(_cable_ends(link), link.ends, strict=True):
            yield f"link add {port} type veth peer name {link.device} netns {self.at[end].name}"
            yield f"link set {port} master {link.device} up"

    def _attach_broker(self, router):
        self.at["management"].ip(
            f"link add uplink up type veth peer name broker netns {router.name}",
            f"addr add {BROKER_ADDRESS}/24 dev uplink",
            f"route add {NETWORKS[0]} via {BROKER_GATEWAY}",
        )
        router.ip(f"addr add {BROKER_GATEWAY}/24 dev broker", "link set broker up")

    def _build_management_bridge(self):
        management = self.at["management"]
        management.ip(
            "link add bridge0 up type bridge", f"addr add {BROKER_ADDRESS}/24 dev bridge0"
        )
        for number, agent in enumerate(self.plan.agents, 2):
            host = self.at[agent]
            management.ip(
                f"link add port{number} type veth peer name manage netns {host.name}",
                f"link set port{number} master bridge0 up",
            )
            host.ip(f"addr add 10.78.0.{number}/24 dev manage", "link set manage up")

    def _remove_delay_lines(self):
        for process in self._delay_lines.values():
            process.communicate()


def _addresses(plan, place):
    if place in plan.routers:
        yield f"addr add {plan.address(place)}/32 dev lo"
        yield f"addr add {ipv6(plan.address(place))}/128 dev lo"
    for link in plan.links_at(place):
        if plan.protocol != "bgp" or link.id in plan.access_links:
            yield f"addr add {link.address(place)}/31 dev {link.device}"
            yield f"addr add {ipv6(link.address(place))}/127 dev {link.device} nodad"
        yield f"link set {link.device} up"


def _static_routes(plan, place, costs):
    if place in plan.agents:
        gateway = plan.access_links[place].address(plan.agents[place])
        yield f"route add {NETWORKS[0]} via {gateway}"
        yield f"route add {NETWORKS[1]} via {ipv6(gateway)}"
        if plan.broker_at:
            yield f"route add {BROKER_NETWORK} via {gateway}"
    elif plan.protocol == "ospf":
        for destination, links in plan.exits(place, costs).items():
            hops = (f"nexthop via {ipv6(k.address(k.far_end(place)))}" for k in links)
            yield f"route add {ipv6(plan.address(destination))} {' '.join(hops)}"
