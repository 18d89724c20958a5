"""Random networks, with the habits of real ones. One seed gives one network."""

import math
import random
from copy import deepcopy
from ipaddress import ip_address
from itertools import combinations
from typing import NamedTuple

from faultd.simulation.forwarding import Timers
from tests.campaign.routers import Policer, nexus_policer
from tests.campaign.world import World


class Habit(NamedTuple):
    chance: float
    meaning: str
    in_fabrics: bool = True


HABITS = {
    "fabric": Habit(0.25, "leaves and spines under eBGP, in place of an OSPF backbone"),
    "dual_stack": Habit(0.25, "IS-IS, with an IPv6 twin of every address", False),
    "packet_limits": Habit(0.35, "a quarter of the routers answer 10, 30 or 100 pings a second"),
    "byte_limits": Habit(0.25, "a quarter answer 130 kbit/s, and the file asks for large pings"),
    "slow_cpus": Habit(0.3, "a fifth answer pings late, by 2 to 20 ms on average"),
    "error_limits": Habit(0.35, "all send one ICMP error a second to each host, as Linux does"),
    "other_ports": Habit(0.25, "half send errors from the port by which those leave"),
    "untraceable": Habit(0.3, "a quarter answer no trace"),
    "hidden_subnets": Habit(0.3, "links' subnets are not announced, as in every fabric"),
    "unnumbered": Habit(0.3, "a third of the links have no addresses, or all of a fabric's"),
    "no_costs": Habit(0.25, "the file has no costs", False),
    "equal_costs": Habit(0.25, "every link costs the same, so that many routes tie", False),
    "in_band": Habit(0.35, "agents reach the broker through the network that they watch"),
    "reports": Habit(0.45, "routers report their ports, and a fifth of the reports are lost"),
    "unlisted_links": Habit(0.35, "the file lacks a link, and another is plugged in later", False),
    "mpls": Habit(0.2, "a third of the routers without agents are hidden in tunnels", False),
    "bundles": Habit(0.25, "some links are bundles of two"),
    "shared_lan": Habit(0.2, "three routers share a switch", False),
    "branches": Habit(0.25, "two sites with agents hang on one provider's router", False),
    "bursts": Habit(0.4, "brief congestion every few minutes, and spikes in 1% of the delays"),
    "no_presence": Habit(0.15, "agents send no presence message"),
    "pings_only": Habit(0.15, "agents send no UDP flows, so no trace shows a way back", False),
    "haste": Habit(0.2, "each act follows the last within 10 s, before paths are traced again"),
}


def draw_habits(seed, forced):
    """Forcing one habit leaves the draws of the others as they were."""
    drawn = {
        n: random.Random(f"{n} {seed}").random() < h.chance for n, h in HABITS.items()
    } | forced
    habits = {name for name, holds in drawn.items() if holds}
    if "fabric" in habits:
        return {name for name in habits if HABITS[name].in_fabrics} | {"hidden_subnets"}
    return habits


class Blueprint:
    """The network as it is, and the file that its operator would have."""

    def __init__(self, seed, habits):
        self.habits, self._random = habits, random.Random(f"network {seed}")
        self.nodes, self.links, self.unlisted = {}, [], set()
        self.hosts = self._fabric() if "fabric" in habits else self._backbone()
        self.routers = [name for name, node in self.nodes.items() if node.get("probe", True)]
        self._number()

    def real(self):
        is_fabric = "fabric" in self.habits
        mesh = [{"kind": "icmp"}, {"kind": "udp", "flows": 8 if is_fabric else 2}]
        if "byte_limits" in self.habits:
            mesh.append({"kind": "icmp", "name": "large", "params": {"size_bytes": 1472}})
        elif "dual_stack" in self.habits:
            mesh.append({"kind": "udp", "name": "large", "params": {"size_bytes": 1452}})
        mesh = [each for each in mesh if each["kind"] == "icmp" or "pings_only" not in self.habits]
        agents = [
            {"id": f"at-{node}", "node": node} | self._addresses("198.18.1.1", number)
            for number, node in enumerate(self.hosts)
        ]
        network = {"nodes": list(self.nodes.values()), "links": self.links, "agents": agents}
        return {"version": 1, **network, "mesh": mesh} | ({"routing": "bgp"} if is_fabric else {})

    def filed(self, added=()):
        """With these of the unlisted links."""
        document = deepcopy(self.real())
        left_out = self.unlisted - set(added)
        document["links"] = [link for link in document["links"] if link["id"] not in left_out]
        for node in document["nodes"]:
            node.pop("transit", None)
        for link in document["links"] if "no_costs" in self.habits else ():
            del link["cost"]
        return document

    def _fabric(self):
        draw = self._random
        spines = [f"spine{n}" for n in range(1, draw.randint(2, 4) + 1)]
        leaves = [f"leaf{n}" for n in range(1, draw.randint(4, 7) + 1)]
        self.nodes = {name: {"id": name, "transit": name in spines} for name in spines + leaves}
        for leaf in leaves:
            for spine in spines:
                self._join(leaf, spine, members=self._members())
        return leaves

    def _backbone(self):
        """A ring with chords, and a few stubs. It spans a continent, or one city."""
        draw, span = self._random, self._random.choice([12, 12, 0.3])
        size = draw.randint(8, 18)
        ring = [
            self._place(f"r{n:02}", span * draw.uniform(0.4, 1), math.tau * n / size)
            for n in range(size)
        ]
        pairs = [(ring[n - 1], ring[n]) for n in range(size)]
        apart = [pair for pair in combinations(ring, 2) if not {pair, pair[::-1]} & set(pairs)]
        apart.sort(key=lambda pair: self._distance(*pair) * draw.uniform(0.5, 2))
        chords = draw.randint(size // 3, 2 * size // 3)
        for pair in pairs + apart[:chords]:
            self._join(*pair, members=self._members())
        for number in range(draw.randint(0, 2)):
            stub = self._place(f"stub{number}", span * 1.2, draw.uniform(0, math.tau))
            self._join(min(ring, key=lambda router: self._distance(router, stub)), stub)
        hosts = draw.sample(ring, draw.randint(4, 6))
        if "shared_lan" in self.habits:
            first = draw.randrange(size)
            self.nodes["lan"] = self.nodes[ring[first]] | {"id": "lan", "probe": False}
            for step in (0, 2, 4):
                self._join(ring[first - step], "lan")
        if "unlisted_links" in self.habits:
            for pair in (apart[chords], draw.choice([apart[chords + 1], draw.choice(pairs)])):
                self.unlisted.add(self._join(*pair, suffix="/new"))
        if "branches" in self.habits:
            angle = draw.uniform(0, math.tau)
            self._join(draw.choice(ring), self._place("provider", span * 1.1, angle))
            for number in (1, 2):
                hosts.append(self._place(f"branch{number}", span * 1.3, angle + number / 10))
                self._join("provider", hosts[-1])
        return hosts

    def _place(self, name, radius, angle):
        lat, lon = 48 + radius * math.sin(angle), 10 + 1.5 * radius * math.cos(angle)
        self.nodes[name] = {"id": name, "lat": round(lat, 4), "lon": round(lon, 4)}
        return name

    def _distance(self, *ends):
        return math.dist(*((self.nodes[end]["lat"], self.nodes[end]["lon"] / 1.5) for end in ends))

    def _members(self):
        return 1 + ("bundles" in self.habits and self._random.random() < 0.2)

    def _join(self, *ends, members=1, suffix=""):
        is_even = self.habits & {"fabric", "equal_costs"}
        cost = 10 if is_even else 1 + round(1000 * self._distance(*ends))
        name = "--".join(sorted(ends)) + suffix
        for member in range(1, members + 1):
            link = {"id": name + f"/{member}" * (members > 1), "ends": sorted(ends), "cost": cost}
            link["ports"] = [f"et{len(self.links)}"] * 2
            self.links.append(link | ({"area": "level-2"} if "dual_stack" in self.habits else {}))
        return name

    def _number(self):
        for number, name in enumerate(self.routers):
            self.nodes[name] |= self._addresses("198.18.0.1", number)
        share = ("unnumbered" in self.habits) * (1 if "fabric" in self.habits else 1 / 3)
        subnets = {}
        for link in self.links:
            name, ends = link["id"].removesuffix("/1").removesuffix("/2"), link["ends"]
            may_lack = name == link["id"] and name not in self.unlisted and "lan" not in ends
            if may_lack and self._random.random() < share:
                continue
            first = 2 * subnets.setdefault(name, len(subnets))
            pair = [self._addresses("198.19.0.0", first + side) for side in (0, 1)]
            for key in pair[0]:
                link[key.replace("address", "addresses")] = [
                    None if end == "lan" else each[key]
                    for end, each in zip(ends, pair, strict=True)
                ]

    def _addresses(self, first, number):
        address = ip_address(first) + number
        twin = {"address6": str(ip_address("2001:db8::") + int(address))}
        return {"address": str(address)} | (twin if "dual_stack" in self.habits else {})


def random_world(seed, forced, say=None):
    habits = draw_habits(seed, forced)
    blueprint = Blueprint(seed, habits)
    # The defaults of FRR's data-centre BGP, of IS-IS and of OSPF.
    dead_s = 9 if "fabric" in habits else 30 if "dual_stack" in habits else 40
    world = World(
        blueprint.real(),
        blueprint.filed(),
        seed=seed,
        say=say,
        broker_node=blueprint.hosts[0] if "in_band" in habits else None,
        announces="no_presence" not in habits,
        hides_subnets="hidden_subnets" in habits,
        switches=blueprint.nodes.keys() - set(blueprint.routers),
        timers=Timers(dead_s=dead_s, adjacency_s=5),
    )
    _give_habits(world, blueprint, seed)
    for link in sorted(world.unplugged)[:1]:  # the file is out of date from the start
        world.say(f"the file lacks {link}")
        world.plug_in(link)
    return world, blueprint


def _give_habits(world, blueprint, seed):
    routers, quirks, habits = world.routers, world.network.quirks, blueprint.habits

    def some(habit, one_in, among=blueprint.routers):
        draw = random.Random(f"routers of {habit} {seed}")
        chosen = sorted(draw.sample(among, max(1, len(among) // one_in)))
        if habit in habits:
            world.say(f"{habit}: {', '.join(chosen)}")
        return chosen if habit in habits else []

    draw = random.Random(f"routers {seed}")
    per_s, burst_s = draw.choice([10, 30, 100]), draw.choice([0.5, 1])
    if "packet_limits" in habits:
        world.say(f"the limit is {per_s} pings a second, with a burst of {burst_s} s")
    routers.policers |= {name: Policer(per_s, burst_s) for name in some("packet_limits", 4)}
    routers.policers |= {name: nexus_policer() for name in some("byte_limits", 4)}
    routers.busy_ms |= {name: draw.uniform(2, 20) for name in some("slow_cpus", 5)}
    routers.limits_errors = "error_limits" in habits
    routers.answering_by_exit |= set(some("other_ports", 2))
    quirks.silent_routers |= set(some("untraceable", 4))
    core = [name for name in blueprint.routers if name not in blueprint.hosts]
    quirks.hidden_routers |= set(some("mpls", 3, core))

    def congest():
        world.congest(draw.choice(list(world.links)), for_s=draw.uniform(0.05, 0.5))
        world.later(draw.expovariate(1 / 240), congest)

    if "bursts" in habits:
        world.spike_share = 0.01
        world.later(draw.expovariate(1 / 240), congest)
